"""Ends the process when a test takes too long or eats memory. It raises nothing, so nothing can be swallowed."""

from __future__ import annotations

import _thread
import faulthandler
import resource
import sys
import time
from pathlib import Path
from types import FrameType
from typing import Callable

from ..request import DUMP

_GRACE = 3.0  # before faulthandler, which needs no interpreter lock, ends a hang in C
_POLL = 0.05
MEMORY_SHARE = 0.6
RSS_PER_MB = 1 << 20 if sys.platform == "darwin" else 1 << 10


class Watchdog:
    def __init__(self, folder: Path, memory_mb: int) -> None:
        # Held here because tests replace them with mocks.
        self.clock = time.monotonic
        self._sleep = time.sleep
        self._memory_mb = memory_mb * MEMORY_SHARE
        self._main = _thread.get_ident()
        self._lock = _thread.allocate_lock()
        self._watch: tuple[float, float, Callable[[str, FrameType | None], None]] | None = None
        self._fallback = 0.0  # when faulthandler ends the process
        self._dump = (folder / DUMP).open("w")
        faulthandler.enable(self._dump)
        _thread.start_new_thread(self._check_limits, ())  # unknown to `threading`, whose threads tests count

    def watch(self, seconds: float, stop: Callable[[str, FrameType | None], None]) -> None:
        """Call `stop` from another thread, with the reason and the main thread's frame, once a limit is passed."""
        with self._lock:
            deadline = self.clock() + seconds
            self._watch = (deadline, seconds, stop)
            # Each call replaces a thread, which costs more than a quick test, so one that is near enough stays.
            if not _GRACE / 2 < self._fallback - deadline <= _GRACE:
                self._fallback = deadline + _GRACE
                faulthandler.dump_traceback_later(seconds + _GRACE, file=self._dump, exit=True)

    def pause(self) -> None:
        with self._lock:
            self._watch = None

    def _check_limits(self) -> None:
        usage = resource.getrusage
        ceiling = usage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB  # the peak can be inherited from the parent
        ceiling = max(ceiling, self._memory_mb)
        while True:
            self._sleep(_POLL)
            with self._lock:
                if self._watch is None:
                    self._fallback = 0.0
                    faulthandler.cancel_dump_traceback_later()
                    continue
                deadline, seconds, stop = self._watch
                if self.clock() > deadline:
                    reason = f"did not end within {seconds:g} s"
                elif usage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB > ceiling:
                    reason = f"did not end within {ceiling:.0f} MB of memory"
                else:
                    continue
                stop(reason, sys._current_frames().get(self._main))  # pyright: ignore[reportPrivateUsage]
