"""Notices when a test calls a project function and reaches test-side code that has taken its place."""

from __future__ import annotations

import inspect
from contextlib import suppress
from types import FrameType
from typing import Any

from ..files import Files
from ..probes.values import Description, class_of
from .definitions import Definitions, is_checked

_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_BUILDERS = ("__init__", "__new__", "__post_init__")


class StandIns:
    """Part of the tracer, so each method returns the trace function for the frame."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._definitions = Definitions(files)
        self._suspects: dict[str, bool] = {}  # by file name
        self._reset()

    def _reset(self) -> None:
        self._found: dict[tuple[object, str, int], dict[str, Any]] = {}
        self._checked_calls: set[tuple[object, object, int]] = set()
        self._collaborators: set[object] = set()  # called by the source
        self._running: FrameType | None = None
        self._real_results: list[tuple[object, str]] = []  # of the source, beneath the running stand-in
        self._uses_source = False

    def take(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        for (callee, _, _), entry in list(self._found.items()):
            if callee in self._collaborators:
                continue
            entry["checked"] = not self._uses_source or is_checked(self._files.stage / entry["path"], entry["line"])
            found.append(entry)
        self._reset()
        return found

    def on_source_call(self, frame: FrameType, on_line: Any) -> Any:
        if self._running is None:
            if not self._uses_source and frame.f_code.co_name not in _BUILDERS:
                above = self._files.caller(frame)
                self._uses_source = above is None or self._files.side(above) == "tests"
            return on_line
        above = self._files.caller(frame)
        if above is not None and self._files.side(above) == "source":
            return on_line

        def watch(frame: FrameType, event: str, value: object) -> Any:
            on_line(frame, event, value)
            if event == "return":
                self._real_results.append((value, _text(value)))
            return watch

        return watch

    def on_other_call(self, frame: FrameType) -> Any:
        name = frame.f_code.co_filename
        suspect = self._suspects.get(name)
        if suspect is None:
            suspect = name == "<string>" or name.endswith("/mock.py") or self._files.side(frame) == "tests"
            self._suspects[name] = suspect
        if suspect:
            with suppress(Exception):  # the test must go on, whatever its objects do
                return self._consider(frame)
        return None

    def _consider(self, frame: FrameType) -> Any:
        code = frame.f_code
        is_mock = self._files.side(frame) != "tests" and code.co_filename != "<string>"
        if is_mock and code.co_name != "__call__":
            return None
        if code.co_filename == "<string>" and not self._is_test_made(frame):
            return None
        callee: object = frame.f_locals["self"] if is_mock else code
        callee_key = id(callee) if is_mock else code  # hashing a mock could run the test's code
        caller = self._files.caller(frame)
        if caller is None:
            return None
        if self._files.side(caller) == "source":
            self._collaborators.add(callee_key)
            return None
        if self._running is not None or caller is not frame.f_back:
            return None
        call = (callee_key, caller.f_code, caller.f_lasti)
        if call in self._checked_calls:
            return None
        self._checked_calls.add(call)
        name = self._definitions.replaced_by(frame, callee, caller)
        if name is None:
            return None
        _, callee_path = self._files.place(code.co_filename)
        _, path = self._files.place(caller.f_code.co_filename)
        line = caller.f_lineno
        by = f"{callee_path}:{code.co_firstlineno}" if callee_path else "a mock"
        self._running = frame
        self._real_results = []
        return self._until_return((callee_key, path, line), {"name": name, "path": path, "line": line, "by": by})

    def _is_test_made(self, frame: FrameType) -> bool:
        """Whether generated code comes from a test's `exec`, or is the front of a mock with a signature."""
        if "_checksig_" in frame.f_globals:
            return True
        side, _ = self._files.place(frame.f_globals.get("__file__", ""))
        return side == "tests"

    def _until_return(self, key: tuple[object, str, int], entry: dict[str, Any]) -> Any:
        def watch(frame: FrameType, event: str, value: object) -> Any:
            if event == "return" and self._running is frame:
                self._running = None
                if not self._passes_through(frame, value):
                    self._found[key] = entry
            return watch

        return watch

    def _passes_through(self, frame: FrameType, value: Any) -> bool:
        """Whether it is a spy, which hands on what the real code gives."""
        if frame.f_code.co_flags & _LAZY:
            return bool(self._real_results)
        with suppress(Exception):
            if class_of(value).__module__ == "contextlib":
                value = value.gen
            if inspect.isgenerator(value) or inspect.iscoroutine(value):
                code = value.gi_code if inspect.isgenerator(value) else value.cr_code
                return self._files.place(code.co_filename)[0] == "source"
        return any(real is value and text == _text(value) for real, text in self._real_results)


def _text(value: object) -> str:
    try:
        return Description(value).text
    except Exception:
        return ""
