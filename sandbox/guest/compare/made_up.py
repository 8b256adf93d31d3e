"""Makes up a call of a function that no test calls, from the objects that a test has left and from declared types."""

from __future__ import annotations

import importlib
import inspect
from contextlib import suppress
from typing import Any

from ..probes.values import derives
from .calls import Call
from .hints import NoSample, hints_of, is_required, members, sample
from .request import Subject
from .state import State, is_of_the_repo

_GUESS = 3


class Leftovers:
    """The fixtures of a test, and the arguments that it gave to the changed files' functions."""

    def __init__(self, named: dict[str, Any]) -> None:
        self.named = named
        self._objects = list(State(named).objects.values()) if named else []

    def of_type(self, hint: Any) -> list[Any]:
        kinds = [kind for kind in members(hint) if derives(kind, type) and kind.__module__ != "builtins"]
        with suppress(TypeError):  # a protocol
            return [value for value in self._objects if derives(value, *kinds)]
        return []


def made_up(subject: Subject, function: Any, leftovers: Leftovers) -> tuple[Call, int]:
    """The call, and how many of its arguments come from the test. Raises NoSample."""
    hints = hints_of(function)
    owner = _owner(subject)
    values: list[Any] = []
    named: dict[str, Any] = {}
    guessed: list[str] = []
    borrowed = 0
    for turn, parameter in enumerate(filter(is_required, inspect.signature(function).parameters.values())):
        name = parameter.name
        hint = owner if name == "self" and owner else hints.get(name)
        found = leftovers.of_type(hint)
        if name == "cls" and owner:
            value = owner
        elif name == "self" and function.__name__ == "__init__" and owner:
            value = object.__new__(owner)
        elif found or _fits_by_name(name, hint, leftovers):
            value = found[0] if found else leftovers.named[name]
            borrowed += 1
        elif hint is None:
            value = _GUESS
            guessed.append(name)
        else:
            value = sample(hint, turn)
        if parameter.kind is parameter.KEYWORD_ONLY:
            named[name] = value
        else:
            values.append(value)
    call = Call(subject, function, tuple(values), named)
    call.guessed = guessed
    return call, borrowed


def _fits_by_name(name: str, hint: Any, leftovers: Leftovers) -> bool:
    if name == "self" or name not in leftovers.named:
        return False
    kinds = [kind for kind in members(hint) if derives(kind, type) and kind.__module__ == "builtins"]
    return not kinds or derives(leftovers.named[name], *kinds)


def _owner(subject: Subject) -> Any:
    """The class of a method. This also imports the function's module."""
    try:
        found: Any = importlib.import_module(subject["module"])
        for name in subject["name"].split(".")[:-1]:
            found = getattr(found, name)
    except Exception as error:
        raise NoSample from error
    return found if derives(found, type) and is_of_the_repo(found) else None
