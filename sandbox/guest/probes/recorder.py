"""Records the calls that tests make into the source, and those of changed functions, so that they can be replayed."""

from __future__ import annotations

import base64
import dis
import inspect
import io
import json
import pickle
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..files import Files
from ..plugin.tracer import MUTING, is_function, qualified_name
from ..request import CALLS, Call, Recording
from .lax_equality import laxity
from .targets import defaults_of
from .values import Description, brief, digest, outcome

_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_MOST_FOR_A_FUNCTION = 25  # in one test
_MOST_CALLS = 600
_MOST_BYTES = 20_000


class _Pickler(pickle.Pickler):
    """Refuses what the tests define: loading it would bring the test runner along."""

    files: Files

    def persistent_id(self, obj: Any) -> None:
        owner = obj if isinstance(obj, (type, FunctionType)) else type(obj)
        module = str(owner.__module__)
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        if module.startswith(("_pytest", "unittest")) or self.files.place(file)[0] == "tests":
            raise pickle.PicklingError(module)


class Recorder:
    def __init__(self, files: Files, recording: Recording, folder: Path) -> None:
        self.test = ""
        self._files = files
        self._changed = {path: set(lines) for path, lines in recording["changed"].items()}
        self._output = (folder / CALLS).open("a", encoding="utf-8")
        self._codes: dict[tuple[str, CodeType], tuple[str, bool]] = {}
        self._counts: Counter[tuple[str, str, bool]] = Counter()
        self._keys: set[tuple[str, bool]] = set()
        self._started: set[FrameType] = set()

    def start(self) -> None:
        sys.settrace(self._on_call)

    def stop(self) -> None:
        sys.settrace(None)

    def take(self) -> dict[str, Any]:
        self._started.clear()
        return {}

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        if self._files.side(frame) == "source" and len(self._keys) < _MOST_CALLS:
            with suppress(Exception):  # arguments can be anything, and the test must go on
                return self._consider(frame)
        return None

    def _consider(self, frame: FrameType) -> Any:
        name, changed = self._describe_code(frame.f_code)
        direct = self._is_direct(frame)
        if "<" in name or not (direct or changed) or frame in self._started:
            return None
        self._counts[self.test, name, direct] += 1
        caller = self._test_frame(frame)
        if self._counts[self.test, name, direct] > _MOST_FOR_A_FUNCTION or caller is None:
            return None
        arguments = _arguments(frame, name)
        call = self._call(frame, caller, name, direct, changed)
        try:
            before = Description(arguments).text
        except Exception:
            return self._write(call)
        call["key"] = digest(name + before)
        if (call["key"], direct) in self._keys:
            return None
        self._keys.add((call["key"], direct))
        shown = ", ".join(f"{key}={Description(value).text}" for key, value in arguments.items())
        call["text"] = brief(f"{name}({shown})")
        call["pickled"] = self._pickle(arguments)
        if frame.f_code.co_flags & _LAZY:
            self._started.add(frame)  # each resumption looks like a call
            return self._write(call)
        frame.f_trace_lines = False
        return self._until_return(call, arguments, before)

    def _call(self, frame: FrameType, caller: FrameType, name: str, direct: bool, changed: bool) -> Call:
        return Call(
            test=self.test,
            caller=[caller.f_code.co_filename, str(caller.f_globals.get("__name__")), caller.f_code.co_name],
            module=frame.f_globals["__name__"],
            function=name,
            path=self._files.place(frame.f_code.co_filename)[1],
            line=frame.f_code.co_firstlineno,
            direct=direct,
            changed=changed,
            text=f"{name}(...)",
            key="",
            pickled="",
            result="",
            lax="",
            roots=self._files.roots(),
        )

    def _until_return(self, call: Call, arguments: dict[str, Any], before: str) -> Any:
        last_error: object = None

        def watch(frame: FrameType, event: str, value: Any) -> Any:
            nonlocal last_error
            if event == "exception":
                last_error = value[1]
            elif event == "return":
                operation = dis.opname[frame.f_code.co_code[frame.f_lasti]]
                raised = not operation.startswith("RETURN")
                result = last_error if raised else value
                with suppress(Exception):
                    text, _ = outcome(result, raised, before, arguments)
                    call["result"] = digest(text)
                    if not call["pickled"]:  # otherwise the replay checks this
                        call["lax"] = laxity(value)
                self._write(call)
            return watch

        return watch

    def _describe_code(self, code: CodeType) -> tuple[str, bool]:
        """Its name, with a "<" if it cannot be imported, and whether it has a new line."""
        key = (code.co_filename, code)
        if key not in self._codes:
            path = self._files.place(code.co_filename)[1]
            name = "<body>"
            if is_function(code):
                name = qualified_name(code, self._files.stage / path)
            last = max((line or 0 for _, line in dis.findlinestarts(code)), default=0)
            changed = any(code.co_firstlineno <= line <= last for line in self._changed.get(path, ()))
            self._codes[key] = (name, changed)
        return self._codes[key]

    def _is_direct(self, frame: FrameType) -> bool:
        """Whether only the wrappers of decorators stand between test code and this frame."""
        above = self._files.caller(frame)
        while above is not None and self._files.side(above) == "source":
            name, _ = self._describe_code(above.f_code)
            if "<locals>" not in name:
                return False
            above = self._files.caller(above)
        return above is not None

    def _test_frame(self, frame: FrameType) -> FrameType | None:
        above = frame.f_back
        while above is not None and self._files.side(above) != "tests":
            if any(part in above.f_code.co_filename for part in MUTING):
                return None
            above = above.f_back
        return above

    def _pickle(self, arguments: dict[str, Any]) -> str:
        buffer = io.BytesIO()
        pickler = _Pickler(buffer, 4)
        pickler.files = self._files
        try:
            pickler.dump(arguments)
        except Exception:
            return ""
        if buffer.tell() > _MOST_BYTES:
            return ""
        return base64.b64encode(buffer.getvalue()).decode()

    def _write(self, call: Call) -> None:
        self._output.write(json.dumps(call) + "\n")
        self._output.flush()


def _arguments(frame: FrameType, function: str) -> dict[str, Any]:
    """By name, without those left at their defaults: a default can be a sentinel, and the fix may have added it."""
    info = inspect.getargvalues(frame)
    defaults = defaults_of(frame.f_globals["__name__"], function)
    names = [*info.args, *filter(None, (info.varargs, info.keywords))]
    given = {name: info.locals[name] for name in names}
    if info.varargs and given[info.varargs]:
        return given
    return {name: value for name, value in given.items() if name not in defaults or defaults[name] is not value}
