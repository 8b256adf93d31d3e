"""Finds objects that claim to equal, or to contain, things that have nothing to do with them."""

from __future__ import annotations

import copy
import operator
from contextlib import suppress
from typing import Any, Callable, Iterator

from .nearby import Leaves, others
from .values import Description, attributes, brief, class_of, derives

_MOST_OBJECTS = 20
_OBJECTS = (object(), object())
_STRINGS = ("qzj", "wvkx 7")
# Nothing equals both of a pair, however tolerant it is.
_PAIRS: tuple[tuple[Any, Any], ...] = (
    _OBJECTS,
    (7919, -104729),
    (7919.25, -104729.5),
    _STRINGS,
    (b"qzj", b"wvkx 7"),
    ([7919], ["qzj", -5]),
    ((7919,), ("qzj", -5)),
    ({"qzj": 7919}, {"wvkx": -5}),
    ({7919}, {"qzj", -5}),
)
_CLAIMS: tuple[tuple[str, str, Callable[[Any, Any], Any], bool], ...] = (
    ("__eq__", "==", operator.eq, True),
    ("__ne__", "!=", operator.ne, False),
    ("__contains__", "contains", operator.contains, True),
)


def laxity(value: object) -> str:
    """The first impossible claim that the value, or something in it, makes. Empty if there is none."""
    for item in Description(value).objects[:_MOST_OBJECTS]:
        kind = class_of(item)
        for method, sign, compare, lax in _CLAIMS:
            if not any(method in vars(base) for base in kind.__mro__ if base.__module__ != "builtins"):
                continue
            if method == "__contains__":
                pairs = [_OBJECTS, _STRINGS]  # a range may well contain two numbers
            else:
                pairs = [*_PAIRS, *_look_alikes(item)]
            for pair in pairs:
                with suppress(Exception):
                    # `is`, since query builders answer a comparison with an object.
                    if all(compare(item, other) is lax for other in pair):
                        first, second = (brief(Description(other).text, 60) for other in pair)
                        return f"`{kind.__name__} {sign} x` is {lax} both for {first} and for {second}"
    return ""


def _look_alikes(item: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs of the same shape, in which every value is another."""
    with suppress(Exception):
        if derives(item, list, tuple) and Description(item).leaves:
            base: Any = list if derives(item, list) else tuple
            size = base.__len__(item)
            yield base([7919] * size), base([-104729] * size)
        state = attributes(item)
        if state and all(type(part) in (int, float, str) for part in state.values()):
            yield _shifted(item, 2), _shifted(item, 3)


def _shifted(item: Any, steps: int) -> Any:
    """A copy in which every value is far from the original's."""
    replacements: dict[int, Any] = {}
    for index, leaf in enumerate(Leaves(copy.deepcopy(item)).found):
        if isinstance(leaf, str):
            replacements[index] = others(leaf)[0] + "q" * steps
        else:
            replacements[index] = leaf + 7919 * steps
    return Leaves(copy.deepcopy(item), replacements).value
