"""Turns a live value into assertions that a person would write."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import collections.abc as abc
import datetime
import math
import os
import re
import sys
from contextlib import suppress
from enum import Enum
from functools import cached_property
from itertools import islice
from types import FunctionType, MethodType
from typing import Any, Callable

from .cases import spell
from .names import refer
from .request import Line

LONGEST = 160
_MACHINE_SPECIFIC = re.compile(r"0x[0-9a-fA-F]{6,}|\bat 0x|/tmp/|site-packages|<locals>|<lambda>")
_FROM_TEXT = {"Decimal": "decimal", "Fraction": "fractions", "UUID": "uuid", "PurePosixPath": "pathlib"}
_ADDRESSES = ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network")


class _NoLiteral(Exception):
    pass


def literal(value: Any) -> str | None:
    """Code for an equal value, if there is any that is short and the same on every machine."""
    try:
        text = _literal(value, 0)
    except _NoLiteral:
        return None
    return text if len(text) <= LONGEST and is_portable(text) else None


def is_portable(text: str) -> bool:
    if _MACHINE_SPECIFIC.search(text):
        return False
    return not any(len(path) > 5 and path in text for path in (_HERE, sys.prefix))


_HERE = os.getcwd()  # noqa: PTH109


def _literal(value: Any, depth: int) -> str:
    kind: Any = type(value)
    module, name = kind.__module__, kind.__name__
    if depth > 4 or (module == "builtins" and hasattr(kind, "__len__") and len(value) > LONGEST):
        raise _NoLiteral
    if value is None or kind in (bool, str, bytes) or (kind is int and abs(value) < 10**40):
        return spell(value)
    if kind is float and value == value and (not depth or _is_round(value)):
        return spell(value)
    if kind is bytearray:
        return f"bytearray({spell(bytes(value))})"
    if kind is list or (issubclass(kind, tuple) and kind.__eq__ is tuple.__eq__):
        items = ", ".join(_literal(item, depth + 1) for item in value)
        if kind is list:
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if kind in (set, frozenset):
        if not value:
            return "set()"
        return "{" + ", ".join(sorted(_literal(item, depth + 1) for item in value)) + "}"
    if kind is dict or (module == "collections" and issubclass(kind, dict)):
        return "{" + ", ".join(f"{_literal(k, depth + 1)}: {_literal(v, depth + 1)}" for k, v in value.items()) + "}"
    if issubclass(kind, Enum) and str(value.name).isidentifier() and (owner := refer(kind)):
        return f"{owner}.{value.name}"
    if issubclass(kind, type) and (named := refer(value)):
        return named
    if _FROM_TEXT.get(name) == module or (module == "ipaddress" and name in _ADDRESSES):
        return f'__("{module}:{name}")({spell(str(value))})'
    if module == "datetime" and isinstance(getattr(value, "tzinfo", None), (datetime.timezone, type(None))):
        return re.sub(r"datetime\.(\w+)", r'__("datetime:\1")', repr(value))
    if kind in (range, slice, complex):
        return repr(value)
    raise _NoLiteral


def _is_round(number: float) -> bool:
    return math.isinf(number) or float(f"{number:.9g}") == number


def exactly(code: str, value: Any) -> Line | None:
    if type(value) is float and value != value:
        return Line(code=code, check="nan", expected="")
    if type(value) is float and not _is_round(value):
        return Line(code=code, check="approx", expected=spell(float(f"{value:.9g}")))
    text = literal(value)
    if text is not None:
        same = value is None or isinstance(value, (bool, Enum, type))
        return Line(code=code, check="is" if same else "==", expected=text)
    numbers: Any = value
    if type(numbers) in (list, tuple) and len(numbers) < 8 and all(type(n) in (int, float) and n == n for n in numbers):
        short = type(numbers)(map(_shortened, numbers))
        return Line(code=code, check="approx", expected=spell(short))
    return None


def _shortened(number: float) -> float:
    return float(f"{number:.9g}") if type(number) is float else number


def describe(
    code: str, value: Any, is_ours: Callable[[type], bool], depth: int = 0, before: dict[str, str | None] | None = None
) -> list[Line]:
    """Assertions on what a user can see of the value. Given its `attributes` from before, on those that changed."""
    if line := exactly(code, value):
        return [line]
    kind: Any = type(value)
    if issubclass(kind, (FunctionType, MethodType)):
        return []
    if kind in (list, tuple) and 0 < len(value) <= 4 and not depth:
        inner: list[Line] = []
        for at, item in enumerate(value):
            inner += describe(f"{code}[{at}]", item, is_ours, 1)[:2]
        if not inner:
            return []
        return [Line(code=f"len({code})", check="==", expected=str(len(value))), *inner]
    views: list[tuple[str, Callable[[Any], Any]]] = []
    if isinstance(value, abc.Mapping):
        views.append(("dict({})", dict))
    elif isinstance(value, abc.Set):
        views.append(("set({})", set))
    elif isinstance(value, (datetime.date, datetime.time)):
        views.append(("{}.isoformat()", lambda moment: moment.isoformat()))
    elif isinstance(value, re.Match):
        views.append(("{}.group()", lambda match: match.group()))
    elif kind.__name__ in ("StringIO", "BytesIO"):
        views.append(("{}.getvalue()", lambda file: file.getvalue()))
    if kind.__str__ is not object.__str__ and kind not in (str, bytes):
        views.append(("str({})", str))
    if isinstance(value, abc.Iterable) and not isinstance(value, (abc.Iterator, abc.Mapping, abc.Set, str, bytes)):
        views.append(("list({})", _first_items))
    for form, view in views:
        with suppress(Exception):
            if line := exactly(form.format(code), view(value)):
                return [line]
    return _by_attributes(code, value, before or {}) if is_ours(kind) else []


def _first_items(items: Any) -> list[Any]:
    return list(islice(items, LONGEST))


def attributes(value: Any) -> dict[str, str | None]:
    """As they are now, read without running any of the object's code."""
    return {name: literal(item) for name, item in getattr(value, "__dict__", {}).items() if name[:1] != "_"}


def _by_attributes(code: str, value: Any, before: dict[str, str | None]) -> list[Line]:
    kind: Any = type(value)
    names = [*getattr(value, "__dict__", ())]
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, (property, cached_property)) or type(member).__name__ == "member_descriptor":
                names.append(name)
    changed = [name for name, now in attributes(value).items() if before and now != before.get(name)]
    names = changed or [name for name in names if name not in before]
    lines: list[Line] = []
    public = [name for name in dict.fromkeys(names) if not name.startswith("_")]
    for name in public[:12]:
        with suppress(Exception):
            lines += filter(None, [exactly(f"{code}.{name}", getattr(value, name))])
    if not lines and kind.__repr__ is not object.__repr__:
        with suppress(Exception):
            lines += filter(None, [exactly(f"repr({code})", repr(value))])
    telling = [line for line in lines if line.get("expected") not in ("None", '""', "[]", "{}", "False")]
    return (telling or lines)[:4]
