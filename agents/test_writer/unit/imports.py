"""Spells the names that the search has marked, and writes the imports that they need."""

import ast
import builtins
import sys
from collections.abc import Collection, Mapping

from .layout import wrapped
from .snippet import Snippet, imported

_BY_NAME = (
    "datetime",
    "decimal",
    "fractions",
    "collections",
    "pathlib",
    "uuid",
    "ipaddress",
    "django",
    "click",
    "itertools",
)


class Imports:
    def __init__(self, code: Snippet, packages: Collection[str], modules: Mapping[str, str]) -> None:
        """`modules` says, for the dotted names that a file reaches through a module, how it imports that module."""
        marks = filter(None, map(imported, code.nodes()))
        wanted = sorted({(module, name.partition(".")[0]) for module, name in marks})
        self.names: set[str] = set()
        self._packages = packages
        self._whole: set[str] = set()
        self._spelled: dict[tuple[str, str], str] = {}
        self._from: dict[str, list[str]] = {}
        for module, name in wanted:
            parent, _, last = modules.get(f"{module}.{name}", "").rpartition(".")
            if parent:
                self._spelled[module, name] = f"{self._by_name(parent, last)}.{name}"
            elif last or module.partition(".")[0] not in (*packages, *_BY_NAME):
                self._whole.add(last or module)
                self.names.add((last or module).partition(".")[0])
                self._spelled[module, name] = f"{last or module}.{name}"
        for module, name in wanted:
            if (module, name) not in self._spelled:
                self._spelled[module, name] = self._by_name(module, name)

    def _by_name(self, module: str, name: str) -> str:
        known = self._from.setdefault(module, [])
        if name in known:
            return name
        local = name
        is_collected = name.lower().startswith("test") and name != "TestCase"  # by pytest, as if it were a test
        if name in self.names or hasattr(builtins, name) or is_collected:
            local = f"{module.rpartition('.')[2].strip('_')}_{name}".removeprefix("test")
        known.append(name if local == name else f"{name} as {local}")
        self.names.add(local)
        return local

    def spell(self, text: str) -> str:
        def spelled(node: ast.expr) -> str | None:
            if not (mark := imported(node)):
                return None
            name, dot, rest = mark[1].partition(".")
            return self._spelled[mark[0], name] + dot + rest

        return Snippet(text).replaced(spelled)

    def lines(self, text: str) -> list[str]:
        whole = self._whole | {node.id for node in Snippet(text).names() if node.id in ("pytest", "unittest")}
        statements = [(module, f"import {module}") for module in sorted(whole)]
        for module, names in self._from.items():
            line = f"from {module} import {', '.join(names)}"
            long = "\n".join([f"from {module} import (", *(f"    {name}," for name in names), ")"])
            statements.append((module, line if len(wrapped(f"({line})")) == 1 else long))
        standard: list[str] = []
        third_party: list[str] = []
        own: list[str] = []
        for module, statement in statements:
            top = module.partition(".")[0]
            if top in self._packages:
                own.append(statement)
            elif top in sys.stdlib_module_names:
                standard.append(statement)
            else:
                third_party.append(statement)
        return ["\n".join(block) for block in (standard, third_party, own) if block]
