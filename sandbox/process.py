"""What the back ends share: a scrubbed environment, resource limits, and supervising a child."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

from .isolation import Command, Completed, Limits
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
    return ["/bin/sh", "-c", f'{{ {"; ".join(steps)}; }} 2>/dev/null; exec "$@"', "sh", *command.argv]


class _Capture:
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


def supervise(
    argv: Sequence[str],
    limits: Limits,
    *,
    env: Mapping[str, str],
    stop: Callable[[subprocess.Popen[bytes]], None],
    pass_fds: Sequence[int] = (),
) -> Completed:
    """Run a launcher within the limits. However this ends, `stop` is called to end the launcher and its family."""
    started = time.monotonic()
    stdout, stderr = _Capture(limits.output_bytes), _Capture(limits.output_bytes)
    pipe = subprocess.PIPE
    with (
        selectors.DefaultSelector() as streams,
        subprocess.Popen(
            argv, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, pass_fds=pass_fds, start_new_session=True
        ) as child,
    ):
        try:
            assert child.stdout and child.stderr
            streams.register(child.stdout, selectors.EVENT_READ, stdout)
            streams.register(child.stderr, selectors.EVENT_READ, stderr)
            exceeded = _watch(child, streams, limits, started + limits.seconds)
        finally:
            stop(child)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while _pump(streams, 0) and time.monotonic() < deadline:
            pass
    if exceeded:
        stderr.add(f"\nredfirst: stopped at the limit of {exceeded}\n".encode())
    code = child.returncode
    return Completed(
        exit_code=KILLED if exceeded else 128 - code if code < 0 else code,
        stdout=stdout.text(),
        stderr=stderr.text(),
        seconds=time.monotonic() - started,
        timed_out=exceeded == _time_limit(limits),
        truncated=stdout.truncated or stderr.truncated,
    )


def _time_limit(limits: Limits) -> str:
    return f"{limits.seconds:g} seconds"


def _watch(
    child: subprocess.Popen[bytes], streams: selectors.BaseSelector, limits: Limits, deadline: float
) -> str | None:
    """Collect output until the child ends, or name the limit that it passed."""
    watchdog = Watchdog(child.pid, limits)
    next_look = time.monotonic() + _POLL_SECONDS
    while child.poll() is None:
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
            key.data.add(data)
        else:
            streams.unregister(key.fileobj)
    return bool(ready)
