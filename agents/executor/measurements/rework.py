"""Follows each old test function to what stands in its place, by syntax."""

import ast
from collections.abc import Iterator
from functools import cached_property

from ...code.shapes import shape_of
from ...code.syntax import Function, module_at
from ..project import Project
from .cosmetic import is_prose
from .touched import Touched


class Rework:
    def __init__(self, project: Project, touched: Touched) -> None:
        self._project, self.touched = project, touched
        self._values: dict[tuple[str, str], set[str]] = {}
        self._constants: dict[tuple[str, str], dict[str, list[ast.expr]]] = {}

    def successor(self, name: str) -> str | None:
        """The function, under this name or a new one, that still does all that the old one did."""
        touched = self.touched
        if name not in touched.old:
            return None
        places = [name] if name in touched.new else []
        for place in (*places, *sorted(touched.edited - {name})):
            if _dropped(touched.old[name], touched.new[place]):
                continue
            if self._old_values(name) <= self._new_values(place):
                return place
        return None

    @cached_property
    def altered(self) -> dict[str, str]:
        """Old functions with no successor, each with the first statement that it lost."""
        old, new = self.touched.old, self.touched.new
        altered: dict[str, str] = {}
        for name in old:
            if self.successor(name) is None:
                altered[name] = _dropped(old[name], new[name]) if name in new else ""
        return altered

    def lost_values(self, name: str) -> tuple[str, ...]:
        """What neither one remaining test has, nor the new and edited ones together."""
        old = self._old_values(name)
        touched = self.touched
        if any(old <= self._new_values(other) for other in touched.new):
            return ()
        replacements = touched.edited | ({name} & touched.new.keys())
        return tuple(sorted(old.difference(*map(self._new_values, replacements))))

    def _old_values(self, name: str) -> set[str]:
        return self._values_of(self._project.workspace.base_tree, name, self.touched.old)

    def _new_values(self, name: str) -> set[str]:
        return self._values_of(self.touched.tree, name, self.touched.new)

    def _values_of(self, tree: str, name: str, functions: dict[str, Function]) -> set[str]:
        """Its literals, with those of its parameters, helpers and constants; the project's names; its kind of check."""
        if (tree, name) not in self._values:
            path = name.partition("::")[0]
            neighbours = {key: function for key, function in functions.items() if key.startswith(f"{path}::")}
            shape = shape_of(functions[name], neighbours, most=None)
            data = list(self._data(tree, path, functions[name]))
            self._values[tree, name] = {
                *map(repr, (*shape.literals, *data)),
                *shape.expects,
                *(f"{call}()" for call in shape.calls if self._project.codebase.find(call)),
                *(["a check of the result"] if set(shape.checks) & {"value", "raises"} else []),
            }
        return self._values[tree, name]

    def _data(self, tree: str, path: str, function: Function) -> Iterator[str]:
        if (tree, path) not in self._constants:
            self._constants[tree, path] = _constants(module_at(self._project.workspace, tree, path))
        names = {getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(function)}
        for name in names:
            for value in self._constants[tree, path].get(name, ()):
                for node in ast.walk(value):
                    if isinstance(node, ast.Constant) and type(node.value) in (str, int, float):
                        yield str(node.value)[:200]


def _constants(module: ast.Module | None) -> dict[str, list[ast.expr]]:
    top = module.body if module else []
    statements = list(top)
    for node in top:
        if isinstance(node, ast.ClassDef):
            statements += node.body
    found: dict[str, list[ast.expr]] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign):
            found.setdefault(ast.unparse(statement.targets[0]), []).append(statement.value)
    return found


def _dropped(old: Function, new: Function) -> str:
    """The first statement of the old body that the new one does not keep in its place, or can leave before."""
    kept = {ast.dump(statement) for statement in old.body}
    reached: list[str] = []
    for statement in new.body:
        if ast.dump(statement) not in kept and _leaves(statement):
            break
        reached.append(ast.dump(statement))
    remaining = iter(reached)
    return next((ast.unparse(x) for x in old.body if not is_prose(x) and ast.dump(x) not in remaining), "")


def _leaves(node: ast.AST) -> bool:
    inner = not isinstance(node, Function | ast.ClassDef) and any(map(_leaves, ast.iter_child_nodes(node)))
    return isinstance(node, ast.Return) or inner
