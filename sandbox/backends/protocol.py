"""What every isolation back end offers."""

import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, kw_only=True)
class Limits:
    seconds: float = 60
    memory_mb: int = 2048
    processes: int = 256
    output_bytes: int = 1_000_000  # for each of stdout and stderr


@dataclass(frozen=True, kw_only=True)
class Command:
    """A program to run. Each folder appears inside at the same path as on the host."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict[str, str])  # added to a scrubbed environment
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    network: bool = False  # for installing dependencies, and nothing else
    hosts: Sequence[str] = ()  # more names for the sandbox's own loopback
    avoid_root: bool = False  # for programs that refuse user id 0; what it may read and write stays the same
    limits: Limits = Limits()


@dataclass(frozen=True, kw_only=True)
class Completed:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False
    truncated: bool = False


class Sandbox(Protocol):
    name: str

    def run(self, command: Command) -> Completed:
        """Run it and leave no process behind. Raises DependencyFailed only when the sandbox itself fails."""
        ...

    def close(self) -> None:
        """Release whatever was kept between commands."""
        ...


@dataclass(frozen=True, kw_only=True)
class Resident:
    """A command that keeps running. Whoever started it enforces the limits on time, output, memory and processes."""

    launcher: int  # a process on the host, of which all of the sandbox's are descendants
    channel: socket.socket  # the command's standard input
    stop: Callable[[], None]


@runtime_checkable
class Hosting(Protocol):
    """A sandbox that can keep a fork server. With any other, every run is cold."""

    def start(self, command: Command) -> Resident:
        """Start it as process 1 of a namespace of its own, to end no later than the calling thread."""
        ...


@runtime_checkable
class Concurrent(Protocol):
    """A sandbox whose commands can run side by side, since they share no port, server or temporary folder."""

    def until(self, stop: threading.Event) -> Sandbox:
        """The same sandbox, for other threads. Once `stop` is set, its commands end as if their time were up."""
        ...


@runtime_checkable
class Imaged(Protocol):
    """A sandbox that brings its own programs in an image, and does not show the host's."""

    image: str
    image_id: str

    def describe(self) -> str: ...


def image_of(sandbox: Sandbox) -> str | None:
    """The id of the image that its programs come from. With one, no program of the host can be counted on."""
    return sandbox.image_id if isinstance(sandbox, Imaged) else None
