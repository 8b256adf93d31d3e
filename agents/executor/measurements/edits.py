"""Which functions a fix changes, and whether it changes anything outside functions."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....policies.facts import CaseResult, Change
from ....sandbox.git.workspace import Workspace
from ...code.syntax import Function, module_at
from .cosmetic import essence, is_prose, is_version
from .decoy import sabotage


@dataclass
class Edits:
    functions: set[str] = field(default_factory=set[str])  # "path::qualified.name"
    alters_data: bool = False  # it edits or removes something outside function bodies, or a file that is not Python
    adds_data: bool = False
    _modules: dict[str, ast.Module] = field(default_factory=dict[str, ast.Module])

    @classmethod
    def between(cls, workspace: Workspace, old: str, new: str, changes: Sequence[Change]) -> "Edits":
        edits = cls()
        for change in changes:
            before = ast.parse("") if change.status == "added" else module_at(workspace, old, change.path)
            after = module_at(workspace, new, change.path)
            if before is None or after is None or change.link:
                edits.alters_data = True
            else:
                edits._add(change.path, before, after)
        return edits

    def _add(self, path: str, before: ast.Module, after: ast.Module) -> None:
        self._modules[path] = after
        then = {(name, ast.dump(function)) for name, function in _functions(before, "")}
        edited = [
            (name, function) for name, function in _functions(after, "") if (name, ast.dump(function)) not in then
        ]
        names = {name for name, _ in edited}
        same = {(name, essence(function)) for name, function in _functions(before, "") if name in names}
        self.functions |= {f"{path}::{name}" for name, function in edited if (name, essence(function)) not in same}
        old = set(_outside_bodies(before, ""))
        new = set(_outside_bodies(after, ""))
        self.alters_data |= bool(old - new)
        self.adds_data |= any(not text.startswith("def ") for text in new - old)

    def entered_by(self, result: CaseResult) -> set[str]:
        return self.functions & {call.partition(".<locals>")[0] for call in result.calls}

    def sabotaged(self, workspace: Workspace, tree: str) -> str:
        """The tree, with every changed function raising as soon as it is called."""
        for path, module in self._modules.items():
            for name, function in _functions(module, ""):
                if f"{path}::{name}" in self.functions:
                    sabotage(function)
        files = {path: ast.unparse(module).encode(errors="replace") for path, module in self._modules.items()}
        return workspace.overwrite(tree, files)


def _functions(owner: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif not isinstance(node, ast.expr):
            yield from _functions(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)


def _outside_bodies(owner: ast.Module | ast.ClassDef, prefix: str) -> Iterator[str]:
    for node in owner.body:
        if isinstance(node, Function):
            yield f"def {prefix}{node.name}({ast.unparse(node.args)}) {list(map(ast.unparse, node.decorator_list))}"
        elif isinstance(node, ast.ClassDef):
            heading = [*node.bases, *node.keywords, *node.decorator_list]
            yield f"class {prefix}{node.name}{list(map(ast.unparse, heading))}"
            yield from _outside_bodies(node, f"{prefix}{node.name}.")
        elif not (is_prose(node) or is_version(node)):
            yield prefix + ast.unparse(node)
