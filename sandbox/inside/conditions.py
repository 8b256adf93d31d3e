"""Runs tests on another date, with a given random seed, or in another order."""

from __future__ import annotations

import random
import sys
import time
from typing import Any, Callable


def seed(value: int | None) -> None:
    if value is not None:
        random.seed(value)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(value % 2**32)


def shuffled(items: list[Any], order_seed: int | None) -> list[Any]:
    """Files, the classes within them and the tests within those, so that wider fixtures are still set up once."""
    if order_seed is None:
        return items
    # By name, so that the order holds when a second process takes over.
    return sorted(
        items, key=lambda item: [random.Random(f"{order_seed} {node.nodeid}").random() for node in item.listchain()]
    )


def shift_clock(seconds: float) -> None:
    """For `time` and `datetime` in this process. Timers and the dates of files stay as they are."""
    import ctypes
    import datetime
    import gc

    real, real_ns, strftime = time.time, time.time_ns, time.strftime

    def now() -> float:
        return real() + seconds

    def defaulting(function: Callable[[Any], Any], default: Callable[[], Any]) -> _Function:
        def call(moment: object = None) -> Any:
            return function(default() if moment is None else moment)

        return _Function(call)

    def formatted(form: str, moment: time.struct_time | None = None) -> str:
        return strftime(form, moment or time.localtime())

    def local(kind: Any) -> Any:
        return kind.fromtimestamp(now())

    def zoned(kind: Any, tz: object = None) -> Any:
        return kind.fromtimestamp(now(), tz)

    def universal(kind: Any) -> Any:
        return kind.utcfromtimestamp(now())

    clock: Any = time
    clock.time, clock.time_ns = _Function(now), _Function(lambda: real_ns() + int(seconds * 10**9))
    for name in ("localtime", "gmtime", "ctime"):
        setattr(time, name, defaulting(getattr(time, name), now))
    clock.asctime = defaulting(time.asctime, time.localtime)
    clock.strftime = _Function(formatted)
    methods: list[tuple[type, str, Callable[..., Any]]] = [
        (datetime.date, "today", local),
        (datetime.datetime, "now", zoned),
        (datetime.datetime, "utcnow", universal),
    ]
    # In the types themselves: subclasses would change reprs, pickles and `type(x) is datetime`.
    for kind, name, method in methods:
        gc.get_referents(vars(kind))[0][name] = classmethod(method)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


class _Function:
    """Like a built-in function, it does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)
