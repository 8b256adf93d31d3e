"""Follows the target's code from line to line, in every thread, as coverage.py does."""

from __future__ import annotations

import dis
import inspect
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable

from .target import Target

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PAUSES = {dis.opmap[name] for name in ("YIELD_VALUE", "YIELD_FROM", "RESUME", "LOAD_CONST") if name in dis.opmap}


def ignore(*_: object) -> None:
    pass


class Tracer:
    def __init__(self, target: Target) -> None:
        self._files = target.files
        self._active = False
        self.arcs: dict[str, set[tuple[int, int]]] = {}
        self.on_call: Callable[[FrameType], object] = ignore
        self.on_line: Callable[[str, FrameType], object] = ignore
        self.test_code: CodeType | None = None
        self.test_line = 0  # the line that `test_code` is at
        threading.settrace(self._call)  # a test client may have started its thread before the action

    def start(self) -> None:
        self.arcs = {}
        self._active = True
        sys.settrace(self._call)

    def stop(self) -> None:
        self._active = False
        sys.settrace(None)

    def _call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        if not self._active:
            return None
        file = frame.f_globals.get("__file__")  # reading `f_code` calls the audit hook, which is slow
        if file not in self._files:
            is_test = self.test_code and file == self.test_code.co_filename and frame.f_code is self.test_code
            return self._in_test if is_test else None
        code = frame.f_code
        if code.co_filename != file:
            return None
        path = self._files[file]
        arcs = self.arcs.setdefault(path, set())
        resumable = code.co_flags & _RESUMABLE
        is_resumed = resumable and frame.f_lineno != code.co_firstlineno
        last = frame.f_lineno if is_resumed else -code.co_firstlineno
        if not is_resumed:
            self.on_call(frame)

        def step(frame: FrameType, event: str, _argument: Any) -> Any:
            nonlocal last
            if event == "line" and self._active:
                arcs.add((last, frame.f_lineno))
                last = frame.f_lineno
                self.on_line(path, frame)
            elif event == "return" and not (resumable and code.co_code[frame.f_lasti] in _PAUSES):
                arcs.add((last, -code.co_firstlineno))
            return step

        return step

    def _in_test(self, frame: FrameType, event: str, _argument: Any) -> Any:
        self.test_line = frame.f_lineno if event != "return" else 0
        return self._in_test
