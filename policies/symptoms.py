"""What ties a failure to a report: a name, a value or a message that both hold.

The report's sentences are never read, so it may be in any language. The patterns here are for the messages of
interpreters and compilers.
"""

import re
from difflib import SequenceMatcher

from .facts import CaseResult, Failure, Shape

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
_IMPORTS = ("ImportError", "ModuleNotFoundError")
_LOOKUPS = ("AttributeError", *_IMPORTS)


def mentions(report: str, text: str) -> bool:
    """Whether the report has this word or value whole, whatever its quotes and spacing."""
    wanted = _plain(text)
    return bool(wanted) and re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", _plain(report)) is not None


def shows_a_call(report: str, name: str) -> bool:
    """Whether the report calls this function with arguments."""
    return re.search(rf"(?<!\w){re.escape(name)}\([^)]", report) is not None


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
    names: list[str] = []
    for error in errors:
        found = _UNDEFINED.search(error)
        if found is None:
            return []
        names.extend(name for name in found.groups() if name)
    return list(dict.fromkeys(names))


def is_slip(failure: Failure) -> bool:
    """Whether the test may have tripped over itself: a misspelt name, a bad import, a wrong call."""
    if failure.kind != "exception":
        return False
    own = [frame for frame in failure.frames if frame.origin != "outside"]
    if failure.type == "TypeError" and _WRONG_CALL.search(failure.message):
        return all(frame.origin == "tests" for frame in own[:-1])  # a decorator may pass the call on
    undeclared = failure.type == "ReferenceError" and re.search("not defined|before initialization", failure.message)
    if not undeclared and failure.type not in (*_NOT_BUILT, *_UNLINKED, *_SLIPS, *_LOOKUPS, "TypeError"):
        return False
    if failure.type in _LOOKUPS and own and own[-1].function == "__getattr__":
        own.pop()
    raised_in_source = bool(own) and own[-1].origin == "source"
    return not raised_in_source


def is_certain_slip(failure: Failure) -> bool:
    """Whether the test's own line has an undefined name, bad syntax or an import that fails.

    A TypeError or an AttributeError there is not certain: `1 + lazy` raises one when the project lacks `__radd__`.
    """
    if not is_slip(failure) or failure.type in ("TypeError", "AttributeError"):
        return False
    # Code that the project generated, or a library that it called, may raise these too.
    return not (failure.type in _SLIPS and failure.frames and failure.frames[-1].origin != "tests")


def quotes_failure(report: str, failure: Failure) -> bool:
    """Whether the report has this exception's own words."""
    lines = failure.message.splitlines()
    return bool(lines) and len(lines[0]) >= 12 and mentions(report, lines[0])


def holds_exception(report: str, failure: Failure) -> bool:
    """Whether the report has the exception's message or, if it came out of the project, its class or its cause's."""
    if quotes_failure(report, failure):
        return True
    if is_slip(failure) or not failure.passes_through_source:
        return False
    if _names_exception(report, failure.type, failure.message):
        return True
    for cause in failure.causes:
        kind, _, message = cause.partition(": ")
        if _names_exception(report, kind, message):
            return True
    return False


def shows_reported_values(report: str, result: CaseResult, shape: Shape | None) -> bool:
    """Whether the failure's values, or most of the test's, come from the report."""
    if result.failure and (compared := result.failure.compared):
        for side in (compared.left, compared.right):
            is_distinctive = len(_plain(side)) > 1 and side not in ("True", "False", "None")
            if is_distinctive and mentions(report, side):
                return True
    literals = [literal for literal in shape.literals if _plain(literal)] if shape else []
    reported = [literal for literal in literals if mentions(report, literal)]
    return 2 * len(reported) >= len(literals)


def touches_reported_code(report: str, result: CaseResult, shape: Shape | None) -> bool:
    """Whether the test enters anything that the report names. Any report may name the package, so folders do not."""
    called: list[str] = []
    for call in result.calls:
        called += re.findall(r"\w+", call.rpartition("/")[2])
    if shape:
        called.extend(shape.calls)
    shared = _with_parts(called) & _with_parts(re.findall(r"\w+", report))
    return any(len(word) > 2 for word in shared)


def _with_parts(names: list[str]) -> set[str]:
    """Each name in lower case, whole and split at its underscores and capitals."""
    words: set[str] = set()
    for name in names:
        words.add(name.lower())
        if not name.startswith("__"):
            words.update(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().split("_"))
    return words


def _names_exception(report: str, kind: str, message: str) -> bool:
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
    one_line = " ".join(unquoted.split())
    tight = re.sub(r" ?([,:=()\[\]{}]) ?", r"\1", one_line)
    return tight.replace(",", ", ").strip()
