"""Writes one check as the condition of an `assert`."""

import ast

from .findings import NEARLY, Check
from .literals import expression, literal

_VIEWS = {"text": "{}", "value": "{}", "digits": "{}", "type": "type({}).__name__", "printed": "{}.strip()"}


def looked_at(result: str, check: Check) -> str:
    whole = f"({result}).{check.attribute}" if check.attribute else f"({result})"
    return _VIEWS.get(check.view, check.view + "({})").format(whole)


def claim(actual: str, check: Check, *, negated: bool = False, has_pytest: bool = True) -> str:
    written = literal(check.value)
    value = repr(written) if isinstance(written, str) else f"({check.value.strip()}\n)"
    if check.relation in ("contains", "lacks"):
        return f"{value} {'in' if (check.relation == 'contains') != negated else 'not in'} {actual}"
    if check.relation == "trimmed":
        return f"{actual.removesuffix('.strip()')}.strip() == {written.strip()!r}"
    if check.relation == "spaceless":
        return f"''.join({actual}.split()) == ''.join({value}.split())"
    if check.view == "digits":
        return f"{actual} in ({check.value}, {check.value!r})"
    if negated and written in ("True", "False") and check.view == "repr":
        return f"{actual.removeprefix('repr')} is not {written}"
    if negated:
        return f"{actual} != {value}"
    if check.tolerance and has_pytest:
        within = "" if check.tolerance == NEARLY else f", abs={check.tolerance:g}"
        return f"{actual} == pytest.approx({value}{within})"
    if check.tolerance:
        return f"abs({actual} - {value}) <= {check.tolerance:g}"
    if isinstance(written, bool) and isinstance(expression(actual), ast.Compare):
        return actual if written else f"not {actual}"
    return f"{actual} {'is' if written is None or isinstance(written, bool) else '=='} {value}"
