"""Keeps a varied test from doing what its host did not. Whoever merges it will run it with no sandbox."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

_OURS = str(Path(__file__).parent.parent)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_FILES = ("os.remove", "os.rmdir", "os.rename", "os.mkdir", "os.chmod", "os.truncate", "shutil.rmtree")
_OTHERS = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"), "starts a process"),
    **dict.fromkeys(("os.kill", "os.killpg", "webbrowser.open"), "controls a process"),
    **dict.fromkeys(("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"), "uses the network"),
    **dict.fromkeys(("socket.bind", "socket.sendto"), "uses the network"),
}


class Stopped(BaseException):
    """Not an Exception, so that the code under test seldom catches it."""


class Effects:
    def __init__(self, stage: str) -> None:
        self.fault = ""
        self._stage = stage
        self._own = tempfile.gettempdir()  # this worker's
        self._temporary = str(Path(self._own).parent)
        self.is_shared = False  # whether another worker could be using the same files or servers
        self._allowed: set[tuple[str, str]] = set()
        self._mode = "off"
        sys.addaudithook(self._audit)

    def learn(self) -> None:
        """From now, what happens is the suite's own doing, and may happen again."""
        self._mode = "learn"

    def guard(self, seconds: float) -> None:
        self.fault = ""
        self._mode = "guard"
        signal.signal(signal.SIGALRM, self._on_alarm)
        signal.setitimer(signal.ITIMER_REAL, seconds, 0.2)

    def off(self) -> None:
        self._mode = "off"
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _on_alarm(self, *_: object) -> None:
        self._stop("takes too long")

    def _stop(self, why: str) -> None:
        if self._mode == "guard":
            self.fault = self.fault or why
            raise Stopped

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if self._mode == "off":
            return
        if event == "sqlite3.connect":
            name = os.fsdecode(given[0])
            self.is_shared |= bool(name) and "memory" not in name and not name.startswith(self._own)
            return
        if event in _OTHERS:
            self.is_shared |= event.startswith("socket")
            what = _OTHERS[event]
            which = repr(given[1] if event == "socket.connect" else given[:1])
        elif event in _FILES or (event == "open" and given[2] & _WRITING):
            caller = sys._getframe(1).f_code.co_filename  # pyright: ignore[reportPrivateUsage]
            if "importlib" in caller or caller.startswith(_OURS):  # bytecode, or redfirst's own notes
                return
            if isinstance(given[0], int) or (event in _FILES and given[-1] not in (None, -1)):  # by a descriptor
                return
            what = "changes files outside a temporary folder"
            which = os.path.abspath(os.fsdecode(given[0]))  # noqa: PTH100
            self.is_shared |= not which.startswith((self._own, "/dev/")) and "__pycache__" not in which
            is_temporary = which.startswith(f"{self._temporary}/") and not which.startswith(self._stage)
            if is_temporary or "__pycache__" in which or which == os.devnull:
                return
        else:
            return
        if self._mode == "learn":
            self._allowed.add((what, which))
        elif (what, which) not in self._allowed:
            self._stop(what)
