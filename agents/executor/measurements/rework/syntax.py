"""Tells from the syntax which old tests a change may have altered, so that only those are watched."""

import ast
from functools import cached_property
from pathlib import PurePosixPath

from .....policies.gates.results import family, file_of
from ....code.syntax import Function, Import, module_at
from ..cosmetic import is_prose
from ..touched import Touched


class Rework:
    def __init__(self, touched: Touched, tests: list[str]) -> None:
        self._touched = touched
        self._workspace = touched.project.workspace
        self._test_names = {family(test).rpartition("::")[2] for test in tests}

    def function_of(self, test: str) -> str | None:
        """The old function behind a test, also through inheritance within its file."""
        name = family(test)
        if name in self._touched.old:
            return name
        last = name.rpartition("::")[2]
        inherited = (other for other in self._touched.old if file_of(other) == file_of(test))
        return next((other for other in inherited if other.endswith(f"::{last}")), None)

    def is_edited(self, test: str) -> bool:
        name = self.function_of(test)
        return name is not None and (name in self._touched.edited or name not in self._touched.new)

    def only_grew(self, test: str) -> bool:
        """Whether the test's function is still there, with all that it had."""
        name = self.function_of(test)
        if name is None:
            return True
        return name in self._touched.new and _keeps(self._touched.old[name], self._touched.new[name])

    def has_a_copy(self, test: str) -> bool:
        """Whether a function that the change wrote, under any name, has all that the test's function had."""
        name = self.function_of(test)
        new = self._touched.new
        return name is not None and any(_keeps(self._touched.old[name], new[other]) for other in self._touched.edited)

    def texts(self, test: str) -> tuple[str, str]:
        """The test's function, as it was and as it is."""
        name = self.function_of(test) or ""
        old = self._touched.old.get(name)
        new = self._touched.new.get(name)
        return ast.unparse(old) if old else "", ast.unparse(new) if new else ""

    @cached_property
    def altered_support(self) -> dict[str, set[str]]:
        """The files in which a helper, a fixture, a constant or data was edited or removed, each with those names."""
        found: dict[str, set[str]] = {}
        for change in self._touched.changes:
            if change.kind != "tests" or change.status == "added":
                continue
            if not change.path.endswith(".py"):
                file = PurePosixPath(change.path)
                found[change.path] = {file.stem, file.parent.name}
                continue
            old = self._support(module_at(self._workspace, self._workspace.base_tree, change.path))
            new = self._support(module_at(self._workspace, self._touched.tree, change.path))
            if names := {name for text, name in old.items() if text not in new}:
                found[change.path] = names
        return found

    def _support(self, owner: ast.Module | ast.ClassDef | None) -> dict[str, str]:
        """Each statement that is no test, with the name that it defines."""
        found: dict[str, str] = {}
        for statement in owner.body if owner else []:
            if isinstance(statement, ast.ClassDef):
                found |= {f"{statement.name} {text}": name for text, name in self._support(statement).items()}
                found |= {f"{statement.name} {ast.dump(each)}": statement.name for each in statement.decorator_list}
            elif isinstance(statement, Function):
                if statement.name not in self._test_names:
                    found[ast.dump(statement)] = statement.name
            elif not isinstance(statement, Import) and not is_prose(statement):
                names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
                found[ast.dump(statement)] = next(names, "")
        return found


def _keeps(old: Function, new: Function) -> bool:
    """Whether the new function has the old one's parameters, and its statements in their order with no way round."""
    if list(map(ast.dump, old.decorator_list)) != list(map(ast.dump, new.decorator_list)):
        return False
    kept = {ast.dump(statement) for statement in old.body}
    reached: list[str] = []
    for statement in new.body:
        if ast.dump(statement) not in kept and _leaves(statement):
            break
        reached.append(ast.dump(statement))
    remaining = iter(reached)
    return all(is_prose(statement) or ast.dump(statement) in remaining for statement in old.body)


def _leaves(node: ast.AST) -> bool:
    inner = not isinstance(node, Function | ast.ClassDef) and any(map(_leaves, ast.iter_child_nodes(node)))
    return isinstance(node, ast.Return) or inner
