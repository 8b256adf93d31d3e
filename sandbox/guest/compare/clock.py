"""Gives both trees the same time of day and the same luck."""

from __future__ import annotations

import random
import time
from typing import Any

from ..plugin.conditions import replace_clock
from ..plugin.noise import Function, seed_entropy

_TICK = 0.001


class Clock:
    """It stands still within an observed call, so that it does not matter how often the code reads it."""

    def __init__(self) -> None:
        self.stands_still = False
        self.skips_sleep = False
        self.elapsed = 0.0
        self._start = 0.0
        self._sleep = time.sleep
        self._entropy = random.Random()

    def install(self, start: float) -> None:
        self._start = start
        replace_clock(self._now, lambda: round(self._now() * 10**6) * 1000)
        timers: Any = time
        timers.sleep = Function(self._pass)
        self.begin_process()

    def begin_process(self) -> None:
        self._entropy = seed_entropy(0)
        self.begin_test()

    def begin_test(self) -> None:
        self.elapsed = 0.0
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self._entropy.seed(seed)
        random.seed(seed)

    def _now(self) -> float:
        if not self.stands_still:
            self.elapsed += _TICK
        return self._start + self.elapsed

    def _pass(self, seconds: float) -> None:
        self._sleep(min(seconds, 0) if self.skips_sleep else seconds)
        self.elapsed += seconds


clock = Clock()
