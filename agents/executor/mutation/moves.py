"""Compares two versions of a Python file, function by function."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...code.codebase import parse
from ...code.text import LINE_END, declared_encoding

_Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Moves:
    lines: dict[int, int] = field(default_factory=dict[int, int])  # old to new, for all code that is as it was
    new_tests: list[int] = field(default_factory=list[int])  # where tests begin that were added or redeclared
    decorated: list[int] = field(default_factory=list[int])  # where changed functions with a decorator began


class _Function(NamedTuple):
    first: int
    lines: list[str]
    head: str  # what is settled before it is called
    is_test: bool
    decorated: bool


def moves_between(old: bytes, new: bytes, *, holds_tests: bool) -> Moves | None:
    """None if importing the file may now do something else, apart from defining other tests."""
    try:
        before = _Outline(old, holds_tests)
        after = _Outline(new, holds_tests)
    except (SyntaxError, ValueError, RecursionError):
        return None
    if before.skeleton != after.skeleton or list(before.rest.values()) != list(after.rest.values()):
        return None
    moves = Moves(dict(zip(before.rest, after.rest, strict=True)))
    for name, was in before.functions.items():
        now = after.functions.get(name)
        if now and now.lines == was.lines:
            moves.lines.update((was.first + offset, now.first + offset) for offset in range(len(was.lines)))
        elif was.decorated and not was.is_test:
            moves.decorated.append(was.first)
    for name, now in after.functions.items():
        was = before.functions.get(name)
        if now.is_test and (was is None or was.head != now.head):
            moves.new_tests.append(now.first)
    return moves


class _Outline:
    def __init__(self, data: bytes, holds_tests: bool) -> None:
        text = LINE_END.sub("\n", data.decode(declared_encoding(data))).removeprefix("\ufeff")
        if parse(text) is None:
            raise SyntaxError
        module = ast.parse(text)  # a tree of its own, since it is taken apart
        self._lines = text.split("\n")
        self._holds_tests = holds_tests
        self._seen = Counter[str]()
        self._statements = 0  # met so far, other than tests
        self.functions: dict[tuple[str, int], _Function] = {}  # the outermost ones, by name and occurrence
        self._take_functions(module, "")
        self.skeleton = ast.dump(module)
        self.rest = {number: line for number, line in enumerate(self._lines, 1) if line.strip()[:1] not in ("", "#")}
        for function in self.functions.values():
            for number in range(function.first, function.first + len(function.lines)):
                self.rest.pop(number, None)

    def _take_functions(self, node: ast.AST, prefix: str) -> None:
        """Leaves only the heads of functions, and nothing of tests."""
        for name in ("body", "handlers", "cases", "orelse", "finalbody"):
            statements: list[ast.AST] = getattr(node, name, [])
            for child in list(statements):
                if isinstance(child, _Definition) and self._take(child, prefix).is_test:
                    statements.remove(child)
                    continue
                self._statements += 1
                if isinstance(child, ast.ClassDef):
                    self._take_functions(child, f"{prefix}{child.name}.")
                elif not isinstance(child, _Definition):
                    self._take_functions(child, prefix)

    def _take(self, node: _Definition, prefix: str) -> _Function:
        first = min(each.lineno for each in (node, *node.decorator_list))
        # A generator that is never resumed is never seen to run.
        yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
        node.body = [ast.Expr(ast.Constant(repr((ast.get_docstring(node, clean=False), yields))))]
        function = _Function(
            first=first,
            lines=self._lines[first - 1 : node.end_lineno],
            head=f"{self._statements} {ast.dump(node)}",
            is_test=self._holds_tests and node.name.startswith("test"),  # the engine checks that it is collected
            decorated=bool(node.decorator_list),
        )
        name = prefix + node.name
        self.functions[name, self._seen[name]] = function
        self._seen[name] += 1
        return function
