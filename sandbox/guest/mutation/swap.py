"""Switches the functions of a loaded module to a mutant's code, in place, so that every reference to them follows.

    source = Source("/stage/pkg/module.py")  # once the module is imported
    with source.swapped(mutant):  # raises Unfaithful if only a fresh import can show the mutant
        ...

Values that the old code has already made, at import or in a cache, stay as they are.
"""

from __future__ import annotations
import __future__

import ast
import copy
import gc
import os
import tokenize
import warnings
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any, Generator, Iterator

from .request import Edit

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Unfaithful(Exception):
    """The mutant is outside every function's body, or the loaded functions cannot take its code."""


class Source:
    def __init__(self, file: str, functions: list[FunctionType] | None = None) -> None:
        """`functions` are those of `loaded_functions`, for a caller with many files."""
        self.file = file
        with tokenize.open(file) as stream:
            self._lines = stream.read().split("\n")
        self._module = _quietly(ast.parse, "\n".join(self._lines))
        futures = (node for node in self._module.body if getattr(node, "module", "") == "__future__")
        self._flags = sum({getattr(__future__, name.name).compiler_flag for node in futures for name in node.names})
        self._live: dict[tuple[str, int], list[FunctionType]] = {}
        for function in loaded_functions().get(file, []) if functions is None else functions:
            self._live.setdefault(_key(function.__code__), []).append(function)
        self._originals: dict[ast.AST, list[CodeType]] = {}

    def text(self, mutant: Edit, first: int = 1, last: int | None = None) -> str:
        """These lines of the file, mutated."""
        before = [*self._lines[first - 1 : mutant["line"] - 1], self._lines[mutant["line"] - 1][: mutant["column"]]]
        after = [self._lines[mutant["end_line"] - 1][mutant["end_column"] :], *self._lines[mutant["end_line"] : last]]
        return "\n".join(before) + mutant["new"] + "\n".join(after)

    def lines(self, mutant: Edit) -> set[int]:
        """The mutant can make a difference only where one of these lines runs."""
        lines = set(range(mutant["line"], mutant["end_line"] + 1))
        for node in self._around(mutant["line"], mutant["line"])[-1:]:
            inner = [_first_line(child) for child in _statements(node)]
            lines.update(range(_first_line(node), max(inner[0], node.lineno + 1) if inner else node.end_lineno + 1))
        return lines

    def function_lines(self, mutant: Edit) -> set[int]:
        found = [node for node in self._around(mutant["line"], mutant["line"]) if isinstance(node, _FUNCTIONS)]
        return {line for node in found[-1:] for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)}

    def changes(self, mutant: Edit) -> list[tuple[FunctionType, CodeType]]:
        """The new code of each loaded function. Raises Unfaithful, or SyntaxError."""
        around = self._around(mutant["line"], mutant["end_line"])
        depth = next((depth for depth, node in enumerate(around) if isinstance(node, _FUNCTIONS)), None)
        if depth is None:
            raise Unfaithful
        node, classes = around[depth], [node for node in around[:depth] if isinstance(node, ast.ClassDef)]
        start = node.body[0]
        column = len(self._lines[int(start.lineno) - 1].encode()[: start.col_offset].decode())
        if mutant["line"] < _first_line(start) or (mutant["line"] == node.lineno and mutant["column"] < column):
            raise Unfaithful
        first, last = _first_line(node), node.end_lineno
        if node not in self._originals:
            self._originals[node] = self._compiled("\n".join(self._lines[first - 1 : last]), node, classes)
        old, new = self._originals[node], self._compiled(self.text(mutant, first, last), node, classes)
        keys = [_key(code) for code in old]
        inner = [key for key in keys[1:] if key in self._live]  # closures that exist already
        alike = [code.co_name for code in old] == [code.co_name for code in new]
        if keys[0] not in self._live or (inner and not alike) or any(keys.count(key) > 1 for key in inner):
            raise Unfaithful
        changes = [(function, code) for key, code in zip(keys, new) for function in self._live.get(key, ())]
        if any(function.__code__.co_freevars != code.co_freevars for function, code in changes):
            raise Unfaithful
        return changes

    @contextmanager
    def swapped(self, mutant: Edit) -> Generator[None, None, None]:
        undo = swap(self.changes(mutant))
        try:
            yield
        finally:
            swap(undo)

    def _around(self, line: int, end_line: int) -> list[Any]:
        """The statements that hold these lines, the outermost first."""
        found: list[Any] = [self._module]
        for node in found:
            holding = (s for s in _statements(node) if _first_line(s) <= line and end_line <= s.end_lineno)
            found.extend(list(holding)[:1])
        return found[1:]

    def _compiled(self, text: str, node: Any, classes: list[ast.ClassDef]) -> list[CodeType]:
        """One function and all that is nested in it. The whole file would take longer than the tests."""
        indented = node.col_offset > 0
        padding = "\n" * (_first_line(node) - 1 - indented) + "if 1:\n" * indented
        module = _quietly(ast.parse, f"{padding}{text}\n")
        body: Any = module.body[0].body if indented else module.body
        if len(module.body) != 1 or len(body) != 1:
            raise Unfaithful
        for holder in map(copy.copy, reversed(classes)):  # for `super()` and private names
            holder.body = body
            body = [holder]
        module.body = body
        code = _quietly(compile, module, self.file, "exec", self._flags, True)
        for found in _nested(code):
            if _key(found) == (node.name, _first_line(node)):
                return list(_nested(found))
        raise Unfaithful


def swap(changes: list[tuple[FunctionType, CodeType]]) -> list[tuple[FunctionType, CodeType]]:
    """Returns the changes that undo these."""
    undo = [(function, function.__code__) for function, _ in changes]
    for function, code in changes:
        _quietly(setattr, function, "__code__", code)
    return undo


def loaded_functions() -> dict[str, list[FunctionType]]:
    """By file, wherever decorators and descriptors have put them."""
    named: dict[str, list[FunctionType]] = {}
    for found in gc.get_objects():
        if type(found) is FunctionType:
            named.setdefault(found.__code__.co_filename, []).append(found)
    normal: dict[str, list[FunctionType]] = {}
    for name, functions in named.items():
        normal.setdefault(os.path.abspath(name), []).extend(functions)  # noqa: PTH100
    return normal


def _quietly(function: Any, *arguments: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments)


def _key(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _statements(node: Any) -> Iterator[Any]:
    for field in ("body", "handlers", "orelse", "finalbody"):
        yield from getattr(node, field, ())
    for case in getattr(node, "cases", ()):
        yield from case.body


def _first_line(node: Any) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
