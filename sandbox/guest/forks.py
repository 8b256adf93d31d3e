"""Runs a function in a child process, under limits, and brings back what it sends.

The repo's code may hang, exit, eat memory or start processes. In a fork, none of that reaches the caller.
"""

from __future__ import annotations

import math
import os
import pickle
import select
import signal
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Iterator, NoReturn

_POLL_SECONDS = 0.05
_HEADER_BYTES = 4  # each message begins with its length
_PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 2**20

# Held here because tests replace them with mocks.
_write = os.write
_exit = os._exit
_getpid = os.getpid
_set_timer = signal.setitimer
_dumps = pickle.dumps
_clock = time.clock_gettime


class DeadlinePassed(BaseException):
    """Not an Exception, so that it passes through handlers that are meant for the repo's errors."""


def now() -> float:
    """The clock of deadlines. Libraries that freeze time leave it alone."""
    return _clock(time.CLOCK_MONOTONIC)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_cpu(seconds: float) -> None:
    """From now, this fork may compute for so long; 0 is no limit. The signal ends it, even in C code."""
    _set_timer(signal.ITIMER_PROF, seconds)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        written = _write(descriptor, data)
        data = data[written:]


def run_and_exit(work: Callable[[], object]) -> NoReturn:
    try:
        work()
    except DeadlinePassed:
        pass
    except BaseException:
        _write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        _exit(0)  # at once: threads and exit handlers that tests left behind can block for ever


class _Pipes:
    """One end of a two-way connection."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading = reading
        self._writing = writing
        self._unread = b""

    def send(self, message: Any) -> None:
        self._send("message", message)

    def _send(self, kind: str, value: Any) -> None:
        data = _dumps((kind, value))
        write_all(self._writing, len(data).to_bytes(_HEADER_BYTES, "big") + data)

    def _receive(self, wait: Callable[[], None]) -> tuple[str, Any]:
        while True:
            end = _HEADER_BYTES + int.from_bytes(self._unread[:_HEADER_BYTES], "big")
            if len(self._unread) >= end:
                break
            wait()
            chunk = os.read(self._reading, 1 << 16)
            if not chunk:
                raise EOFError
            self._unread += chunk
        data = self._unread[_HEADER_BYTES:end]
        self._unread = self._unread[end:]
        return pickle.loads(data)

    def _close_pipes(self) -> None:
        os.close(self._reading)
        os.close(self._writing)


class Parent(_Pipes):
    """What a fork is given, to talk to the process that made it."""

    def __init__(self, reading: int, writing: int) -> None:
        super().__init__(reading, writing)
        self._fork_pid = _getpid()

    def receive(self) -> Any:
        """Raises EOFError if the parent has ended."""
        _, message = self._receive(wait=lambda: None)
        return message

    def limit(self, cpu: float, asleep: float) -> None:
        """From now, the fork may compute and sleep for so many seconds; 0 is no limit.

        Waiting for a core counts as neither, so these limits hold on a busy machine.
        """
        limit_cpu(cpu)
        self._send("sleep-limit", asleep)

    def exit_if_copy(self) -> None:
        """For when a test has forked, and its child has come back into our code."""
        if _getpid() != self._fork_pid:
            _exit(0)


class Fork(_Pipes):
    """A child process that runs `work`. Closing it kills it, and all that it started.

    Without `own_group` it stays in this process's group, and so is killed along with this process.
    """

    def __init__(self, work: Callable[[Parent], object], *, memory_mb: float = 0, own_group: bool = True) -> None:
        from_child, to_parent = os.pipe()
        from_parent, to_child = os.pipe()

        def in_child() -> None:
            os.close(from_child)
            os.close(to_child)
            if own_group:
                os.setpgid(0, 0)
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            work(Parent(from_parent, to_parent))

        self._pid = os.fork()
        if self._pid == 0:
            run_and_exit(in_child)
        os.close(from_parent)
        os.close(to_parent)
        super().__init__(from_child, to_child)
        self._memory_mb = memory_mb
        self._sleep_limit = 0.0
        self._slept = 0.0
        self._poll = select.poll()
        self._poll.register(from_child, select.POLLIN)

    def __enter__(self) -> Fork:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fileno(self) -> int:
        """For `select`."""
        return self._reading

    def receive(self, seconds: float = math.inf) -> Any:
        """Raises EOFError if the fork has ended or is over a limit, and TimeoutError after `seconds`."""
        deadline = now() + seconds
        while True:
            kind, value = self._receive(wait=lambda: self._wait_for_data(deadline))
            if kind == "message":
                return value
            self._sleep_limit = value
            self._slept = 0.0

    def messages(self, deadline: float) -> Iterator[Any]:
        """All that the fork sends until it ends or is over a limit. Raises DeadlinePassed."""
        while now() < deadline:
            try:
                message = self.receive(deadline - now())
            except EOFError:
                return
            except TimeoutError:
                break
            yield message
        raise DeadlinePassed

    def join(self) -> None:
        """In place of `close`: lets the fork end by itself."""
        os.waitpid(self._pid, 0)
        self._close_pipes()

    def close(self) -> None:
        for kill in (os.killpg, os.kill):  # it may have no group of its own, or none yet
            with suppress(OSError):
                kill(self._pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
        self._close_pipes()

    def _wait_for_data(self, deadline: float) -> None:
        while True:
            seconds_left = max(deadline - now(), 0)
            if self._poll.poll(min(seconds_left, _POLL_SECONDS) * 1000):
                return
            if seconds_left <= _POLL_SECONDS:
                raise TimeoutError
            state, resident_mb = _process_state(self._pid)
            if state == "Z" and not self._poll.poll(0):  # a process that it started holds the pipe open
                raise EOFError
            if state in ("S", "T"):
                self._slept += _POLL_SECONDS
            if 0 < self._sleep_limit < self._slept or 0 < self._memory_mb < resident_mb:
                raise EOFError


def all_messages(work: Callable[[Parent], object], deadline: float, memory_mb: float = 0) -> list[Any]:
    """What `work` sent from a fork before it ended or passed a limit. Raises DeadlinePassed."""
    with Fork(work, memory_mb=memory_mb) as fork:
        return list(fork.messages(deadline))


def call(function: Callable[[], Any], seconds: float) -> Any:
    """Its result, from a fork. None if it raises, ends its process or takes too long."""

    def work(parent: Parent) -> None:
        with suppress(BaseException):
            result = function()
            parent.exit_if_copy()
            parent.send(result)

    with Fork(work) as fork, suppress(EOFError, TimeoutError):
        return fork.receive(seconds)
    return None


def _process_state(pid: int) -> tuple[str, float]:
    """The kernel's letter for the state, and the resident memory in MB."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:  # not Linux
        return "S", 0
    fields = stat.rpartition(b")")[2].split()
    return fields[0].decode(), int(fields[21]) * _PAGE_MB
