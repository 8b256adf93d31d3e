"""Writes down each check that a test evaluates, and each call that it makes into the source.

The host has rewritten the tests' checks as calls of this object, which it finds among the builtins.
"""

from __future__ import annotations

import builtins
import inspect
import json
import operator
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Callable

from ..files import Files
from ..plugin.tracer import MUTING, is_function
from ..request import CALLS, WATCHER
from . import claims
from .values import OPAQUE, describe

_MOST_FOR_A_TEST = 1000
_RUNNERS = ("/unittest/", "/_pytest/", "/pluggy/", "/asyncio/", "/contextlib.py", __file__)
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.is_,
    "is not": operator.is_not,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, whole: item in whole,
    "not in": lambda item, whole: item not in whole,
}
_SAME_CLAIM = {"is": "==", "is not": "!="}


@lru_cache(maxsize=None)
def _has_any(name: str, parts: tuple[str, ...]) -> bool:
    return any(part in name for part in parts)


def _source_calls_only(files: Files, on_call: Callable[[FrameType], None]) -> Callable[[FrameType, str, Any], None]:
    """This runs for every call that a framework makes, so it does as little as it can."""
    others: set[str] = set()

    def trace(frame: FrameType, _event: str, _arg: object) -> None:
        name = frame.f_code.co_filename
        if name in others:
            return
        if files.place(name)[0] == "source":
            on_call(frame)
        else:
            others.add(name)

    return trace


class Watcher:
    def __init__(self, files: Files, folder: Path) -> None:
        self.test = ""  # none while the tests are collected, when their parameters are made
        self._files = files
        self._output = (folder / CALLS).open("a", encoding="utf-8")
        self._calls: set[str] = set()
        self._checks = 0
        self._started: set[FrameType] = set()
        self._tracer = _source_calls_only(files, self._on_call)
        setattr(builtins, WATCHER, self)
        threading.settrace(self._tracer)
        self.start()

    def start(self) -> None:
        sys.settrace(self._tracer)

    def stop(self) -> None:
        sys.settrace(None)

    def take(self) -> dict[str, Any]:
        self._output.flush()
        self._calls.clear()
        self._started.clear()
        self._checks = 0
        return {}

    # What the rewritten checks call. Each gives what the original expression would.

    def compare(self, sign: str, left: Any, right: Any) -> Any:
        result = _OPERATORS[sign](left, right)
        self._check(claims.comparison, _SAME_CLAIM.get(sign, sign), left, right)
        return result

    def truth(self, value: Any, holds: bool) -> Any:
        self._check(claims.truth, value, holds=holds)
        return value

    def either(self, value: Any, choices: int) -> Any:
        self._check(lambda: [claims.claim("one holds of", [str(choices)])])
        return value

    def predicate(self, function: Any, name: str, holds: bool) -> Any:
        """A library's answer, such as that of `startswith`, says little without the question."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            asked = [describe(value) for value in arguments]
            if self._side_of(function) != "outside" or (name != "isinstance" and set(asked) <= {OPAQUE}):
                return self.truth(result, holds)
            self._check(claims.of_call, name if holds else f"not {name}", list(arguments), keywords)
            return result

        return call

    def checker(self, function: Any, name: str) -> Any:
        if self._side_of(function) == "tests":
            return function  # its own checks are watched

        def call(*arguments: Any, **keywords: Any) -> Any:
            self._check(claims.of_call, name, list(arguments), keywords)
            return function(*arguments, **keywords)

        return call

    def _side_of(self, function: Any) -> str:
        code = getattr(function, "__code__", None)
        return self._files.place(code.co_filename)[0] if inspect.iscode(code) else "outside"

    def _check(self, read: Callable[..., list[dict[str, Any]]], *arguments: Any, **keywords: Any) -> None:
        self._checks += 1
        if self._checks > _MOST_FOR_A_TEST:
            return
        with suppress(Exception):  # the test must go on, whatever its objects do
            for found in read(*arguments, **keywords):
                self._output.write(json.dumps({"test": self.test, "check": found}) + "\n")

    def _on_call(self, frame: FrameType) -> None:
        if not is_function(frame.f_code):
            return
        entry = frame
        above = frame.f_back
        while above is not None and self._files.side(above) == "outside":
            if _has_any(above.f_code.co_filename, MUTING):
                return
            if not _has_any(above.f_code.co_filename, _RUNNERS):
                entry = above
            above = above.f_back
        if above is None or self._files.side(above) != "tests":
            return
        # A test may reach the source through a library, such as a web client, and give its input to that.
        with suppress(Exception):
            self._call(entry)

    def _call(self, frame: FrameType) -> None:
        code = frame.f_code
        if frame in self._started or len(self._calls) > _MOST_FOR_A_TEST:
            return
        if code.co_flags & _LAZY or self._files.side(frame) == "outside":
            self._started.add(frame)
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        names = [name for name in code.co_varnames[:count] if name in frame.f_locals]
        values = [describe(frame.f_locals[name]) for name in names]
        values = [value for value in values if value not in (OPAQUE, "<class>", "()", "[]", "{}")]
        if not values and code.co_name.startswith(("__", "<")):
            return
        line = json.dumps({"test": self.test, "call": {"function": code.co_name, "values": values}})
        if line not in self._calls:
            self._calls.add(line)
            self._output.write(line + "\n")
