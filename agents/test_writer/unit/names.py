"""Names a test after what it calls, and failing that after the branch that only it takes."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence

from ....sandbox.guest.unit.request import Goal, Test, plain
from ...code.codebase import parse

_LONGEST = 72
_DUNDERS = {
    "getitem": "lookup",
    "setitem": "assignment",
    "delitem": "deletion",
    "contains": "membership",
    "iter": "iteration",
    "len": "length",
    "eq": "equality",
    "ne": "inequality",
    "lt": "less_than",
    "le": "at_most",
    "gt": "greater_than",
    "ge": "at_least",
    "enter": "as_context",
    **dict.fromkeys(("reduce", "getstate", "setstate"), "pickling"),
}
_SIGNS = {"==": "is", "!=": "is not", "<=": "at most", ">=": "at least", "<": "below", ">": "above"}
_LAST_WORD = re.compile(r"(_(and|or|with|without|after))?_[^_]*$")  # and the conjunction that would dangle


def snake(name: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name)
    return "_".join(re.findall(r"[a-z0-9]+", name.lower()))


def _member(label: str) -> str:
    name = label.rpartition(".")[2]
    return _DUNDERS.get(name.strip("_"), snake(name)) if name.startswith("__") else snake(name)


def base_name(tests: Sequence[Test]) -> str:
    test = tests[0]
    subject, before, last = test["subject"], test["before"], test["lines"][-1]
    owner, dot, _ = subject.partition(".")
    if dot and before and not owner.lstrip("_")[:1].isupper():  # what a decorator or a factory returned
        owner = before[0].partition(".")[0]
    words = [snake(owner)]
    if dot:
        words.append(_member(subject))
    elif owner[:1].isupper():
        words.append("construction")
    earlier = [label for label in before[1:] if "." in label and label != subject and "__call__" not in label]
    on = [name for name in test["options"] if _is_ever_on(name, tests)]
    off = [name for name in test["options"] if name not in on]
    raised = plain(last.get("expected", "")) if last.get("check") == "raises" else ""
    if on:
        words.append("with_" + "_and_".join(map(snake, on[:3])))
    if off:
        words.append("without_" + "_or_".join(map(snake, off[:2])))
    if test["documented"]:
        return _joined(words, _LONGEST - 14) + "_as_documented"
    if earlier and not raised:
        words.append(f"after_{_member(earlier[-1])}")
    if subject in before[1:] and not earlier:
        words.append("repeated")
    if raised:
        return _joined(words, _LONGEST - 20) + "_raises_" + snake(re.findall(r"\w+", raised)[-1])
    return _joined(words)


def _is_ever_on(option: str, tests: Sequence[Test]) -> bool:
    return any(test["options"].get(option) != "False" for test in tests)


def _joined(words: Iterable[str], longest: int = _LONGEST) -> str:
    name = "_".join(filter(None, ["test", *words]))
    if len(name) <= longest:
        return name
    return _LAST_WORD.sub("", name[: longest + 1])


def distinctions(tests: Sequence[Test], own: Iterable[Goal], text_of: Callable[[str], str]) -> list[str]:
    """Endings for a name that another test has too, the most telling first."""
    test = tests[0]
    found: list[str] = []
    if len(tests) == 1:
        for path, line, to in sorted(own, key=lambda goal: goal[1]):
            if to:
                found.append(_condition(text_of(path), line, to))
        last = test["lines"][-1]
        found.append(snake(last.get("message", ""))[:40].rstrip("_"))
        expected = plain(last.get("expected", ""))
        if expected in ("None", "True", "False"):
            found.append(f"returns_{expected.lower()}")
    if test["returns"] and len({each["returns"] for each in tests}) == 1:
        found.append(f"returns_{snake(test['returns'])}")
    return [each for each in found if each]


def _condition(source: str, line: int, to: int) -> str:
    for node in ast.walk(parse(source) or ast.Pass()):
        if isinstance(node, ast.If | ast.While) and node.lineno == line:
            test, taken = node.test, to == node.body[0].lineno
            if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
                test, taken = test.operand, not taken
            words = _in_words(test)
            if not 0 < len(words) <= 36:
                return ""
            return f"when_{words}" if taken else f"unless_{words}"
    return ""


def _in_words(test: ast.expr) -> str:
    text = ast.unparse(test)
    text = re.sub(r"isinstance\((\w+),|\bself\b", lambda found: f"{found[1]} is " if found[1] else "", text)
    text = re.sub("|".join(_SIGNS), lambda sign: f" {_SIGNS[sign[0]]} ", text)
    return snake(text)
