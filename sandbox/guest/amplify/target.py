"""The target's functions and statements, and the goals that each holds."""

from __future__ import annotations

import ast
import importlib
import os
import re
import sys
import tokenize
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

from ..mutation.swap import loaded_functions
from ..unit.request import Goal

_ALSO_ALLOWING = {"NoneType": ("None", "Optional"), "int": ("float",), "str": ("Literal",)}


@dataclass(frozen=True)
class Function:
    path: str
    name: str  # as in "Order.total"
    node: ast.FunctionDef | ast.AsyncFunctionDef
    is_nested: bool  # in another function

    @property
    def first_line(self) -> int:
        """As its code object has it."""
        return min(each.lineno for each in (self.node, *self.node.decorator_list))

    def takes(self, name: str, code: str) -> bool:
        """False if the code is a plain value, and the hint of that parameter allows only others."""
        hints = [each.annotation for each in ast.walk(self.node.args) if isinstance(each, ast.arg) and each.arg == name]
        value = ast.parse(code, mode="eval").body
        if not hints or hints[0] is None or not isinstance(value, ast.Constant):
            return True
        words = set(re.findall(r"\w+", ast.unparse(hints[0])))
        kind = type(value.value).__name__
        return not words.isdisjoint({"Any", "object", kind, *_ALSO_ALLOWING.get(kind, ())})

    def holds(self, goal: Goal) -> bool:
        return goal[0] == self.path and self.node.body[0].lineno <= goal[1] <= (self.node.end_lineno or 0)


class Target:
    def __init__(self, stage: Path, paths: Iterable[str], sources: Iterable[str]) -> None:
        import coverage
        from coverage.python import PythonFileReporter

        self.stage = stage
        self.files = {str(stage / path): path for path in paths}
        self.sources = {str(stage / path) for path in sources} | set(self.files)
        self.functions: list[Function] = []
        self.statements: dict[tuple[str, int], ast.AST] = {}
        self.texts: set[str] = set()  # its string constants
        self.loaded = loaded_functions()  # by file; they cannot be found once the suite's objects are frozen
        self._reporters: dict[str, Any] = {}
        measuring = coverage.Coverage(data_file=None, branch=True, config_file=False)
        for file, path in self.files.items():
            with suppress(SyntaxError), tokenize.open(file) as stream:
                self._read(path, ast.parse(stream.read()))
                self._reporters[path] = PythonFileReporter(file, measuring)

    def _read(self, path: str, module: ast.Module) -> None:
        self.functions += _functions(path, module.body, "", is_nested=False)
        for node in ast.walk(module):
            if isinstance(node, (ast.stmt, ast.ExceptHandler)):
                self.statements.setdefault((path, node.lineno), node)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.texts.add(node.value)

    def function_at(self, goal: Goal) -> Function | None:
        return next((function for function in self.functions if function.holds(goal)), None)

    def first_line(self, path: str, line: int) -> int:
        """Of the statement that the line is part of."""
        return self._reporters[path].parser.first_line(line)

    def goals(self, arcs: dict[str, set[tuple[int, int]]]) -> set[Goal]:
        """The statements and branches of these steps from line to line, as coverage.py counts them."""
        reached: set[Goal] = set()
        for path, found in arcs.items():
            reporter = self._reporters[path]
            lines = reporter.translate_lines({line for _, line in found if line > 0})
            reached.update((path, line, None) for line in lines)
            reached.update((path, line, max(to, -1)) for line, to in reporter.translate_arcs(found) if line > 0)
        return reached

    def is_ours(self, kind: type) -> bool:
        return getattr(sys.modules.get(kind.__module__), "__file__", None) in self.sources

    def module(self, path: str) -> Any:
        """None if it cannot be imported."""
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and vars(module).get("__file__") == str(self.stage / path):
                return module
        for root in sorted(map(os.path.abspath, sys.path), key=len, reverse=True):
            with suppress(Exception):
                parts = (self.stage / path).with_suffix("").relative_to(root).parts
                return importlib.import_module(".".join(part for part in parts if part != "__init__"))
        return None


def _functions(path: str, body: list[ast.stmt], prefix: str, *, is_nested: bool) -> Iterator[Function]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(path, node.body, f"{prefix}{node.name}.", is_nested=is_nested)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield from _functions(path, node.body, f"{prefix}{node.name}.", is_nested=True)  # the innermost comes first
            yield Function(path, prefix + node.name, node, is_nested)
        else:
            inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)]
            yield from _functions(path, inner, prefix, is_nested=is_nested)
