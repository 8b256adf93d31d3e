"""Cuts a model's code into drafts: a few steps, then at most one check. Each is judged alone."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....policies.facts import Oracle
from ...code.assertions import EQUAL, assertion_of, expected_error_of
from ...code.syntax import Function
from ..reproduce.syntax import IMPORTS, as_print, reads, writes

_MAX_DRAFTS = 16


@dataclass(frozen=True)
class Draft:
    body: tuple[ast.stmt, ...]

    @property
    def oracle(self) -> Oracle:
        last = self.body[-1]
        if raises(last):
            return "expected-error"
        return "expected-value" if isinstance(last, ast.Assert) else "no-crash"

    @property
    def source(self) -> str:
        return "\n".join(ast.unparse(ast.fix_missing_locations(node)) for node in self.body)


def raises(node: ast.AST) -> ast.Call | None:
    """The `pytest.raises(...)` that this statement opens with."""
    expected = expected_error_of(node) if isinstance(node, ast.With) else None
    return expected.call if expected and not expected.is_warning else None


def is_check(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or raises(node) is not None


def drafts(code: Sequence[ast.stmt]) -> list[Draft]:
    """Those with a check come first, since they say more."""
    tests = [node for top in code for node in ast.walk(top) if isinstance(node, Function) and _is_test(node)]
    shared = [node for node in code if not _is_test(node)]
    bodies = [[*(node for node in _flat(shared) if not is_check(node)), *_flat(test.body)] for test in tests]
    bodies = [[node for node in body if not _calls_a_test(node)] for body in [*bodies, list(_flat(shared))]]
    found = [*(d for body in bodies for d in _checked(body)), *(d for body in bodies for d in _unchecked(body))]
    return list({draft.source: draft for draft in found}.values())[:_MAX_DRAFTS]


def _is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(_is_test(member) for member in node.body)
    return isinstance(node, Function) and node.name.startswith("test")


def _calls_a_test(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id.startswith("test")


def _flat(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Without imports, docstrings, `__main__` blocks, or a `try` that would hide the failure."""
    for node in body:
        match node:
            case ast.Try():
                yield from _flat([*node.body, *node.orelse])
            case ast.If() if "__name__" in reads(node.test):
                pass
            case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.Return():
                pass
            case ast.Expr() if (assertion := assertion_of(node)) and assertion.form == EQUAL:
                left, right = assertion.operands
                yield ast.Assert(ast.Compare(left, [ast.Eq()], [right]))
            case ast.Assert():
                yield ast.Assert(node.test)
            case ast.With() if call := raises(node):
                pytest_raises = ast.Attribute(ast.Name("pytest", ast.Load()), "raises", ast.Load())
                item = ast.withitem(ast.Call(pytest_raises, call.args[:1], []))
                yield ast.With([item], [step for line in node.body for step in _actions(line)] or [ast.Pass()])
            case _ if not isinstance(node, IMPORTS):
                yield node
            case _:
                pass


def _actions(node: ast.stmt) -> list[ast.stmt]:
    """What a statement does, apart from checking or printing."""
    if isinstance(node, ast.With) and raises(node):
        return node.body
    if isinstance(node, ast.Assert):
        values = [node.test.left if isinstance(node.test, ast.Compare) else node.test]
    elif printed := as_print(node):
        values = [value for value in printed.args if not isinstance(value, ast.Starred | ast.JoinedStr)]
    else:
        return [node]
    return [ast.Expr(value) for value in values if any(isinstance(part, ast.Call) for part in ast.walk(value))]


def _checked(body: Sequence[ast.stmt]) -> Iterator[Draft]:
    for at, check in enumerate(body):
        if is_check(check):
            yield _tidy([*(node for node in body[:at] if not is_check(node) and not as_print(node)), check])
            # What an earlier check calls may be what sets the bug up.
            yield _tidy([*(step for node in body[:at] if not raises(node) for step in _actions(node)), check])


def _unchecked(body: Sequence[ast.stmt]) -> Iterator[Draft]:
    """Models often pin a crash with `pytest.raises`. Without the check, that is a test that it does not crash."""
    steps = [step for node in body for step in _actions(node)]
    for at, last in enumerate(steps):
        if not isinstance(last, Function | ast.ClassDef) and any(isinstance(n, ast.Call) for n in ast.walk(last)):
            yield _tidy([*steps[:at], ast.Expr(last.value) if isinstance(last, ast.Assign) else last])


def _tidy(body: Sequence[ast.stmt]) -> Draft:
    """Drop variables that nothing uses, and put `expected = 3` where it is compared."""
    *steps, last = body
    if isinstance(last, ast.Assert) and isinstance(last.test, ast.Compare) and len(last.test.ops) == 1:
        left, right = (_constant_for(side, steps) for side in (last.test.left, last.test.comparators[0]))
        left, right = (right, left) if _is_constant(left) else (left, right)
        if isinstance(last.test.ops[0], ast.Eq | ast.Is):
            last = ast.Assert(ast.Compare(left, last.test.ops, [right]))
    kept, used = [last], reads(last)
    for node in reversed(steps):
        plain = isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets)
        if not (plain and _is_constant(node) and not writes(node) & used):
            kept.append(node)
            used |= reads(node)
    return Draft(tuple(reversed(kept)))


def _constant_for(side: ast.expr, steps: Sequence[ast.stmt]) -> ast.expr:
    uses = [node for node in steps if isinstance(side, ast.Name) and side.id in reads(node) | writes(node)]
    return uses[0].value if len(uses) == 1 and isinstance(uses[0], ast.Assign) and _is_constant(uses[0]) else side


def _is_constant(node: ast.AST) -> bool:
    return not reads(node)
