"""Lists the imports that could give each name that a report uses. The probe finds out which one does."""

import ast
import builtins
import importlib
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ...code.codebase import Codebase, parse
from .literals import expression
from .syntax import IMPORTS, all_reads, all_writes, walk_all

_MOST_NAMES = 60
_USUAL = (
    *("import numpy as np", "import pandas as pd", "import matplotlib.pyplot as plt", "import datetime as dt"),
    *("import xml.etree.ElementTree as ET", "import pytest", "from unittest import mock"),
)
_NEVER = {"antigravity", "this", "idlelib", "turtle", "turtledemo", "tkinter", "test"}  # importing these does things
_STANDARD = (
    *("datetime", "decimal", "fractions", "pathlib", "dataclasses", "enum", "io", "pprint", "copy", "functools"),
    *("itertools", "collections", "typing", "math", "operator", "textwrap", "types", "unittest", "uuid", "zoneinfo"),
    *("abc", "contextlib"),
)


@dataclass(frozen=True)
class Binding:
    name: str
    options: list[str]
    sure: list[str]  # the report's own import, if it has one
    attributes: list[str]
    called: bool


def bindings(codebase: Codebase, nodes: Sequence[ast.stmt], expressions: Sequence[str]) -> list[Binding]:
    code: list[ast.AST] = [node for node in nodes if not isinstance(node, IMPORTS)]
    code += filter(None, map(expression, expressions))
    written = _by_name(nodes)
    own = all_writes(code) | set(vars(builtins)) | {"__file__"}
    names = [name for name in sorted(all_reads(code)) if name in written or name not in own][:_MOST_NAMES]
    habits = _Habits(codebase, [name for name in names if name not in written])
    parts = list(walk_all(code))
    lookups = [part for part in parts if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Load)]
    found: list[Binding] = []
    for name in names:
        attributes = sorted({lookup.attr for lookup in lookups if _is(lookup.value, name)})
        called = any(isinstance(part, ast.Call) and _is(part.func, name) for part in parts)
        chains = {chain for lookup in lookups if (chain := ast.unparse(lookup.value)).startswith(f"{name}.")}
        chains &= set(codebase.modules)
        submodules = [f"import {chain}" for chain in sorted(chains - {chain.rpartition(".")[0] for chain in chains})]
        sure = ["\n".join(written[name])] if name in written else []
        options = [*sure, *(line.replace("*", name) for line in written.get("*", ()))]
        if not sure or _is_ours(sure[0], codebase):  # another library's name is not ours to replace
            options += _guesses(codebase, name, habits, dotted=bool(attributes))
        if submodules and not any(option.startswith("from") for option in sure):
            options.insert(0, "\n".join(dict.fromkeys([*written.get(name, ()), *submodules])))
        found.append(Binding(name, list(dict.fromkeys(filter(None, options))), sure, attributes, called))
    return found


class _Habits:
    """How the project's own tests and docs import the names that a report takes for granted."""

    def __init__(self, codebase: Codebase, names: Sequence[str]) -> None:
        self._uses = Counter[tuple[str, str]]()
        for line, count in Counter(codebase.imports_of(names) if names else ()).items():
            code = line.strip().strip('",').removesuffix("\\n").removeprefix(">>> ")  # a notebook quotes its lines
            tree = parse(code) if len(code) < 500 else None
            for name, statements in _by_name(tree.body if tree else []).items():
                module = _module(statements[0])
                is_private = module.startswith(".") or codebase.is_test(f"{module.replace('.', '/')}.py")
                if name in names and not is_private:
                    self._uses[name, statements[0]] += count
        self._supplies = Counter(_module(statement) for _, statement in self._uses)

    def of(self, name: str) -> list[str]:
        """`m` is a metre among units and a symbol among symbols, so the module that gives most names comes first."""
        uses = {statement: count for (other, statement), count in self._uses.items() if other == name}
        return sorted(uses, key=lambda statement: (-self._supplies[_module(statement)], -uses[statement]))[:3]


def _guesses(codebase: Codebase, name: str, habits: _Habits, *, dotted: bool) -> list[str]:
    packages = codebase.packages[:3]
    standard = [f"from {module} import {name}" for module in _STANDARD if name in _exports(module)]
    if name in sys.stdlib_module_names and name not in _NEVER:
        standard.insert(0 if dotted else len(standard), f"import {name}")
    standard += [line for line in _USUAL if line.endswith(f" {name}")]
    project = [f"import {name}"] if name in codebase.packages else []
    project += [f"from {package} import {name}" for package in packages]
    project += [*habits.of(name), codebase.import_for(name) or ""]
    project += [f"from {symbol.module} import {name}" for symbol in codebase.find(name)[:3] if symbol.qualname == name]
    aliased = [f"import {package} as {name}" for package in packages if dotted and _abbreviates(name, package)]
    if codebase.find(name) or name in codebase.packages or len(name) == 1:
        return project + standard + aliased
    return standard + project + aliased


def _exports(module: str) -> Sequence[str]:
    loaded = importlib.import_module(module)
    return getattr(loaded, "__all__", dir(loaded))


def _is_ours(statement: str, codebase: Codebase) -> bool:
    return bool(get_close_matches(_module(statement).partition(".")[0], codebase.packages, cutoff=0.75))


def _abbreviates(name: str, package: str) -> bool:
    """As in `sp` for scipy, or a slip of the fingers."""
    letters = iter(package)
    is_short = 2 <= len(name) <= 4 and name[0] == package[0] and all(letter in letters for letter in name)
    return is_short or bool(get_close_matches(name.lower(), [package.lower()], cutoff=0.8))


def _is(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _module(statement: str) -> str:
    return statement.split()[1]


def _by_name(nodes: Sequence[ast.stmt]) -> dict[str, list[str]]:
    """The imports of each name, one to a statement. `import a.b` and `import a.c` both bind `a`."""
    found: dict[str, list[str]] = {}
    for node in nodes:
        for alias in node.names if isinstance(node, IMPORTS) else ():
            name = alias.asname or alias.name.partition(".")[0]
            is_from = isinstance(node, ast.ImportFrom)
            one = ast.unparse(ast.ImportFrom(node.module, [alias], node.level) if is_from else ast.Import([alias]))
            earlier = [] if is_from and name != "*" else found.get(name, [])
            found[name] = list(dict.fromkeys([*earlier, one]))
    return found
