"""What every isolation back end offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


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
