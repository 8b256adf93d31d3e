"""Imports modules, and describes the values of some of their names. No test runner is loaded."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import enum
import importlib
import inspect
import os
import sys
import types
import typing
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from .. import forks
from ..answers import AnswerFile
from ..probes.values import derives, digest
from . import state
from .calls import source_of
from .clock import clock
from .hints import hints_of, members

_IMPORT_SECONDS = 20
_PLAIN_METACLASSES = ("builtins", "abc", "enum", "typing", "typing_extensions")


class Naming(TypedDict):
    stage: str
    folder: str
    clock: float
    modules: dict[str, list[str]]  # qualified names


def _describe_module(name: str, wanted: list[str]) -> dict[str, Any]:
    clock.begin_process()
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        return {"error": state.shortened(f"{type(error).__name__}: {error}")}
    values: dict[str, Any] = {}
    for qualified in wanted:
        with suppress(AttributeError):
            value: Any = module
            for part in qualified.split("."):
                value = inspect.getattr_static(value, part)
            values[qualified] = _describe(value)
    return {"values": values}


def _describe(value: Any) -> dict[str, Any]:
    if derives(value, property):
        value = value.fget
    elif derives(value, staticmethod, classmethod):
        value = value.__func__
    if derives(value, types.FunctionType):
        function = inspect.unwrap(value)
        parts = {"": "a function", "parameters": _parameters(value), "code": _code(function.__code__)}
        return {"shown": f"a function of ({parts['parameters']})", "parts": parts, "hints": _hints(hints_of(function))}
    if derives(value, type):
        return _describe_class(value)
    if type(value).__module__ == "typing" or typing.get_origin(value):
        hint = _hint(value)
        return {"shown": str(value), "parts": {"": hint if "Literal" in hint or "Annotated" in hint else "a type"}}
    held = state.State({"": value})
    parts = held.parts
    for place in held.places:
        if derives(place.value, types.FunctionType):
            parts[place.path] = _code(place.value.__code__)
        elif derives(place.value, enum.Enum):
            parts[place.path] += f" = {source_of(place.value._value_)}"
    if derives(value, types.ModuleType, types.BuiltinFunctionType):
        parts["home"] = str(getattr(value, "__module__", ""))
    found: dict[str, Any] = {"shown": source_of(value), "parts": parts, "is_opaque": held.partial or held.skipped}
    found["is_own_module"] = derives(value, types.ModuleType) and state.is_of_the_repo(value)
    if derives(value, list, tuple, set, frozenset):
        found["members"] = sorted(map(source_of, value))
    return found


def _describe_class(kind: Any) -> dict[str, Any]:
    bases = ", ".join(base.__name__ for base in kind.__mro__[1:] if base.__module__ not in ("typing", "builtins"))
    built_on = ", ".join(base.__name__ for base in kind.__mro__[1:] if base.__module__ == "builtins")
    parts = {"": "a class", "parameters": _parameters(kind), "bases": f"{bases}; {built_on}"}
    parts["options"] = str(getattr(kind, "__dataclass_params__", ""))
    if not state.is_of_the_repo(kind):
        parts["home"] = f"{kind.__module__}.{kind.__qualname__}"
    if type(kind).__module__ not in _PLAIN_METACLASSES:  # it may act on the hints
        with suppress(Exception):
            parts["hints"] = _hints(typing.get_type_hints(kind))
    return {"shown": f"class {kind.__name__}({bases}), made from ({parts['parameters']})", "parts": parts}


def _parameters(function: Any) -> str:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return "..."
    return ", ".join(
        each.name if each.default is each.empty else f"{each.name}={source_of(each.default)}" for each in parameters
    )


def _code(code: types.CodeType) -> str:
    constants = [_code(each) if isinstance(each, types.CodeType) else repr(each) for each in code.co_consts]
    return digest(repr((code.co_code, code.co_names, constants)))


def _hints(hints: dict[str, Any]) -> str:
    return ", ".join(f"{name}: {_hint(hint)}" for name, hint in hints.items())


def _hint(hint: Any) -> str:
    """One spelling for `Optional[List[int]]` and `list[int] | None`."""
    if len(members(hint)) > 1:
        return " | ".join(sorted(map(_hint, members(hint))))
    origin = typing.get_origin(hint)
    if origin is None:
        return state.shortened(repr(type(None) if hint is None else hint))
    return f"{origin!r}[{', '.join(map(_hint, typing.get_args(hint)))}]"


def main(request: Naming) -> None:
    answer = AnswerFile(Path(request["folder"], "answer"))
    state.set_stage(request["stage"])
    clock.install(request["clock"])
    sys.argv[:] = ["main.py"]
    for name, wanted in request["modules"].items():
        found = forks.call(partial(_describe_module, name, wanted), _IMPORT_SECONDS)
        answer.add(module=name, **(found or {"error": "Importing it hangs or ends the process."}))
    os._exit(0)
