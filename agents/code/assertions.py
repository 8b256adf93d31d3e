"""The one reader of assertions: what `assert`, unittest's methods and `pytest.raises` state."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

from .syntax import called

# "truth" passes on any expression, and "loose" holds of many values.
Kind = Literal["truth", "equality", "membership", "loose"]

EQUAL = "{0} == {1}"
# How each of unittest's assertions reads as an expression.
_METHODS: dict[str, tuple[Kind, str]] = {
    "assertTrue": ("truth", "{0}"),
    "assert_": ("truth", "{0}"),
    "assertFalse": ("truth", "not {0}"),
    "assertEqual": ("equality", EQUAL),
    "assertEquals": ("equality", EQUAL),
    "assertDictEqual": ("equality", EQUAL),
    "assertListEqual": ("equality", EQUAL),
    "assertTupleEqual": ("equality", EQUAL),
    "assertSetEqual": ("equality", EQUAL),
    "assertMultiLineEqual": ("equality", EQUAL),
    "assertSequenceEqual": ("equality", "list({0}) == list({1})"),
    "assertCountEqual": ("equality", "sorted({0}) == sorted({1})"),
    "assertAlmostEqual": ("equality", "{0} == pytest.approx({1}, abs=TOLERANCE)"),
    "assertIs": ("equality", "{0} is {1}"),
    "assertIsNone": ("equality", "{0} is None"),
    "assertIn": ("membership", "{0} in {1}"),
    "assertNotIn": ("membership", "{0} not in {1}"),
    "assertNotEqual": ("loose", "{0} != {1}"),
    "assertNotEquals": ("loose", "{0} != {1}"),
    "assertNotAlmostEqual": ("loose", "{0} != pytest.approx({1}, abs=TOLERANCE)"),
    "assertIsNot": ("loose", "{0} is not {1}"),
    "assertIsNotNone": ("loose", "{0} is not None"),
    "assertLess": ("loose", "{0} < {1}"),
    "assertLessEqual": ("loose", "{0} <= {1}"),
    "assertGreater": ("loose", "{0} > {1}"),
    "assertGreaterEqual": ("loose", "{0} >= {1}"),
    "assertIsInstance": ("loose", "isinstance({0}, {1})"),
    "assertNotIsInstance": ("loose", "not isinstance({0}, {1})"),
    "assertRegex": ("loose", "re.search({1}, {0})"),
    "assertNotRegex": ("loose", "not re.search({1}, {0})"),
}
_OTHER_EQUALITY = re.compile(r"assert\w*(?<!Not)Equals?")  # such as Django's `assertJSONEqual`
_RAISES = re.compile(r"raises|assertRaises.*")
_WARNS = re.compile(r"warns|deprecated_call|assertWarns.*")
_CHECK = re.compile(r"_?(?:assert|check|expect|verify).*|fail")


@dataclass(frozen=True)
class Assertion:
    """An `assert`, or a call that compares as unittest's methods do. The nodes are the test's own."""

    method: str  # empty for `assert`
    kind: Kind
    form: str  # what it states, with {0} and {1} for the operands; empty if that is not plain to see
    operands: tuple[ast.expr, ...]
    message: ast.expr | None

    @property
    def claim(self) -> ast.expr | None:
        """What it states, as the test of an `assert`."""
        if self.form == "{0}":
            return self.operands[0]
        operands = [f"({ast.unparse(operand)})" for operand in self.operands]
        try:
            return ast.parse(self.form.format(*operands), mode="eval").body
        except (IndexError, SyntaxError):
            return None

    @property
    def equal_sides(self) -> tuple[ast.expr, ast.expr] | None:
        """The two values that it compares with `==`."""
        match self.operands:
            case [left, right] if self.form == EQUAL or self.method == "assertSequenceEqual":
                return left, right
            case [ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])] if not self.method:
                return left, right
            case _:
                return None


@dataclass(frozen=True)
class ExpectedError:
    """A call such as `pytest.raises(...)` or `self.assertWarns(...)`."""

    call: ast.Call
    is_warning: bool
    classes: ast.expr | None  # one class, or a tuple of them
    pattern: ast.expr | None  # for the message
    rest: tuple[ast.expr, ...]  # a function and its arguments, where there is no `with`


def assertion_of(node: ast.AST) -> Assertion | None:
    """Reads an `assert`, a call, or a call that is a statement."""
    if isinstance(node, ast.Assert):
        return Assertion("", "truth", "{0}", (node.test,), node.msg)
    call = node.value if isinstance(node, ast.Expr) else node
    if not isinstance(call, ast.Call):
        return None
    method = called(call)
    if method not in _METHODS:
        is_equality = _OTHER_EQUALITY.fullmatch(method)
        return Assertion(method, "equality", "", tuple(call.args[:2]), None) if is_equality else None
    kind, form = _METHODS[method]
    count = 2 if "{1}" in form else 1
    operands, others = call.args[:count], call.args[count:]
    if "TOLERANCE" in form:
        tolerance = _tolerance(call)
        form = form.replace("TOLERANCE", tolerance) if tolerance else ""
        others = others[1:]
    if len(operands) < count or any(isinstance(operand, ast.Starred) for operand in operands):
        form = ""
    message = _keyword(call, "msg") or next(iter(others), None)
    return Assertion(method, kind, form, tuple(operands), message)


def claim_of(node: ast.AST) -> ast.expr | None:
    assertion = assertion_of(node)
    return assertion.claim if assertion else None


def expected_error_of(node: ast.AST) -> ExpectedError | None:
    """Reads a call, a call that is a statement, or a `with` that opens with the call."""
    if isinstance(node, ast.With):
        node = node.items[0].context_expr
    elif isinstance(node, ast.Expr):
        node = node.value
    if not isinstance(node, ast.Call):
        return None
    name = called(node)
    is_warning = bool(_WARNS.fullmatch(name))
    if not is_warning and not _RAISES.fullmatch(name):
        return None
    classes = next(iter(node.args), None)
    if "Regex" in name:
        pattern = next(iter(node.args[1:]), None) or _keyword(node, "match")
        return ExpectedError(node, is_warning, classes, pattern, tuple(node.args[2:]))
    return ExpectedError(node, is_warning, classes, _keyword(node, "match"), tuple(node.args[1:]))


def is_named_as_check(call: ast.Call) -> bool:
    """Whether its name says that it checks something, as `assert_called_once` and `check_output` do."""
    return bool(_CHECK.fullmatch(called(call)))


def _tolerance(call: ast.Call) -> str | None:
    """That of `assertAlmostEqual`, as `pytest.approx` takes it and as it is written in a form."""
    if delta := _keyword(call, "delta"):
        return ast.unparse(delta).replace("{", "{{").replace("}", "}}")
    places = _keyword(call, "places") or next(iter(call.args[2:]), ast.Constant(7))
    if isinstance(places, ast.Constant) and type(places.value) is int:
        return f"5e-{places.value + 1}"
    return None


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
