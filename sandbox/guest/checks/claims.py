"""Gives one form to a check, whether it is written for pytest or for unittest."""

from __future__ import annotations

from typing import Any, Iterable

from ..probes.values import class_of
from .values import OPAQUE, describe, parts_of

_NEARLY = 1e-6  # a smaller tolerance allows only for the error of floating point
_COMPARISONS = {
    "Equal": "==",
    "Equals": "==",
    "ListEqual": "==",
    "TupleEqual": "==",
    "DictEqual": "==",
    "SetEqual": "==",
    "SequenceEqual": "==",
    "MultiLineEqual": "==",
    "Is": "==",
    "NotEqual": "!=",
    "IsNot": "!=",
    "In": "in",
    "NotIn": "not in",
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
}
_MIRRORED = {">": "<", ">=": "<="}
_EXPECTING = {
    "raises": "raises",
    "Raises": "raises",
    "RaisesRegex": "raises",
    "RaisesMessage": "raises",
    "warns": "warns",
    "Warns": "warns",
    "WarnsRegex": "warns",
}


def claim(kind: str, values: list[str], **more: object) -> dict[str, Any]:
    return {"kind": kind, "values": values, **more}


def comparison(operator: str, left: Any, right: Any) -> list[dict[str, Any]]:
    if operator in _MIRRORED:
        return comparison(_MIRRORED[operator], right, left)
    if operator == "!=":
        return [claim(operator, sorted([describe(left), describe(right)]))]
    if operator != "==":
        return [claim(operator, [describe(left), describe(right)])]
    for side in (left, right):
        if type(side).__name__.startswith("Approx"):
            return [_approximately(side)]
    values = sorted({describe(left), describe(right)})
    # Two sides that are written differently are equal only by an `__eq__` of their own, as `mock.ANY` is.
    is_exact = len(values) == 1 and values != [OPAQUE]
    return [claim("==", values, pins=[*values, *parts_of(right)] if is_exact else [])]


def truth(value: Any, *, holds: bool) -> list[dict[str, Any]]:
    if type(value) is bool:
        return comparison("==", value, holds)
    return [claim("is true" if holds else "is false", [describe(value)])]


def of_call(name: str, arguments: list[Any], keywords: dict[str, Any]) -> list[dict[str, Any]]:
    """What a library's checking function says, such as `assertEqual`, `pytest.raises` or `isinstance`."""
    short = name[len("assert") :] if name.startswith("assert") else name
    if short in _COMPARISONS and len(arguments) > 1:
        return comparison(_COMPARISONS[short], arguments[0], arguments[1])
    if short in ("True", "False") and arguments:
        return truth(arguments[0], holds=short == "True")
    if short in ("IsNone", "IsNotNone") and arguments:
        return comparison("==" if short == "IsNone" else "!=", arguments[0], None)
    if short == "AlmostEqual" and len(arguments) > 1:
        places = arguments[2] if len(arguments) > 2 else keywords.get("places", 7)
        return [_near(arguments[1], keywords.get("delta") or 10**-places / 2)]
    if short in _EXPECTING and arguments:
        has_pattern = short.endswith(("Regex", "Message")) and len(arguments) > 1
        return _expecting(_EXPECTING[short], arguments[0], arguments[1] if has_pattern else keywords.get("match"))
    if short in ("IsInstance", "isinstance") and len(arguments) > 1:
        return [claim("is an instance of", _class_names(arguments[1]))]
    values = [describe(value) for value in arguments]
    values += [f"{key}={describe(value)}" for key, value in sorted(keywords.items()) if key != "msg"]
    return [claim(name, values)]


def _expecting(kind: str, classes: Any, pattern: Any) -> list[dict[str, Any]]:
    names = _class_names(classes)
    bases = [base.__name__ for base in getattr(classes, "__mro__", ())]
    claims = [claim(kind, names, pins=bases)]
    if pattern is not None:
        # One form of a test escapes the message, and another need not.
        claims.append(claim(f"{kind} with", [describe(pattern).replace("\\", "")]))
    return claims


def _class_names(classes: Any) -> list[str]:
    several: Iterable[object] = classes if class_of(classes) is tuple else (classes,)
    return sorted(getattr(each, "__name__", OPAQUE) for each in several)


def _approximately(approx: Any) -> dict[str, Any]:
    if type(approx.expected) in (int, float):
        return _near(approx.expected, approx.tolerance)
    return claim("==", [describe(approx.expected)], tolerance=float(approx.abs or 0) + float(approx.rel or 0))


def _near(expected: Any, tolerance: Any) -> dict[str, Any]:
    is_slight = tolerance <= _NEARLY * max(1, abs(expected))
    return claim("==", [describe(expected)], tolerance=0 if is_slight else float(tolerance))
