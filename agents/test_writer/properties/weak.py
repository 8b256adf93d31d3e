"""Finds, by syntax, the values that a test makes and then checks loosely or not at all."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...code.assertions import assertion_of, is_named_as_check
from ...code.shapes import shape_of
from ...code.syntax import Function, called, is_constant

_SUMMARIES = ("len", "bool", "type", "isinstance", "hasattr", "callable")
_NO_RESULT = re.compile(r"skip\w*|xfail|importorskip|print|sleep|set(attr|env)")


@dataclass(frozen=True)
class Probe:
    """A value to observe at a statement.

    It is "loose" if the statement checks it loosely, "dropped" if the statement is a call whose result is thrown
    away, and "left" if it is a variable that is still unchecked when the statement, the test's last, has run.
    """

    how: Literal["loose", "dropped", "left"]
    statement: ast.stmt
    value: ast.expr

    @property
    def runs_code(self) -> bool:
        return any(isinstance(node, ast.Call) for node in ast.walk(self.value))


def probes_in(function: Function, neighbours: dict[str, Function]) -> list[Probe]:
    statements = list(_statements(function.body))
    checks: dict[ast.stmt, list[tuple[ast.expr, bool]]] = {}
    exact: set[str] = set()
    for statement in statements:
        if found := list(_checked(statement)):
            checks[statement] = found
            exact.update(ast.unparse(value) for value, is_loose in found if not is_loose)
        if isinstance(statement, ast.Assign) and _is_data(statement.value):  # the test's own data needs no check
            exact.add(ast.unparse(statement.targets[0]))
    rebound = _assigned(statements)
    only_loose = 0
    loose: dict[object, Probe] = {}
    for statement, found in checks.items():
        if all(is_loose for _, is_loose in found):
            only_loose += 1
        for value, is_loose in found:
            text = ast.unparse(value)
            if is_loose and text not in exact and _is_repeatable(value):
                # Of several loose checks of one value, the last gets the exact one.
                made = sum(line < statement.lineno for line in rebound.get(text, ()))
                loose[text, made] = Probe("loose", statement, value)
    if len(shape_of(function, neighbours).checks) > only_loose:
        return list(loose.values())  # it has a real check, so its other calls are set-up
    unchecked = [statement for statement in statements if statement not in checks]
    calls = [probe for probe in map(_dropped, unchecked) if probe]
    watched = {ast.unparse(probe.value) for probe in loose.values()}
    left = [name for name in _left(function, calls) if name not in watched]
    return [*loose.values(), *calls, *(Probe("left", function.body[-1], ast.Name(name)) for name in left)]


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those that run once, and not in the hope of an error."""
    for statement in body:
        yield statement
        if isinstance(statement, ast.With | ast.AsyncWith) and not any(map(_expects_an_error, statement.items)):
            yield from _statements(statement.body)


def _expects_an_error(item: ast.withitem) -> bool:
    """A project's own helper, such as `assert_raises`, counts too."""
    manager = item.context_expr
    return isinstance(manager, ast.Call) and bool(re.search("(?i)raises|warns", called(manager)))


def _dropped(statement: ast.stmt) -> Probe | None:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not _is_repeatable(call):
        return None
    if is_named_as_check(call) or _NO_RESULT.fullmatch(called(call)):
        return None
    return Probe("dropped", statement, call)


def _checked(statement: ast.stmt) -> Iterator[tuple[ast.expr, bool]]:
    """Each value that it checks, and whether loosely."""
    assertion = assertion_of(statement)
    if assertion is None or not assertion.operands:
        return
    if assertion.kind == "truth":
        yield from _within(assertion.operands[0])
    elif assertion.kind == "loose":
        yield _summed_up(assertion.operands[0]), True
    elif assertion.kind == "equality":
        yield from _sides(list(assertion.operands), exact=True)


def _within(test: ast.expr) -> Iterator[tuple[ast.expr, bool]]:
    match test:
        case ast.BoolOp(op=ast.And(), values=values):
            yield from (found for value in values for found in _within(value))
        case ast.UnaryOp(op=ast.Not(), operand=ast.Compare(left=left, comparators=[right])) if not (
            is_constant(left) or is_constant(right)
        ):
            yield test, False
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from ((value, True) for value, _ in _within(operand))
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):  # a part is often all that is meant to be fixed
            yield test, False
        case ast.Compare(left=left, ops=ops, comparators=others):
            sides = [left, *others]
            if isinstance(ops[0], ast.Eq | ast.Is) or sum(not is_constant(side) for side in sides) == 1:
                yield from _sides(sides, exact=isinstance(ops[0], ast.Eq | ast.Is))
            else:  # a relation between two results
                yield test, False
        case _:
            yield _summed_up(test), True


def _sides(sides: list[ast.expr], *, exact: bool) -> Iterator[tuple[ast.expr, bool]]:
    summaries = [side for side in sides if _summed_up(side) is not side]
    for side in summaries or [side for side in sides if not is_constant(side)]:
        yield _summed_up(side), bool(summaries) or not exact


def _summed_up(node: ast.expr) -> ast.expr:
    """The `x` of `len(x)` and the like; otherwise the node itself."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _SUMMARIES and node.args:
        return node.args[0]
    return node


def _is_data(node: ast.expr) -> bool:
    """Lists and dicts are not: the target may fill them."""
    return isinstance(node, ast.Constant | ast.Tuple) and is_constant(node)


def _is_repeatable(value: ast.expr) -> bool:
    plain = isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.Call) and not is_constant(value)
    return plain and not any(isinstance(node, ast.Await | ast.NamedExpr | ast.Yield) for node in ast.walk(value))


def _assigned(statements: list[ast.stmt]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for statement in statements:
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.setdefault(node.id, []).append(statement.lineno)
    return found


def _left(function: Function, calls: list[Probe]) -> list[str]:
    """Results that nothing reads, and what a call made for its effect was given."""
    reads = [node for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    given: set[str] = set()
    for probe in calls:
        given.update(node.id for node in ast.walk(probe.value) if isinstance(node, ast.Name))
    left: list[str] = []
    for name, lines in _assigned(function.body).items():
        is_read = any(node.id == name and node.lineno > lines[-1] for node in reads)
        if (not is_read or name in given) and not name.startswith("_"):
            left.append(name)
    return left
