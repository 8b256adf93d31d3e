"""Cuts a model's code into drafts: a few steps, then at most one check. Each is judged alone."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....policies.facts import Oracle
from ...code.assertions import EQUAL, assertion_of, expected_error_of
from ...code.syntax import Function
from ..reproduce.syntax import IMPORTS, as_print, has_call, reads, walk_all, writes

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
    tests = [node for node in walk_all(code) if isinstance(node, Function) and _is_test(node)]
    shared = list(_flat([node for node in code if not _is_test(node)]))
    set_up = [node for node in shared if not is_check(node)]
    bodies = [_without_test_calls([*set_up, *_flat(test.body)]) for test in tests]
    bodies.append(_without_test_calls(shared))
    checked = [draft for body in bodies for draft in _checked(body)]
    unchecked = [draft for body in bodies for draft in _unchecked(body)]
    distinct = {draft.source: draft for draft in checked + unchecked}
    return list(distinct.values())[:_MAX_DRAFTS]


def _without_test_calls(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    return [node for node in body if not _calls_a_test(node)]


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
    return [ast.Expr(value) for value in values if has_call(value)]


def _checked(body: Sequence[ast.stmt]) -> Iterator[Draft]:
    for at, check in enumerate(body):
        if not is_check(check):
            continue
        plain = [node for node in body[:at] if not is_check(node) and not as_print(node)]
        yield _tidy([*plain, check])
        # What an earlier check calls may be what sets the bug up.
        steps: list[ast.stmt] = []
        for node in body[:at]:
            if not raises(node):
                steps += _actions(node)
        yield _tidy([*steps, check])


def _unchecked(body: Sequence[ast.stmt]) -> Iterator[Draft]:
    """Models often pin a crash with `pytest.raises`. Without the check, that is a test that it does not crash."""
    steps = [step for node in body for step in _actions(node)]
    for at, last in enumerate(steps):
        if not isinstance(last, Function | ast.ClassDef) and has_call(last):
            yield _tidy([*steps[:at], ast.Expr(last.value) if isinstance(last, ast.Assign) else last])


def _tidy(body: Sequence[ast.stmt]) -> Draft:
    """Drop variables that nothing uses, and put `expected = 3` where it is compared."""
    *steps, last = body
    if isinstance(last, ast.Assert) and isinstance(last.test, ast.Compare) and len(last.test.ops) == 1:
        left = _constant_for(last.test.left, steps)
        right = _constant_for(last.test.comparators[0], steps)
        if _is_constant(left):
            left, right = right, left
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
    if not isinstance(side, ast.Name):
        return side
    uses = [node for node in steps if side.id in reads(node) | writes(node)]
    if len(uses) == 1 and isinstance(uses[0], ast.Assign) and _is_constant(uses[0]):
        return uses[0].value
    return side


def _is_constant(node: ast.AST) -> bool:
    return not reads(node)
