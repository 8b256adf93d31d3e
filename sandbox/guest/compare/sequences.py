"""Goes on using an object after a call, since private state shows only in what its methods give later."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import inspect
import itertools
import types
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, Callable

from ..probes.values import class_of, derives
from .calls import Call, source_of
from .hints import NoSample, hints_of, is_required, sample
from .request import Change
from .state import State, is_of_the_repo, shortened

_LENGTHS = (4, 8, 30, 30, 30, 30, 30, 30, 12, 6, 3, 20, 20, 40, 40, 40)
_THE_SAME_CALL = -1  # in place of the number of a random sequence
_MOST_VALUES = 4  # for each parameter: with few, later calls meet what earlier ones left
_SPECIAL = ("__len__", "__contains__", "__getitem__", "__setitem__", "__delitem__", "__iter__")
_given: dict[str, list[Any]] = {}  # by parameter


def note(arguments: dict[str, Any]) -> None:
    """What a test itself gives to a function. That is the same on both trees."""
    for name, value in arguments.items():
        known = _given.setdefault(name, [])
        if len(known) < _MOST_VALUES and all(other is not value for other in known):
            known.append(value)


def forget() -> None:
    _given.clear()


def suggestions(call: Call) -> list[Change]:
    again = Change(steps=[["then", 1]], value=str(_THE_SAME_CALL))
    if not call.subject["has_other_state"] or "self" not in call.arguments:
        return [again]
    return [again, *(Change(steps=[["then", length]], value=str(number)) for number, length in enumerate(_LENGTHS))]


def follow(call: Call) -> dict[str, str]:
    """What each later call gave, by its place and its text."""
    length, number = call.followers
    if number == _THE_SAME_CALL:
        return {"later call  1, the same call again": _outcome(call.make)}
    receiver = call.arguments["self"]
    methods = _methods(class_of(receiver))
    chance = Random(number)
    parts: dict[str, str] = {}
    for step in range(length if methods else 0):
        name = chance.choice(sorted(methods))
        try:
            named = _arguments(methods[name], call, Random(chance.random()))
        except NoSample:
            continue
        text = f"{name}({', '.join(map(source_of, named.values()))})"
        parts[f"later call {step + 1:2}, {text}"] = _outcome(partial(_call, methods[name], receiver, named))
    return parts


def _methods(kind: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for base in filter(is_of_the_repo, reversed(kind.__mro__)):
        for name, member in vars(base).items():
            function = member.fget if derives(member, property) else member
            is_public = not name.startswith("_") or name in _SPECIAL
            if (
                is_public
                and name != "close"
                and (derives(function, types.FunctionType) or hasattr(function, "cache_info"))
            ):
                found[name] = function
    return found


def _arguments(method: Any, call: Call, chance: Random) -> dict[str, Any]:
    hints = hints_of(inspect.unwrap(method))
    named: dict[str, Any] = {}
    for parameter in filter(is_required, list(inspect.signature(method).parameters.values())[1:]):
        name = parameter.name
        values = [*_given.get(name, ()), *([call.arguments[name]] if name in call.arguments else ())]
        if name in hints and len(values) < 2:
            with suppress(NoSample):
                values += [sample(hints[name], turn) for turn in range(2)]
        if not values:
            raise NoSample
        if class_of(values[0]) is str:
            values.append(f"{values[0]}2")
        named[name] = chance.choice(values)
    return named


def _call(method: Any, receiver: Any, named: dict[str, Any]) -> Any:
    bound = inspect.signature(method).bind_partial(receiver)
    bound.arguments.update(named)
    return method(*bound.args, **bound.kwargs)


def _outcome(call: Callable[[], Any]) -> str:
    try:
        result = call()
        if inspect.iscoroutine(result):
            result.close()  # it could wait for ever
            return "a coroutine"
        if hasattr(class_of(result), "__next__"):
            result = list(itertools.islice(result, 50))
    except Exception as error:
        return f"raising {class_of(error).__name__}"
    parts = State({"": result}).parts
    return shortened(", ".join(text for path, text in parts.items() if "._" not in path))
