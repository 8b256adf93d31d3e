"""Token buckets, against floods of requests."""

import time

_BURST_SECONDS = 5
_MOST_KEYS = 10_000


class Buckets:
    """For the event loop alone: there is no lock."""

    def __init__(self, rate: float) -> None:
        self._rate, self._size = rate, max(rate * _BURST_SECONDS, 1)
        self._levels: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> bool:
        now = time.monotonic()
        level, then = self._levels.pop(key, (self._size, now))
        level = min(self._size, level + (now - then) * self._rate)
        self._levels[key] = (level - 1 if level >= 1 else level, now)
        if len(self._levels) > _MOST_KEYS:
            del self._levels[next(iter(self._levels))]  # the one that has been quiet longest
        return level >= 1
