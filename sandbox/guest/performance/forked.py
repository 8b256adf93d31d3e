"""Each measurement has a process of its own: caches are cold, and a runaway is ended."""

from __future__ import annotations

import traceback
from contextlib import suppress
from typing import Any, Callable, Iterator

from ..forks import DeadlinePassed, Fork, Parent, limit_cpu, now

CPU_SECONDS = 6.0
_WALL_SECONDS = 60


def run_in_fork(work: Callable[[], Iterator[dict[str, Any]]]) -> dict[str, Any]:
    """All that `work` yields, merged. `stopped` says that it ran away or died, and `error` that it raised."""

    def measure(parent: Parent) -> None:
        limit_cpu(CPU_SECONDS)
        try:
            for part in work():
                parent.send(part)
        except BaseException as error:
            parent.send({"error": describe_error(error)})
        parent.send({"stopped": False})

    found: dict[str, Any] = {"stopped": True}
    with Fork(measure) as fork, suppress(DeadlinePassed):
        for part in fork.messages(now() + _WALL_SECONDS):
            found.update(part)
            if not found["stopped"]:
                break
    return found


def describe_error(error: BaseException) -> str:
    return traceback.format_exception_only(type(error), error)[-1].strip()[:300]
