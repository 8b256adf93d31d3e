"""`redfirst worker`: takes calls from RQ's queue, and forks for each run.

RQ's own worker is not used: it would run any function that a job names, and its retries are written without a fence.
"""

import ctypes
import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from ...policies.errors import RedfirstError
from ...sandbox.files import remove
from . import leases, presence
from .admission import Equipment
from .attempt import Attempt
from .errors import LeaseLost, Unavailable
from .leases import Lease, Sweeper, Terms
from .model import Card
from .outages import wait_for_redis
from .store import Board, Pipe, changed, index

_HAND_BACK = signal.SIGUSR1
_LET_GO = signal.SIGUSR2
_TO_LEAVE = 20  # seconds that a run gets after either signal, before it is killed
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class WorkerOptions:
    name: str
    folder: Path  # this worker's own
    equipment: Equipment
    terms: Terms
    drain_seconds: float
    longest_run: float


class Worker:
    def __init__(self, board: Board, options: WorkerOptions, log: Any) -> None:
        self._board = board
        self._options = options
        self._log = log
        self._sweeper = Sweeper(board, options.terms, log)
        self._next_sweep = 0.0
        self._run_id: str | None = None
        self._leave_at: float | None = None  # set by the first signal

    def serve(self, *, burst: bool) -> None:
        _forward_logs(self._log)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_stop_signal)
        with suppress(Unavailable):  # it was told to stop while Redis was away
            while run_id := wait_for_redis(self._log, lambda: self._next_call(burst), give_up=self._stopping):
                self._take(run_id)
            presence.leave(self._board, self._options.name)
        self._log.info("stopped")

    def _on_stop_signal(self, number: int, frame: FrameType | None) -> None:
        """The first signal lets the run finish; the second hands it back now."""
        grace = 0 if self._stopping() else self._options.drain_seconds
        self._leave_at = time.monotonic() + grace

    def _stopping(self) -> bool:
        return self._leave_at is not None

    def _next_call(self, burst: bool) -> str | None:
        """The id of a run, or None when it is time to stop."""
        try:
            while not self._stopping():
                self._report_and_sweep()
                if burst and self._nothing_left():
                    break
                run_id = self._board.next_call(seconds=1)
                if run_id and not self._stopping():
                    return run_id
                if run_id:
                    self._board.put_back(run_id)
        except Unavailable:
            self._sweeper.note_outage()
            raise
        return None

    def _nothing_left(self) -> bool:
        with self._board.reached() as redis:
            return not redis.zcard(index("queued")) and not redis.zcard(index("running"))

    def _report_and_sweep(self) -> None:
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + self._options.terms.heartbeat
        state = "busy" if self._run_id else "idle"
        if self._stopping():
            state = "draining"
        try:
            presence.report(self._board, self._options.name, state, self._run_id)
            self._sweeper.sweep()
        except Unavailable:
            self._sweeper.note_outage()

    def _take(self, run_id: str) -> None:
        token = leases.new_token()  # the same for each try, in case only Redis's answer was lost

        def claim() -> Lease | None:
            return leases.claim(self._board, self._options.terms, run_id, self._options.name, token)

        lease = wait_for_redis(self._log, claim, give_up=self._stopping)
        if lease is None:
            return
        self._set_run(run_id)
        self._run_in_child(lease, self._log.bind(run=run_id))
        self._set_run(None)

    def _set_run(self, run_id: str | None) -> None:
        self._run_id = run_id
        self._next_sweep = 0  # so that the change is reported at once

    def _run_in_child(self, lease: Lease, log: Any) -> None:
        log.info("run taken")
        folder = self._options.folder / "run"
        remove(folder)
        folder.mkdir(mode=0o700, parents=True)
        parent = os.getpid()
        gc.freeze()  # the child's collections would otherwise copy every page
        child = os.fork()
        if child == 0:
            _be_child(Attempt(lease, self._options.equipment, folder, log), parent, log)
        status = self._watch(child, lease)
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

        def record_death(pipe: Pipe, card: Card, now: float) -> None:
            reason = f"Its process on the worker {self._options.name} {how}."
            leases.fail(self._board, lease.terms, pipe, card, changed(card, now), reason, retry="taken-over")

        # LeaseLost is the usual case: the child gave the run up before it ended.
        with suppress(LeaseLost, Unavailable):
            wait_for_redis(self._log, lambda: lease.fenced(record_death), give_up=self._stopping)
            log.warning("run died", how=how)
        remove(folder)

    def _watch(self, child: int, lease: Lease) -> int:
        """Waits for the child, and gives its exit code."""
        checked_at = time.monotonic()
        kill_at = checked_at + self._options.longest_run
        signalled = False
        while True:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                break
            time.sleep(0.1)
            now = time.monotonic()
            number = None
            if self._leave_at is not None and now >= self._leave_at:
                number = _HAND_BACK
            if now - checked_at > 2:
                checked_at = now
                with suppress(RedfirstError):
                    self._report_and_sweep()
                    if not lease.held:
                        number = _LET_GO
            if number and not signalled:
                os.kill(child, number)
                signalled = True
                kill_at = now + _TO_LEAVE
            if now > kill_at:
                os.kill(child, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)  # what it left running, such as git
        return os.waitstatus_to_exitcode(status)


def _be_child(attempt: Attempt, parent: int, log: Any) -> NoReturn:
    def let_go(number: int, frame: FrameType | None) -> None:
        raise LeaseLost

    status = 1
    try:
        os.setpgrp()
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        for number in (signal.SIGINT, signal.SIGTERM):  # systemd sends these to every process; the parent decides
            signal.signal(number, lambda number, frame: None)
        signal.signal(_HAND_BACK, signal.default_int_handler)
        signal.signal(_LET_GO, let_go)
        if os.getppid() == parent:
            attempt.make()
        status = 0
    except LeaseLost:
        log.warning("lease lost")
    except BaseException:
        log.exception("unforeseen error")
    finally:
        os._exit(status)


def _forward_logs(log: Any) -> None:
    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            log.warning("library", source=record.name, text=record.getMessage(), exc_info=record.exc_info)

    logging.captureWarnings(capture=True)
    logging.basicConfig(handlers=[Forward(logging.WARNING)], level=logging.WARNING, force=True)
