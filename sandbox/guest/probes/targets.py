"""Finds a recorded function again, and turns its arguments by name into a call."""

from __future__ import annotations

import functools
import importlib
import inspect
from typing import Any


def find(module: str, function: str) -> Any:
    """The callable with its decorators, but unbound: `self` and `cls` are among the recorded arguments."""
    found: Any = importlib.import_module(module)
    for name in function.split("."):
        if inspect.isclass(found) and name.startswith("__") and not name.endswith("__"):
            name = f"_{found.__name__.lstrip('_')}{name}"
        found = inspect.getattr_static(found, name)
    if isinstance(found, property):
        return found.fget
    if isinstance(found, functools.cached_property):
        return vars(found)["func"]  # pyright: ignore[reportUnknownArgumentType]
    return getattr(found, "__func__", found)


def defaults_of(module: str, function: str) -> dict[str, Any]:
    try:
        parameters = inspect.signature(find(module, function)).parameters.values()
    except Exception:
        return {}
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def to_call_arguments(target: Any, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Raises TypeError if the function takes other arguments."""
    signature = inspect.signature(target)
    if any(name not in signature.parameters for name in arguments):  # renamed, or hidden by a wrapper
        signature.bind(*arguments.values())
        return list(arguments.values()), {}
    bound = signature.bind_partial()
    bound.arguments.update(arguments)
    signature.bind(*bound.args, **bound.kwargs)
    return list(bound.args), bound.kwargs
