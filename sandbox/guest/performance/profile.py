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
    if not inspect.isfunction(run):
        return {}
    return dict(inspect.getclosurevars(run).nonlocals)


def data_size(*roots: Any) -> int:
    """About how many words of data can be reached from these."""
    total = 0
    seen: set[int] = set()
    waiting = list(roots)
    while waiting and total < _MOST_OBJECTS:
        value = waiting.pop()
        total += 1
        if id(value) in seen or issubclass(value.__class__, _OPAQUE):
            continue
        parts = gc.get_referents(value)
        if parts:
            seen.add(id(value))
        waiting += parts
        module = value.__class__.__module__
        if module == "numpy":
            if hasattr(value, "flat"):
                total += value.nbytes // 8
        elif not parts or module == "_io":
            total += sys.getsizeof(value) // 8
    return total + len(waiting)


def bytes_written() -> int:
    """Bytes that this process has printed or put into files, where the system says."""
    sys.stdout.flush()
    with suppress(OSError, IndexError, ValueError):
        after_label = Path("/proc/self/io").read_text().split("wchar:")[1]
        return int(after_label.split()[0])
    return 0


class Boundary:
    """What the workload does itself, and what it hands to the project. No fix can save that."""

    def __init__(self) -> None:
        self.own_lines = 0
        self.handed = 0
        self.inside = 0.0  # seconds spent in the project's code
        self.clock = meters.fine_clock()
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
            if frame.f_code.co_flags & inspect.CO_GENERATOR:
                self._begun.add(frame)
        frame.f_trace_lines = False
        self._since = self.clock()
        return self._until_return

    def _on_line(self, _frame: types.FrameType, event: str, _: Any) -> Any:
        if event == "line":
            self.own_lines += 1
        return self._on_line

    def _until_return(self, _frame: types.FrameType, event: str, _: Any) -> Any:
        if event == "return" and self._since is not None:
            self.inside += self.clock() - self._since
            self._since = None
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
        code = frame.f_code
        start = self._total
        self.entered.add((code.co_filename, code.co_name))
        lazy = code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE) or code.co_name.startswith("<")
        key = None
        if not lazy and len(self._kept) <= _MOST_KEYS:
            arguments = list(frame.f_locals.values())
            key = (code, *map(self._key, arguments))
        outermost = key in self._results and not self._repeating
        if outermost:
            self._repeating = True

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
        kind = type(value)  # pyright: ignore[reportUnknownVariableType]
        if kind in (int, float, bool):
            return _text(value)
        if kind not in _SIZED:
            return id(value), 0
        if len(value) <= _LONGEST_KEY:
            return _text(value)
        return id(value), len(value)


def _text(value: Any) -> str:
    try:
        if type(value) in _SIZED:
            return meters.digest(meters.plain(value, 6))
        if type(value) in (int, float, bool):
            return repr(value)
        return value.__class__.__name__
    except Exception:
        return str(id(value))
