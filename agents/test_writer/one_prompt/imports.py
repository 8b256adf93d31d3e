"""Works out a test's imports. A small model forgets some and invents others, so its own are only suggestions."""

import ast
import builtins
import importlib
import re
import sys
from collections.abc import Iterator, Sequence

from ...code.codebase import Codebase
from ..reproduce.syntax import all_reads, all_writes, walk_all

_COMMON = ("datetime", "decimal", "fractions", "collections", "pathlib", "io", "dataclasses", "enum", "typing", "uuid")


def imports_for(
    body: Sequence[ast.stmt], codebase: Codebase, reported: Sequence[ast.AST], answered: Sequence[ast.AST]
) -> list[str]:
    """One statement for each free name that can be found. The report's imports come before the answer's."""
    free = all_reads(body) - all_writes(body)
    offered = [*_offered(reported, codebase, trusted=True), *_offered(answered, codebase, trusted=False)]
    found = (_import(name, body, codebase, offered) for name in free)
    return sorted({line for line in found if line}, key=lambda line: (line.startswith("from"), line))


def _import(name: str, body: Sequence[ast.stmt], codebase: Codebase, offered: Sequence[tuple[str, str]]) -> str | None:
    nodes = list(walk_all(body))
    called = any(isinstance(node, ast.Call) and ast.unparse(node.func) == name for node in nodes)
    doubled = any(isinstance(node, ast.Attribute) and ast.unparse(node) == f"{name}.{name}" for node in nodes)
    is_module = name in codebase.packages or name in sys.stdlib_module_names or name == "pytest"
    own = next((line for bound, line in offered if bound == name), None)
    if is_module and doubled:
        return f"import {name}"
    if own and not (called and own == f"import {name}"):
        return own
    if hasattr(builtins, name):
        return None
    if name not in codebase.packages and (project := codebase.import_for(name)):
        return project if called or not is_module else f"import {name}"
    if is_module:
        return f"from {name} import {name}" if called else f"import {name}"
    for module in _COMMON:
        if hasattr(importlib.import_module(module), name):
            return f"from {module} import {name}"
    return None


def _offered(code: Sequence[ast.AST], codebase: Codebase, *, trusted: bool) -> Iterator[tuple[str, str]]:
    for node in walk_all(code):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in codebase.modules or alias.name.partition(".")[0] in sys.stdlib_module_names or trusted:
                    yield alias.asname or alias.name.partition(".")[0], f"import {ast.unparse(alias)}"
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                if _provides(node.module, alias.name, codebase, trusted=trusted):
                    yield alias.asname or alias.name, f"from {node.module} import {ast.unparse(alias)}"


def _provides(module: str, name: str, codebase: Codebase, *, trusted: bool) -> bool:
    if module.partition(".")[0] not in codebase.packages:
        return trusted or module.partition(".")[0] in sys.stdlib_module_names
    if module not in codebase.modules:
        return False
    if trusted or f"{module}.{name}" in codebase.modules:
        return True
    path = codebase.modules[module]
    passed_on = re.search(rf"^from .* import .*\b{re.escape(name)}\b", codebase.text(path), re.MULTILINE)
    return bool(passed_on) or any(symbol.qualname == name for symbol in codebase.symbols(path))
