"""How strong each of a test's checks is, in a form that is the same for pytest and unittest."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ....code.assertions import ExpectedError, claim_of, expected_error_of, is_named_as_check
from ....code.syntax import called, calls_in, is_constant

_BROAD = {"Exception", "BaseException", "Warning"}
_VAGUE = {"len", "bool", "type", "any", "isinstance"}
_EXACT, _NEAR, _BOUND, _LOOSE, _NOTHING = 4, 3, 2, 1, 0


@dataclass(frozen=True)
class Check:
    text: str
    strength: int
    form: str = ""  # its kind, if it has limits
    limits: tuple[str, ...] = ()

    def is_weaker_than(self, old: "Check") -> bool:
        """A limit that moves counts, whichever way: which way is stricter depends on the code."""
        has_other_limits = bool(old.form) and self.form == old.form and self.limits != old.limits
        return self.strength < old.strength or has_other_limits


def checks_in(owner: ast.AST) -> Iterator[Check]:
    for node in ast.iter_child_nodes(owner):
        if not isinstance(node, ast.Assert | ast.Call):
            yield from checks_in(node)
        elif claim := claim_of(node):
            yield from _of_claim(claim)
        elif expected := expected_error_of(node):
            yield _of_expected_error(expected)
        elif isinstance(node, ast.Call) and is_named_as_check(node):
            text = f"{called(node)}({', '.join(map(ast.unparse, node.args))})"
            yield Check(text, _BOUND if node.args else _LOOSE)
        else:
            yield from checks_in(node)


def _of_expected_error(expected: ExpectedError) -> Check:
    classes = expected.classes.elts if isinstance(expected.classes, ast.Tuple) else [expected.classes]
    names = [ast.unparse(node) for node in classes if node]
    arguments = [*names, ast.unparse(expected.pattern)] if expected.pattern else names
    text = f"raises({', '.join(arguments)})"
    if _BROAD.intersection(names):
        return Check(text, _LOOSE)
    if len(names) > 1:
        return Check(text, _BOUND)
    return Check(text, _EXACT if expected.pattern else _NEAR)


def _of_claim(claim: ast.expr) -> Iterator[Check]:
    if isinstance(claim, ast.BoolOp) and isinstance(claim.op, ast.And):
        for part in claim.values:
            yield from _of_claim(part)
        return
    text = ast.unparse(claim)
    strength = _strength(claim)
    if strength == _NEAR:  # only the tolerance is a limit
        keywords = [keyword for call in calls_in(claim) for keyword in call.keywords]
        tolerances = [ast.unparse(keyword) for keyword in keywords if keyword.arg in ("abs", "rel")]
        yield Check(text, strength, "near", tuple(tolerances))
    elif isinstance(claim, ast.Compare) and isinstance(claim.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        yield Check(text, strength, "bound", tuple(re.findall(r"(?<!\w)\d[\d.e-]*|[<>]=?", text)))
    else:
        yield Check(text, strength)


def _strength(claim: ast.expr) -> int:
    if is_constant(claim):
        return _NOTHING
    if isinstance(claim, ast.BoolOp):
        return min(_LOOSE, *map(_strength, claim.values))
    if not isinstance(claim, ast.Compare):
        return _LOOSE
    sides, operator = [claim.left, *claim.comparators], claim.ops[0]
    repeats_a_side = len(set(map(ast.dump, sides))) < len(sides)
    if repeats_a_side and not calls_in(claim):
        return _NOTHING
    if isinstance(operator, ast.NotEq | ast.IsNot):
        return _LOOSE
    if not isinstance(operator, ast.Eq | ast.Is):
        return _BOUND
    names = {called(side) for side in sides if isinstance(side, ast.Call)}
    if "approx" in names:
        return _NEAR
    return _BOUND if names & _VAGUE else _EXACT
