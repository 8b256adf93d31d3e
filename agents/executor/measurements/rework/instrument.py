"""Rewrites a test file so that each of its checks reports to `sandbox.guest.checks.watcher` as it is evaluated."""

import ast

from .....sandbox.guest.request import WATCHER
from ....code.assertions import expected_error_of, is_named_as_check
from ....code.syntax import called

_SIGNS: dict[type[ast.cmpop], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}
_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_CATCHES_A_FAILURE = {"AssertionError", "Exception", "BaseException"}


def instrumented(module: ast.Module) -> bytes:
    rewritten = _Rewriter().visit(module)
    return ast.unparse(ast.fix_missing_locations(rewritten)).encode(errors="replace")


class _Rewriter(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = _watched(node.test, holds=True)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """`if wrong: fail()` is a check too."""
        fails = _is_failure(node.body[-1])
        self.generic_visit(node)
        if fails:
            node.test = _watched(node.test, holds=False)
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """A check whose failure is swallowed checks nothing, so it is not reported."""
        if any(map(_swallows, node.handlers)):
            node.orelse = [self.visit(statement) for statement in node.orelse]
            node.finalbody = [self.visit(statement) for statement in node.finalbody]
            node.handlers = [self.visit(handler) for handler in node.handlers]
            return node
        return self.generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST:
        calls = [item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call)]
        caught = {ast.unparse(kind) for call in calls if called(call) == "suppress" for kind in call.args}
        return node if caught & _CATCHES_A_FAILURE else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = called(node)
        if name in ("assertTrue", "assertFalse") and node.args and not isinstance(node.args[0], ast.Starred):
            node.args[0] = _watched(node.args[0], holds=name == "assertTrue")
            return node
        is_check = is_named_as_check(node) or expected_error_of(node) or name in ("warns", "deprecated_call")
        self.generic_visit(node)
        if is_check:
            node.func = _report("checker", node.func, ast.Constant(name))
        return node


def _watched(claim: ast.expr, *, holds: bool) -> ast.expr:
    """The same expression. `holds` is the truth that the test needs of it."""
    if isinstance(claim, ast.Constant):
        return claim
    if isinstance(claim, ast.UnaryOp) and isinstance(claim.op, ast.Not):
        return ast.UnaryOp(claim.op, _watched(claim.operand, holds=not holds))
    if isinstance(claim, ast.BoolOp):
        if isinstance(claim.op, ast.And) == holds:
            return ast.BoolOp(claim.op, [_watched(part, holds=holds) for part in claim.values])
        return _report("either", claim, ast.Constant(len(claim.values)))
    if isinstance(claim, ast.Compare) and (comparison := _watched_comparison(claim, holds=holds)):
        return comparison
    if isinstance(claim, ast.Call) and called(claim) not in ("", "eval", "super"):
        asked = _report("predicate", claim.func, ast.Constant(called(claim)), ast.Constant(holds))
        return ast.Call(asked, claim.args, claim.keywords)
    return _report("truth", claim, ast.Constant(holds))


def _watched_comparison(claim: ast.Compare, *, holds: bool) -> ast.expr | None:
    if not holds:
        opposite = _OPPOSITES.get(type(claim.ops[0]))
        if opposite is None or len(claim.ops) > 1:
            return None
        return ast.UnaryOp(
            ast.Not(), _report("compare", ast.Constant(_SIGNS[opposite]), claim.left, *claim.comparators)
        )
    links: list[ast.expr] = []
    left = claim.left
    for count, (operator, right) in enumerate(zip(claim.ops, claim.comparators, strict=True), start=1):
        if count < len(claim.ops):  # the middle of a chain is evaluated once
            right = ast.NamedExpr(ast.Name(f"{WATCHER}_{count}", ast.Store()), right)
        links.append(_report("compare", ast.Constant(_SIGNS[type(operator)]), left, right))
        left = ast.Name(f"{WATCHER}_{count}")
    return links[0] if len(links) == 1 else ast.BoolOp(ast.And(), links)


def _report(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(WATCHER), method), list(arguments), [])


def _is_failure(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return "AssertionError" in ast.unparse(statement)
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call and any(called(node) == "fail" for node in ast.walk(statement) if isinstance(node, ast.Call))


def _swallows(handler: ast.ExceptHandler) -> bool:
    names = {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)} if handler.type else None
    catches = names is None or bool(names & _CATCHES_A_FAILURE)
    passes_it_on = any(isinstance(statement, ast.Raise) or _is_failure(statement) for statement in handler.body)
    return catches and not passes_it_on
