"""Keeps a varied test from doing what its host did not. Whoever merges it will run it with no sandbox."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

TOO_LONG = "takes too long"
_OURS = str(Path(__file__).parent.parent)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By event, the position of each path that it changes, and of the descriptor that the path may be relative to.
_FILES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), ((0, 1),)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), ((0, 2),)),
    **dict.fromkeys(("open", "os.truncate", "os.chown"), ((0, 3),)),
    "os.rename": ((0, 2), (1, 3)),
    "os.link": ((1, 3),),
    "os.symlink": ((1, 2),),
}
_NO_DESCRIPTOR = ((), (None,), (-1,))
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
        self._temporary = str(Path(tempfile.gettempdir()).parent)
        self._allowed: set[tuple[str, str]] = set()
        self._mode = "off"
        sys.addaudithook(self._audit)

    def learn(self) -> None:
        """From now, what happens is the suite's own doing, and may happen again."""
        self._mode = "learn"

    def guard(self) -> None:
        self._mode = "guard"

    def guard_for(self, seconds: float) -> None:
        self.guard()
        signal.signal(signal.SIGALRM, self._on_alarm)
        signal.setitimer(signal.ITIMER_REAL, seconds, 0.2)

    def off(self) -> None:
        self._mode = "off"
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _on_alarm(self, *_: object) -> None:
        self._stop(TOO_LONG)

    def _stop(self, why: str) -> None:
        if self._mode == "guard":
            self.fault = self.fault or why
            raise Stopped

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if self._mode == "off":
            return
        if event == "sqlite3.connect":
            name = os.fsdecode(given[0])
            if name and "memory" not in name:
                self._check_file(name.removeprefix("file:").partition("?")[0])
        elif event in _OTHERS:
            is_shell = event == "subprocess.Popen" and "-c" in given[1][1:2]  # its name says nothing of what it does
            self._check(_OTHERS[event], repr(given[1] if is_shell or event == "socket.connect" else given[:1]))
        elif event in _FILES and (event != "open" or given[2] & _WRITING):
            caller = sys._getframe(1).f_code.co_filename  # pyright: ignore[reportPrivateUsage]
            if "importlib" in caller or caller.startswith(_OURS):  # bytecode, or redfirst's own notes
                return
            for path, folder in _FILES[event]:
                is_by_descriptor = isinstance(given[path], int) or given[folder : folder + 1] not in _NO_DESCRIPTOR
                if not is_by_descriptor:
                    self._check_file(os.fsdecode(given[path]))

    def _check_file(self, path: str) -> None:
        path = os.path.abspath(path)  # noqa: PTH100
        if "__pycache__" in path:
            return
        is_temporary = path.startswith(f"{self._temporary}/") and not path.startswith(self._stage)
        if not is_temporary and path != os.devnull:
            self._check("changes files outside a temporary folder", path)

    def _check(self, what: str, which: str) -> None:
        if self._mode == "learn":
            self._allowed.add((what, which))
        elif (what, which) not in self._allowed:
            self._stop(what)
