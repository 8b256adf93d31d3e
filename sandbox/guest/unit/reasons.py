"""Says why a function of the target got no test."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from .catalogue import Catalogue
from .request import Goal
from .state import State

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def untested(catalogue: Catalogue, state: State, goals: set[Goal], reached: set[Goal]) -> dict[str, str]:
    """For each public function that neither the suite nor a new test enters."""
    found: dict[str, str] = {}
    for file, path in catalogue.targets.items():
        for label, node in _public_functions(catalogue.trees.get(file)):
            lines = {(path, each.lineno, None) for each in ast.walk(node) if isinstance(each, ast.stmt)}
            lines.discard((path, node.lineno, None))
            first = next((each for each in node.body if not _is_docstring(each)), None)
            if first and (path, first.lineno, None) in goals and not lines & reached:
                found[label] = _reason(label, state, lines)
    return found


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _public_functions(tree: ast.Module | None) -> Iterator[tuple[str, Any]]:
    for node in tree.body if tree else ():
        if isinstance(node, _FUNCTIONS) and not node.name.startswith("_"):
            yield node.name, node
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            for method in node.body:
                if isinstance(method, _FUNCTIONS) and method.name == "__init__":
                    yield node.name, method
                elif isinstance(method, _FUNCTIONS) and not method.name.startswith("_"):
                    yield f"{node.name}.{method.name}", method


def _reason(label: str, state: State, lines: set[Any]) -> str:
    if state.unsteady[label]:
        return "changes shared state, or gives another result under other conditions"
    if lines & state.best.keys():
        return "gave no test that is worth keeping"
    if why := _commonest_trouble(label, state):
        return why
    if lines & state.touched:
        return "gave no test that is worth keeping"
    owner, dot, _ = label.partition(".")
    if dot and (why := _commonest_trouble(owner, state)):
        return f"needs a {owner}, and making one {why}"
    return "could not be reached"


def _commonest_trouble(label: str, state: State) -> str:
    return next((why for (name, why), _ in state.troubles.most_common() if name == label), "")
