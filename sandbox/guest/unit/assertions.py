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
from pathlib import PosixPath
from types import FunctionType, MethodType
from typing import Any, Callable

from .cases import spell
from .names import refer
from .request import Line

LONGEST = 300
EVERY_ATTRIBUTE = 16
EMPTY = ("None", '""', 'b""', "[]", "{}", "()", "set()", "False")
_MACHINE_SPECIFIC = re.compile(
    r"0x[0-9a-fA-F]{6,}|\bat 0x|/tmp/|site-packages|<locals>|<lambda>|<built-in|redfirst-tmp"
)
_UNDER_TMP_PATH = re.compile(r"/\S*/redfirst-tmp/path(?:/([\w./-]+))?")
_FROM_TEXT = {"Decimal": "decimal", "Fraction": "fractions", "UUID": "uuid", "PurePosixPath": "pathlib"}
_ADDRESSES = ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network")


class _NoLiteral(Exception):
    pass


def literal(value: Any) -> str | None:
    """Code for an equal value, if there is any that is short and the same on every machine."""
    try:
        text = _literal(value, 0)
    except Exception:  # also from an object that cannot be looked at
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
    if kind in (str, PosixPath) and (found := _UNDER_TMP_PATH.fullmatch(str(value))):
        path = f"tmp_path / {spell(found[1])}" if found[1] else "tmp_path"
        return f"str({path})" if kind is str else path
    if kind is PosixPath:
        return f'__("pathlib:Path")({spell(str(value))})'
    if value is None or kind in (bool, str, bytes) or (kind is int and abs(value) < 10**40):
        return spell(value)
    if issubclass(kind, str) and kind.__eq__ is str.__eq__ and not issubclass(kind, Enum):
        return spell(str.__str__(value))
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


def describe(code: str, value: Any, is_ours: Callable[[type], bool], depth: int = 0, most: int = 4) -> list[Line]:
    """Assertions on what a user can see of the value: its contents or text, or else its `most` telling attributes."""
    if line := exactly(code, value):
        return [line]
    kind: Any = type(value)
    if issubclass(kind, (FunctionType, MethodType)):
        return []
    try:
        if (kind.__module__, kind.__name__) == ("click.testing", "Result"):
            return _attributes(code, value, ["exit_code", "output"])
        if line := contents(code, value) or _text(code, value):
            return [line]
        if kind in (list, tuple, dict) and not depth:
            return _by_items(code, value, is_ours)
        return _by_attributes(code, value, most) if is_ours(kind) else []
    except Exception:  # it cannot be looked at
        return []


def contents(code: str, value: Any) -> Line | None:
    """An assertion on all that a container or stream holds."""
    kind: Any = type(value)
    with suppress(Exception):
        if kind in (list, dict, set, bytearray):
            return exactly(code, value)
        if kind.__name__ in ("StringIO", "BytesIO"):
            return exactly(f"{code}.getvalue()", value.getvalue())
        if issubclass(kind, abc.Mapping):
            return exactly(f"dict({code})", dict(value))
        if issubclass(kind, abc.Set):
            return exactly(f"set({code})", set(value))
        listable = issubclass(kind, abc.Iterable) and not issubclass(kind, (abc.Iterator, str, bytes))
        if listable and kind.__str__ is object.__str__:
            return exactly(f"list({code})", list(islice(value, LONGEST)))
    return None


def _text(code: str, value: Any) -> Line | None:
    kind: Any = type(value)
    with suppress(Exception):
        if issubclass(kind, (datetime.date, datetime.time)):
            return exactly(f"{code}.isoformat()", value.isoformat())
        if kind is re.Match:
            return exactly(f"{code}.group()", value.group())
        if kind is re.Pattern:
            return exactly(f"{code}.pattern", value.pattern)
        if kind.__str__ is not object.__str__ and kind not in (str, bytes):
            return exactly(f"str({code})", str(value))
        if kind in (list, tuple) and all(type(item).__str__ is not object.__str__ for item in value):
            return exactly(f"[str(item) for item in {code}]", [str(item) for item in value])
    return None


def _by_items(code: str, value: Any, is_ours: Callable[[type], bool]) -> list[Line]:
    keys = list(value) if type(value) is dict else list(range(len(value)))
    shown = keys if len(keys) <= 3 else [keys[0], keys[-1]]
    inner: list[Line] = []
    for key in shown:
        if index := literal(key):
            inner += describe(f"{code}[{index}]", value[key], is_ours, depth=1, most=2)
    if not inner:
        return []
    return [Line(code=f"len({code})", check="==", expected=str(len(value))), *inner]


def attributes(value: Any) -> dict[str, str | None]:
    """As they are now, read without running any of the object's code."""
    held = getattr(value, "__dict__", None) or {}
    return {name: literal(item) for name, item in held.items() if name[:1] != "_"}


def _attributes(code: str, value: Any, names: list[str]) -> list[Line]:
    lines: list[Line] = []
    for name in names:
        with suppress(Exception):
            lines += filter(None, [exactly(f"{code}.{name}", getattr(value, name))])
    return lines


def _by_attributes(code: str, value: Any, most: int) -> list[Line]:
    kind: Any = type(value)
    names = [*(getattr(value, "__dict__", None) or ())]
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, (property, cached_property)) or type(member).__name__ == "member_descriptor":
                names.append(name)
    public = [name for name in dict.fromkeys(names) if name.isidentifier() and not name.startswith("_")]
    lines = _attributes(code, value, public[:EVERY_ATTRIBUTE])
    if not lines and kind.__repr__ is not object.__repr__:
        lines += filter(None, [exactly(f"repr({code})", repr(value))])
    if most == EVERY_ATTRIBUTE:
        return lines
    # What a class inherits, such as a position or an id, is seldom what tells it from its kin.
    own = not_inherited(lines, value)
    telling = [line for line in own if line.get("expected") not in EMPTY]
    telling = telling or [line for line in lines if line.get("expected") not in EMPTY]
    return _without_echoes(telling or lines)[:most]


def not_inherited(lines: list[Line], value: Any) -> list[Line]:
    inherited = {name for base in type(value).__mro__[1:] for name in _declared_by(base)}
    return [line for line in lines if line.get("code", "").rpartition(".")[2] not in inherited]


def _declared_by(kind: type) -> set[str]:
    constructor = getattr(vars(kind).get("__init__"), "__code__", None)
    return {*vars(kind), *(constructor.co_names if constructor else ())}


def _without_echoes(lines: list[Line]) -> list[Line]:
    """Of attributes with the same text, such as `name` and `lower_name`, the one with the shortest name."""
    shortest: dict[str, Line] = {}
    for line in sorted(lines, key=lambda line: len(line.get("code", ""))):
        shortest.setdefault(line.get("expected", ""), line)
    texts = [line for line in lines if line.get("expected", "").startswith('"')]
    return [line for line in lines if line not in texts or line in shortest.values()]
