"""Executes a report's statements one by one, as a notebook would, and says what each did."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import dis
import functools
import inspect
import io
import logging
import os
import sys
import tempfile
import traceback
import types
import warnings
from pathlib import Path
from typing import Any

from .. import frameworks
from ..answers import AnswerFile
from .values import MOST_CHARS, Stuck, attempt, attribute_texts, describe, within

_IMPORT_SECONDS = 60


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() < MOST_CHARS:
            return super().write(text)
        return len(text)


class Session:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._answer = AnswerFile(Path(request["folder"], "answer"))
        self._folder = Path(tempfile.mkdtemp())
        self._framework = frameworks.in_use()
        self._module = self._framework.module_for_examples() if self._framework else "__main__"
        self._launcher = sys.modules["__main__"]  # held so that its globals stay alive
        sys.modules[self._module] = types.ModuleType(self._module)  # so that the report's classes can be pickled
        self._names: dict[str, Any] = vars(sys.modules[self._module])
        self._names["__file__"] = str(self._folder / "example.py")
        self._values: dict[int, Any] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._entered = False
        os.chdir(self._folder)

    def bind(self, binding: dict[str, Any]) -> None:
        """Take the first option that gives something with the attributes that the report uses."""
        found: list[tuple[str, Any]] = []
        for option in binding["options"]:
            scope: dict[str, Any] = {"__name__": self._module}
            with contextlib.suppress(Exception, SystemExit), contextlib.redirect_stdout(_Output()):
                exec(option, scope)
                value = scope[binding["name"]]
                has_attributes = all(hasattr(value, name) for name in binding["attributes"])
                if has_attributes and (callable(value) or not binding["called"]):
                    found.insert(0, (option, value))
                    break
                if option in binding["sure"]:  # what it lacks may be just what the report is about
                    found.append((option, value))
        if found:
            self._names[binding["name"]] = found[0][1]
            self._answer.add(name=binding["name"], statement=found[0][0])

    def run(self, index: int, step: dict[str, Any]) -> bool:
        """False if the statement did not end."""
        printed = _Output()
        logged = _Output()
        handler = logging.StreamHandler(logged)
        facts: dict[str, Any] = {}
        files = self._files()
        self._entered = False
        logging.getLogger().addHandler(handler)
        with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stdout(printed):
            warnings.simplefilter("always")
            try:
                with within(_IMPORT_SECONDS if step["imports"] else self._request["step_seconds"]):
                    self._execute(index, step)
                    self._display(index, step, facts)
            except (Stuck, MemoryError):
                facts["stuck"] = True
            except BaseException as error:
                facts["error"] = self._failure(error)
        logging.getLogger().removeHandler(handler)
        if index in self._values:
            facts["value"] = describe(self._values[index])
        self._answer.add(
            step=index,
            printed=printed.getvalue(),
            logged=logged.getvalue(),
            entered=self._entered,
            wrote=self._files() != files,
            warnings=[[item.category.__name__, str(item.message)[:300]] for item in (warned or [])[:5]],
            **facts,
        )
        return "stuck" not in facts

    def evaluate(self, text: str) -> None:
        """Say what a quoted expression is, and which results it equals."""
        try:
            with within(2), contextlib.redirect_stdout(_Output()):
                value = eval(text, self._names)
                again = eval(text, self._names)
        except BaseException:
            return
        equal = [index for index, other in self._values.items() if attempt(_same, value, other)]
        self._answer.add(
            expression=text,
            value=describe(value),
            comparable=bool(attempt(_same, value, again)),
            equal=equal,
            is_exception=isinstance(value, type) and issubclass(value, BaseException),
        )

    def look_inside(self) -> None:
        """A report may show a part of the last result, such as a query's SQL, and not say how it was had."""
        for index in list(self._values)[-1:]:
            self._answer.add(inside=index, texts=attribute_texts(self._values[index]))

    def _execute(self, index: int, step: dict[str, Any]) -> None:
        """The subject is kept as the statement runs, so that nothing is evaluated twice."""
        code = compile(step["code"], "<report>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        if self._framework and not step["defines"]:
            attempt(self._framework.prepare_examples, self._module)
        self._names["_redfirst_keep"] = functools.partial(self._values.setdefault, index)
        # `bind` has made the imports that are used.
        scope: dict[str, Any] = {"__name__": self._module} if step["imports"] else self._names
        sys.setprofile(self._watch)
        try:
            pending = eval(code, scope)
            if code.co_flags & inspect.CO_COROUTINE:
                self._loop = self._loop or asyncio.new_event_loop()
                self._loop.run_until_complete(pending)
        finally:
            sys.setprofile(None)

    def _display(self, index: int, step: dict[str, Any], facts: dict[str, Any]) -> None:
        """A prompt shows each result, and a lazy one does its work only then."""
        if not step["echoes"] or index not in self._values:
            return
        value: object = self._values[index]
        for method in ("__repr__", *self._request["displays"]):
            if hasattr(value, method) and not isinstance(value, type):
                facts["displayed_by"] = method
                getattr(value, method)()
                del facts["displayed_by"]

    def _is_ours(self, frame: types.FrameType) -> bool:
        module = str(frame.f_globals.get("__name__"))
        return module != self._module and module.partition(".")[0] in self._request["packages"]

    def _watch(self, frame: types.FrameType, *_: object) -> None:
        if self._is_ours(frame):
            self._entered = True
            sys.setprofile(None)

    def _files(self) -> set[tuple[Path, int, int]]:
        found = [(path, path.lstat()) for path in self._folder.rglob("*")]
        return {(path, about.st_size, about.st_mtime_ns) for path, about in found}

    def _failure(self, error: BaseException) -> dict[str, Any]:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        is_raised = last is not None and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        return {
            "types": [kind.__name__ for kind in type(error).__mro__],
            "message": (attempt(str, error) or "")[:500],
            "function": frames[-1].f_code.co_name,
            "in_source": any(self._is_ours(frame) for frame in frames),
            "deliberate": is_raised and self._is_ours(frames[-1]) and not isinstance(error, AssertionError),
        }


def _same(left: Any, right: Any) -> bool:
    return (left == right) is True


def main(request: dict[str, Any]) -> None:
    sys.path[:] = [str(Path(entry).resolve()) for entry in sys.path]
    sys.argv[1:] = []
    session = Session(request)
    for binding in request["bindings"]:
        session.bind(binding)
    for index, step in enumerate(request["steps"]):
        if not session.run(index, step):
            break
    for text in request["expressions"]:
        session.evaluate(text)
    session.look_inside()
    os._exit(0)  # a thread that the example left running must not hold the answer back
