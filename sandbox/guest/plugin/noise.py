"""Seeds the sources of randomness in a run, or adds delays to it."""

from __future__ import annotations

import os
import random
import sys
import threading
import time
from types import FrameType
from typing import Any, Callable

from ..location import FOLDER

_MOST_DELAYS = 3  # of each kind in one test, so that loops still end


def seed_entropy(value: int) -> random.Random:
    """Seeds what `random.seed` does not reach: uuid4, secrets, and generators that are made with no seed.

    Returns the generator that they now draw from.
    """
    stream = random.Random(f"entropy {value}")
    owner = os.getpid()
    real_urandom = os.urandom
    real_seed = random.Random.seed

    def urandom(size: int) -> bytes:
        if size <= 0 or os.getpid() != owner:  # a fork would repeat its parent
            return real_urandom(size)
        return stream.getrandbits(8 * size).to_bytes(size, "big")

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            a = int.from_bytes(urandom(16), "big")
        real_seed(self, a, version)

    for holder, name, stand_in in (
        (os, "urandom", urandom),
        (random, "_urandom", urandom),
        (random.Random, "seed", seed),
    ):
        setattr(holder, name, stand_in)
    return stream


class Lag:
    """Imitates a busy machine: threads start and wake late, and the repo's code waits before it reads a timer."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._sleep = time.sleep
        self._left: dict[str, int] = {}
        self._libraries = (sys.prefix, sys.base_prefix, FOLDER, "<")
        threading.setprofile(self._on_start)
        clock: Any = time
        clock.sleep = self._sleep_longer
        for name in ("time", "monotonic", "perf_counter", "time_ns", "monotonic_ns", "perf_counter_ns"):
            delayed = self._with_delay(getattr(time, name))
            setattr(time, name, Function(delayed))

    def renew(self) -> None:
        self._left = dict.fromkeys(("sleep", "timer"), _MOST_DELAYS)

    def _delay(self, kind: str, seconds: float) -> None:
        if self._left.get(kind):
            self._left[kind] -= 1
            self._sleep(seconds)

    def _on_start(self, frame: FrameType, event: str, argument: object) -> None:
        sys.setprofile(None)
        self._sleep(self._seconds)

    def _sleep_longer(self, seconds: float) -> None:
        self._sleep(seconds)
        if threading.current_thread() is not threading.main_thread():
            self._delay("sleep", self._seconds)

    def _with_delay(self, read: Callable[[], Any]) -> Callable[[], Any]:
        def late() -> Any:
            caller = sys._getframe(2).f_code.co_filename  # pyright: ignore[reportPrivateUsage]
            if not caller.startswith(self._libraries):
                self._delay("timer", self._seconds / 2)
            return read()

        return late


class Function:
    """Like a built-in function, it does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)
