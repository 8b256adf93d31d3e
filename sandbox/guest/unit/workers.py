"""Shares the search among guarded forks, so that it goes on whatever the code under test does to a process."""

from __future__ import annotations

import math
import select
import traceback
from functools import partial
from time import monotonic
from typing import Any, Callable, Iterable, Iterator, Sequence

from ..forks import Fork, Parent, cores
from .guard import guard

WORKERS = min(cores(), 8)
_MEMORY_MB = min(256, 600 // WORKERS)  # a worker may have a fork of its own, and all share the sandbox's limit
worker_errors: list[str] = []  # tracebacks of the search's own code


class _Traceback(str):
    __slots__ = ()


class Worker(Fork):
    """A fork in which the guard is armed."""

    def __init__(self, work: Callable[[Parent], None], *, own_group: bool = True) -> None:
        super().__init__(partial(_guarded, work), own_group=own_group)

    def receive(self, seconds: float = math.inf) -> Any:
        message = super().receive(seconds)
        if isinstance(message, _Traceback):
            worker_errors.append(message)
            raise EOFError
        return message


def _guarded(work: Callable[[Parent], None], parent: Parent) -> None:
    try:
        guard.arm(_MEMORY_MB)
        work(parent)
    except Exception:
        guard.active = False
        parent.send(_Traceback(traceback.format_exc()))


def gather(
    jobs: Sequence[Any], work: Callable[[Any], Iterable[Any]], job_seconds: float, deadline: float
) -> Iterator[Any]:
    """All that `work` yields, with a new worker for each job. One that dies or is late has given what it had."""

    def do(job: Any, parent: Parent) -> None:
        for message in work(job):
            parent.send(message)

    waiting = list(reversed(jobs))
    running: dict[Worker, float] = {}  # with the deadline of each
    try:
        while running or (waiting and monotonic() < deadline):
            while waiting and len(running) < WORKERS and monotonic() < deadline:
                worker = Worker(partial(do, waiting.pop()))
                running[worker] = monotonic() + job_seconds
            select.select(list(running), [], [], 0.1)
            for worker, job_deadline in list(running.items()):
                try:
                    while True:
                        yield worker.receive(0)
                except EOFError:
                    done = True
                except TimeoutError:
                    done = monotonic() > job_deadline
                if done:
                    del running[worker]
                    worker.close()
    finally:
        for worker in running:
            worker.close()
