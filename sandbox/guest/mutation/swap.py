"""Switches the functions of a loaded module to a mutant's code, in place, so that every reference to them follows.

    source = Source("/stage/pkg/module.py")  # once the module is imported
    with source.swapped(mutant):  # raises NeedsFreshImport if only a fresh import can show the mutant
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


class NeedsFreshImport(Exception):
    """The mutant is outside every function's body, or the loaded functions cannot take its code."""


class Source:
    def __init__(self, file: str, functions: list[FunctionType] | None = None) -> None:
        """`functions` are those of `loaded_functions`, for a caller with many files."""
        self.file = file
        with tokenize.open(file) as stream:
            self._lines = stream.read().split("\n")
        self._module = _quietly(ast.parse, "\n".join(self._lines))
        self._flags = _future_flags(self._module)
        if functions is None:
            functions = loaded_functions().get(file, [])
        self._live: dict[tuple[str, int], list[FunctionType]] = {}
        for function in functions:
            self._live.setdefault(_key(function.__code__), []).append(function)
        self._holders: dict[tuple[int, int], list[Any]] = {}
        self._originals: dict[ast.AST, list[CodeType]] = {}

    def text(self, mutant: Edit, first: int = 1, last: int | None = None) -> str:
        """These lines of the file, mutated."""
        start = mutant["line"] - 1
        end = mutant["end_line"] - 1
        before = self._lines[first - 1 : start]
        before.append(self._lines[start][: mutant["column"]])
        after = [self._lines[end][mutant["end_column"] :]]
        after += self._lines[end + 1 : last]
        return "\n".join(before) + mutant["new"] + "\n".join(after)

    def lines(self, mutant: Edit) -> set[int]:
        """The mutant can make a difference only where one of these lines runs."""
        lines = set(range(mutant["line"], mutant["end_line"] + 1))
        around = self._around(mutant["line"], mutant["line"])
        if not around:
            return lines
        statement = around[-1]
        inner = list(_statements(statement))
        if inner:  # only the head of a compound statement counts
            stop = max(_first_line(inner[0]), statement.lineno + 1)
        else:
            stop = statement.end_lineno + 1
        lines.update(range(_first_line(statement), stop))
        return lines

    def function_lines(self, mutant: Edit) -> set[int]:
        """The lines of the innermost function around the mutant, after its first."""
        for node in reversed(self._around(mutant["line"], mutant["line"])):
            if isinstance(node, _FUNCTIONS):
                return set(range(node.lineno + 1, (node.end_lineno or 0) + 1))
        return set()

    def changes(self, mutant: Edit) -> list[tuple[FunctionType, CodeType]]:
        """The new code of each loaded function. Raises NeedsFreshImport, or SyntaxError."""
        node, classes = self._outermost_function(mutant)
        if self._is_in_signature(mutant, node):
            raise NeedsFreshImport
        first = _first_line(node)
        last = node.end_lineno
        if node not in self._originals:
            self._originals[node] = self._compile("\n".join(self._lines[first - 1 : last]), node, classes)
        old = self._originals[node]
        new = self._compile(self.text(mutant, first, last), node, classes)
        keys = [_key(code) for code in old]
        if keys[0] not in self._live:
            raise NeedsFreshImport
        # Closures that exist already need new code too, so each must have one clear counterpart.
        closures = [key for key in keys[1:] if key in self._live]
        same_names = [code.co_name for code in old] == [code.co_name for code in new]
        if (closures and not same_names) or any(keys.count(key) > 1 for key in closures):
            raise NeedsFreshImport
        changes: list[tuple[FunctionType, CodeType]] = []
        for key, code in zip(keys, new):
            for function in self._live.get(key, ()):
                if function.__code__.co_freevars != code.co_freevars:
                    raise NeedsFreshImport
                changes.append((function, code))
        return changes

    def signatures(self, mutant: Edit) -> tuple[Any, Any, list[FunctionType]]:
        """For a mutant in a signature: the function's node without and with it, and the loaded functions.

        Raises NeedsFreshImport for any other, or SyntaxError.
        """
        node, _ = self._outermost_function(mutant)
        functions = self._live.get((node.name, _first_line(node)))
        if not functions or mutant["line"] < node.lineno or not self._is_in_signature(mutant, node):
            raise NeedsFreshImport
        text = self.text(mutant, node.lineno, node.end_lineno)
        if node.col_offset:
            return node, _quietly(ast.parse, f"if 1:\n{text}\n").body[0].body[0], functions
        return node, _quietly(ast.parse, f"{text}\n").body[0], functions

    def _outermost_function(self, mutant: Edit) -> tuple[Any, list[ast.ClassDef]]:
        """The function that holds the mutant, and the classes around that function."""
        classes: list[ast.ClassDef] = []
        for node in self._around(mutant["line"], mutant["end_line"]):
            if isinstance(node, _FUNCTIONS):
                return node, classes
            if isinstance(node, ast.ClassDef):
                classes.append(node)
        raise NeedsFreshImport

    def _is_in_signature(self, mutant: Edit, function: Any) -> bool:
        body = function.body[0]
        line = self._lines[int(body.lineno) - 1]
        body_column = len(line.encode()[: body.col_offset].decode())  # `ast` counts bytes
        if mutant["line"] < _first_line(body):
            return True
        return mutant["line"] == function.lineno and mutant["column"] < body_column

    @contextmanager
    def swapped(self, mutant: Edit) -> Generator[None, None, None]:
        undo = swap(self.changes(mutant))
        try:
            yield
        finally:
            swap(undo)

    def _around(self, line: int, end_line: int) -> list[Any]:
        """The statements that hold these lines, the outermost first."""
        if (line, end_line) in self._holders:
            return self._holders[line, end_line]
        found: list[Any] = [self._module]
        for node in found:  # the list grows as it is read
            for statement in _statements(node):
                if end_line <= statement.end_lineno and _first_line(statement) <= line:
                    found.append(statement)
                    break
        self._holders[line, end_line] = found[1:]
        return found[1:]

    def _compile(self, text: str, node: Any, classes: list[ast.ClassDef]) -> list[CodeType]:
        """One function and all that is nested in it. The whole file would take longer than the tests."""
        indented = node.col_offset > 0
        lines_above = _first_line(node) - 1
        if indented:
            padding = "\n" * (lines_above - 1) + "if 1:\n"
        else:
            padding = "\n" * lines_above
        module = _quietly(ast.parse, f"{padding}{text}\n")
        body: Any = module.body[0].body if indented else module.body
        if len(module.body) != 1 or len(body) != 1:
            raise NeedsFreshImport
        for holder in map(copy.copy, reversed(classes)):  # for `super()` and private names
            holder.body = body
            body = [holder]
        module.body = body
        code = _quietly(compile, module, self.file, "exec", self._flags, True)
        for found in _nested(code):
            if _key(found) == (node.name, _first_line(node)):
                return list(_nested(found))
        raise NeedsFreshImport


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


def _future_flags(module: Any) -> int:
    flags = 0
    for node in module.body:
        if getattr(node, "module", "") == "__future__":
            for alias in node.names:
                flags |= getattr(__future__, alias.name).compiler_flag
    return flags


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
    decorators = getattr(node, "decorator_list", ())
    return min(each.lineno for each in (node, *decorators))
