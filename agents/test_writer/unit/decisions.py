"""Finds the condition that decided a test, among the branches that it takes, and says it in the code's words."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ....sandbox.guest.unit.request import SLOT, Goal, Test
from ...code.codebase import parse
from ...code.syntax import Function
from .conditions import kind_of_input, said, snake
from .snippet import Snippet

_MOST_WORDS = 8


class _Way(NamedTuple):
    """One way through an `if`, or into an `except`."""

    function: Function
    node: ast.If | ast.ExceptHandler
    entered: bool


class Decisions:
    def __init__(self, paths: Iterable[str], text_of: Callable[[str], str]) -> None:
        self.texts: set[str] = set()  # all that are written in the code
        self.limits: set[str] = set()  # the numbers that it compares with
        self._forks: dict[tuple[str, int], tuple[Function, ast.If | ast.ExceptHandler]] = {}
        self._functions: dict[tuple[str, int], Function] = {}  # the innermost, by line
        for path in paths:
            for node in ast.walk(parse(text_of(path)) or ast.Module([], [])):  # outer nodes come first
                if isinstance(node, Function):
                    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                    self._functions |= {(path, line): node for line in lines}
                elif isinstance(node, ast.If | ast.ExceptHandler) and (path, node.lineno) in self._functions:
                    self._forks[path, node.lineno] = self._functions[path, node.lineno], node
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self.texts.add(node.value)
                elif isinstance(node, ast.Compare):
                    sides = [getattr(side, "value", None) for side in (node.left, *node.comparators)]
                    self.limits.update(str(side) for side in sides if type(side) is int and side > 1)

    def conditions(self, test: Test, siblings: Sequence[Test]) -> list[str]:
        """The most telling first. `siblings` are the other tests of its subject."""
        others = [set(self._ways(sibling)) for sibling in siblings]
        aims = [(self._functions.get((path, line)), line) for path, line in test.get("aims", ())]
        found: list[tuple[tuple[int, ...], str]] = []
        for way in self._ways(test):
            sharing = sum(way in ways for ways in others)
            is_own = _is_subject(way.function, test)
            words = snake(_in_own_words(way, test, siblings) if is_own else _in_words_of_a_helper(way, test))
            is_common = bool(others) and sharing * 2 > len(others)
            leads_to_aim = any(function is way.function and way.node.lineno <= line for function, line in aims)
            if words and words.count("_") < _MOST_WORDS and not is_common and (leads_to_aim or not aims):
                is_aim = any(line == way.node.lineno for _, line in aims)
                found.append(((not is_aim, sharing, not is_own, not way.entered, -way.node.lineno), words))
        return list(dict.fromkeys(words for _, words in sorted(found)))

    def cause_of_error(self, test: Test) -> str:
        """The condition just above the `raise`, if it speaks of what the caller gives."""
        for way in self._ways(test):
            if _is_guard(way) and (words := snake(_about_arguments(way, test))) and words.count("_") < _MOST_WORDS:
                return words
        return ""

    def summary(self, test: Test) -> str:
        """The first line of its subject's docstring."""
        docstrings = [ast.get_docstring(each) or "" for each in self._entered(test) if _is_subject(each, test)]
        return docstrings[0].partition("\n\n")[0] if docstrings else ""

    def only_checks(self, test: Test) -> bool:
        """Whether its subject can raise an error, and never returns a value."""
        nodes = [node for each in self._entered(test) if _is_subject(each, test) for node in ast.walk(each)]
        answers = any(isinstance(node, ast.Return) and node.value for node in nodes)
        return not answers and any(isinstance(node, ast.Raise) for node in nodes)

    def _entered(self, test: Test) -> list[Function]:
        places = sorted((path, line) for path, line, _ in test["reaches"])
        return list(dict.fromkeys(self._functions[place] for place in places if place in self._functions))

    def _ways(self, test: Test) -> list[_Way]:
        """Nothing is known of an `if` that it takes both ways."""
        exits: dict[tuple[str, int], list[Goal]] = {}
        for path, line, to in test["reaches"]:
            if (path, line) in self._forks:
                exits.setdefault((path, line), []).append((path, line, to))
        found: list[_Way] = []
        for place, goals in exits.items():
            function, node = self._forks[place]
            targets = [to for _, _, to in goals if to]
            if isinstance(node, ast.ExceptHandler):
                if any((path, line) == (place[0], node.body[0].lineno) for path, line, _ in test["reaches"]):
                    found.append(_Way(function, node, entered=True))
            elif len(targets) == 1:
                found.append(_Way(function, node, entered=targets[0] == node.body[0].lineno))
        return found


def _is_subject(function: Function, test: Test) -> bool:
    owner, _, name = test["subject"].rpartition(".")
    if function.name in ("__init__", "__new__"):
        return not owner and name[:1].isupper()
    return function.name == name and bool(owner) == bool(function.col_offset)


def _in_own_words(way: _Way, test: Test, siblings: Sequence[Test]) -> str:
    if isinstance(way.node, ast.ExceptHandler):
        caught = way.node.type.elts[0] if isinstance(way.node.type, ast.Tuple) else way.node.type
        is_specific = caught and not isinstance(way.node.type, ast.Tuple) and ast.unparse(caught) != "Exception"
        return f"on {ast.unparse(caught).rpartition('.')[2]}" if caught and is_specific else ""
    words = said(way.node.test, way.entered)
    if words in {f"without {name}" for sibling in siblings for name in sibling["options"]}:
        return words
    if _is_absence(words) and not way.entered:  # which is true of most inputs
        return ""
    return _about_arguments(way, test, attributes=True) or kind_of_input(way.node.test, way.entered, _texts(test))


def _in_words_of_a_helper(way: _Way, test: Test) -> str:
    """Its variables mean nothing to a reader of the test, unless they have the names of the subject's parameters."""
    if isinstance(way.node, ast.ExceptHandler):
        return ""
    words = _about_arguments(way, test)
    return words if words and not _is_absence(words) else kind_of_input(way.node.test, way.entered, _texts(test))


def _is_absence(words: str) -> bool:
    return bool({"without", "not", "no"} & set(words.split()))


def _texts(test: Test) -> set[str]:
    """Those that it gives as arguments by themselves."""
    values = (Snippet(code).expression for line in test["lines"] for _, code in SLOT.findall(line.get("code", "")))
    return {value.value for value in values if isinstance(value, ast.Constant) and isinstance(value.value, str)}


def _about_arguments(way: _Way, test: Test, *, attributes: bool = False) -> str:
    """Empty if it speaks of anything but what the test gives, constants, and perhaps the object's attributes."""
    if not isinstance(way.node, ast.If):
        return ""
    parameters = {node.arg for node in ast.walk(way.function.args) if isinstance(node, ast.arg)}
    known = parameters & {*test.get("given", parameters)} - {"self"}
    words = said(way.node.test, way.entered, known)
    # That an argument is there, or is text, is so in most tests.
    if words.startswith("with ") or ("str" in words.split() and not _is_absence(words) and not _is_guard(way)):
        words = ""
    return words or (said(way.node.test, way.entered, {"self"}) if attributes else "")


def _is_guard(way: _Way) -> bool:
    return way.entered and isinstance(way.node, ast.If) and isinstance(way.node.body[-1], ast.Raise)
