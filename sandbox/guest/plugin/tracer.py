"""Records which source functions and lines a test runs."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from _thread import get_ident
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Iterator

from ..files import Files
from .stand_ins import StandIns

_UNNAMED = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
# What runs beneath these is not the test's doing: imports, and the explanation of a failed assert.
MUTING = ("<frozen importlib._bootstrap", "/_pytest/assertion/", "/_pytest/_io/saferepr.py")


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: set[int] = set()
        self.entered: dict[tuple[int, str], CodeType] = {}
        add = self.lines.add

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return on_line

        self.on_line = on_line


class Tracer:
    def __init__(self, files: Files) -> None:
        self._stage = files.stage
        self._files = {name: _File(path) for name, path in files.sources.items()}
        self._stand_ins = StandIns(files)
        self._seen: dict[str, _File | bool] = {}  # by file name; True for those that mute
        self._muted: set[int] = set()
        self._active = False
        threading.settrace(self._on_call)  # from the start, for pools that outlive a test

    def start(self) -> None:
        self._muted.discard(get_ident())
        self._active = True
        sys.settrace(self._on_call)

    def stop(self) -> None:
        sys.settrace(None)
        self._active = False

    def take(self) -> dict[str, Any]:
        """What ran since the last call."""
        calls: set[str] = set()
        lines: dict[str, list[int]] = {}
        for file in list(self._seen.values()):
            if isinstance(file, _File) and (file.lines or file.entered):
                lines[file.path] = sorted(line for line in file.lines.copy() if line)
                for code in list(file.entered.values()):
                    if is_function(code):
                        name = qualified_name(code, self._stage / file.path)
                        calls.add(f"{file.path}::{name}")
                file.lines.clear()
                file.entered.clear()
        return {"calls": sorted(calls), "lines": lines, "stand_ins": self._stand_ins.take()}

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        code = frame.f_code
        file = self._seen.get(code.co_filename)
        if file is None:
            file = self._seen[code.co_filename] = self._look_up(code.co_filename)
        if not self._active or (self._muted and get_ident() in self._muted):
            return None
        if file is False:
            return self._stand_ins.on_other_call(frame)
        if file is True:
            self._muted.add(get_ident())
            frame.f_trace_lines = False
            return self._until_return
        file.entered[code.co_firstlineno, code.co_name] = code
        return self._stand_ins.on_source_call(frame, file.on_line)

    def _until_return(self, _frame: FrameType, event: str, _arg: object) -> Any:
        if event == "return":
            self._muted.discard(get_ident())
        return self._until_return

    def _look_up(self, name: str) -> _File | bool:
        if any(part in name for part in MUTING):
            return True
        return self._files.get(os.path.normpath(self._stage / name), False)


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED) and code.co_name not in _UNNAMED


def qualified_name(code: CodeType, path: Path) -> str:
    name = getattr(code, "co_qualname", "")
    if name:
        return name
    return _names(path).get((code.co_firstlineno, code.co_name), code.co_name)


@lru_cache(maxsize=None)
def _names(path: Path) -> dict[tuple[int, str], str]:
    """Code objects know their qualified names only since Python 3.11."""
    try:
        return dict(_nested(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), ""))
    except (OSError, SyntaxError, ValueError):
        return {}


def _nested(parent: CodeType, prefix: str) -> Iterator[tuple[tuple[int, str], str]]:
    for code in parent.co_consts:
        if isinstance(code, CodeType):
            name = prefix + code.co_name
            yield (code.co_firstlineno, code.co_name), name
            separator = ".<locals>." if is_function(code) else "."
            yield from _nested(code, name + separator)
