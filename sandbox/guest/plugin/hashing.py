"""Password hashing is slow on purpose, and is most of the cost of many a suite. This makes it cheap for one process."""

from __future__ import annotations

import hashlib
import hmac
import importlib
import time
from contextlib import suppress
from typing import Any, Callable

_COSTS = {"pbkdf2_hmac": ("iterations", 3), "scrypt": ("n", None)}  # the argument that sets it: by name, by position
_LOW = 2
_DEAR = 2000  # libraries test themselves on known hashes that cost less
_LOW_ROUNDS, _DEAR_ROUNDS = b"04", b"07"  # as bcrypt writes them
_ROUNDS = slice(4, 6)
_cpu_clock = time.process_time  # a test may replace it


class Hashing:
    def __init__(self, *, is_timed: bool = False) -> None:
        self.is_cheap = True  # False for a suite that has hashes written down
        self.calls = 0
        self.seconds_each = 0.0  # of a real call, if it is timed
        self._is_timed = is_timed
        for name, (keyword, position) in _COSTS.items():
            if hasattr(hashlib, name):
                setattr(hashlib, name, self._cheaper(getattr(hashlib, name), keyword, position))
        with suppress(ImportError, AttributeError):
            self._replace_bcrypt(importlib.import_module("bcrypt"))

    def _saves(self, real_call: Callable[[], object]) -> bool:
        self.calls += 1
        if self.is_cheap and self._is_timed and not self.seconds_each:
            began = _cpu_clock()
            real_call()
            self.seconds_each = _cpu_clock() - began
        return self.is_cheap

    def _cheaper(self, real: Callable[..., bytes], keyword: str, position: int | None) -> Callable[..., bytes]:
        def derive(*given: Any, **named: Any) -> bytes:
            cost = named.get(keyword, dict(enumerate(given)).get(-1 if position is None else position))
            if not isinstance(cost, int) or cost < _DEAR or not self._saves(lambda: real(*given, **named)):
                return real(*given, **named)
            if keyword in named:
                return real(*given, **{**named, keyword: _LOW})
            return real(*(_LOW if index == position else each for index, each in enumerate(given)), **named)

        return derive

    def _replace_bcrypt(self, bcrypt: Any) -> None:
        real = bcrypt.hashpw

        def hashpw(password: bytes, salt: bytes) -> bytes:
            rounds = salt[_ROUNDS]
            if rounds < _DEAR_ROUNDS or not self._saves(lambda: real(password, salt)):
                return real(password, salt)
            cheap: bytes = real(password, salt.replace(rounds, _LOW_ROUNDS, 1))
            return cheap.replace(_LOW_ROUNDS, rounds, 1)  # callers check that it has the rounds that they asked for

        def checkpw(password: bytes, hashed_password: bytes) -> bool:
            return hmac.compare_digest(hashpw(password, hashed_password), hashed_password)

        bcrypt.hashpw = hashpw
        bcrypt.checkpw = checkpw
