"""Sums up a test for the gates: which kinds of check it makes, and what it calls and mentions."""

import ast
import re
from collections.abc import Iterator, Sequence

from ...policies.facts import Check, Shape
from ...sandbox.git.workspace import Workspace
from .assertions import claim_of, expected_error_of, is_named_as_check
from .languages import source_at
from .syntax import Function, called, calls_in, functions_in, is_constant


def shapes_of(workspace: Workspace, tree: str, tests: Sequence[str]) -> dict[str, Shape]:
    """The shape of each test whose function is in its own file; an inherited or generated one has none."""
    paths = {test.partition("::")[0] for test in tests}
    files = {path: functions_in(workspace, tree, path) for path in paths}
    others = {path: source_at(workspace, tree, path) for path in files}
    shapes: dict[str, Shape] = {}
    for test in tests:
        path, _, name = test.partition("::")
        if function := files[path].get(name.partition("[")[0]):
            shapes[test] = shape_of(function, files[path])
        elif (source := others[path]) and (found := source.test_named(name)):
            shapes[test] = source.shape(found)
    return shapes


def shape_of(function: Function, neighbours: dict[str, Function], *, most: int | None = 100) -> Shape:
    nodes = list(_reachable(function, neighbours))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    helpers = {name.rpartition("::")[2] for name in neighbours}
    unconditional = {statement.value for statement in function.body if isinstance(statement, ast.Expr)}
    checks: list[Check] = []
    for node in nodes:
        if check := _check(node, helpers, node in unconditional):
            checks.append(check)
    return Shape(
        line=function.lineno,
        checks=tuple(checks),
        expects=tuple(_expected_errors(calls)),
        literals=tuple(_literals(nodes))[:most],
        calls=tuple(dict.fromkeys(name for name in map(called, calls) if name)),
        tolerant=tuple(_tolerant_blocks(nodes)),
    )


def is_check(statement: ast.stmt, neighbours: dict[str, Function]) -> bool:
    """Whether a statement asserts something itself, or through a helper of its own file."""
    if isinstance(statement, ast.Assert):
        return True
    if not isinstance(statement, ast.Expr | ast.With):
        return False
    for part in statement.items if isinstance(statement, ast.With) else [statement]:
        for call in calls_in(part):
            helper = neighbours.get(called(call))
            if _check(call, set(), False) or (helper and shape_of(helper, neighbours).checks):
                return True
    return False


def _reachable(function: Function, neighbours: dict[str, Function]) -> Iterator[ast.AST]:
    helpers = {helper.name: helper for helper in neighbours.values()}
    waiting, seen = [function], {function.name}
    while waiting:
        for node in ast.walk(waiting.pop()):
            yield node
            if isinstance(node, ast.Call) and (name := called(node)) in helpers and name not in seen:
                seen.add(name)
                waiting.append(helpers[name])


def _check(node: ast.AST, helpers: set[str], unconditional: bool) -> Check | None:
    """A call to a helper is no check itself: the helper's body is read."""
    if isinstance(node, ast.Assert):
        return "constant" if is_constant(node.test) else _comparison(node)
    if not isinstance(node, ast.Call) or (name := called(node)) in helpers:
        return None
    if expected_error_of(node):
        return "raises"
    if name == "fail":
        return "constant" if unconditional else "value"
    if not is_named_as_check(node):
        return None
    # A mock's `assert_called_with(1)` is about the mock, whatever its arguments are.
    is_of_unittest = name.startswith("assert") and "_" not in name
    if is_of_unittest and all(map(is_constant, node.args)):
        return "constant"
    return "differs" if name == "assertNotEqual" else _comparison(node)


def _comparison(node: ast.AST) -> Check:
    claim = claim_of(node)
    return "differs" if isinstance(claim, ast.Compare) and isinstance(claim.ops[0], ast.NotEq) else "value"


def _tolerant_blocks(nodes: Sequence[ast.AST]) -> Iterator[tuple[int, int]]:
    for node in nodes:
        if isinstance(node, ast.Try | ast.TryStar | ast.With | ast.AsyncWith) and _swallows(node):
            yield node.lineno, node.end_lineno or node.lineno


def _swallows(block: ast.Try | ast.TryStar | ast.With | ast.AsyncWith) -> bool:
    if isinstance(block, ast.With | ast.AsyncWith):
        managers = [item.context_expr for item in block.items]
        return any(isinstance(manager, ast.Call) and called(manager) == "suppress" for manager in managers)
    if _ends_in_failure(block.orelse or block.body):  # it demands the exception, as `pytest.raises` does
        return False
    return not all(_ends_in_failure(handler.body) for handler in block.handlers)


def _ends_in_failure(body: Sequence[ast.stmt]) -> bool:
    if any(isinstance(node, ast.Return) for statement in body for node in ast.walk(statement)):
        return False
    match body[-1]:
        case ast.Raise():
            return True
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Expr(value=ast.Call() as call):
            return called(call) == "fail"
        case _:
            return False


def _expected_errors(calls: Sequence[ast.Call]) -> Iterator[str]:
    for expected in map(expected_error_of, calls):
        if expected and expected.classes:
            yield from re.findall(r"\w+", ast.unparse(expected.classes))


def _literals(nodes: Sequence[ast.AST]) -> list[str]:
    """Without docstrings and the messages of `assert`."""
    prose: set[ast.AST] = set()
    for node in nodes:
        if isinstance(node, ast.Expr):
            prose.add(node.value)
        elif isinstance(node, ast.Assert) and node.msg:
            prose.update(ast.walk(node.msg))
    values = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in prose]
    return list(dict.fromkeys(str(value)[:200] for value in values if type(value) in (str, int, float)))
