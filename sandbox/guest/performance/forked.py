"""Each measurement has a process of its own: caches are cold, and a runaway is ended."""

from __future__ import annotations

import json
import os
import signal
import traceback
from typing import Any, Callable, Iterator

CPU_SECONDS = 6.0
_WALL_SECONDS = 60


def allow(seconds: float) -> None:
    """The signal ends the process, even in the midst of C code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def forked(work: Callable[[], Iterator[dict[str, Any]]]) -> dict[str, Any]:
    """All that `work` yields, merged. `stopped` says that it ran away or died, and `error` that it raised."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        os.close(reading)
        _serve(work, writing)
    os.close(writing)
    found: dict[str, Any] = {"stopped": True}
    with os.fdopen(reading, "rb") as pipe:
        for line in pipe:
            found.update(json.loads(line) if line.endswith(b"\n") else {})
            if not found["stopped"]:  # a process that it started may hold the pipe open
                break
    os.waitpid(child, 0)
    return found


def _serve(work: Callable[[], Iterator[dict[str, Any]]], writing: int) -> None:
    try:
        with os.fdopen(writing, "w", buffering=1) as pipe:
            for number in (signal.SIGPROF, signal.SIGALRM):
                signal.signal(number, signal.SIG_DFL)
            signal.alarm(_WALL_SECONDS)
            allow(CPU_SECONDS)
            try:
                for part in work():
                    pipe.write(json.dumps(part) + "\n")
            except BaseException as error:
                pipe.write(json.dumps({"error": described(error)}) + "\n")
            pipe.write(json.dumps({"stopped": False}) + "\n")
    finally:
        os._exit(0)


def described(error: BaseException) -> str:
    return traceback.format_exception_only(type(error), error)[-1].strip()[:300]
