"""Work in forks, so that whatever the code under test does to a process, the search goes on."""

from __future__ import annotations

import os
import pickle
import select
import signal
import struct
import traceback
from contextlib import suppress
from time import monotonic
from typing import Any, Callable, Iterable, Iterator, Sequence

from .guard import guard, leave

WORKERS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
_MEMORY_MB = min(256, 600 // WORKERS)  # a worker may have a fork of its own, and all share the sandbox's limit
_SIZE = struct.Struct("I")
mishaps: list[str] = []  # errors of the search's own code, from its forks


class Channel:
    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self._writing = reading, writing
        self._data = b""

    def send(self, message: Any) -> None:
        data = pickle.dumps(message)
        data = _SIZE.pack(len(data)) + data
        while data:
            data = data[os.write(self._writing, data) :]

    def receive(self, seconds: float | None = None) -> Any:
        """Raises EOFError if the other side has ended, and TimeoutError if it is late."""
        deadline = None if seconds is None else monotonic() + seconds
        while not self.holds_message():
            if deadline and not select.select([self.reading], [], [], max(deadline - monotonic(), 0))[0]:
                raise TimeoutError
            if not (chunk := os.read(self.reading, 1 << 16)):
                raise EOFError
            self._data += chunk
        end = _SIZE.size + _SIZE.unpack_from(self._data)[0]
        message, self._data = self._data[_SIZE.size : end], self._data[end:]
        return pickle.loads(message)

    def holds_message(self) -> bool:
        return len(self._data) >= _SIZE.size and len(self._data) >= _SIZE.size + _SIZE.unpack_from(self._data)[0]

    def close(self) -> None:
        os.close(self.reading)
        os.close(self._writing)


class Fork(Channel):
    def __init__(self, work: Callable[[Channel], None]) -> None:
        (up, to_parent), (down, to_child) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if not self._pid:
            channel = Channel(down, to_parent)
            try:
                Channel(up, to_child).close()
                guard.arm(_MEMORY_MB)
                work(channel)
            except Exception:
                guard.active = False
                channel.send(_Mishap(traceback.format_exc()))
            finally:
                leave(0)
        Channel(down, to_parent).close()
        super().__init__(up, to_child)

    def receive(self, seconds: float | None = None) -> Any:
        message = super().receive(seconds)
        if isinstance(message, _Mishap):
            mishaps.append(message)
            raise EOFError
        return message

    def close(self) -> None:
        super().close()
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


class _Mishap(str):
    __slots__ = ()


def gather(jobs: Sequence[Any], work: Callable[[Any], Iterable[Any]], each: float, deadline: float) -> Iterator[Any]:
    """All that `work` yields, with a new fork for each job. One that dies or is late has given what it had."""

    def start(job: Any) -> Fork:
        def serve(channel: Channel) -> None:
            for message in work(job):
                channel.send(message)

        return Fork(serve)

    waiting = list(reversed(jobs))
    running: dict[Fork, float] = {}
    try:
        while running or (waiting and monotonic() < deadline):
            while waiting and len(running) < WORKERS and monotonic() < deadline:
                running[start(waiting.pop())] = monotonic() + each
            select.select([fork.reading for fork in running], [], [], 0.1)
            for fork, limit in list(running.items()):
                try:
                    while True:
                        yield fork.receive(0)
                except (EOFError, TimeoutError) as end:
                    if isinstance(end, EOFError) or monotonic() > limit:
                        del running[fork]
                        fork.close()
    finally:
        for fork in running:
            fork.close()
