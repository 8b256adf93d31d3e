"""Names classes and functions in generated code, by their most public path."""

from __future__ import annotations

import builtins
import importlib
import inspect
import sys
from contextlib import suppress
from functools import lru_cache, reduce
from types import FunctionType
from typing import Any


@lru_cache(maxsize=None)
def resolve(path: str) -> Any:
    module, _, name = path.partition(":")
    return reduce(getattr, name.split("."), importlib.import_module(module))


def path_of(thing: Any, module: str = "", name: str = "") -> str | None:
    module = module or getattr(thing, "__module__", "")
    name = name or getattr(thing, "__qualname__", "")
    if not (isinstance(module, str) and isinstance(name, str) and module and name):  # pyright: ignore[reportUnnecessaryIsInstance]
        return None
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        found: Any = sys.modules.get(".".join(parts[:depth]))
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is thing:
            return f"{'.'.join(parts[:depth])}:{name}"
    return None


def spelled(path: str) -> str:
    return path.partition(":")[2] if path.startswith("builtins:") else f'__("{path}")'


def refer(thing: Any) -> str | None:
    """None for what a test should not import."""
    path = path_of(thing)
    if not path or ":_" in path or "._" in path.partition(":")[2]:
        return None
    return spelled(path)


def code_holder(thing: Any) -> Any:
    """What holds the code of a method, class or decorated function."""
    with suppress(Exception):
        if isinstance(thing, type):
            found: Any = thing
            return found.__init__ if isinstance(found.__init__, FunctionType) else found.__new__
        return inspect.unwrap(getattr(thing, "__func__", thing))
    return thing


def namespace() -> dict[str, Any]:
    return {"__": resolve, "__builtins__": builtins, "__name__": "test"}
