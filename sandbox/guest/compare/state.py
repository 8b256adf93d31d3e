"""Takes values apart into plain parts, each under the expression that leads to it.

The project's own `__eq__` and `__repr__` are never asked.
"""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import enum
import re
import sys
import tempfile
import types
from collections import deque
from contextlib import suppress
from functools import lru_cache
from typing import Any, Iterator, NamedTuple

from ..probes.values import Description, TooLarge, attributes, brief, class_of, derives, digest

_MOST_PARTS = 800
_MOST_ITEMS = 200
_DEEPEST = 7
_LONGEST = 200
_ADDRESSES = range(0x5500_0000_0000, 0x8000_0000_0000)  # what `id` gives on Linux
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid", "ipaddress", "re", "zoneinfo")
# Their insides are no part of what a call does. Databases and locks are observed in other ways.
_MACHINERY = (
    *("logging", "sqlite3", "asyncio", "_asyncio", "threading", "_thread", "concurrent", "_contextvars", "weakref"),
    *("_pytest", "pluggy", "typing", "random", "_abc"),
)
_CODE = (type, types.ModuleType, types.BuiltinFunctionType, types.CodeType, types.TracebackType, property)
_CONTAINERS = (dict, list, set, deque)
_BUILT_IN = ("builtins", "collections")
_TEMPORARY = re.escape(tempfile.gettempdir())
_VARYING = re.compile(rf" at 0x[0-9a-f]+| id='\d+'|{_TEMPORARY}/(?:pytest-of-[^/]+/pytest-\d+/[\w.-]+|tmp\w{{8}})")
_stage = ""


class Place(NamedTuple):
    """A step is ["root", name], ["attribute", name], or ["item", position] in a sequence or a mapping."""

    path: str
    steps: list[Any]
    value: Any
    depth: int = 0

    def then(self, path: str, step: list[Any], value: Any, cost: int = 1) -> Place:
        return Place(self.path + path, [*self.steps, step], value, self.depth + cost)

    @property
    def attribute_names(self) -> list[str]:
        return [name for kind, name in self.steps if kind == "attribute"]


class State:
    def __init__(self, roots: dict[str, Any]) -> None:
        self.parts: dict[str, str] = {}
        self.places: list[Place] = []
        self.private: dict[str, str] = {}  # the kind of each private attribute of the project's own objects
        self.foreign: set[str] = set()  # the attributes of other objects
        self.objects: dict[int, Any] = {}
        self.skipped = False  # some object was not looked into
        self.fragile = False  # a call may use up something that cannot be put back
        self._copies: list[tuple[Any, Any]] = []
        waiting = deque(Place(name, [["root", name]], value) for name, value in roots.items())
        while waiting and len(self.parts) < _MOST_PARTS:
            place = waiting.popleft()
            with suppress(Exception):
                waiting.extend(self._visit(place))
        self.partial = bool(waiting)

    def restore(self) -> None:
        """Puts back what each container and object held."""
        for holder, held in self._copies:
            with suppress(Exception):
                if derives(holder, *_CONTAINERS):
                    base: Any = next(base for base in class_of(holder).__mro__ if base.__module__ in _BUILT_IN)
                    base.clear(holder)
                    _fill(base, holder, held)
                else:
                    _set_attributes(holder, held)

    def _visit(self, place: Place) -> list[Place]:
        value = place.value
        self.places.append(place)
        text = plain_text(value)
        if text is not None:
            self.parts[place.path] = text
            return []
        self.parts[place.path] = self._summary(value)
        if id(value) in self.objects:
            return []
        if place.depth >= _DEEPEST or _package(value) in _MACHINERY:
            self.skipped = True
            return []
        self.objects[id(value)] = value
        if _is_mock(value):
            self.parts[f"{place.path}.mock_calls"] = shortened(repr(list(value.mock_calls)))
            return []
        if derives(value, types.FunctionType, types.MethodType):
            return list(_enclosed(place))
        if hasattr(class_of(value), "__next__"):
            self.fragile = True
        return [*self._items(place), *self._attributes(place)]

    def _summary(self, value: Any) -> str:
        if derives(value, set, frozenset):
            return shortened(Description(set(value)).text if value else "set()")
        for base in (dict, list, tuple, deque):
            if derives(value, base):
                sized: Any = base
                return f"a {base.__name__} of {sized.__len__(value)}"
        if _package(value) == "_io" and hasattr(value, "getvalue") and not value.closed:
            return shortened(repr(value.getvalue()))
        return f"a {kind_of(value)}"

    def _items(self, place: Place) -> Iterator[Place]:
        value = place.value
        if derives(value, dict):
            pairs = list(dict.items(value))
            self._copies.append((value, pairs))
            names = [plain_text(key) or shortened(Description(key).text) for key, _ in pairs[:_MOST_ITEMS]]
            if len(names) > 1:
                self.parts[f"{place.path}.keys()"] = shortened(", ".join(names))
            self._add_rest(place, pairs)
            for position, (name, (_, item)) in enumerate(zip(names, pairs)):
                yield place.then(f"[{name}]", ["item", position], item)
            return
        base: Any
        for base in (list, tuple, deque, set):
            if derives(value, base):
                items = list(base.__iter__(value))
                if base is not tuple:
                    self._copies.append((value, items))
                if base is not set:
                    self._add_rest(place, items)
                    for position, item in enumerate(items[:_MOST_ITEMS]):
                        yield place.then(f"[{position}]", ["item", position], item)

    def _add_rest(self, place: Place, items: list[Any]) -> None:
        if len(items) > _MOST_ITEMS:
            with suppress(TooLarge):
                self.parts[f"{place.path}[{_MOST_ITEMS}:]"] = shortened(Description(items[_MOST_ITEMS:]).text)

    def _attributes(self, place: Place) -> Iterator[Place]:
        found = attributes(place.value)
        if not derives(place.value, *_CONTAINERS):
            self._copies.append((place.value, found))
        is_own = is_of_the_repo(class_of(place.value))
        for name, item in found.items():
            inner = place.then(f".{name}", ["attribute", name], item, 1 if is_own else 2)
            if not is_own:
                self.foreign.add(inner.path)
            elif str(name).startswith("_"):
                self.private[inner.path] = kind_of(item)
            yield inner


def set_stage(stage: str) -> None:
    global _stage
    _stage = stage


def in_stage(file: object) -> bool:
    return str(file).startswith(f"{_stage}/")


@lru_cache(maxsize=None)
def is_of_the_repo(owner: Any) -> bool:
    """For a class, a function or a module."""
    module = owner if derives(owner, types.ModuleType) else sys.modules.get(str(owner.__module__))
    return in_stage(getattr(module, "__file__", ""))


def plain_text(value: Any) -> str | None:
    """The source of a value that has no parts. Equal numbers have one spelling."""
    kind = class_of(value)
    if value is None or kind is bool:
        return repr(value)
    if kind is int and value in _ADDRESSES:
        return "<an id>"
    if kind is dict or kind is list or kind is tuple:
        return None
    if kind is float:
        rounded = value if value.is_integer() else float(f"{value:.12g}")  # the order of a sum shows in the last digits
        return repr(int(rounded) if rounded.is_integer() else rounded)
    if kind is re.Pattern:  # its own `repr` is cut short
        return shortened(f"re.compile({value.pattern!r}, {value.flags})")
    if kind in _PLAIN or _package(value) in _VALUE_MODULES:
        return shortened(repr(value))
    if derives(value, enum.Enum):
        return f"{kind.__name__}.{value._name_}"
    if derives(value, *_CODE):
        return str(getattr(value, "__name__", kind.__name__))
    base: Any
    for base in (str, bytes, int, float):
        if derives(value, base):
            return plain_text(base.__getnewargs__(value)[0])
    if kind is bytearray:
        return plain_text(bytes(value))
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return shortened(repr(value.tolist()))
    return None


def kind_of(value: Any) -> str:
    """A private class may be renamed, so it has no name here."""
    if plain_text(value) is not None:
        return "value"
    name = class_of(value).__name__
    return "object" if name.startswith("_") else name


def shortened(text: str) -> str:
    """Without addresses and temporary folders. What is cut off still counts, through a digest."""
    text = _VARYING.sub("", text)
    if len(text) <= _LONGEST:
        return brief(text, 10 * _LONGEST)
    return f"{brief(text, _LONGEST)} ({len(text)} characters, {digest(text)})"


def _package(value: Any) -> str:
    return str(class_of(value).__module__).partition(".")[0]


def _is_mock(value: Any) -> bool:
    mocks = sys.modules.get("unittest.mock"), sys.modules.get("mock.mock")
    return derives(value, *(module.NonCallableMock for module in mocks if module))


def _enclosed(place: Place) -> Iterator[Place]:
    """What a callback can change."""
    function = place.value
    if derives(function, types.MethodType):
        yield place.then(".__self__", ["attribute", "__self__"], function.__self__)
    elif in_stage(function.__code__.co_filename):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            yield place.then(f".<{name}>", ["enclosed", name], cell.cell_contents)


def _fill(base: Any, holder: Any, held: Any) -> None:
    if derives(holder, dict):
        for key, item in held:
            base.__setitem__(holder, key, item)
    elif derives(holder, set):
        base.update(holder, held)
    else:
        base.extend(holder, held)


def _set_attributes(holder: Any, held: dict[str, Any]) -> None:
    now = attributes(holder)
    for name in now.keys() - held.keys():
        object.__delattr__(holder, name)
    for name, item in held.items():
        if name not in now or now[name] is not item:
            set_attribute(holder, name, item)


def set_attribute(holder: Any, name: str, value: Any) -> None:
    """Past properties and frozen classes."""
    try:
        object.__getattribute__(holder, "__dict__")[name] = value
    except AttributeError:
        object.__setattr__(holder, name, value)
