"""Tells the files whose change is worth a run of the old source. What the others do is shown in `accounts`."""

import ast
from itertools import groupby

from ....policies.facts import Change
from ....policies.paths import language_of
from ....sandbox.git.workspace import Workspace
from ...code.languages import parsed
from ...code.syntax import Function, module_at

_VERSION_NAMES = ("__version__", "__version_info__")


def may_alter_behaviour(workspace: Workspace, change: Change, old: str, new: str) -> bool:
    if change.kind != "source":
        return False
    if change.link:
        return True
    texts = [workspace.read(tree, change.path) for tree in (old, new)]
    if language_of(change.path):
        first, second = (parsed(change.path, text or b"") for text in texts)
        return not (first and second and first.is_sound and second.is_sound and first.essence() == second.essence())
    if not change.path.endswith(".py"):
        before, after = (text and text.replace(b"\r\n", b"\n") for text in texts)
        return before != after
    modules: list[ast.Module | None] = []
    for tree, text in zip((old, new), texts, strict=True):
        modules.append(ast.parse("") if text is None else module_at(workspace, tree, change.path))
    return modules[0] is None or modules[1] is None or essence(modules[0]) != essence(modules[1])


def is_reworded(workspace: Workspace, change: Change, old: str, new: str) -> bool:
    """Of a change that does not alter behaviour: whether it edits Python source, and not its version."""
    if change.kind != "source" or not change.path.endswith(".py"):
        return False
    before = module_at(workspace, old, change.path)
    after = module_at(workspace, new, change.path)
    return _version_statements(before) == _version_statements(after)


def _version_statements(module: ast.Module | None) -> list[str]:
    if module is None:
        return []
    return [ast.dump(statement) for statement in module.body if is_version(statement)]


def essence(node: ast.AST) -> str:
    """The same for two pieces of code that differ only in layout, docs, hints, the order of imports or a version."""
    return ast.dump(_Essence().visit(ast.parse(ast.unparse(node))))


def is_version(node: ast.AST) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    parts = node.value.args if isinstance(node.value, ast.Call) else [node.value]
    plain = all(isinstance(x, ast.Constant | ast.Tuple | ast.Load) for part in parts for x in ast.walk(part))
    return plain and all(isinstance(name, ast.Name) and name.id in _VERSION_NAMES for name in targets)


def is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


class _Essence(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.Constant):
            node.kind = None
        elif isinstance(node, Function) and not node.decorator_list:  # a decorator may act on the hints
            node.returns = None
            for argument in (x for x in ast.walk(node.args) if isinstance(x, ast.arg)):
                argument.annotation = None
        elif isinstance(node, ast.Module):
            node.body = [statement for statement in node.body if not is_version(statement)]
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list):
                setattr(node, name, _tidied(block))  # pyright: ignore[reportUnknownArgumentType]
        return node


def _tidied(block: list[ast.stmt]) -> list[ast.stmt]:
    tidy: list[ast.stmt] = []
    code = (statement for statement in block if not is_prose(statement))
    for imports, run in groupby(code, lambda statement: isinstance(statement, ast.Import | ast.ImportFrom)):
        statements = list(run)
        tidy += _sorted_imports(statements) if imports else statements
    return tidy


def _sorted_imports(statements: list[ast.stmt]) -> list[ast.stmt]:
    """By the name that each binds, so that two which bind the same name keep their order."""
    singles = [single for statement in statements for single in one_name_each(statement)]
    kept = (single for single in singles if getattr(single, "module", None) != "typing")
    ordered = sorted(kept, key=lambda single: single.names[0].asname or single.names[0].name)
    return list(ordered)


def one_name_each(statement: ast.stmt) -> list[ast.Import | ast.ImportFrom]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names]
    return [ast.Import([name]) for name in statement.names] if isinstance(statement, ast.Import) else []
