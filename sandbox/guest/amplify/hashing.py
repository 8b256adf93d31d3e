"""Password hashing is slow on purpose, and is most of the cost of many a set-up. The search can do without it."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import Any, Callable

_CHEAP = {"pbkdf2_hmac": ("iterations", 3, 1), "scrypt": ("n", None, 2)}  # its cost: by name, by position, and low


class Hashing:
    def __init__(self) -> None:
        self.is_cheap = True  # False for a suite that has hashes written down
        self.calls = 0
        for name in _CHEAP:
            if hasattr(hashlib, name):
                setattr(hashlib, name, self._wrapped(getattr(hashlib, name), *_CHEAP[name]))

    def _wrapped(self, real: Callable[..., bytes], cost: str, position: int | None, low: int) -> Callable[..., bytes]:
        remembered = lru_cache(maxsize=256)(real)

        def derive(*given: Any, **named: Any) -> bytes:
            self.calls += 1
            if not self.is_cheap:
                return remembered(*given, **named)
            if cost in named:
                return real(*given, **{**named, cost: low})
            return real(*(low if index == position else each for index, each in enumerate(given)), **named)

        return derive
