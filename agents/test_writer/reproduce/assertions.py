"""Writes one check as a line of a test."""

import ast

from .findings import NEARLY, Check
from .literals import expression, literal

_VIEWS = {"str": "str({})", "repr": "repr({})", "len": "len({})", "type": "type({}).__name__", "printed": "{}.strip()"}
_OPPOSITES: dict[type, ast.cmpop] = {ast.Is: ast.IsNot(), ast.In: ast.NotIn(), ast.IsNot: ast.Is(), ast.NotIn: ast.In()}
_METHODS = {"==": "Equal", "!=": "NotEqual", "is": "Is", "is not": "IsNot", "in": "In", "not in": "NotIn"}


def looked_at(result: str, check: Check) -> str:
    whole = f"({result}).{check.attribute}" if check.attribute else f"({result})"
    return _VIEWS.get(check.view, "{}").format(whole)


def assertion(actual: str, check: Check, *, classic: bool, negated: bool = False) -> str:
    written = literal(check.value)
    value = repr(written) if isinstance(written, str) else f"({check.value.strip()}\n)"
    if check.relation in ("contains", "lacks"):
        is_in = (check.relation == "contains") != negated
        return _line(value, "in" if is_in else "not in", actual, classic=classic)
    if check.relation == "trimmed":
        return _line(f"{actual.removesuffix('.strip()')}.strip()", "==", repr(written.strip()), classic=classic)
    if check.relation == "spaceless":
        return _line(f"''.join({actual}.split())", "==", f"''.join({value}.split())", classic=classic)
    if check.view == "digits":
        return _line(actual, "in", f"({check.value}, {check.value!r})", classic=classic)
    if negated and written in ("True", "False") and check.view == "repr":
        return _line(actual.removeprefix("repr"), "is not", written, classic=classic)
    if negated:
        return _line(actual, "!=", value, classic=classic)
    if check.tolerance and classic:
        return f"self.assertAlmostEqual({actual}, {value}, delta={check.tolerance:g})"
    if check.tolerance:
        within = "" if check.tolerance == NEARLY else f", abs={check.tolerance:g}"
        return f"assert {actual} == pytest.approx({value}{within})"
    if isinstance(written, bool) and not classic and (plain := _as_comparison(actual, wanted=written)):
        return f"assert {plain}"
    return _line(actual, "is" if written is None or isinstance(written, bool) else "==", value, classic=classic)


def _line(left: str, operator: str, right: str, *, classic: bool) -> str:
    return f"self.assert{_METHODS[operator]}({left}, {right})" if classic else f"assert {left} {operator} {right}"


def _as_comparison(actual: str, *, wanted: bool) -> str:
    """`a is not b`, rather than `(a is b) is False`."""
    node = expression(actual)
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        return ""
    if not wanted and type(node.ops[0]) in _OPPOSITES:
        return ast.unparse(ast.Compare(node.left, [_OPPOSITES[type(node.ops[0])]], node.comparators))
    return actual if wanted else f"not {actual}"
