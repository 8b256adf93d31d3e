"""Runs that start before they are asked for, on other cores, while the usual runner does other work."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from ...policies.errors import DependencyFailed
from ...policies.facts import SuiteRun
from ..backends.protocol import Completed, Concurrent, Sandbox
from ..files import remove
from .protocol import USUAL, CallsGuest, Conditions, Runner

EARLY = "early-"  # begins the name of each one's folder
Answer = tuple[Completed, bytes]
RunnerIn = Callable[[Sandbox, Path], Runner]  # makes a runner that keeps all its files in the folder


class EarlyRuns:
    def __init__(self, sandbox: Concurrent, runner_in: RunnerIn, folder: Path, at_once: int) -> None:
        self._stop = threading.Event()
        self._sandbox = sandbox.until(self._stop)
        self._runner_in = runner_in
        self._folder = folder
        self.at_once = at_once
        self._threads = ThreadPoolExecutor(at_once)
        self._started: dict[tuple[str, tuple[str, ...], Conditions], Future[SuiteRun | None]] = {}
        self._count = 0

    def start(self, tree: str, tests: Sequence[str], conditions: Conditions = USUAL) -> None:
        key = (tree, tuple(tests), conditions)
        if key not in self._started:
            self._count += 1
            self._started[key] = self._threads.submit(self._run, *key, self._folder / f"{EARLY}{self._count}")

    def take(self, tree: str, tests: Sequence[str], seconds: float, conditions: Conditions = USUAL) -> SuiteRun | None:
        """Waits for a run, and gives it out once. None means that the caller must run the tests itself."""
        started = self._started.pop((tree, tuple(tests), conditions), None)
        if started is None or started.cancel():  # it has not begun, and the caller is free
            return None
        try:
            return started.result(min(seconds, threading.TIMEOUT_MAX))
        except (TimeoutError, DependencyFailed, OSError):  # the caller's own run reports a fault that lasts
            return None

    def call(self, tree: str, module: str, request: Mapping[str, object], seconds: float) -> Future[Answer]:
        """As `CallsGuest.call`, for a module that starts pytest."""
        self._count += 1
        folder = self._folder / f"{EARLY}{self._count}"

        def answer() -> Answer:
            with closing(self._runner(folder)) as runner:
                assert isinstance(runner, CallsGuest)
                return runner.call(tree, module, request, seconds=seconds, start="pytest")

        return self._threads.submit(answer)

    @property
    def is_busy(self) -> bool:
        return not all(started.done() for started in self._started.values())

    def wait(self, seconds: float) -> None:
        wait(self._started.values(), min(seconds, threading.TIMEOUT_MAX))

    def stop(self) -> None:
        """Ends the runs that nobody took. Others can be started afterwards."""
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)
        self._threads = ThreadPoolExecutor(self.at_once)
        self._started.clear()
        self._stop.clear()

    def _run(self, tree: str, tests: Sequence[str], conditions: Conditions, folder: Path) -> SuiteRun | None:
        with closing(self._runner(folder)) as runner:
            run = runner.run_tests(tree, tests, cold=True, conditions=conditions)
        return run if _is_comparable(run, folder) else None

    def _runner(self, folder: Path) -> Runner:
        remove(folder)
        folder.mkdir()
        return self._runner_in(self._sandbox, folder)


def _is_comparable(run: SuiteRun, folder: Path) -> bool:
    """Sharing the cores can use up a limit, and an id that holds the folder's path matches none of another run."""
    if run.out_of_time or has_timeout(run):
        return False
    return not any(folder.name in result.id for result in run.results)


def has_timeout(run: SuiteRun) -> bool:
    return any(result.failure and result.failure.kind == "timeout" for result in run.results)
