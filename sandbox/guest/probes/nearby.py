"""Makes inputs that differ a little from a test's own."""

from __future__ import annotations

import datetime
import enum
import itertools
import re
import string
from contextlib import suppress
from types import FunctionType
from typing import Any, Iterator

from .values import attributes, class_of, derives

MOST_LEAVES = 16
_NUMBERS = ("int", "float", "Decimal", "Fraction")
_LEAVES = (*_NUMBERS, "str", "bytes", "date", "datetime", "timedelta")
_DEEPEST = 6
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


class Leaves:
    """Numbers the plain values within a value, and replaces some. The value is changed in place where it can be."""

    def __init__(self, value: Any, replacements: dict[int, Any] | None = None) -> None:
        self.found: list[Any] = []
        self._replacements = replacements or {}
        self._seen: dict[int, Any] = {}
        self.value = self._visit(value, 0)

    def _visit(self, value: Any, depth: int) -> Any:
        kind = class_of(value)
        if kind.__name__ in _LEAVES and kind.__module__ in ("builtins", "datetime", "decimal", "fractions"):
            self.found.append(value)
            return self._replacements.get(len(self.found) - 1, value)
        if depth > _DEEPEST or id(value) in self._seen or derives(value, type, enum.Enum, FunctionType):
            return value
        if kind in (set, frozenset):
            make: Any = kind
            return make(self._visit(item, depth + 1) for item in sorted(value, key=repr))
        if derives(value, tuple):
            items = [self._visit(item, depth + 1) for item in value]
            if hasattr(kind, "_make"):  # a named tuple
                return kind._make(items)
            if kind is tuple:
                return tuple(items)
            return value
        self._seen[id(value)] = value
        if derives(value, list):
            value[:] = [self._visit(item, depth + 1) for item in value]
        elif derives(value, dict):
            pairs = [(self._visit(key, depth + 1), self._visit(item, depth + 1)) for key, item in value.items()]
            value.clear()
            for key, item in pairs:
                value[key] = item
        for name, item in attributes(value).items():
            new = self._visit(item, depth + 1)
            with suppress(AttributeError, TypeError):
                object.__setattr__(value, name, new)
        return value


def neighbours(leaves: list[Any]) -> Iterator[dict[int, Any]]:
    """One value at a time; then several, which keeps relations such as `start == stop` or `a + b == total`."""
    leaves = leaves[:MOST_LEAVES]
    for index, leaf in enumerate(leaves):
        for other in others(leaf):
            yield {index: other}
    for index, leaf in enumerate(leaves):
        equal = [at for at, other in enumerate(leaves) if type(other) is type(leaf) and other == leaf]
        if len(equal) > 1 and equal[0] == index:
            for other in others(leaf)[:3]:
                yield dict.fromkeys(equal, other)
    numbers = {at: leaf for at, leaf in enumerate(leaves) if type(leaf).__name__ in _NUMBERS}
    if len(numbers) > 1:
        yield {at: leaf + 1 for at, leaf in numbers.items()}
        yield {at: leaf * 2 for at, leaf in numbers.items()}
    for first, second in itertools.combinations(list(numbers)[:4], 2):
        for step in (1, -1):
            yield {first: numbers[first] + 1, second: numbers[second] + step}


def others(leaf: Any) -> list[Any]:
    made: list[Any] = []
    with suppress(ArithmeticError, ValueError):
        if isinstance(leaf, bytes):
            made += [text.encode("latin-1") for text in _texts(leaf.decode("latin-1"))]
        elif isinstance(leaf, str):
            made += _texts(leaf)
        elif isinstance(leaf, (datetime.date, datetime.timedelta)):
            made += [leaf + datetime.timedelta(days) for days in (1, -1, 7, 31, 365, 1461)]
        else:
            made += [leaf + step for step in (1, -1, 2, -2, 7, 10, 60, 100, 400)]
            made += [leaf * 2, leaf * 3, leaf * 10, leaf * 1000, leaf // 2, -leaf]
    return [other for other in dict.fromkeys(made) if other != leaf]


def _texts(text: str) -> list[str]:
    alphanumeric = [at for at, letter in enumerate(text) if letter.isalnum()]
    spots: list[int] = []  # up to six of them, evenly spread
    if alphanumeric:
        last = len(alphanumeric) - 1
        spots = sorted({alphanumeric[last * part // 5] for part in range(6)})
    made = [text[:at] + _next_character(text[at]) + text[at + 1 :] for at in spots]
    made += [text[:at] + text[at] + text[at:] for at in spots[::2]]
    made += [text.replace(sign, "") for sign in dict.fromkeys(text) if not sign.isalnum()][:3]
    for number in itertools.islice(re.finditer(r"[0-9]{1,18}", text), 3):
        for step in (1, 4):
            digits = str(int(number[0]) + step).zfill(len(number[0]))
            made.append(text[: number.start()] + digits + text[number.end() :])
    return [*made, f"{text}a", f"a{text}", f"{text}1", text[:-1], text[1:], text * 2]


def _next_character(letter: str) -> str:
    for alphabet in _ALPHABETS:
        if letter in alphabet:
            return alphabet[(alphabet.index(letter) + 1) % len(alphabet)]
    return chr(ord(letter) ^ 1)
