"""Describes values by their structure. The project's own `__eq__` and `__repr__` are never asked."""

from __future__ import annotations

import enum
import hashlib
import re
import types
from collections import OrderedDict, deque
from contextlib import suppress
from typing import Any

_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid", "ipaddress", "re", "numpy")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MOST_PARTS = 4000
_DEEPEST = 25
_BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", deque: "[]", set: "{}", frozenset: "{}"}
_MAPPINGS: list[Any] = [OrderedDict, dict, types.MappingProxyType]
_NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)


class TooLarge(Exception):
    pass


class Description:
    def __init__(self, value: object) -> None:
        self.leaves: list[str] = []  # numbers and strings, as `leaf_text` writes them
        self.objects: list[Any] = []  # of classes that could define comparisons of their own
        self._left = _MOST_PARTS
        self._open: list[int] = []
        self.text = _ADDRESS.sub("", self._write(value))

    def _write(self, value: Any) -> str:
        self._left -= 1
        if self._left < 0 or len(self._open) > _DEEPEST:
            raise TooLarge
        kind = class_of(value)
        if value is None or kind is bool:
            return repr(value)
        if kind in (int, float, complex, str, bytes, range) or kind.__module__.partition(".")[0] in _VALUE_MODULES:
            self.leaves.append(leaf_text(value))
            return repr(value)
        if derives(value, *_NAMED):
            return str(getattr(value, "__qualname__", value.__name__))
        if derives(value, enum.Enum):
            return f"{kind.__name__}.{value._name_}"
        if id(value) in self._open:
            return "..."
        self._open.append(id(value))
        parts = self._contents(value, kind)
        if kind not in _BRACKETS and kind is not dict:
            self.objects.append(value)
            parts += [f"{name}={self._write(item)}" for name, item in attributes(value).items()]
            parts = [f"{kind.__name__}({', '.join(parts)})"]
        self._open.pop()
        return parts[0]

    def _contents(self, value: Any, kind: Any) -> list[str]:
        """What it holds as the built-in type that it derives from."""
        base: Any
        for base in kind.__mro__:
            if base in _MAPPINGS:
                pairs = list(base.items(value))
                entries = [f"{self._write(key)}: {self._write(item)}" for key, item in pairs]
                return ["{" + ", ".join(entries) + "}"]
            if base in _BRACKETS:
                items = [self._write(item) for item in base.__iter__(value)]
                opening, closing = _BRACKETS[base]
                if base in (set, frozenset):
                    items.sort()
                return [opening + ", ".join(items) + closing]
            if base in (int, float, str, bytes):
                return [self._write(base.__getnewargs__(value)[0])]
            if base is bytearray:
                return [self._write(bytes(value))]
            if base is BaseException:
                return [self._write(item) for item in value.args]
            if base.__module__ == "_io" and hasattr(base, "getvalue") and not value.closed:
                return [self._write(base.getvalue(value))]
            if base is not object and base.__module__ in _VALUE_MODULES:
                return [base.__repr__(value)]
        return []


def class_of(value: object) -> Any:
    return type(value)


def derives(value: object, *bases: type) -> bool:
    """`isinstance`, but for the real class: a proxy's `__class__` can lie, or run code."""
    return issubclass(type(value), bases)


def attributes(value: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with suppress(AttributeError, TypeError):
        found.update(object.__getattribute__(value, "__dict__"))
    for base in type(value).__mro__:
        if "__slots__" not in vars(base):
            continue
        for name, slot in vars(base).items():
            if isinstance(slot, types.MemberDescriptorType):
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return dict(sorted(found.items(), key=lambda item: str(item[0])))


def leaf_text(value: object) -> str:
    """One spelling for values that code can turn into each other at no cost."""
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def brief(text: str, most: int = 200) -> str:
    text = text.encode(errors="backslashreplace").decode()
    if len(text) <= most:
        return text
    return f"{text[: most - 3]}..."


def outcome(result: object, raised: bool, before: str, arguments: object) -> tuple[str, list[str]]:
    """What a call did, to its arguments too, and the numbers and strings in that."""
    given = Description(result)
    after = Description(arguments)
    if raised:
        return f"raises {given.text}", []
    if after.text == before:
        return given.text, given.leaves
    return f"{given.text}, leaving {after.text}", given.leaves + after.leaves
