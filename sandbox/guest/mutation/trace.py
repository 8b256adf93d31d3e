"""Watches the suite with no mutant: which lines each test runs, and what it shares with other processes."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import threading
import time
from types import FrameType, FunctionType
from typing import Any, Callable, Container, Sequence

from . import child
from .audits import listen
from .calls import STARTS, Calls, Place
from .suite import Run

_exit = os._exit  # held here because tests replace it with mocks
_FAR_SECONDS = 0.1
_ATTRIBUTES = {"object.__getattr__", "object.__setattr__", "object.__delattr__"}
_DEFAULTS = ("__defaults__", "__kwdefaults__")
_CHANGES = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.symlink", "sqlite3.connect")
_PRIVATE = ("/dev/", "__pycache__", ".hypothesis", ":memory:")  # writing to these disturbs no other process


class Trace:
    def __init__(self, run: Run, calls: Calls) -> None:
        self._run = run
        self._calls = calls
        self._paths: dict[str, str | None] = {}
        self._seen: dict[str, set[int]] = {path: set() for path in run.files.values()}
        self._collecting = True
        self._shares = False
        self._starts = False
        self.at_import: dict[str, dict[str, set[int]]] = {}  # by the file whose import ran them, and by path
        self.inspected: set[Place] = set()  # functions whose defaults were read or set at import
        self.keeps_apart = False  # if so, a test's process ends before it can use what others could be using
        self._notes = run.folder / "spilled"
        self._settings = run.folder / "traced"
        self._settings.write_text("\n".join([str(self._notes), *run.files]), encoding="utf-8")
        site = run.folder / "site"
        site.mkdir(exist_ok=True)
        shutil.copy(child.__file__, site / "sitecustomize.py")
        self.site = str(site)

    def start(self) -> None:
        if self._collecting:
            listen(_ATTRIBUTES, self._notice_defaults)
        paths = self._paths
        files = self._run.files
        tracers = {path: _line_tracer(lines) for path, lines in self._seen.items()}

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            # Reading `f_code` calls the audit hook, which is too slow for every call.
            name = frame.f_globals.get("__file__") or frame.f_code.co_filename
            if name not in paths:
                paths[name] = files.get(os.path.abspath(name))  # noqa: PTH100
            path = paths[name]
            if not path:
                return None
            if frame.f_trace is tracers[path]:  # a generator goes on
                return frame.f_trace
            if frame.f_code.co_filename.startswith("<"):  # made by `exec` with the module's names, as doctests are
                return None
            if self._collecting:
                return _line_tracer(self._lines_of_import(frame, path))
            return tracers[path]

        self._on_call = on_call
        threading.settrace(on_call)
        sys.settrace(on_call)

    def _lines_of_import(self, frame: FrameType, path: str) -> set[int]:
        while frame.f_back and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        return self.at_import.setdefault(frame.f_code.co_filename, {}).setdefault(path, set())

    def _notice_defaults(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A test that looks at a function's defaults counts as running its first line."""
        if arguments[1] not in _DEFAULTS or type(arguments[0]) is not FunctionType:
            return
        code = arguments[0].__code__
        path = self._run.files.get(os.path.abspath(code.co_filename))  # noqa: PTH100
        if path and self._collecting:
            self.inspected.add((path, code.co_firstlineno))
        elif path:
            self._seen[path].add(code.co_firstlineno)

    def stop(self) -> None:
        threading.settrace(None)  # pyright: ignore[reportArgumentType]
        sys.settrace(None)
        self._collecting = False

    def observe(self, tests: Sequence[str], near: Container[str]) -> Callable[[str], dict[str, Any]]:
        """In a fork that is about to run tests. Processes that they start are traced too.

        Tracing lines slows all code. So once tests have kept away from the mutated files for a while, only those that
        are known to be `near` are traced. Another that then comes near is reported as `missed`.
        """
        paths = set(self._run.files.values())
        notes = self._notes
        files = list(self._run.files)
        os.environ[child.TRACE] = str(self._settings)
        os.register_at_fork(after_in_child=lambda: child.record_lines(str(notes), files))
        self._temporary = f"{tempfile.gettempdir()}/"
        listen([*STARTS, *_CHANGES, "socket.bind", "open"], self._audit)
        self.start()
        self._calls.start(needed=True)
        following = dict(zip(tests, tests[1:]))
        cpu_clock = time.process_time  # a test may replace it
        last_near = cpu_clock()
        tracer = self._on_call

        def take(test: str) -> dict[str, Any]:
            nonlocal last_near, tracer
            calls = self._calls.stop()
            seen: dict[str, Any] = {"shares": self._shares or self._starts, "starts": self._starts, "calls": calls}
            if self._starts and notes.exists():
                for note in notes.read_text(encoding="utf-8").splitlines():
                    line, _, file = note.partition(" ")
                    self._seen[self._run.files[file]].add(int(line))
                notes.unlink()
            came_near = calls is None or not paths.isdisjoint([*self._calls.imported, *(path for path, _ in calls)])
            seen["missed"] = came_near and tracer is None
            seen["blind"] = sys.gettrace() is not tracer
            seen["places"] = []
            for path, lines in self._seen.items():
                seen["places"] += [(path, line) for line in tuple(lines)]  # a thread may be adding to them
                lines.clear()
            self._shares = False
            self._starts = False
            if came_near:
                last_near = cpu_clock()
            due = following.get(test, "") in near or cpu_clock() - last_near < _FAR_SECONDS
            tracer = self._on_call if due else None
            sys.settrace(tracer)
            self._calls.start(needed=True)
            return seen

        return take

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in STARTS:
            self._starts = True
        elif event == "socket.bind":
            self._shares = True
        elif event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            if isinstance(arguments[0], int):  # a descriptor that is open already
                return
            name = f"{arguments[0]}/"
            if not name.startswith(self._temporary) and not any(word in name for word in _PRIVATE):
                self._shares = True
        if self.keeps_apart and (self._shares or self._starts):
            _exit(0)


def _line_tracer(lines: set[int]) -> Any:
    add = lines.add

    def on_line(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            add(frame.f_lineno)
        return on_line

    return on_line
