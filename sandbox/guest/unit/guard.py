"""Stops calls that no unit test should make. The sandbox protects the machine; this protects whoever runs the tests.

A call is forbidden if it touches processes, the network or files outside its own folder, reads input, sleeps, hangs or
takes too much memory.
"""

from __future__ import annotations

import io
import os
import resource
import signal
import sys
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic, process_time
from typing import Any, Callable, NoReturn

real_exit = os._exit
_TICK, _BUSY, _BLOCKED = 0.1, 0.25, 0.8
_WEEKS = 40.6 * 86_400
_FILES = "remove rmdir rename mkdir link symlink chmod chown truncate utime chdir listdir scandir setxattr removexattr"
_FORBIDDEN = {
    **{f"os.{name}": "uses files" for name in _FILES.split()},
    **{f"shutil.{name}": "uses files" for name in ("rmtree", "move", "copyfile", "copytree", "make_archive")},
    **dict.fromkeys(("tempfile.mkstemp", "tempfile.mkdtemp", "sqlite3.connect", "glob.glob"), "uses files"),
    **{
        f"os.{name}": "controls processes"
        for name in ("system", "exec", "fork", "forkpty", "posix_spawn", "kill", "killpg")
    },
    **dict.fromkeys(("subprocess.Popen", "webbrowser.open", "resource.setrlimit"), "controls processes"),
    **{f"socket.{name}": "uses the network" for name in ("connect", "bind", "sendto", "getaddrinfo", "gethostbyname")},
    **dict.fromkeys(("socket.gethostbyaddr", "urllib.Request"), "uses the network"),
    **dict.fromkeys(("builtins.input", "builtins.breakpoint"), "waits for input"),
    "socket.gethostname": "depends on the machine",
    **dict.fromkeys(("os.putenv", "os.unsetenv"), "changes the environment"),
}
_TWO_PATHS = ("os.rename", "os.link", "os.symlink", "shutil.move", "shutil.copyfile", "shutil.copytree")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class ForbiddenCall(BaseException):
    """Not an Exception, so that the code under test seldom catches it."""


class _Builtin:
    """Like a built-in function, it does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)


def _nothing(_file: Any) -> None:
    pass


class _Input(io.StringIO):
    def read(self, *_: Any) -> str:
        guard.refuse("waits for input")

    readline = readlines = __next__ = read  # pyright: ignore


class _Guard:
    def __init__(self) -> None:
        self.active = False
        self.fault = ""
        self.hurry = False  # each look at a clock then finds it far ahead, which shows what depends on speed or date
        self.output = io.StringIO()
        self.warned: list[type] = []
        self.folder = ""  # where files may be used, if anywhere
        self.used_folder = False
        self.looked: list[str] = []  # the other paths that were asked for
        self._ahead = 0.0
        self._since: tuple[float, float] | None = None
        self._readable: tuple[str, ...] = ()

    def install(self, stage: str) -> None:
        """Before the target is imported, since it may keep what it finds in `time` and `os`."""
        self._readable = (stage, sys.prefix, sys.base_prefix, "/usr/share/zoneinfo")
        self._errors = os.dup(2)
        sys.excepthook = lambda *error: self.complain("".join(traceback.format_exception(*error)))  # pyright: ignore
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        sys.stdin = _Input()
        sys.stdout = self.output
        sys.stderr = _Sink()
        sys.argv[:] = ["program"]
        for name in ("time", "monotonic", "perf_counter"):
            setattr(time, name, self._clock(getattr(time, name), _WEEKS if name == "time" else 0))
        time.sleep = self._unless_active(time.sleep, "sleeps")
        os._exit = self._unless_active(real_exit, "ends the process")
        os.abort = self._unless_active(os.abort, "ends the process")
        os.fsync = _Builtin(_nothing)  # which is slow, and changes nothing that a test can see
        os.stat = self._noting(os.stat)  # which raises no audit event
        sys.addaudithook(self._audit)

    def complain(self, text: str) -> None:
        """On the real standard error, which the code under test does not get."""
        os.write(self._errors, text.encode(errors="replace"))

    def arm(self, memory_mb: int) -> None:
        """In each fork."""
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        with suppress(OSError, ValueError):
            pages = int(Path("/proc/self/statm").read_text().split()[5])
            most = pages * resource.getpagesize() + memory_mb * 2**20
            resource.setrlimit(resource.RLIMIT_DATA, (most, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        warnings.resetwarnings()
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # it comes whenever garbage is collected
        warnings.showwarning = lambda _message, category, *_rest, **_more: self.warned.append(category)  # pyright: ignore

    def begin(self) -> None:
        self.fault = ""
        self.looked = []
        self._since = None
        self.active = True
        self.printed()

    def printed(self) -> str:
        """What was printed since this was last asked."""
        if self.output.closed:
            sys.stdout = self.output = io.StringIO()
        if not self.output.tell():
            return ""
        text = self.output.getvalue()
        self.output.seek(0)
        self.output.truncate()
        return text

    def refuse(self, reason: str) -> NoReturn:
        self.fault = self.fault or reason
        raise ForbiddenCall(reason)

    def _clock(self, real: Callable[[], float], leap: float) -> Any:
        def read() -> float:
            if self.hurry and self.active:
                self._ahead += 1.5
                return real() + self._ahead + leap
            return real() + self._ahead

        return _Builtin(read)

    def _unless_active(self, real: Callable[..., Any], reason: str) -> Any:
        def call(*arguments: Any) -> Any:
            return self.refuse(reason) if self.active else real(*arguments)

        return _Builtin(call)

    def _noting(self, real: Callable[..., Any]) -> Any:
        def call(path: Any, **options: Any) -> Any:
            if self.active:
                self._is_allowed(path)
            return real(path, **options)

        return _Builtin(call)

    def _is_allowed(self, path: Any) -> bool:
        """Notes a path that is not."""
        try:
            text = os.readlink(f"/proc/self/fd/{path}") if type(path) is int else os.fsdecode(path)
        except (OSError, TypeError):
            return False
        if self.folder and os.path.normpath(text).startswith(self.folder + os.sep):
            return True
        self.looked.append(text)
        return False

    def _tick(self, *_: Any) -> None:
        if self.active:
            self._since = self._since or (monotonic(), process_time())
            if process_time() - self._since[1] > _BUSY or monotonic() - self._since[0] > _BLOCKED:
                self.refuse("does not return")

    def _audit(self, event: str, given: tuple[Any, ...]) -> None:
        if not self.active or not (event == "open" or event in _FORBIDDEN):
            return
        if sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):  # pyright: ignore[reportPrivateUsage]
            return
        reason = _FORBIDDEN.get(event, "uses files")
        if event == "open" and not given[2] & _WRITING and str(given[0]).startswith(self._readable):
            return
        if event == "sqlite3.connect" and given[0] == ":memory:":
            return
        paths = given[:2] if event in _TWO_PATHS else given[:1]
        if reason != "uses files" or event == "os.chdir" or not all(map(self._is_allowed, paths)):
            self.refuse(reason)
        self.used_folder = True


class _Sink(io.StringIO):
    def write(self, text: str, /) -> int:
        return len(text)


guard = _Guard()
