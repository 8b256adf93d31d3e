"""The branches that are still missed, the cases that stand at each, and the constants that are written there."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from typing import Any, Iterable, Tuple

from .atoms import Atoms
from .cases import Api
from .catalogue import Catalogue
from .request import Goal

Place = Tuple[str, int]
_LINES_BEFORE = 3


class Frontier:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._words: dict[Place, list[Any]] = defaultdict(list)  # the constants, and the values named, on each line
        self._variables: dict[Place, set[str]] = defaultdict(set)
        self._atoms: dict[Place, Atoms] = {}
        self._missed: set[Place] = set()
        self._wanted: dict[str, bool] = {}
        for module in catalogue.modules:
            if module.__file__ in catalogue.targets:
                self._read(catalogue.targets[module.__file__], catalogue.tree(module.__file__), vars(module))

    def _read(self, path: str, tree: ast.Module, names: dict[str, Any]) -> None:
        attributes: dict[str, Any] = {}
        for value in list(names.values()):
            if issubclass(type(value), (type, type(sys))):
                attributes.update(value.__dict__)
        for node in ast.walk(tree):
            if isinstance(node, (ast.Name, ast.Attribute)):
                name = node.id if isinstance(node, ast.Name) else node.attr
                self._variables[path, node.lineno].add(name.strip("_"))
            if isinstance(node, ast.Constant):
                self._words[path, node.lineno].append(node.value)
            elif isinstance(node, ast.Name) and node.id in names:
                self._words[path, node.lineno].append(names[node.id])
            elif isinstance(node, ast.Attribute) and node.attr in attributes and not node.attr.startswith("__"):
                self._words[path, node.lineno].append(attributes[node.attr])

    def miss(self, goals: Iterable[Goal]) -> None:
        self._missed = {(path, line) for path, line, _ in goals}
        self._wanted.clear()

    def atoms(self, place: Place) -> Atoms:
        if place not in self._atoms:
            path, last = place
            self._atoms[place] = Atoms()
            self._atoms[place].variables = self._variables[place]
            for line in range(last - _LINES_BEFORE, last + 2):
                for value in self._words.get((path, line), ()):
                    self._atoms[place].add(value)
        return self._atoms[place]

    def is_wanted(self, api: Api) -> bool:
        """Whether something in its own body is missed."""
        if api.label not in self._wanted:
            function: Any = self._catalogue.live.get(api.label)
            node = self._catalogue.definition(function)
            path = self._catalogue.targets.get(function.__code__.co_filename) if node else None
            lines = range(node.lineno + 1, node.end_lineno + 1) if path else ()
            self._wanted[api.label] = any((path, line) in self._missed for line in lines)
        return self._wanted[api.label]
