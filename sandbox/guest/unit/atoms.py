"""Raw material for inputs: the constants that code can reach, and strings that match its regular expressions."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import importlib
import math
import re
import sys
from contextlib import suppress
from enum import Enum
from itertools import islice
from random import Random
from types import CodeType, FunctionType
from typing import Any, Callable, Iterable

_parser: Any = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_CATEGORIES = {"DIGIT": "1234567890", "SPACE": " ", "WORD": "abcxyz", "NOT_DIGIT": "abc", "NOT_SPACE": "abc"}
_LONGEST = 60
_WORDS = ("apple", "box", "city", "name")
_LOOKS_LIKE_REGEX = re.compile(r"\\[dwsb]|\[.+\][+*{$]|\(\?|\w\|\w.*\)|\w\$$")
_VARYING = {"now", "today", "utcnow", "time", "random", "uuid", "secrets", "environ", "getenv", "platform", "locale"}


class Atoms:
    def __init__(self) -> None:
        self.strings: list[str] = []
        self.numbers: list[Any] = []
        self.patterns: list[Any] = []
        self.tables: list[list[Any]] = []  # the entries of each large one, so that they do not crowd out the rest
        self.varies = False  # the code looks at the clock, chance or the machine
        self.reads_argv = False
        self.variables: set[str] = set()  # that are used beside them
        self._seen: set[Any] = set()

    def __bool__(self) -> bool:
        return bool(self.strings or self.numbers or self.patterns or self.tables)

    def add(self, value: Any, depth: int = 0) -> None:
        with suppress(Exception):  # a lazy proxy may refuse to be looked at
            self._add(value, depth)

    def _add(self, value: Any, depth: int) -> None:
        owner = getattr(value, "__self__", None) if type(value).__name__.startswith("builtin_") else None
        if isinstance(owner, re.Pattern):
            value = owner
        kind: Any = type(value)
        if kind in (str, int, float, re.Pattern):
            if value not in self._seen:
                self._seen.add(value)
                self._add_single(value, kind)
        elif issubclass(kind, Enum):
            self.add(value.value, depth)
        elif kind is bytes:
            self.add(value.decode("latin-1"))
        elif issubclass(kind, (dict, list, tuple, set, frozenset)) and depth < 3:
            items = _entries(value)
            if len(items) > 12 and depth == 0:
                table = Atoms()
                for item in items:
                    table.add(item, 1)
                self.tables += filter(None, [table.strings, table.numbers, table.patterns])
            else:
                for item in items:
                    self.add(item, depth + 1)

    def _add_single(self, value: Any, kind: Any) -> None:
        if kind is re.Pattern:
            self.patterns.append(value)
        elif kind is not str:
            if abs(value) < 10**120 and math.isfinite(value):
                self.numbers.append(value)
        elif _LOOKS_LIKE_REGEX.search(value):
            with suppress(Exception):
                self.patterns.append(re.compile(value))
        elif len(value) <= _LONGEST and value.count(" ") < 3 and "<locals>" not in value:
            self.strings.append(value)

    def add_code(self, function: Any, is_ours: Callable[[str], bool], depth: int = 2) -> None:
        """Its constants, the globals that it names, and those of the functions that it calls."""
        if type(function) is not FunctionType or function in self._seen:
            return
        self._seen.add(function)
        if not is_ours(function.__code__.co_filename):
            return
        for default in function.__defaults__ or ():
            self.add(default)
        for code in _nested(function.__code__):
            for constant in code.co_consts:
                if constant is not function.__doc__:
                    self.add(constant)
            self.varies |= not _VARYING.isdisjoint(code.co_names)
            self.reads_argv |= not {"argv", "parse_args", "parse_known_args"}.isdisjoint(code.co_names)
            for name in code.co_names:
                found = function.__globals__.get(name)
                if not name.startswith("__"):
                    self.add(found)
                if depth:
                    self.add_code(found, is_ours, depth - 1)

    def string(self, random: Random) -> str | None:
        table = random.choice(self.tables or [[]])
        groups = [group for group in (self.strings, self.strings, self.patterns, table) if group]
        found: Any = random.choice(random.choice(groups or [[None]]))
        if isinstance(found, re.Pattern):
            return matching(found, random)
        if type(found) is int and 127 < found < 0xD800:
            return chr(found)
        return found if type(found) is str else None

    def number(self, random: Random) -> Any:
        group = random.choice([self.numbers, self.numbers, *self.tables])
        found: Any = random.choice(group or [None])
        return found if type(found) in (int, float) else None


def _entries(container: Any) -> list[Any]:
    if isinstance(container, (set, frozenset)):
        return sorted(islice(container, 400), key=repr)
    items: Any = [*dict.keys(container), *dict.values(container)] if isinstance(container, dict) else container
    return list(islice(items, 800))


def _nested(code: CodeType) -> Iterable[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


_trees: dict[Any, Any] = {}


def matching(pattern: Any, random: Random) -> str:
    """A short string that is likely to match. Anchors and negative lookarounds are ignored."""
    if pattern not in _trees:
        _trees[pattern] = _parser.parse(pattern.pattern, pattern.flags)
    return _walk(_trees[pattern], random, random.choice((0.2, 0.5, 0.8)))[:_LONGEST]


def _walk(tree: Any, random: Random, eager: float) -> str:
    text = ""
    for operation, given in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(given)
        elif name in ("ANY", "NOT_LITERAL"):
            text += random.choice("abc")
        elif name == "IN":
            text += _member(given, random)
        elif name == "BRANCH":
            text += _walk(random.choice(given[1]), random, eager)
        elif name in ("SUBPATTERN", "ASSERT"):
            text += _walk(given[-1], random, eager)
        elif name.endswith("_REPEAT"):
            least, most, inner = given
            if most > 20 and least < 3 and random.random() < 0.85 and _takes_words(inner):
                text += random.choice(_WORDS)
                continue
            repeats = random.random() < eager
            more = random.choice((1, 1, 1, 2))
            count = min(most, min(least, 40) + (more if repeats else 0))
            text += "".join(_walk(inner, random, eager) for _ in range(count))
    return text


def _takes_words(tree: Any) -> bool:
    operation, given = tree[0] if len(tree) == 1 else ("", None)
    if str(operation) != "IN":
        return str(operation) in ("ANY", "NOT_LITERAL")
    said = str(given)
    if "NEGATE" in said:
        return "WORD" not in said and "(97, 122)" not in said
    return any(sign in said for sign in ("CATEGORY_WORD", "CATEGORY_NOT_SPACE", "(97, 122)"))


def _member(items: Any, random: Random) -> str:
    if str(items[0][0]) == "NEGATE":
        return random.choice("a1 !,é")
    operation, given = random.choice(items)
    if str(operation) == "RANGE":
        return chr(random.randint(given[0], min(given[1], given[0] + 25)))
    if str(operation) == "LITERAL":
        return chr(given)
    return random.choice(_CATEGORIES.get(str(given).replace("CATEGORY_", ""), "-! "))
