"""The checks in a test's syntax, in a form that is the same for pytest and unittest."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ....code.assertions import called

# How each of unittest's assertions reads as an expression.
ASSERTIONS = {
    **{f"assert{kind}Equal": "{0} == {1}" for kind in ("", "Dict", "List", "Tuple", "Set", "MultiLine")},
    **{"assertEquals": "{0} == {1}", "assertNotEqual": "{0} != {1}", "assertNotEquals": "{0} != {1}"},
    **{"assertTrue": "{0}", "assert_": "{0}", "assertFalse": "not {0}"},
    **{"assertIs": "{0} is {1}", "assertIsNot": "{0} is not {1}"},
    **{"assertIsNone": "{0} is None", "assertIsNotNone": "{0} is not None"},
    **{"assertIn": "{0} in {1}", "assertNotIn": "{0} not in {1}"},
    **{"assertLess": "{0} < {1}", "assertLessEqual": "{0} <= {1}"},
    **{"assertGreater": "{0} > {1}", "assertGreaterEqual": "{0} >= {1}"},
    **{"assertIsInstance": "isinstance({0}, {1})", "assertNotIsInstance": "not isinstance({0}, {1})"},
    **{"assertRegex": "re.search({1}, {0})", "assertNotRegex": "not re.search({1}, {0})"},
    **{"assertCountEqual": "sorted({0}) == sorted({1})", "assertSequenceEqual": "list({0}) == list({1})"},
}
_WAITS = re.compile(r"raises|warns|deprecated_call|assert(?:Raises|Warns).*")
_OTHERS = re.compile(r"_?(?:assert|check|expect|verify).*|fail")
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
        return self.strength < old.strength or bool(old.form and self.form == old.form and self.limits != old.limits)


def checks_in(owner: ast.AST) -> Iterator[Check]:
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, ast.Assert):
            yield from _of_claim(node.test)
        elif isinstance(node, ast.Call) and (claim := _claim(node)):
            yield from _of_claim(claim)
        elif isinstance(node, ast.Call) and _WAITS.fullmatch(called(node)):
            yield _of_wait(node)
        elif isinstance(node, ast.Call) and _OTHERS.fullmatch(called(node)):
            yield Check(f"{called(node)}({', '.join(map(ast.unparse, node.args))})", _LOOSE + bool(node.args))
        else:
            yield from checks_in(node)


def tolerance(call: ast.Call) -> str | None:
    """That of `assertAlmostEqual`, as `pytest.approx` takes it. None if it is not plain to see."""
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    if "delta" in given:
        return ast.unparse(given["delta"])
    places = given.get("places") or next(iter(call.args[2:]), ast.Constant(7))
    if isinstance(places, ast.Constant) and type(places.value) is int:
        return f"5e-{places.value + 1}"
    return None


def _claim(call: ast.Call) -> ast.expr | None:
    name, sides = called(call), [f"({ast.unparse(argument)})" for argument in call.args]
    form = ASSERTIONS.get(name)
    if name in ("assertAlmostEqual", "assertNotAlmostEqual") and (most := tolerance(call)):
        form = f"{{0}} {'!=' if 'Not' in name else '=='} pytest.approx({{1}}, abs={most})"
    try:
        return ast.parse(form.format(*sides), mode="eval").body if form else None
    except (IndexError, SyntaxError):
        return None


def _of_wait(call: ast.Call) -> Check:
    kinds = call.args[0].elts if call.args and isinstance(call.args[0], ast.Tuple) else call.args[:1]
    names = [ast.unparse(kind) for kind in kinds]
    patterns = [keyword.value for keyword in call.keywords if keyword.arg == "match"]
    patterns += call.args[1:2] if "Regex" in called(call) else []
    text = f"raises({', '.join([*names, *map(ast.unparse, patterns)])})"
    return Check(text, _LOOSE if _BROAD & {*names} else _BOUND if len(names) > 1 else _NEAR + bool(patterns))


def _of_claim(claim: ast.expr) -> Iterator[Check]:
    if isinstance(claim, ast.BoolOp) and isinstance(claim.op, ast.And):
        for part in claim.values:
            yield from _of_claim(part)
        return
    text, strength = ast.unparse(claim), _strength(claim)
    if strength == _NEAR:  # only the tolerance is a limit
        calls = (node for node in ast.walk(claim) if isinstance(node, ast.Call))
        given = [ast.unparse(keyword) for call in calls for keyword in call.keywords if keyword.arg in ("abs", "rel")]
        yield Check(text, strength, "near", tuple(given))
    elif isinstance(claim, ast.Compare) and isinstance(claim.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        yield Check(text, strength, "bound", tuple(re.findall(r"(?<!\w)\d[\d.e-]*|[<>]=?", text)))
    else:
        yield Check(text, strength)


def _strength(claim: ast.expr) -> int:
    if not any(isinstance(node, ast.Name) for node in ast.walk(claim)):
        return _NOTHING
    if isinstance(claim, ast.BoolOp):
        return min(_LOOSE, *map(_strength, claim.values))
    if not isinstance(claim, ast.Compare):
        return _LOOSE
    sides, operator = [claim.left, *claim.comparators], claim.ops[0]
    if max(Counter(map(ast.dump, sides)).values()) > 1 and not any(isinstance(n, ast.Call) for n in ast.walk(claim)):
        return _NOTHING
    names = {called(side) for side in sides if isinstance(side, ast.Call)}
    if isinstance(operator, ast.Eq | ast.Is):
        return _NEAR if "approx" in names else _BOUND if names & _VAGUE else _EXACT
    return _LOOSE if isinstance(operator, ast.NotEq | ast.IsNot) else _BOUND
