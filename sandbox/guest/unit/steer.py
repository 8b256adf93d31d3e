"""Changes a case toward the value that a comparison, a regex or a test of type was seen to want."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import re
from dataclasses import replace
from enum import Enum
from itertools import islice
from random import Random
from typing import Any, Iterator

from . import kinds
from .atoms import matching
from .cases import Case, File, all_parts, swapped, text_of
from .generator import ValueGenerator
from .tracer import Attribute

_NUMBERS = (int, float)
_PLAIN = (str, int, float, bool, bytes, list, tuple, dict)
_MOST_SWAPS = 16


def distance(left: Any, right: Any) -> float | None:
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return abs(left - right) if max(abs(left), abs(right)) < 10**200 else None
    if type(left) is str and type(right) is str:
        return sum(a != b for a, b in zip(left, right)) + abs(len(left) - len(right))
    return None


def steered(case: Case, left: Any, right: Any, generator: ValueGenerator) -> Iterator[Case]:
    """Where one side of a comparison came from an argument, put the other side there."""
    if issubclass(type(left), Enum) and type(left) is type(right):  # which was likely looked up by its value
        left, right = left.value, right.value
    leaves = [part for part in all_parts(case) if type(part) in (*_PLAIN, File)]
    swaps: list[tuple[Any, Any]] = []
    for seen, wanted in ((left, right), (right, left)):
        for other in _candidates(wanted, generator):
            for leaf in leaves:
                swaps += [(leaf, new) for new in _toward(leaf, seen, other, generator)]
    made = {text_of(case)}
    for old, new in generator.random.sample(swaps, min(len(swaps), _MOST_SWAPS)):
        changed = tuple((number, swapped(value, old, new)) for number, value in case)
        if text_of(changed) not in made:
            made.add(text_of(changed))
            yield changed


def _candidates(wanted: Any, generator: ValueGenerator) -> list[Any]:
    if type(wanted) is re.Pattern:
        return [matching(wanted, generator.random) for _ in range(3)]
    if type(wanted) in (list, tuple, set, frozenset, dict, range):
        items = list(islice(wanted, 100))
        return generator.random.sample(items, min(len(items), 4))
    return [wanted]


def _toward(leaf: Any, seen: Any, wanted: Any, generator: ValueGenerator) -> list[Any]:
    if type(leaf) is File:
        options = _toward(leaf.content, seen, wanted, generator) if type(leaf.content) is str else []
        return [replace(leaf, content=option) for option in options if type(option) is str]
    if wanted is None or issubclass(type(wanted), (type, Attribute)):
        if type(leaf) is not type(seen) or _differs(leaf, seen):
            return []
        found = kinds.having(wanted.name) if type(wanted) is Attribute else kinds.of_class(wanted)
        return [generator.value(kind) for kind in found] if wanted else [None]
    if type(seen) is type(wanted) is type(leaf) is bytes:
        texts = (each.decode("latin-1") for each in (leaf, seen, wanted))
        return [text.encode("latin-1") for text in _toward_text(*texts, random=generator.random)]
    if type(seen) is type(wanted) is type(leaf) is str:
        return _toward_text(leaf, seen, wanted, random=generator.random)
    if type(seen) in _NUMBERS and type(wanted) in _NUMBERS and distance(seen, wanted) is not None:
        return _toward_number(leaf, seen, wanted)
    return []


def _differs(leaf: Any, seen: Any) -> bool:
    try:
        return bool(leaf != seen)
    except Exception:
        return True


def _toward_text(leaf: str, seen: str, wanted: str, *, random: Random) -> list[str]:
    places = [found.start() for found in re.finditer(re.escape(seen), leaf, re.I)] if len(seen) <= len(leaf) else []
    if not places or len(wanted) > 60:
        return []
    at = random.choice(places)
    before, after = leaf[:at], leaf[at + len(seen) :]
    if seen.endswith("\n"):  # it is a line, so try another in its place, and after it
        line = wanted.rstrip("\n") + "\n"
        return [before + line + after, before + seen + line + after, before + wanted + seen + after]
    found = [before + wanted + after, before + wanted + seen + after, before + seen + wanted + after]
    if len(wanted) > 3 and not after:  # it may be the last line
        found.append(f"{leaf}\n{wanted}\n")
    return found


def _toward_number(leaf: Any, seen: Any, wanted: Any) -> list[Any]:
    if type(leaf) in (str, list, tuple):
        found: list[Any] = []
        if type(wanted) is int and seen == len(leaf) and 0 <= wanted < (80 if type(leaf) is str else 12):
            sizes = (wanted, wanted + 1, max(wanted - 1, 0))
            found += [(leaf * 80)[:size] for size in sizes]
        if type(leaf) is str:
            for digits in re.finditer(rf"(?<!\d)0*{re.escape(str(seen))}(?!\d)", leaf):
                found += [leaf[: digits.start()] + str(new) + leaf[digits.end() :] for new in (wanted, wanted + 1)]
        return found
    if type(leaf) not in _NUMBERS:
        return []
    if leaf == seen:
        return [wanted, wanted + 1, wanted - 1]
    return [leaf + wanted - seen, leaf - wanted + seen] if type(leaf) is type(seen) is type(wanted) is int else []
