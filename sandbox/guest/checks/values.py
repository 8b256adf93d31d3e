"""Writes a value so that two runs, and two spellings of it, give the same text. It calls no code of the project."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import fractions
import hashlib
import re
import uuid
from itertools import islice
from pathlib import PurePath
from typing import Any

from ..probes.values import class_of

OPAQUE = "<object>"
_MOST_DEPTH = 5
_MOST_CHARACTERS = 1000
_MOST_ITEMS = 200
_CONTAINERS: tuple[Any, ...] = (dict, list, tuple, set, frozenset)
_PRINTABLE = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, fractions.Fraction, uuid.UUID, range)
# Pytest names each test's temporary folder after the test.
_VOLATILE = re.compile(r"pytest-of-[^/]*/pytest-\d+/[^/'\"\s]*|(?<= at )0x[0-9a-f]+")


def describe(value: object) -> str:
    text = _VOLATILE.sub("...", _text(value, 0))
    if len(text) <= _MOST_CHARACTERS:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return f"{text[:_MOST_CHARACTERS]}... ({digest})"


def parts_of(value: Any) -> list[str]:
    """What else is known of a value once all of it is: its length, and its items."""
    kind = class_of(value)
    if kind not in (str, bytes, list, tuple, set, frozenset, dict):
        return []
    parts = [str(len(value))]
    if kind not in (str, bytes):
        items = value.values() if kind is dict else value
        parts += [describe(item) for item in list(items)[:20]]
    return parts


def _text(value: Any, depth: int) -> str:
    kind = class_of(value)
    if value is None or kind is bool:
        return repr(value)
    if issubclass(kind, float):
        return str(int(value)) if float.is_integer(value) else float.__repr__(value)
    for plain in (int, str, bytes):
        if issubclass(kind, plain):
            return plain.__repr__(value)
    if issubclass(kind, PurePath):
        return repr(str(value))
    if issubclass(kind, _PRINTABLE):
        return str(value)
    if issubclass(kind, enum.Enum):
        return str(value._name_)
    if issubclass(kind, type):
        return "<class>" if value.__module__ != "builtins" else str(value.__name__)
    if kind is re.Pattern:
        return repr(value.pattern)
    return _text_of_parts(value, depth + 1) if depth < _MOST_DEPTH else "..."


def _text_of_parts(value: Any, depth: int) -> str:
    kind = class_of(value)
    # The builtin's own method is used, and not one that a subclass puts in its place.
    base = next((each for each in _CONTAINERS if issubclass(kind, each)), None)
    if base is dict:
        pairs = islice(_method(base, "items")(value), _MOST_ITEMS)
        return "{" + ", ".join(sorted(f"{_text(key, depth)}: {_text(item, depth)}" for key, item in pairs)) + "}"
    if base is not None:
        items = [_text(item, depth) for item in islice(_method(base, "__iter__")(value), _MOST_ITEMS)]
        if kind in (set, frozenset):
            return "{" + ", ".join(sorted(items)) + "}"
        return "[" + ", ".join(items) + "]"
    if dataclasses.is_dataclass(kind):
        fields = getattr(value, "__dict__", {})
        return "(" + ", ".join(_text(item, depth) for item in fields.values()) + ")"
    return OPAQUE


def _method(owner: object, name: str) -> Any:
    return getattr(owner, name)
