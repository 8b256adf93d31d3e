"""Whether a failure is the one that a report describes. Only text is compared."""

import re
from difflib import SequenceMatcher

from .evidence import Shape
from .facts import CaseResult, Failure

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception)\b")
_CRASH = re.compile(
    r"crash|rais|throw|thrown|error|exception|traceback|fail|blow|\bdie[sd]\b|falls? over|reject|refus|chok|break"
    r"|broke|segfault|abort",
    re.IGNORECASE,
)
_HANG = re.compile(
    r"\bhang|\bhung\b|forever|for ever|infinite|endless|freez|stuck|\bspin|\bloop|deadlock|time[sd]?[ -]?out"
    r"|100 ?%|ctrl.c"
    r"|(?:never|not|n't) (?:\w+ )?(?:end|stop|return|finish|terminat|complet|com(?:e|ing) back)|KeyboardInterrupt",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"""\w\((?:\w{1,40}=)?[\[({]*[-'"\d]""")
_MISSING = re.compile(
    r"has no attribute '(\w+)'|cannot import name '(\w+)'|No module named '(?:\w+\.)*(\w+)'"
    r"|unexpected keyword argument '(\w+)'|(\w+)(?:\.__init__)?\(\) takes (?:no|from \d+ to \d+|\d+) .*argument"
)
# As Node.js, TypeScript and javac say it, with one line for each error of a compiler.
_UNDEFINED = re.compile(
    r"(\w+)\)? is not a (?:function|constructor)|(?:export named|exported member(?: named)?|Property) '(\w+)'"
    r"""|(?:find (?:module|package)|resolve import|load url) ['"]?\.[\w./-]*?([\w-]+)(?:\.\w+)?['" ]"""
    r"|cannot find symbol: (?:method|class|variable|static) (\w+)|(?:method|constructor) (\w+) in .* cannot be applied"
    r"|no suitable (?:method|constructor) found for (\w+)"
)
_NOT_BUILT = ("CompileError", "ModuleNotFound")
_UNLINKED = ("NoSuchMethodException", "NoSuchFieldException", "ClassNotFoundException", "NoClassDefFoundError")
_WRONG_CALL = re.compile(r"\(\) (?:missing \d+ required|got multiple values|takes |got an unexpected keyword)")
_SLIPS = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError")
_LOOKUPS = ("AttributeError", "ImportError", "ModuleNotFoundError")


def mentions(report: str, text: str) -> bool:
    """Whether the report has this word or value whole, whatever its quotes and spacing."""
    wanted = _plain(text)
    return bool(wanted) and re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", _plain(report)) is not None


def speaks_of_a_hang(report: str) -> bool:
    return _HANG.search(report) is not None


def gives_an_example(report: str) -> bool:
    return _EXAMPLE.search(report) is not None


def missing_name(failure: Failure) -> str | None:
    """The function, attribute, module or argument whose absence caused the failure."""
    if undefined := undefined_names(failure):
        return undefined[0]
    if failure.kind != "exception" or failure.type not in (*_LOOKUPS, "TypeError"):
        return None
    found = _MISSING.search(failure.message)
    return next(name for name in found.groups() if name) if found else None


def undefined_names(failure: Failure) -> list[str]:
    """What JavaScript or Java code lacked. There are none if a compiler had any other complaint."""
    if failure.kind != "exception" or failure.type not in (*_NOT_BUILT, "TypeError"):
        return []
    errors = re.findall(r"^.*(?:\.java:\d+: |\bTS\d+: ).*", failure.message, re.MULTILINE) or [failure.message]
    found = [_UNDEFINED.search(error) for error in errors]
    names = [name for match in found if match for name in match.groups() if name]
    return list(dict.fromkeys(names)) if all(found) else []


def is_slip(failure: Failure) -> bool:
    """Whether the test tripped over itself: a misspelt name, a bad import, a wrong call."""
    if failure.kind != "exception":
        return False
    own = [frame for frame in failure.frames if frame.origin != "outside"]
    if failure.type == "TypeError" and _WRONG_CALL.search(failure.message):
        return all(frame.origin == "tests" for frame in own[:-1])  # a decorator may pass the call on
    undeclared = failure.type == "ReferenceError" and re.search("not defined|before initialization", failure.message)
    if undeclared or failure.type in (*_NOT_BUILT, *_UNLINKED):
        return not (own and own[-1].origin == "source")
    if failure.type in _LOOKUPS and own and own[-1].function == "__getattr__":
        own.pop()
    return failure.type in (*_SLIPS, *_LOOKUPS, "TypeError") and not (own and own[-1].origin == "source")


def quotes_failure(report: str, failure: Failure) -> bool:
    """Whether the report has this exception's own words."""
    return any(len(line) >= 12 and mentions(report, line) for line in failure.message.splitlines()[:1])


def describes_exception(report: str, failure: Failure, shape: Shape | None) -> bool:
    if quotes_failure(report, failure):
        return True
    raised = [(failure.type, failure.message), *(cause.partition(": ")[::2] for cause in failure.causes)]
    if any(_names(report, kind, message) for kind, message in raised):
        return True
    # The report may say only that it crashes, naming at most the exception that it would like instead.
    named = set(_EXCEPTION.findall(report)) - set(shape.expects if shape else ())
    from_source = any(frame.origin == "source" for frame in failure.frames)
    return from_source and not named and _CRASH.search(report) is not None


def shows_reported_values(report: str, result: CaseResult, shape: Shape | None) -> bool:
    """Whether the failure's values, or most of the test's, come from the report."""
    compared = result.failure.compared if result.failure else None
    sides = (compared.left, compared.right) if compared else ()
    if any(
        len(_plain(side)) > 1 and side not in ("True", "False", "None") and mentions(report, side) for side in sides
    ):
        return True
    literals = [literal for literal in shape.literals if _plain(literal)] if shape else []
    return not literals or 2 * sum(mentions(report, literal) for literal in literals) >= len(literals)


def touches_reported_code(report: str, result: CaseResult, shape: Shape | None) -> bool:
    """Whether the test enters anything that the report names."""
    words = {word for name in re.findall(r"\w+", report.lower()) for word in (name, *name.split("_"))}
    names = [*(part for call in result.calls for part in re.split(r"\W+", call)), *(shape.calls if shape else ())]
    parts = {part for name in names for part in (name.lower(), *name.lower().split("_")) if len(part) > 2}
    return any(word.startswith(part) for part in parts - {"src", "init", "lib"} for word in words)


def _names(report: str, kind: str, message: str) -> bool:
    """The report names the type, and any message that it gives for that type is like this one."""
    if not kind or not re.search(rf"\b{re.escape(kind)}\b", report):
        return False
    given = re.findall(rf"^[\s>E]{{0,12}}(?:\w+\.){{0,8}}{re.escape(kind)}: (.+)", report, re.MULTILINE)[:20]
    ours = _masked(message)
    return not given or any(SequenceMatcher(None, ours, _masked(theirs)).ratio() >= 0.6 for theirs in given)


def _masked(message: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*"|\d+""", "_", message.partition("\n")[0][:300])


def _plain(text: str) -> str:
    unquoted = re.sub("[\"'`\u2018\u2019\u201c\u201d\u201e]", "", text.replace("\\n", " "))
    return re.sub(r" ?([,:=()\[\]{}]) ?", r"\1", " ".join(unquoted.split())).replace(",", ", ").strip()
