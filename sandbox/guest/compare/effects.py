"""What a call does outside its own objects: output, warnings, files, processes and queries to a server."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from pathlib import Path
from types import FrameType
from typing import Any, Callable

from .state import in_stage, plain_text, shortened

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ON_FILES = ("os.remove", "os.rmdir", "os.rename", "os.mkdir", "os.chmod", "os.truncate", "shutil.rmtree")
_ON_THE_MACHINE = ("subprocess.Popen", "os.system", "os.kill", "os.putenv", "os.unsetenv", "socket.getaddrinfo")
_QUERIES = ("execute", "executemany", "execute_command")  # as database drivers and Redis clients call them
_MOST_BYTES = 100_000


class Forbidden(BaseException):
    """A varied call was about to damage the tree that the other trials need."""


class _Output:
    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.written: list[str] = []

    def write(self, text: Any) -> Any:
        count = self.stream.write(text)
        self.written.append(str(text))
        return count

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Effects:
    def __init__(self) -> None:
        self.logged: list[str] = []
        self.read: list[str] = []  # files outside the repo
        self.lasting = False  # the call did something that cannot be taken back
        self._watching = False
        self._guarding = False
        self._has_servers = False
        self._events: list[str] = []
        self._warnings: list[str] = []
        self._files: list[str] = []
        self._output = _Output(None)

    def install(self, *, has_servers: bool) -> None:
        self._has_servers = has_servers
        sys.addaudithook(self._audit)
        for level in ("debug", "info", "warning", "error", "exception", "critical", "log"):
            setattr(logging.Logger, level, self._noting_the_text(getattr(logging.Logger, level)))
        warn = warnings.warn

        def noting_warn(message: Any, category: Any = None, stacklevel: int = 1, *rest: Any, **more: Any) -> None:
            caller = sys._getframe(1).f_code.co_filename  # pyright: ignore[reportPrivateUsage]
            if self._watching and in_stage(caller):
                self._warnings.append(str(message))
            warn(message, category, stacklevel + 1, *rest, **more)

        setattr(warnings, "warn", noting_warn)  # noqa: B010

    def begin(self, *, guarded: bool) -> None:
        self.logged = []
        self.read = []
        self._events = []
        self._warnings = []
        self._files = []
        self._guarding = guarded
        self._watching = True
        sys.stdout = self._output = _Output(sys.stdout)
        if self._has_servers:
            sys.setprofile(self._on_call)

    def end(self) -> dict[str, str]:
        self._watching = False
        if self._has_servers:
            sys.setprofile(None)
        if sys.stdout is self._output:
            sys.stdout = self._output.stream
        self.lasting = bool(self._events or self._files)
        parts = {"its output": "".join(self._output.written), "its warning": "; ".join(self._warnings)}
        parts["what it does outside"] = "; ".join(self._events)
        for name in self._files:
            if Path(name).is_file():
                data = Path(name).read_bytes()[:_MOST_BYTES]
                parts[f"the file {shortened(name)}"] = data.decode(errors="replace") or "empty"
        return {name: shortened(repr(text)) for name, text in parts.items() if text}

    def _noting_the_text(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def log(logger: Any, *arguments: Any, **options: Any) -> Any:
            if self._watching:
                self.logged += [text[:300] for text in arguments if type(text) is str]
            return method(logger, *arguments, **options)

        return log

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if not self._watching:
            return
        writes = event == "open" and bool(given[2] & _WRITING)
        if event == "open" and not writes and not in_stage(given[0]) and str(given[0]) not in self.read:
            self.read.append(str(given[0]))
        if (writes or event in _ON_FILES) and not isinstance(given[0], int):
            name = os.path.abspath(os.fsdecode(given[0]))  # noqa: PTH100
            if "__pycache__" in name:
                return
            if self._guarding and in_stage(f"{name}/") and os.path.lexists(name) and event != "os.mkdir":
                raise Forbidden
            if writes:
                self._files.append(name)
            elif event != "os.mkdir" or not os.path.lexists(name):
                self._events.append(f"{event} {name}")
        elif event in _ON_THE_MACHINE:
            self._events.append(f"{event} {given[:2]}")

    def _on_call(self, frame: FrameType, event: str, _argument: object) -> None:
        """A server's data cannot be read back here, so what is sent to it stands for that."""
        code = frame.f_code
        if event == "call" and code.co_name in _QUERIES and not in_stage(code.co_filename):
            values = [frame.f_locals.get(name) for name in code.co_varnames[1:4]]
            self._events.append(" ".join(_sent(value) for value in values))


def _sent(value: Any) -> str:
    if type(value) in (list, tuple):
        return ", ".join(_sent(item) for item in value)
    return " ".join((plain_text(value) or "").split())


effects = Effects()
