"""What the back ends share: a scrubbed environment, resource limits, and supervising a child."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

from .protocol import Command, Completed, Limits
from .watchdog import Watchdog

FILE_MB = 1024
KILLED = 137
_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 1
_CHUNK = 65536


def scrubbed(command: Command, home: str, temporary: str) -> dict[str, str]:
    """The whole environment of a command. Nothing is inherited."""
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": home,
        "TMPDIR": temporary,
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "OMP_NUM_THREADS": "1",  # numeric libraries otherwise reserve a thread and its memory for every core
        **command.env,
    }


def limited(command: Command, *, count_processes: bool) -> list[str]:
    """The command's arguments, behind a shell that sets the kernel's limits for each process."""
    limits = command.limits
    steps = ["ulimit -c 0", f"ulimit -f {FILE_MB * 2048}", f"ulimit -d {limits.memory_mb * 1024}"]
    if count_processes:
        # A backstop above the watchdog's limit, for forks that are faster than it. bash says -u, dash says -p.
        steps.append(f"ulimit -u {limits.processes * 2} || ulimit -p {limits.processes * 2}")
    # A step fails only where the limit is already lower, or unknown to the system.
    script = "{ " + "; ".join(steps) + '; } 2>/dev/null; exec "$@"'
    return ["/bin/sh", "-c", script, "sh", *command.argv]


class Capture:
    """The start and the end of a stream. The middle is dropped as it arrives."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.truncated = False

    def add(self, data: bytes) -> None:
        self._kept += data
        excess = len(self._kept) - self._limit
        if excess > 0:
            middle = self._limit // 2
            del self._kept[middle : middle + excess]
            self.truncated = True

    def text(self) -> str:
        return self._kept.decode(errors="replace")


class Output:
    """What a command writes, and how it ended."""

    def __init__(self, limits: Limits, streams: selectors.BaseSelector) -> None:
        self._limits = limits
        self._streams = streams
        self._stdout = Capture(limits.output_bytes)
        self._stderr = Capture(limits.output_bytes)
        self._started = time.monotonic()

    def listen(self, stdout: int, stderr: int) -> None:
        self._streams.register(stdout, selectors.EVENT_READ, self._stdout.add)
        self._streams.register(stderr, selectors.EVENT_READ, self._stderr.add)

    def completed(self, code: int, exceeded: str | None) -> Completed:
        """Call it once the writers have ended."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        while _pump(self._streams, 0) and time.monotonic() < deadline:
            pass
        if exceeded:
            self._stderr.add(f"\nredfirst: stopped at the limit of {exceeded}\n".encode())
            code = KILLED
        elif code < 0:
            code = 128 - code  # as a shell reports a signal
        return Completed(
            exit_code=code,
            stdout=self._stdout.text(),
            stderr=self._stderr.text(),
            seconds=time.monotonic() - self._started,
            timed_out=exceeded == _time_limit(self._limits),
            truncated=self._stdout.truncated or self._stderr.truncated,
        )


def supervise(
    argv: Sequence[str],
    limits: Limits,
    *,
    env: Mapping[str, str],
    stop: Callable[[subprocess.Popen[bytes]], None],
    pass_fds: Sequence[int] = (),
    cancelled: Callable[[], bool] = bool,
) -> Completed:
    """Run a launcher within the limits. However this ends, `stop` is called to end the launcher and its descendants."""
    deadline = time.monotonic() + limits.seconds
    with selectors.DefaultSelector() as streams:
        output = Output(limits, streams)
        with subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            start_new_session=True,
        ) as child:
            try:
                assert child.stdout and child.stderr
                output.listen(child.stdout.fileno(), child.stderr.fileno())
                watchdog = Watchdog(child.pid, limits)
                exceeded = watch(lambda: child.poll() is not None or cancelled(), streams, watchdog, limits, deadline)
                if cancelled():
                    exceeded = _time_limit(limits)
            finally:
                stop(child)
            return output.completed(child.returncode, exceeded)


def _time_limit(limits: Limits) -> str:
    return f"{limits.seconds:g} seconds"


def watch(
    ended: Callable[[], bool], streams: selectors.BaseSelector, watchdog: Watchdog, limits: Limits, deadline: float
) -> str | None:
    """Hand each stream's data to the function registered with it until the end, or name the limit that was passed."""
    next_look = time.monotonic() + _POLL_SECONDS
    while not ended():
        now = time.monotonic()
        if now >= deadline:
            return _time_limit(limits)
        if now >= next_look:
            if exceeded := watchdog.exceeded():
                return exceeded
            next_look = time.monotonic() + _POLL_SECONDS
        if streams.get_map():
            _pump(streams, _POLL_SECONDS)
        else:
            time.sleep(0.002)
    return None


def _pump(streams: selectors.BaseSelector, timeout: float) -> bool:
    ready = streams.select(timeout)
    for key, _ in ready:
        if data := os.read(key.fd, _CHUNK):
            key.data(data)
        else:
            streams.unregister(key.fileobj)
    return bool(ready)
