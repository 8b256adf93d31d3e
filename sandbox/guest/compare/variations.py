"""Suggests changes to a call's inputs. A value keeps its type, or takes one that the function declares."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import datetime
import decimal
import enum
import inspect
import itertools
from contextlib import suppress
from typing import Any, Iterator

from ..probes.nearby import others
from ..probes.values import class_of, derives
from . import files
from .calls import Call
from .databases import databases
from .effects import effects
from .hints import declared_samples
from .observation import Observation
from .request import HELD, OMITTED, Change
from .state import Place, State

_MOST_PLACES = 24
_VARIED_ITEMS = 3  # of each container
_NUMBERS = (int, float, decimal.Decimal)
_TIMES = (datetime.date, datetime.datetime, datetime.timedelta)
_SECONDS = (1, -1, 60, -60, 1800, -1800, 3600, -3600, 43200)
_DAYS = (1, -1, 7, -7, 31, 365, -365)
_GUESSES = ("0", "-7", "2.5", "''", "' Ab c '", "[]", "[3, 1, 2, 1]", "['b', 'a']", "{'a': 1}", "None", "True")


def nearby(observation: Observation) -> list[Change]:
    """Each number, string and date, changed a little."""
    rows: list[list[Change]] = []
    for place in _places(observation, include_all=False):
        if place.steps[0][0] == "root" and class_of(place.value) in (*_NUMBERS, *_TIMES, str, bytes):
            values = [_source(other, place.value) for other in others(place.value)]
            rows.append(_changes(place, values[:12]))
    return in_turn(rows)


def wide(observation: Observation) -> list[Change]:
    call = observation.call
    places = _places(observation, include_all=False)
    pool = [*call.subject["constants"], *(place.value for place in [*observation.before.places, *places])]
    rows = [_changes(place, list(_values(place, call, pool))) for place in places]
    rows[:0] = _copies(places, pool)
    if inspect.isgeneratorfunction(call.function) or inspect.isasyncgenfunction(call.function):
        rows.append([Change(steps=[["throw", ""]], value="")])
    return in_turn(rows)


def _copies(places: list[Place], pool: list[Any]) -> list[list[Change]]:
    """For the first row of each table, and each column of it that names something."""
    cells: dict[object, Place] = {}
    for place in places:
        if place.steps[0][0] == "cell" and class_of(place.value) in (str, int):
            cells.setdefault(tuple(place.steps[0][1][:3]), place)
    rows: list[list[Change]] = []
    for place in cells.values():
        # A foreign key needs a value that exists.
        peers = [other for other in pool if class_of(other) is class_of(place.value) and other != place.value]
        values = [others(place.value)[0], *peers[::-1][:2]]
        rows.append([Change(steps=[["copy", place.steps[0][1]]], value=repr(value)) for value in values])
    return rows


def directed(observation: Observation, reached: set[int]) -> list[Change]:
    """Changes that would put a comparison which the code made on its boundary, or on its other side."""
    places = _places(observation, include_all=True)
    rows: list[list[Change]] = []
    for mark, left, right in observation.operands:
        is_new = mark not in reached
        for mine, theirs in ((left, right), (right, left)):
            for place in places:
                with suppress(Exception):
                    rows.append(_changes(place, list(_towards(place.value, mine, theirs, shift=is_new))))
    return in_turn(rows)


def _towards(value: Any, mine: Any, theirs: Any, *, shift: bool) -> Iterator[str]:
    kind = class_of(value)
    if kind in (*_NUMBERS, *_TIMES) and class_of(mine) in (*_NUMBERS, *_TIMES):
        gap = theirs - mine
        if value == mine:
            yield from (_source(value + gap + step, value) for step in _steps(value))
        elif shift and gap:
            yield from (_source(other, value) for other in _shifted(value, gap))
    elif kind in (str, list, bytes) and class_of(theirs) is int and len(value) == mine and 0 <= theirs < 5000:
        yield from (f"(old * {theirs + 1})[:{size}]" for size in (theirs, theirs + 1, max(theirs - 1, 0)))
    elif kind is str and class_of(mine) is str and value.strip().lower() == mine.strip().lower():
        if class_of(theirs) is str:
            yield repr(theirs)
        elif derives(theirs, list, tuple, set, frozenset, dict):
            yield from (repr(item) for item in sorted(item for item in theirs if class_of(item) is str)[:6])
    elif kind is int and class_of(mine) is int and value == mine and derives(theirs, list, tuple, set, dict):
        yield from (repr(item) for item in sorted(item for item in theirs if class_of(item) is int)[:6])


def _steps(value: Any) -> tuple[Any, ...]:
    if class_of(value) in _NUMBERS:
        return (0, 1, -1)
    unit = datetime.timedelta(days=1) if class_of(value) is datetime.date else datetime.timedelta(seconds=1)
    return (0 * unit, unit, -unit)


def _shifted(value: Any, gap: Any) -> list[Any]:
    """The value may enter the comparison through a sum, and in other units."""
    gaps = [gap]
    if class_of(value) in _TIMES and class_of(gap) in (int, float):
        gaps = [datetime.timedelta(seconds=gap * unit) for unit in (1, 60, 3600, 86400) if abs(gap * unit) < 10**9]
    elif class_of(value) in _NUMBERS and class_of(gap) is datetime.timedelta:
        gaps = [gap.total_seconds() / unit for unit in (1, 60, 3600, 86400)]
    return [value + sign * each for each in gaps for sign in (1, -1)]


def _places(observation: Observation, *, include_all: bool) -> list[Place]:
    """The arguments, the parts of them that the code names, and the cells that it reads."""
    call = observation.call
    left_out = {name: value for name, value in call.defaults.items() if name not in call.arguments}
    inputs = {*call.arguments, *left_out}
    found: list[Place] = []
    for place in [*observation.before.places, *State(left_out).places]:
        if place.steps[0][1] in inputs and _is_open(place, observation, include_all=include_all):
            found.append(place)
    found.sort(key=lambda place: (place.steps[0][1] == "self", len(place.steps)))
    return [*found[:_MOST_PLACES], *databases.places()[:_MOST_PLACES], *files.places(effects.read)]


def _is_open(place: Place, observation: Observation, *, include_all: bool) -> bool:
    value = place.value
    can_vary = value is None or derives(value, *_NUMBERS, *_TIMES, str, bytes, enum.Enum, list, dict, set, tuple)
    if not (can_vary or _is_lock(value) or len(place.steps) == 1):
        return False
    if any(kind == "enclosed" or (kind == "item" and step >= _VARIED_ITEMS) for kind, step in place.steps):
        return False
    names = place.attribute_names
    if not names:
        return True
    if include_all:
        return not any(place.path.startswith(path) for path in observation.before.foreign if "._" in path)
    subject = observation.call.subject
    is_foreign = any(place.path.startswith(path) for path in observation.before.foreign)
    one_sided = set(subject["words"]) - set(subject["shared_words"])
    if class_of(value) is list and not is_foreign and one_sided.isdisjoint(names):
        return True  # code that it calls may take from a queue or a stack
    # Private state that only one side uses may be a copy of other state, and must not be set apart from it.
    is_flag = class_of(value) is bool or _is_lock(value)
    if not is_flag and any(name.startswith("_") and name not in subject["shared_words"] for name in names):
        return False
    return names[-1] in subject["words"]


def _is_lock(value: Any) -> bool:
    kind = class_of(value)
    return kind.__module__ in ("_thread", "asyncio.locks") and hasattr(kind, "acquire")


def _values(place: Place, call: Call, pool: list[Any]) -> Iterator[str]:
    value = place.value
    kind = class_of(value)
    root = place.steps[0][1]
    is_argument = len(place.steps) == 1 and place.steps[0][0] == "root"
    if is_argument:
        if root in call.defaults and root in call.arguments:
            yield OMITTED
        yield from declared_samples(call, root, value)
        if root in call.guessed:
            yield from _GUESSES
    peers = [other for other in pool if class_of(other) is kind]
    if kind is bool:
        yield repr(not value)
    elif derives(value, enum.Enum):
        yield from (f"type(old)[{name!r}]" for name in kind.__members__)
    elif kind in _NUMBERS:
        numbers = [other for other in pool if class_of(other) in _NUMBERS]
        yield from _numbers(value, numbers, is_state=bool(place.attribute_names) or place.steps[0][0] != "root")
    elif kind is str:
        yield from map(repr, _texts(value, peers))
    elif kind is bytes:
        yield from ("b''", "old * 2", "old[:-1]", "old + b'\\xff\\x00'", "b' ' + old.upper()")
    elif kind in _TIMES:
        yield from _times(value, peers)
    elif _is_lock(value):
        yield HELD
    elif value is None and place.steps[0][0] == "cell":
        yield from ("1", "'a'")
    elif kind is list or (kind is tuple and is_argument and call.is_variadic(root)):
        yield from ("old[:0]", "old[:1]", "old[::-1]", "old + old[:1]", "old[1:] + old[:1]", "old[:-1]", "old * 30")
    elif kind is dict:
        yield from ("{}", "dict(list(old.items())[1:])", "dict(list(old.items())[:-1])", "dict(reversed(old.items()))")
    elif kind is set:
        yield from ("set()", "set(sorted(old, key=repr)[1:])")


def _numbers(value: Any, known: list[Any], *, is_state: bool) -> Iterator[str]:
    made: list[Any] = [0, value + 1, value - 1, -value, 1, -1]
    for other in list(dict.fromkeys(known))[:8]:
        made += [other, other + 1, other - 1]
    made += [value * 2, value * 10 + 3, value * 1000 + 7, 2, 3, 7, 99, 101]
    if class_of(value) is not int:
        kind = class_of(value)
        made[2:2] = [value + kind("0.005"), value / 3, kind("0.5"), value + kind("0.01"), kind("2.675")]
    for number in made:
        with suppress(ArithmeticError, ValueError):
            if number >= 0 or value < 0 or not is_state:  # stored amounts are seldom allowed below zero
                yield _source(number, value)


def _texts(text: str, known: list[str]) -> list[str]:
    known = [other for other in dict.fromkeys(known) if len(other) < 60][:10]
    made = ["", f" {text} ", text.upper(), text.lower(), *known, text[:-1], f"{text}\u00e9\u00df", " ", text[1:]]
    made += [*others(text)[:8], text.title(), f"{text}\n", f"{text}  {text}", (text or "a") * 60, f"-{text}"]
    made += [f"{text}<&'\"%_", f"../{text}", f"{text},{text}", f"0{text}", f"{text}.5"]
    for other in known[:6]:
        made += [text + other, other + text, other + other + text, text.replace(other, "")]
    return made


def _times(value: Any, known: list[Any]) -> Iterator[str]:
    for other in known[:6]:
        with suppress(TypeError):
            yield _source(other, value)
    if class_of(value) is not datetime.date:
        yield from (f"old + datetime.timedelta(seconds={seconds})" for seconds in _SECONDS)
    yield from (f"old + datetime.timedelta(days={days})" for days in _DAYS)


def _source(new: Any, old: Any) -> str:
    """An expression for the new value, in the old one's type."""
    kind = class_of(old)
    if kind in _TIMES:
        return f"old + {new - old!r}"
    if kind is decimal.Decimal:
        return f"Decimal({str(new)!r})"
    return repr(kind(new))


def _changes(place: Place, values: list[str]) -> list[Change]:
    same = repr(place.value) if class_of(place.value) in (int, float, str) else ""
    return [Change(steps=place.steps, value=value) for value in dict.fromkeys(values) if value != same]


def in_turn(rows: list[list[Change]]) -> list[Change]:
    """Every place gets a change before any gets a second."""
    return [change for turn in itertools.zip_longest(*rows) for change in turn if change]
