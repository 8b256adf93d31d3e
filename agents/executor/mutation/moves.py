"""Compares two versions of a Python file, function by function."""

import ast
from collections import Counter
from collections.abc import Iterator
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
    last: int
    lines: dict[int, str]  # without those of inner functions
    code: str  # without the bodies of inner functions
    head: str  # what is settled before it is called
    is_test: bool
    decorated: bool
    inner: list["_Function"]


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
        _follow(was, after.functions.get(name), moves)
    for name, now in after.functions.items():
        was = before.functions.get(name)
        if now.is_test and (was is None or was.head != now.head):
            moves.new_tests.append(now.first)
    return moves


def _follow(was: _Function, now: _Function | None, moves: Moves) -> None:
    """A decorator that ran at import is as it was, if only the body of its wrapper has changed."""
    if now and now.code == was.code and list(now.lines.values()) == list(was.lines.values()):
        moves.lines.update(zip(was.lines, now.lines, strict=True))
        for pair in zip(was.inner, now.inner, strict=True):
            _follow(*pair, moves)
    elif was.decorated and not was.is_test:
        moves.decorated.append(was.first)


def _inner_functions(node: ast.AST) -> Iterator[_Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Definition):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _inner_functions(child)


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
            for number in range(function.first, function.last + 1):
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
        is_test = self._holds_tests and node.name.startswith("test")  # the engine checks that it is collected
        function = self._emptied(node, is_test=is_test)
        name = prefix + node.name
        self.functions[name, self._seen[name]] = function
        self._seen[name] += 1
        return function

    def _emptied(self, node: _Definition, *, is_test: bool = False) -> _Function:
        """Takes the body out of the node."""
        first = min(each.lineno for each in (node, *node.decorator_list))
        last = node.end_lineno or first
        # A generator that is never resumed is never seen to run.
        yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
        inner = [self._emptied(child) for child in _inner_functions(node)]
        lines = dict(enumerate(self._lines[first - 1 : last], first))
        for function in inner:
            for number in range(function.first, function.last + 1):
                del lines[number]
        code = ast.dump(node)
        node.body = [ast.Expr(ast.Constant(repr((ast.get_docstring(node, clean=False), yields))))]
        return _Function(
            first=first,
            last=last,
            lines=lines,
            code=code,
            head=f"{self._statements} {ast.dump(node)}",
            is_test=is_test,
            decorated=bool(node.decorator_list),
            inner=inner,
        )
