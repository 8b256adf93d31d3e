"""Reads what a test checks from its syntax."""

import ast
import re
from collections.abc import Iterator, Sequence

from ...policies.evidence import Check, Shape
from ...sandbox.git.workspace import Workspace
from .codebase import parse
from .languages import source_at

Function = ast.FunctionDef | ast.AsyncFunctionDef
_WAITS = re.compile(r"raises|warns|deprecated_call|assert(?:Raises|Warns).*")
_CHECKS = re.compile(r"_?(?:assert|check|expect|verify).*|fail")


def shapes_of(workspace: Workspace, tree: str, tests: Sequence[str]) -> dict[str, Shape]:
    """The shape of each test whose function is in its own file; an inherited or generated one has none."""
    files = {path: functions_in(workspace, tree, path) for path in {test.partition("::")[0] for test in tests}}
    others = {path: source_at(workspace, tree, path) for path in files}
    shapes: dict[str, Shape] = {}
    for test in tests:
        path, _, name = test.partition("::")
        if function := files[path].get(name.partition("[")[0]):
            shapes[test] = shape_of(function, files[path])
        elif (source := others[path]) and (found := source.test_named(name)):
            shapes[test] = source.shape(found)
    return shapes


def module_at(workspace: Workspace, tree: str, path: str) -> ast.Module | None:
    data = workspace.read(tree, path) if path.endswith(".py") else None
    return None if data is None else parse(data.decode("utf-8-sig", errors="replace"))


def functions_in(workspace: Workspace, tree: str, path: str) -> dict[str, Function]:
    """By the name that a node id gives them. As in Python, a later definition replaces an earlier one."""
    module = module_at(workspace, tree, path)
    return dict(_functions(module, "")) if module else {}


def shape_of(function: Function, neighbours: dict[str, Function], *, most: int | None = 100) -> Shape:
    nodes = list(_reachable(function, neighbours))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    prose |= {id(part) for node in nodes if isinstance(node, ast.Assert) and node.msg for part in ast.walk(node.msg)}
    values = [node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in prose]
    local = {name.rpartition("::")[2] for name in neighbours}
    unconditional = {id(statement.value) for statement in function.body if isinstance(statement, ast.Expr)}
    return Shape(
        line=function.lineno,
        checks=tuple(check for node in nodes if (check := _check(node, local, id(node) in unconditional))),
        expects=tuple(
            name for call in calls if _WAITS.fullmatch(called(call)) for arg in call.args[:1] for name in _names(arg)
        ),
        literals=tuple(dict.fromkeys(str(value)[:200] for value in values if type(value) in (str, int, float)))[:most],
        calls=tuple(dict.fromkeys(name for call in calls if (name := called(call)))),
    )


def is_check(statement: ast.stmt, neighbours: dict[str, Function]) -> bool:
    """Whether a statement asserts something itself, or through a helper of its own file."""
    if not isinstance(statement, ast.Assert | ast.Expr | ast.With):
        return False
    parts = statement.items if isinstance(statement, ast.With) else [statement]
    nodes = [node for part in parts for node in ast.walk(part)]
    helpers = (neighbours.get(called(node)) for node in nodes if isinstance(node, ast.Call))
    helped = any(helper and shape_of(helper, neighbours).checks for helper in helpers)
    return helped or any(_check(node, set(), False) for node in nodes)


def called(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _functions(owner: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}::")
        elif isinstance(node, ast.stmt):
            yield from _functions(node, prefix)


def _reachable(function: Function, neighbours: dict[str, Function]) -> Iterator[ast.AST]:
    helpers = {helper.name: helper for helper in neighbours.values()}
    waiting, seen = [function], {function.name}
    while waiting:
        for node in ast.walk(waiting.pop()):
            yield node
            if isinstance(node, ast.Call) and (name := called(node)) in helpers and name not in seen:
                seen.add(name)
                waiting.append(helpers[name])


def _check(node: ast.AST, local: set[str], unconditional: bool) -> Check | None:
    if isinstance(node, ast.Assert):
        if _is_constant([node.test]):
            return "constant"
        return "differs" if isinstance(node.test, ast.Compare) and isinstance(node.test.ops[0], ast.NotEq) else "value"
    if not isinstance(node, ast.Call) or (name := called(node)) in local:
        return None
    if _WAITS.fullmatch(name):
        return "raises"
    if name == "fail":
        return "constant" if unconditional else "value"
    if not _CHECKS.fullmatch(name):
        return None
    if name.startswith("assert") and "_" not in name and _is_constant(node.args):
        return "constant"
    return "differs" if name == "assertNotEqual" else "value"


def _is_constant(expressions: Sequence[ast.expr]) -> bool:
    return not any(isinstance(node, ast.Name) for expression in expressions for node in ast.walk(expression))


def _names(expression: ast.expr) -> list[str]:
    return re.findall(r"\w+", ast.unparse(expression))
