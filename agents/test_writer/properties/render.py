"""Turns marked code into text that stands in a test file."""

import ast
import re
import sys
from collections.abc import Iterable, Sequence

from ...code.codebase import parse
from ..unit.layout import WIDTH

_MARK = re.compile(r'__\("([\w.]+):([\w.]+)"\)')


class Imports:
    """Spells each marked name as the file already does, or else notes the import that it needs."""

    def __init__(self, module: ast.Module | None = None, taken: Iterable[str] = ()) -> None:
        self._modules: dict[str, str] = {}  # what the file calls each
        self._names: dict[tuple[str, str], str] = {}
        self._taken = {*taken}
        self._wanted: dict[str, set[str]] = {}  # "" stands for the module itself
        for node in module.body if module else ():
            if isinstance(node, ast.Import):
                self._modules |= {alias.name: alias.asname or alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                self._names |= {(node.module, alias.name): alias.asname or alias.name for alias in node.names}
                self._modules |= {f"{node.module}.{alias.name}": alias.asname or alias.name for alias in node.names}
        for node in ast.walk(module) if module else ():
            if isinstance(node, ast.alias):
                self._taken.add(node.asname or node.name)
            elif isinstance(node, ast.Name):
                self._taken.add(node.id)

    def spell(self, code: str) -> str:
        return _MARK.sub(lambda found: self._name(found[1], found[2]), code)

    def _name(self, module: str, dotted: str) -> str:
        name, dot, rest = dotted.partition(".")
        for (source, known), spelt in self._names.items():
            if known == name and source.partition(".")[0] == module.partition(".")[0]:
                return spelt + dot + rest
        if module not in self._modules:
            if name not in self._taken and module not in ("pytest", "math", "pickle", "re", "unittest"):
                self._taken.add(name)
                self._names[module, name] = name
                self._wanted.setdefault(module, set()).add(name)
                return dotted
            self._modules[module] = module
            self._wanted.setdefault(module, set()).add("")
        return f"{self._modules[module]}.{dotted}"

    def blocks(self) -> list[list[str]]:
        """The new statements: the standard library's, the tools', the project's."""
        standard: list[str] = []
        tools: list[str] = []
        own: list[str] = []
        for module, names in sorted(self._wanted.items()):
            top = module.partition(".")[0]
            if top in sys.stdlib_module_names:
                block = standard
            elif top in ("pytest", "hypothesis"):
                block = tools
            else:
                block = own
            if "" in names:
                block.append(f"import {module}")
            if listed := sorted(names - {""}):
                line = f"from {module} import {', '.join(listed)}"
                long = "\n".join([f"from {module} import (", *(f"    {name}," for name in listed), ")"])
                block.append(line if len(line) <= WIDTH else long)
        return [sorted(block, key=lambda line: line.startswith("from")) for block in (standard, tools, own)]


def bound_in(body: Sequence[str]) -> set[str]:
    module = parse("\n".join(body))
    if module is None:
        return set()
    return {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
