"""What each kind of server says about itself, and does."""

from __future__ import annotations

import signal
import socket
import subprocess
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

PATIENCE = 30  # seconds for a server to start, or to answer
_LOG_LINES = 8
_LOG_CHARACTERS = 1000


class Server(ABC):
    """One server for one command. It listens on a Unix socket, and clients reach it through the relay."""

    title: str
    aliases: tuple[str, ...]  # other names for it: in settings, and of images, programs and URL schemes
    setting_words: tuple[str, ...]  # a host or port setting that has one of these in its name may be this server's
    port: int
    symptom: str  # a pattern for what clients say when it is missing

    programs: tuple[str, ...]  # any of them will do
    folders: tuple[str, ...] = ()  # patterns for where they are when they are not on PATH
    resources: tuple[str, ...] = ()  # patterns for what they read under their prefix, besides libraries
    package: str  # Debian's

    refuses_root = False
    has_template = False
    stop_signal = "SIGKILL"
    socket_name = "socket"

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None

    def make_template(self, template: Path) -> None:  # noqa: B027
        """Write the data that every run starts from. It is made once, and is read-only from then on."""

    @abstractmethod
    def start(self, template: Path) -> None:
        """Call `spawn`, and do not wait."""

    @abstractmethod
    def answers(self) -> bool:
        """Whether it is serving clients. May raise OSError if it is not."""

    def admit(self, received: bytes, client: socket.socket) -> tuple[bytes, bool]:
        """Look at a client's first bytes. Returns them, perhaps changed, and whether they can go to the server now."""
        return received, True

    def variables(self, given: dict[str, str]) -> dict[str, str]:
        """What to add to the command's variables, so that clients find the server."""
        return {}

    def spawn(self, argv: list[str], program: Path) -> subprocess.Popen[bytes]:
        # None of the command's variables, and out of reach of signals that tests send to their own group.
        variables = {"PATH": "/usr/bin:/bin", "TZ": "UTC"}
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                argv, executable=program, cwd=self.folder, env=variables, stdout=log, stderr=log, start_new_session=True
            )
        return self.process

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        try:
            connection.connect(str(self.folder / self.socket_name))
        except OSError:
            connection.close()
            raise
        return connection

    def exit_code(self) -> int | None:
        return self.process.poll() if self.process else None

    def log_tail(self) -> str:
        try:
            lines = (self.folder / "log").read_text(errors="replace").strip().splitlines()
        except OSError:
            return ""
        return "\n".join(lines[-_LOG_LINES:])[-_LOG_CHARACTERS:]

    def stop(self) -> None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.Signals[self.stop_signal])
            self.await_end()

    def await_end(self) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(2)
