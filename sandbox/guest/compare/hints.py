"""Makes values of the types that a function declares."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import collections.abc as abc
import datetime
import decimal
import enum
import inspect
import pathlib
import types
import typing
from contextlib import suppress
from typing import Any, Iterator, cast

from ..probes.values import class_of, derives
from .calls import Call
from .state import is_of_the_repo

_DEEPEST = 3
_SAMPLES: dict[Any, tuple[Any, ...]] = {
    bool: (True, False),
    int: (3, 12, 40),
    float: (2.5, 19.99, 120.0),
    str: ("ab", "Cd e", "42"),
    bytes: (b"ab", b"c"),
    decimal.Decimal: (decimal.Decimal("2.50"), decimal.Decimal("19.99")),
    datetime.date: (datetime.date(2024, 2, 28), datetime.date(2024, 3, 4)),
    datetime.datetime: (datetime.datetime(2024, 2, 28, 9, 30), datetime.datetime(2024, 2, 28, 11, 0)),
    datetime.timedelta: (datetime.timedelta(minutes=90), datetime.timedelta(days=2)),
    pathlib.Path: (pathlib.Path("a/b.txt"),),
}
_SEQUENCES = (list, abc.Sequence, abc.Iterable, abc.Collection, abc.MutableSequence)
_UNIONS = (typing.Union, getattr(types, "UnionType", None))


class NoSample(Exception):
    pass


def hints_of(function: Any) -> dict[str, Any]:
    """Each on its own, since a name that only a type checker imports would spoil them all."""
    found: dict[str, Any] = {}
    for name, hint in getattr(function, "__annotations__", {}).items():
        with suppress(Exception):
            found[name] = eval(hint, dict(function.__globals__)) if isinstance(hint, str) else hint
    return found


def members(hint: Any) -> tuple[Any, ...]:
    if typing.get_origin(hint) is not None and typing.get_origin(hint) in _UNIONS:
        return typing.get_args(hint)
    return (hint,)


def declared_samples(call: Call, name: str, value: Any) -> Iterator[str]:
    """The sources of values of the argument's other declared types."""
    hint = hints_of(call.function).get(name)
    if hint is None:
        if value is None and name in call.defaults:
            yield from map(repr, call.subject["constants"][:3])
        return
    for member in members(hint):
        if member is type(None):
            yield "None"
        elif typing.get_origin(member) is typing.Literal:
            yield from map(repr, typing.get_args(member))
        elif class_of(value) is not member:
            with suppress(NoSample):
                made = sample(member)
                if class_of(made) is not class_of(value) or not value:
                    yield repr(made)
                if member in (int, float, str):
                    yield repr(member())


def sample(hint: Any, turn: int = 0, depth: int = 0) -> Any:
    """Raises NoSample. Different turns give different values."""
    hint = members(hint)[0]
    origin = typing.get_origin(hint) or hint
    inner = [part for part in typing.get_args(hint) if part is not ...] or [int]
    if depth > _DEEPEST:
        raise NoSample
    if origin is typing.Literal:
        return inner[0]
    if derives(origin, type) and origin in _SAMPLES:
        return _SAMPLES[origin][turn % len(_SAMPLES[origin])]
    if origin is tuple and ... not in typing.get_args(hint):
        return tuple(sample(part, at, depth + 1) for at, part in enumerate(inner))
    if origin in (*_SEQUENCES, set, frozenset, tuple):
        items = [sample(inner[0], at, depth + 1) for at in (1, 0, 2)]
        return items if origin in _SEQUENCES else cast(Any, origin)(items)
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key, value = inner if len(inner) == 2 else (str, int)
        return {sample(key, at, depth + 1): sample(value, at, depth + 1) for at in (1, 0)}
    if derives(origin, enum.EnumMeta):
        choices = list(cast(Any, origin))
        return choices[turn % len(choices)]
    if derives(origin, type) and is_of_the_repo(origin):
        return _instance(origin, turn, depth)
    raise NoSample


def _instance(kind: Any, turn: int, depth: int) -> Any:
    try:
        hints = hints_of(kind.__init__)
        with suppress(Exception):
            hints.update(typing.get_type_hints(kind))
        parameters = inspect.signature(kind).parameters.values()
        needed = [each.name for each in parameters if is_required(each)]
        return kind(**{name: sample(hints[name], turn + at, depth + 1) for at, name in enumerate(needed)})
    except Exception as error:
        raise NoSample from error


def is_required(parameter: inspect.Parameter) -> bool:
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic
