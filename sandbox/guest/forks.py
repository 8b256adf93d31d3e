"""Runs a function in a fork, under limits that do not depend on how busy the machine is."""

from __future__ import annotations

import json
import os
import select
import signal
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, NoReturn

_POLL = 0.05
_PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 2**20
# Held here because tests replace them with mocks.
_write, _exit, _getpid, _timer, _encode = os.write, os._exit, os.getpid, signal.setitimer, json.JSONEncoder().encode
_clock = time.clock_gettime


def now() -> float:
    return _clock(time.CLOCK_MONOTONIC)


class Late(BaseException):
    """The run's time is over."""


class Voice:
    """Writes messages, one a line."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pid = _getpid()

    def say(self, **message: Any) -> None:
        data = f"{_encode(message)}\n".encode()
        while data:
            data = data[_write(self._descriptor, data) :]

    def allow(self, cpu: float, asleep: float) -> None:
        """From now, the fork may compute and wait for so many seconds. 0 is no limit."""
        _timer(signal.ITIMER_PROF, cpu)  # its signal ends the process, even in C
        self.say(asleep=asleep)

    def stay_one(self) -> None:
        if _getpid() != self._pid:
            _exit(0)  # a test forked, and its child came back into pytest


class Answer(Voice):
    """A file to which all processes add, and in which each can read what the others have learnt."""

    def __init__(self, path: Path) -> None:
        super().__init__(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644))
        self._read = 0

    def news(self) -> list[dict[str, Any]]:
        data = os.pread(self._descriptor, os.fstat(self._descriptor).st_size - self._read, self._read)
        data = data[: data.rfind(b"\n") + 1]
        self._read += len(data)
        return [json.loads(line) for line in data.splitlines()]


def start(work: Callable[[], object]) -> int:
    pid = os.fork()
    if not pid:
        finish(work)
    return pid


def finish(work: Callable[[], object]) -> NoReturn:
    try:
        work()
    except Late:
        pass
    except BaseException:
        _write(2, traceback.format_exc().encode())
    _exit(0)  # at once: threads and exit handlers that tests left behind can block for ever


def watched(
    work: Callable[[Voice], object],
    deadline: float,
    memory_mb: float = 0,
    heard: Callable[[dict[str, Any]], object] = id,
) -> list[dict[str, Any]]:
    """All that the fork said before it ended or passed a limit. Nothing that it started is left. Raises Late."""
    reading, writing = os.pipe()

    def begin() -> None:
        os.close(reading)
        os.setpgid(0, 0)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        work(Voice(writing))

    pid = start(begin)
    os.close(writing)
    try:
        return _listen(pid, reading, deadline, memory_mb, heard)
    finally:
        os.close(reading)
        for kill in (os.killpg, os.kill):
            with suppress(OSError):
                kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)


def _listen(
    pid: int, pipe: int, deadline: float, memory_mb: float, heard: Callable[[dict[str, Any]], object]
) -> list[dict[str, Any]]:
    said: list[dict[str, Any]] = []
    rest, allowed, slept = b"", 0.0, 0.0
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    while now() < deadline:
        if poll.poll(_POLL * 1000):
            if not (chunk := os.read(pipe, 1 << 16)):
                return said
            *lines, rest = (rest + chunk).split(b"\n")
            for message in map(json.loads, lines):
                if "asleep" in message:
                    allowed, slept = message["asleep"], 0.0
                else:
                    said.append(message)
                    heard(message)
            continue
        state, resident_mb = _state(pid)
        slept += _POLL if state in "ST" else 0  # waiting for a core or the disk is not the test's doing
        if (state == "Z" and not poll.poll(0)) or 0 < allowed < slept or 0 < memory_mb < resident_mb:
            return said
    raise Late


def _state(pid: int) -> tuple[str, float]:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:  # not Linux
        return "S", 0
    return fields[0].decode(), int(fields[21]) * _PAGE_MB
