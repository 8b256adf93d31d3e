"""Names a test after what it calls, what comes of it, and what it is given."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ....sandbox.guest.unit.request import SLOT, Line, Test, plain
from ...code.codebase import parse
from .conditions import Circumstance, circumstances, sign_name, text_in_words
from .conditions import snake as snake

_LONGEST = 88
_DUNDERS = {
    "getitem": "lookup",
    "setitem": "assignment",
    "delitem": "deletion",
    "contains": "membership",
    "iter": "iteration",
    "aiter": "iteration",
    "len": "length",
    "eq": "equality",
    "ne": "inequality",
    "lt": "less_than",
    "le": "at_most",
    "gt": "greater_than",
    "ge": "at_least",
    **dict.fromkeys(("enter", "aenter"), "as_context"),
    **dict.fromkeys(("reduce", "getstate", "setstate"), "pickling"),
}
_EMPTY = {
    '""': "empty_string",
    'b""': "empty_bytes",
    "[]": "empty_list",
    "{}": "empty_dict",
    "()": "empty_tuple",
    "set()": "empty_set",
    "None": "none",
    "True": "true",
    "False": "false",
    "0": "zero",
}
_DANGLING = re.compile(r"(_(a|an|the|and|or|with|without|for|to|of|in|is|be|not|must|but|got|after|when|at|as|if))+$")
_PLAIN_TYPES = ("str", "list")
_UNTOLD = ("__call__", "__getattr__", "__getitem__")  # steps that only fetch what is used
_FILLERS = ("apple", "box", "hello", "world", "city")
_VAGUE = ("succeeds", "fails", "prints", "exits", "warns", "writes_file", "is_deprecated")
_PREDICATES = ("is_", "must_", "should_", "cannot_", "does_", "has_")
_FEW_WORDS = re.compile(r"[a-z0-9]+(,? [a-z0-9]+){0,3}")
_COMMAND_LINE = re.compile(r'(?:invoke\(.*?, |\[1:\] = )(\[".*\])')
_NO_LITERAL = object()


class Namer:
    """Gives each test the names that it could have, from the plainest to the most detailed."""

    def __init__(self, tests: Sequence[Test], text_of: Callable[[str], str]) -> None:
        self._tests = tests
        self._reached = Counter(tuple(goal) for test in tests for goal in test["reaches"])
        self._circumstances: dict[tuple[str, int, bool], Circumstance] = {}
        self._bodies: dict[tuple[str, int], int] = {}  # the first line of each `if`'s body
        for path in {goal[0] for test in tests for goal in test["reaches"]}:
            module = parse(text_of(path)) or ast.Module([], [])
            self._circumstances |= {(path, *way): each for way, each in circumstances(module).items()}
            for node in ast.walk(module):
                if isinstance(node, ast.If):
                    self._bodies[path, node.lineno] = node.body[0].lineno

    def options(self, test: Test) -> list[str]:
        start = [_subject(test), _outcome(test)]
        if test["documented"]:
            start = [_subject(test), _options(test)]
            return [f"{_joined([*start, more], _LONGEST - 14)}_as_documented" for more in ("", _history(test))]
        siblings = [other for other in self._tests if other is not test and other["subject"] == test["subject"]]
        given = "_".join(filter(None, [_options(test), _history(test)]))
        offered = {f"without_{snake(name)}" for other in siblings for name in other["options"]}
        conditions = [each for each in self._conditions(test) if each.words in offered or _is_present(each)]
        telling = [*_traits(test), *(each.words for each in conditions if each.is_plain)]
        shared = {detail for other in siblings for detail in _values(other)}
        telling += [detail for detail in _values(test) if detail not in shared]
        others = [*(each.words for each in conditions), *_differences(test, siblings)]
        details = [each for each in dict.fromkeys(telling + others) if _is_new(each, [*start, given])]
        endings = [f"{given}_{detail}" for detail in details]
        is_specific = start[1] and start[1].partition("_")[2] not in _EMPTY.values() and start[1] not in _VAGUE
        needs_detail = details and (details[0] in telling or (siblings and not is_specific))
        endings.insert(len(endings) if needs_detail and not given else 0, given)
        if _message(test["lines"][-1]):
            endings.insert(0, "")
        endings += [f"{given}_{details[0]}_{detail}" for detail in details[1:]]
        return list(dict.fromkeys(_joined([*start, ending]) for ending in endings))

    def _conditions(self, test: Test) -> list[Circumstance]:
        """Of the branches that no other test takes. One whose body is entered says more."""
        ways = Counter((path, line) for path, line, to in test["reaches"] if to)
        found: list[tuple[bool, int, Circumstance]] = []
        for path, line, to in test["reaches"]:
            if to and ways[path, line] == 1 and self._reached[path, line, to] == 1:
                entered = to == self._bodies.get((path, line))
                if words := self._circumstances.get((path, line, entered)):
                    found.append((not entered, line, words))
        return [words for *_, words in sorted(found)]


def _is_present(circumstance: Circumstance) -> bool:
    """That something is absent, or is not some value, seldom says what a test is about."""
    return not circumstance.words.startswith("without") and (circumstance.is_plain or "_not_" not in circumstance.words)


def _is_new(detail: str, said: Iterable[str]) -> bool:
    words = set(_DANGLING.sub("", f"_{detail}").split("_")[2:])
    return not words <= set("_".join(said).split("_"))


def _member(label: str) -> str:
    name = label.rpartition(".")[2]
    return _DUNDERS.get(name.strip("_"), snake(name)) if name.startswith("__") else snake(name)


def _subject(test: Test) -> str:
    subject, before = test["subject"], test["before"]
    owner, dot, _ = subject.partition(".")
    if dot and before and not owner[:1].isupper():  # what a decorator or a factory returned
        owner = before[0].partition(".")[0]
    return f"{snake(owner)}_{_member(subject)}" if dot and not subject.endswith("__call__") else snake(owner)


def _checks(test: Test) -> list[Line]:
    """Those at its end."""
    found: list[Line] = []
    for line in reversed(test["lines"]):
        if "check" not in line:
            break
        found.insert(0, line)
    return found


def _message(line: Line) -> str:
    """Its first clause, if that is short enough for a name."""
    clause = snake(line.get("message", "").replace("'", "").partition(",")[0])
    is_fragment = clause.startswith(("to_", "of_", "in_", "for_", "and_", "or_", "with_"))
    return clause if 0 < clause.count("_") < 9 and not is_fragment else ""


def _outcome(test: Test) -> str:
    last = test["lines"][-1]
    expected = plain(last.get("expected", ""))
    if last.get("check") == "raises":
        said = _DANGLING.sub("", _message(last))
        error = snake(re.findall(r"\w+", expected)[-1])
        if said.startswith(_PREDICATES):
            return f"rejects_what_{said}"
        return f"raises_{said if '_' in said else error}".replace("raises_system_exit", "exits")
    if warns := last.get("warns"):
        return "is_deprecated" if "Deprecat" in warns else "warns"
    for line in _checks(test):
        code, value = line.get("code", ""), plain(line.get("expected", ""))
        if line.get("check") == "prints":
            return "prints"
        if code.startswith("(tmp_path"):
            return {"False": "removes_file", "True": "makes_folder"}.get(value, "writes_file")
        if code.endswith(".exit_code"):
            return "succeeds" if value == "0" else "fails"
    if not test["returns"] and expected != "None":
        changed = re.fullmatch(r"v\d+\.(\w+)", _checks(test)[0].get("code", "")) if _checks(test) else None
        return f"sets_{snake(changed[1])}" if changed else ""
    return _result(test, last, expected)


def _result(test: Test, last: Line, expected: str) -> str:
    is_attribute = re.fullmatch(r"v\d+\.(\w+)", last.get("code", ""))
    is_whole = len(_checks(test)) == 1
    if not is_whole or (is_attribute and is_attribute[1] != test["subject"].rpartition(".")[2]):
        return ""
    if last.get("code", "").startswith(("str(", "dict(", "set(", "list(")) and test["returns"] not in _PLAIN_TYPES:
        return "is_empty" if expected in _EMPTY else ""
    verb = "is" if is_attribute else "returns"
    if expected in _EMPTY:
        return f"{verb}_{_EMPTY[expected]}"
    for name, value in SLOT.findall(last.get("code", "")):
        if value == expected and test["subject"].endswith("__call__"):
            return f"accepts_{snake(name)}"
        if value == expected and (len(value) > 2 or name in test["options"]):
            return f"returns_{snake(name)}" if name in test["options"] else f"leaves_{snake(name)}_unchanged"
    value = _evaluated(expected)
    is_few_words = isinstance(value, str) and _FEW_WORDS.fullmatch(value) and re.search("[a-z]{3}", value)
    is_given = any(expected.strip('"') in code for _, code in _arguments(test))
    if (is_few_words and not is_given and not expected.strip('"').endswith(_FILLERS)) or (
        type(value) is int and 3 < value < 1000
    ):
        return f"{verb}_{snake(expected)}"
    return ""


def _options(test: Test) -> str:
    on: list[str] = []
    off: list[str] = []
    for name, code in test["options"].items():
        value = _evaluated(code)
        word = snake(value) if isinstance(value, str) and value.isalpha() and len(value) > 1 else ""
        if code in ("False", "None"):
            off.append(snake(name))
        else:
            on.append(f"{snake(name)}_{word}" if word and len(test["options"]) == 1 else snake(name))
    words = ["with", "_and_".join(on[:3])] if on else []
    words += ["without", "_or_".join(off[:2])] if off else []
    return "_".join(words)


def _history(test: Test) -> str:
    subject, before = test["subject"], test["before"][1:]
    earlier = [label for label in before if "." in label and label != subject and not label.endswith(_UNTOLD)]
    if earlier:
        return f"after_{_member(earlier[-1])}"
    return "when_repeated" if subject in before else ""


def _arguments(test: Test) -> list[tuple[str, str]]:
    """The name and code of each, the last call's first."""
    found: list[tuple[str, str]] = []
    for line in reversed(test["lines"]):
        found += SLOT.findall(line.get("code", ""))
        found += [("args", words) for words in _COMMAND_LINE.findall(plain(line.get("code", "")))]
    return found


def _evaluated(code: str) -> object:
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(code)
    return _NO_LITERAL


def _traits(test: Test) -> list[str]:
    """What is unusual about an argument."""
    found: list[str] = []
    for name, code in _arguments(test):
        value = _evaluated(code)
        if code in ("None", "0"):
            found.append(f"when_{snake(name)}_is_{_EMPTY[code]}")
        elif code in _EMPTY and not isinstance(value, bool):
            found.append(f"for_empty_{snake(name)}")
        elif isinstance(value, int | float) and value < 0:
            found.append(f"for_negative_{snake(name)}")
    codes = "\n".join(line.get("code", "") for line in test["lines"])
    if "tmp_path /" in codes and not re.search(r"write_text|write_bytes|touch", codes):
        found.append("when_file_does_not_exist")
    return found


def _values(test: Test) -> list[str]:
    found: list[str] = []
    for name, code in _arguments(test):
        value = _evaluated(code)
        if code.startswith('["') and name.endswith(("args", "argv")):
            words = [word for word in re.findall(r'"([^"]*)"', code) if re.fullmatch(r"[a-z-]+", word)]
            found.append("for_" + snake(" ".join(word for word in words[:2] if word not in _FILLERS)))
        elif isinstance(value, bool):
            found.append(f"{'with' if value else 'without'}_{snake(name)}")
        elif isinstance(value, int) and abs(value) < 10**7:
            found.append(f"when_{snake(name)}_is_{value}".replace("-", "minus_"))
        elif isinstance(value, str) and (words := snake(text_in_words(value))):
            found.append(f"for_{snake(name)}_{words}" if len(name) > 2 else f"for_{words}")
    return [each for each in found if not _is_filler(each) and each != "for_"]


def _is_filler(detail: str) -> bool:
    return detail.endswith((*_FILLERS, "red", "blue", "fruit", "color", "_is_2", "_is_3", "key_is_1"))


def _differences(test: Test, siblings: Sequence[Test]) -> list[str]:
    """What its arguments hold that those of the other tests of its subject do not, or seldom."""
    others = Counter(feature for sibling in siblings for feature in set(_features(sibling)))
    rare = [feature for feature in _features(test) if others[feature] * 2 < len(siblings)]
    return sorted(dict.fromkeys(rare), key=lambda feature: others[feature])[:6]


def _features(test: Test) -> list[str]:
    found: list[str] = []
    for name, code in _arguments(test):
        value = _evaluated(code)
        name = snake(name).rstrip("_0123456789")
        if isinstance(value, str):
            pieces = [sign_name(sign) for sign in re.findall(r"[^\w ]", value)]
            pieces += re.findall(r"[A-Za-z]+", value)
            start = f"for_{name}_with" if len(name) > 2 else "with"
            found += [f"{start}_{snake(piece)}" for piece in pieces if piece not in _FILLERS]
        elif value is not _NO_LITERAL:
            found.append(f"when_{name}_is_{type(value).__name__.lower()}")
        elif made := re.match(r'__\("[\w.]+:(\w+)', code):
            found.append(f"when_{name}_is_{snake(made[1])}")
    return found


def _joined(words: Iterable[str], longest: int = _LONGEST) -> str:
    name = "_".join(filter(None, "_".join(["test", *words]).split("_")))
    if len(name) <= longest:
        return name
    return _DANGLING.sub("", name[: longest + 1].rpartition("_")[0])
