"""Runs tests on another date, with a given random seed, with delays, or in another order."""

from __future__ import annotations

import os
import random
import sys
import time
from typing import Any, Callable

from .noise import Function, Lag, seed_entropy

# Like the hash seed and the zone, these two need a new interpreter, and so they come as variables.
CLOCK_AT = "REDFIRST_CLOCK_AT"
LAG = "REDFIRST_LAG"
_TICK = 0.0001
_renewals: list[Callable[[], None]] | None = None


def seed(value: int | None) -> None:
    """Called once before collection, and then before each test."""
    global _renewals
    if _renewals is None:
        _renewals = _install(value)
    else:
        for renew in _renewals:
            renew()
    if value is not None:
        random.seed(value)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(value % 2**32)


def _install(random_seed: int | None) -> list[Callable[[], None]]:
    renewals: list[Callable[[], None]] = []
    if random_seed is not None:
        seed_entropy(random_seed)
    moment = os.environ.pop(CLOCK_AT, "")
    if moment:
        clock = _SetClock(float(moment))
        replace_clock(clock.now, lambda: round(clock.now() * 10**6) * 1000)
        renewals.append(clock.renew)
    lag = os.environ.pop(LAG, "")
    if lag:
        renewals.append(Lag(float(lag)).renew)
    return renewals


class _SetClock:
    """Each test's first reading is the moment itself, so a moment can be the last instant of a day."""

    def __init__(self, moment: float) -> None:
        self._moment = moment
        self._timer = time.monotonic
        self._started: float | None = None
        self._tests = 0

    def renew(self) -> None:
        self._tests += 1
        if self._tests > 1:  # a test that runs alone must not see time go back after its imports
            self._started = None

    def now(self) -> float:
        if self._started is None:
            self._started = self._timer() - _TICK
            return self._moment
        return self._moment + self._timer() - self._started


def shuffle(items: list[Any], order_seed: int | None) -> list[Any]:
    """Shuffles files, then classes within them, then tests within those, so that wider fixtures are set up once."""
    if order_seed is None:
        return items

    def position(item: Any) -> list[float]:
        # It depends on names alone, so that the order holds when a second process takes over.
        return [random.Random(f"{order_seed} {node.nodeid}").random() for node in item.listchain()]

    return sorted(items, key=position)


def shift_clock(seconds: float) -> None:
    real = time.time
    real_ns = time.time_ns
    replace_clock(lambda: real() + seconds, lambda: real_ns() + int(seconds * 10**9))


def replace_clock(now: Callable[[], float], now_ns: Callable[[], int]) -> None:
    """For `time` and `datetime` in this process. Timers and the dates of files stay as they are."""
    import ctypes
    import datetime
    import gc

    strftime = time.strftime

    def with_default(function: Callable[[Any], Any], default: Callable[[], Any]) -> Function:
        def call(moment: object = None) -> Any:
            if moment is None:
                moment = default()
            return function(moment)

        return Function(call)

    def formatted(form: str, moment: time.struct_time | None = None) -> str:
        return strftime(form, moment or time.localtime())

    def local(kind: Any) -> Any:
        return kind.fromtimestamp(now())

    def zoned(kind: Any, tz: object = None) -> Any:
        return kind.fromtimestamp(now(), tz)

    def universal(kind: Any) -> Any:
        return kind.utcfromtimestamp(now())

    clock: Any = time
    clock.time = Function(now)
    clock.time_ns = Function(now_ns)
    for name in ("localtime", "gmtime", "ctime"):
        setattr(time, name, with_default(getattr(time, name), now))
    clock.asctime = with_default(time.asctime, time.localtime)
    clock.strftime = Function(formatted)
    methods: list[tuple[type, str, Callable[..., Any]]] = [
        (datetime.date, "today", local),
        (datetime.datetime, "now", zoned),
        (datetime.datetime, "utcnow", universal),
    ]
    # The types themselves are changed, since subclasses would change reprs, pickles and `type(x) is datetime`.
    for kind, name, method in methods:
        members = gc.get_referents(vars(kind))[0]  # the dict behind the read-only view
        members[name] = classmethod(method)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
