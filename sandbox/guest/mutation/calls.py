"""Measures what a verdict rests on: which of the repo's functions ran, and which source files were read as data."""

from __future__ import annotations

import _lsprof
import os
import resource
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, Callable, Generator, Iterable, Tuple

from .audits import listen
from .request import WHOLE_TEXT, Places

Place = Tuple[str, int]  # a path and a line
STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork")
_WATCHED = {*STARTS, "open", "_thread.start_new_thread"}
_LOADERS = ("importlib._bootstrap", "_frozen_importlib", "doctest", "_pytest.")  # they read source as code
_OURS = __name__.partition(".")[0]
_TOOL = 4  # of `sys.monitoring`, which has given this id to nobody
_MONITORING: Any = getattr(sys, "monitoring", None)
_usage = resource.getrusage  # held here because tests replace it with mocks


def packed(places: Iterable[Place]) -> Places:
    by_path: Places = {}
    for path, line in places:
        by_path.setdefault(path, []).append(line)
    return by_path


def unpacked(by_path: Places) -> set[Place]:
    places: set[Place] = set()
    for path, lines in by_path.items():
        places.update((path, line) for line in lines)
    return places


class _Profiler(_lsprof.Profiler):
    """Counts in C, which before Python 3.12 is the cheapest way."""

    def __call__(self, *_: object) -> None:
        """A test that puts the profiler back with `sys.setprofile` makes Python call it."""
        sys.setprofile(None)


class Calls:
    """A function is known by its first line. Unless `wanted`, only what is `needed` is measured."""

    def __init__(self, stage: str, *, wanted: bool) -> None:
        self._prefix = f"{stage}/"
        self._wanted = wanted
        self._paths: dict[str, str] = {}
        self._counts: Counter[Place] = Counter()
        self.imported: set[str] = set()  # since `start`
        self._profiler: Any = _Profiler()
        self._hooked = False
        self._on = False
        self._unknown = False
        self._by_children = 0

    def start(self, *, needed: bool = False) -> None:
        if not self._wanted and not needed:
            return
        if not self._hooked:
            listen(_WATCHED, self._audit)
            self._hooked = True
        self._on = True
        self._counts = Counter()
        self.imported = set()
        self._by_children = _usage(resource.RUSAGE_CHILDREN).ru_minflt
        if not _MONITORING:
            threading.setprofile(self._in_thread)
            self._profiler.enable(False, False)
        elif _MONITORING.get_tool(_TOOL) in (None, _OURS):
            if not _MONITORING.get_tool(_TOOL):
                _MONITORING.use_tool_id(_TOOL, _OURS)
                events = _MONITORING.events
                _MONITORING.register_callback(_TOOL, events.PY_START, self._count)
                _MONITORING.register_callback(_TOOL, events.PY_RESUME, self._count)
                _MONITORING.set_events(_TOOL, events.PY_START | events.PY_RESUME)
        else:
            self._unknown = True

    def when_needed(self, start: Callable[[], object]) -> None:
        """Calls `start` just before the first of the repo's code runs. pytest's own start need not be watched."""
        waiting = [start]

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if waiting and self.path_of(getattr(arguments[0], "co_filename", "<")):
                waiting.pop()()

        listen(["exec"], audit)

    @contextmanager
    def paused(self) -> Generator[None, None, None]:
        """Around work that runs none of the repo's code."""
        profiling = sys.getprofile() is self._profiler
        if profiling:
            self._profiler.disable()
        try:
            yield
        finally:
            if profiling:
                self._profiler.enable(False, False)

    def stop(self) -> Counter[Place] | None:
        """How often each place was called since `start`. None if something may have run unseen."""
        if not self._on:
            return None
        self._on = False
        if _MONITORING:
            watching = _MONITORING.get_tool(_TOOL) == _OURS and _MONITORING.get_events(_TOOL)
        else:
            watching = sys.getprofile() is self._profiler
            self._profiler.disable()
            self._add_profile()
        # Not every way to start a process has an audit event.
        had_children = _usage(resource.RUSAGE_CHILDREN).ru_minflt != self._by_children
        known = watching and not had_children and not self._unknown
        self._unknown = False
        return Counter(self._counts) if known else None

    def take(self) -> Counter[Place] | None:
        """Like `stop`, but goes on measuring."""
        counts = self.stop()
        self.start()
        return counts

    def _add_profile(self) -> None:
        paths = self._paths
        for entry in self._profiler.getstats():
            code = entry.code
            if paths.get(code.co_filename) != "":
                self._count(code, 0, entry.callcount)
        self._profiler.clear()

    def _count(self, code: CodeType, _offset: int, times: int = 1) -> object:
        path = self.path_of(code.co_filename)
        if not path:
            return _MONITORING and _MONITORING.DISABLE
        if code.co_name == "<module>":  # any change to a module's own code outdates every verdict
            self.imported.add(path)
        else:
            self._counts[path, code.co_firstlineno] += times
        return None

    def _in_thread(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call":
            self._count(frame.f_code, 0)

    def path_of(self, file: str) -> str:
        """Within the repo, or else empty."""
        if file not in self._paths:
            full = os.path.abspath(file)  # noqa: PTH100
            inside = full.startswith(self._prefix) and not file.startswith("<")
            self._paths[file] = full[len(self._prefix) :] if inside else ""
        return self._paths[file]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._on:
            return
        if event == "open":
            if not isinstance(arguments[0], int):
                self._note_read(os.fsdecode(arguments[0]))
        elif event in STARTS:
            self._unknown = True
        elif not _MONITORING:  # only `threading` gives its threads a profiler
            maker = str(getattr(arguments[0], "__module__", ""))
            self._unknown |= maker.partition(".")[0] not in ("threading", _OURS)

    def _note_read(self, file: str) -> None:
        if not file.endswith(".py"):
            return
        path = self.path_of(os.path.realpath(file))
        frame: FrameType | None = sys._getframe()  # pyright: ignore[reportPrivateUsage]
        while path and frame and not self.path_of(frame.f_code.co_filename):
            if str(frame.f_globals.get("__name__")).startswith(_LOADERS):
                return
            frame = frame.f_back
        if path:
            self._counts[path, WHOLE_TEXT] = 1
