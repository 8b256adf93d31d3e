"""Looks at one run of a workload: how much data there is, where the work is done, and what is done again."""

from __future__ import annotations

import gc
import inspect
import sys
import threading
import types
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generator

from . import meters

WORKLOAD = "<workload>"
_OPAQUE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.CodeType, types.FrameType)
_SIZED = (list, tuple, set, frozenset, dict, str, bytes)
_MOST_OBJECTS = 2_000_000
_MOST_KEYS = 20_000
_LONGEST_KEY = 64


def is_project(frame: types.FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in meters.PACKAGES


@contextmanager
def traced(on_call: Any) -> Generator[None, None, None]:
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)  # pyright: ignore[reportArgumentType]


def variables(run: Any) -> dict[str, Any]:
    """What the set-up made for the measured call."""
    return dict(inspect.getclosurevars(run).nonlocals) if inspect.isfunction(run) else {}


def bulk(*roots: Any) -> int:
    """About how many words of data can be reached from these."""
    total, seen, waiting = 0, {0}, list(roots)
    while waiting and total < _MOST_OBJECTS:
        value = waiting.pop()
        total += 1
        if id(value) not in seen and not issubclass(value.__class__, _OPAQUE):
            parts = gc.get_referents(value)
            if parts:
                seen.add(id(value))
            waiting += parts
            if value.__class__.__module__ == "numpy":
                total += value.nbytes // 8 if hasattr(value, "flat") else 0
            elif not parts or value.__class__.__module__ == "_io":
                total += sys.getsizeof(value) // 8
    return total + len(waiting)


def written() -> int:
    """Bytes that this process has printed or put into files, where the system says."""
    sys.stdout.flush()
    with suppress(OSError, IndexError, ValueError):
        return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])
    return 0


class Boundary:
    """What the workload does itself, and what it hands to the project. No fix can save that."""

    def __init__(self) -> None:
        self.own_lines = self.handed = 0
        self.inside, self.clock = 0.0, meters.fine_clock()
        self._since: float | None = None
        self._begun: set[types.FrameType] = set()

    def __call__(self, frame: types.FrameType, event: str, _: Any) -> Any:
        if self._since is not None:
            return None
        if frame.f_code.co_filename == WORKLOAD:
            return self._on_line
        if not is_project(frame):
            return None
        if frame not in self._begun:  # each resumption of a generator looks like a call
            given = map(frame.f_locals.get, frame.f_code.co_varnames)
            self.handed += sum(len(value or ()) for value in given if type(value) in _SIZED)
            self._begun.update([frame] if frame.f_code.co_flags & inspect.CO_GENERATOR else [])
        frame.f_trace_lines = False
        self._since = self.clock()
        return self._until_return

    def _on_line(self, _frame: types.FrameType, event: str, _: Any) -> Any:
        self.own_lines += event == "line"
        return self._on_line

    def _until_return(self, _frame: types.FrameType, event: str, _: Any) -> Any:
        if event == "return" and self._since is not None:
            self.inside, self._since = self.inside + self.clock() - self._since, None
        return self._until_return


class Profile:
    """The project's lines, and its calls that repeat an earlier one."""

    def __init__(self) -> None:
        self.lines: Counter[tuple[str, int]] = Counter()
        self.entered: set[tuple[str, str]] = set()
        self.repeats: Counter[str] = Counter()  # lines run beneath a repeated call, by function
        self.impure: set[str] = set()  # functions that gave nothing, or another result for the same arguments
        self._results: dict[Any, Any] = {}
        self._kept: list[Any] = []  # or the id of a dead object could pass to a new one
        self._total = 0
        self._repeating = False

    def __call__(self, frame: types.FrameType, _event: str, _: Any) -> Any:
        if not is_project(frame):
            return None
        code, start = frame.f_code, self._total
        self.entered.add((code.co_filename, code.co_name))
        lazy = code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE) or code.co_name.startswith("<")
        full = lazy or len(self._kept) > _MOST_KEYS
        key = None if full else (code, *map(self._key, list(frame.f_locals.values())))
        outermost = key in self._results and not self._repeating
        self._repeating |= outermost

        def on_event(frame: types.FrameType, event: str, value: Any) -> Any:
            if event == "line":
                self._total += 1
                self.lines[code.co_filename, frame.f_lineno] += 1
            elif event == "return" and key:
                given = _text(value)
                if value is None or self._results.setdefault(key, given) != given:
                    self.impure.add(code.co_name)
                if outermost:
                    self._repeating = False
                    self.repeats[code.co_name] += self._total - start
            return on_event

        return on_event

    def _key(self, value: Any) -> Any:
        self._kept.append(value)
        small = type(value) in (int, float, bool) or (type(value) in _SIZED and len(value) <= _LONGEST_KEY)
        return _text(value) if small else (id(value), len(value) if type(value) in _SIZED else 0)


def _text(value: Any) -> str:
    try:
        return meters.digest(meters.plain(value, 6)) if type(value) in _SIZED else _atom(value)
    except Exception:
        return str(id(value))


def _atom(value: Any) -> str:
    return repr(value) if type(value) in (int, float, bool) else value.__class__.__name__
