"""`redfirst worker`: RQ's worker, which takes calls from the queue and forks for each run.

RQ's own retries and registries are left out: they are written without a fence, and its jobs can name any function.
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
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import rq
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from ...policies.errors import RedfirstError
from ...sandbox.runners.stage import remove
from . import leases
from .admission import Equipment
from .attempt import Attempt, patiently
from .errors import LeaseLost, Unavailable
from .leases import Lease, Sweeper, Terms
from .model import WorkerInfo
from .store import Board, changed, index

_HAND_BACK, _LET_GO = signal.SIGUSR1, signal.SIGUSR2
_TO_LEAVE = 20  # seconds that a run gets after either signal, before it is killed
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Shift:
    name: str
    place: Path  # this worker's own folder
    equipment: Equipment
    terms: Terms
    drain_seconds: float
    longest_run: float


class Worker(rq.Worker):
    max_connection_wait_time = 2.0

    def __init__(self, board: Board, shift: Shift, log: Any) -> None:
        self._board, self._shift, self._told = board, shift, log
        self._sweeper, self._swept = Sweeper(board, shift.terms, log), 0.0
        self._run: str | None = None
        self._leave_at: float | None = None
        self._may_raise = False
        # RQ waits 15 s less than `worker_ttl` for a call.
        options: Any = {"serializer": JSONSerializer, "worker_ttl": 17, "maintenance_interval": 0}
        super().__init__([board.queue], name=shift.name, connection=board.redis, **options)  # pyright: ignore[reportUnknownMemberType]

    def serve(self, *, burst: bool) -> None:
        """RQ's loop ends at any error of Redis that it does not expect, such as a full one."""
        _forward_logs(self._told)
        self._install_signal_handlers()
        told = ""
        while self._leave_at is None:
            try:
                self._may_raise = True
                with self._board.reached() as redis:
                    self.work(burst=burst, logging_level=None)
                    if burst and not any(redis.zcard(index(status)) for status in ("queued", "running")):
                        break
                self._may_raise = False
            except StopRequested:
                break
            except Unavailable as error:
                self._may_raise = False
                self._sweeper.note_outage()
                if told != (told := error.cause):
                    self._told.warning("waiting for Redis", reason=str(error))
            time.sleep(1)
        self._may_raise = False
        self._told.info("stopped")

    def _install_signal_handlers(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._asked_to_stop)

    def _asked_to_stop(self, number: int, frame: FrameType | None) -> None:
        """The first signal lets the run finish; the second hands it back now."""
        self._leave_at = time.monotonic() + (self._shift.drain_seconds if self._leave_at is None else 0)
        self._stop_requested = True
        if self._may_raise:
            self._may_raise = False
            raise StopRequested

    def subscribe(self) -> None:
        """RQ's commands would need a thread, and a process with threads cannot fork safely."""

    def register_birth(self) -> None:
        self._board.redis.delete(self.key)  # our own, from before Redis went away
        super().register_birth()

    def run_maintenance_tasks(self) -> None:
        if self._leave_at is not None and self._run is None:  # a library has swallowed the signal's exception
            raise StopRequested
        self.last_cleaned_at = datetime.now(UTC)
        if time.monotonic() - self._swept < min(self._shift.terms.seconds / 6, 5):
            return
        self._swept = time.monotonic()
        try:
            self._report_and_sweep()
        except Unavailable:
            self._sweeper.note_outage()

    def _report_and_sweep(self) -> None:
        with self._board.reached() as redis:
            state = "draining" if self._leave_at else "busy" if self._run else "idle"
            seen = datetime.fromtimestamp(self._board.now(), UTC).isoformat(timespec="seconds")
            info = WorkerInfo(name=self.name, state=state, run_id=self._run, seen=seen, version=version("redfirst"))
            redis.hset(self.key, "redfirst", info.model_dump_json())
            redis.expire(self.key, 90)
            if self.key.encode() not in (known := redis.smembers(names := f"rq:workers:{self._board.queue.name}")):
                redis.sadd(names, self.key)
            for gone in (name for name in known if not redis.exists(name)):
                for listing in (names, "rq:workers"):
                    redis.srem(listing, gone)
            redis.delete(self._board.queue.intermediate_queue_key)  # calls that were taken; the cards say the rest
            self._sweeper.sweep()

    def execute_job(self, job: Any, queue: Any) -> None:
        shift, token = self._shift, leases.new_token()
        self._may_raise = False
        try:
            if lease := self._until_stopped(lambda: leases.claim(self._board, shift.terms, job.id, self.name, token)):
                self._run, self._swept = lease.run_id, 0
                self._attend(lease, self._told.bind(run=lease.run_id))
        finally:
            self._run, self._swept, self._may_raise = None, 0, self._leave_at is None

    def _until_stopped(self, call: Any) -> Any:
        def once() -> Any:
            try:
                return call()
            except Unavailable:
                if self._leave_at is None:
                    raise
                return None

        return patiently(self._told, once)

    def _attend(self, lease: Lease, log: Any) -> None:
        log.info("run taken")
        place, parent = self._shift.place / "run", os.getpid()
        remove(place)
        place.mkdir(mode=0o700, parents=True)
        gc.freeze()  # the child's collections would otherwise copy every page
        if not (child := os.fork()):
            _be_child(Attempt(lease, self._shift.equipment, place, log), parent, log)
        status = self._watch(child, lease)
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

        def died(pipe: Any, card: Any, now: float) -> None:
            reason = f"Its process on the worker {self.name} {how}."
            leases.fail(self._board, lease.terms, pipe, card, changed(card, now), reason, retry="taken-over")

        with suppress(LeaseLost):  # as is usual: the child has given it up
            self._until_stopped(lambda: lease.fenced(died))
            log.warning("run died", how=how)
        remove(place)

    def _watch(self, child: int, lease: Lease) -> int:
        began = looked = time.monotonic()
        kill_at, asked = began + self._shift.longest_run, False
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            time.sleep(0.1)
            now, number = time.monotonic(), None
            if now - looked > 2:
                looked = now
                with suppress(RedfirstError):
                    self.run_maintenance_tasks()
                    number = None if lease.held else _LET_GO
            if self._leave_at is not None and now >= self._leave_at:
                number = number or _HAND_BACK
            if number and not asked:
                os.kill(child, number)
                kill_at, asked = now + _TO_LEAVE, True
            if now > kill_at:
                os.kill(child, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)  # git, say
        return os.waitstatus_to_exitcode(ended[1])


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
