"""Runs inside the sandbox, on the project's Python: executes a report's statements one by one and says what each did.

The text of this file is sent as a script. It uses only the standard library, and syntax that Python 3.8 reads.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import io
import json
import os
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any

MARKER = "redfirst-probe "
_CHARS = 4000


class _Stuck(BaseException):
    pass


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < _CHARS else len(text)


def _interrupt(*_: object) -> None:
    raise _Stuck


@contextlib.contextmanager
def _within(seconds: float) -> Any:
    signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _attempt(function: Any, *arguments: Any) -> Any:
    try:
        with _within(2):
            return function(*arguments)
    except BaseException:
        return None


def _describe(value: Any) -> dict[str, Any]:
    texts = {"repr": _attempt(repr, value), "text": _attempt(str, value)}
    if any(text is None or len(text) >= _CHARS for text in texts.values()):
        return {"type": type(value).__name__}
    return dict(texts, type=type(value).__name__, length=_attempt(len, value))


class _Session:
    def __init__(self, task: dict[str, Any]) -> None:
        self.task = task
        self.out = sys.stdout
        self.folder = Path(tempfile.mkdtemp())
        self.names: dict[str, Any] = sys.modules["__main__"].__dict__
        self.names["__file__"] = str(self.folder / "example.py")
        self.values: dict[int, Any] = {}
        self.entered = False

    def say(self, **facts: Any) -> None:
        self.out.write("\n" + MARKER + json.dumps(facts) + "\n")
        self.out.flush()

    def ours(self, frame: Any) -> bool:
        return str(frame.f_globals.get("__name__")).partition(".")[0] in self.task["packages"]

    def watch(self, frame: Any, *_: object) -> None:
        if self.ours(frame):
            self.entered = True
            sys.setprofile(None)

    def bind(self, binding: dict[str, Any]) -> None:
        """Take the first import that gives something with the attributes that the report uses."""
        found: list[tuple[str, Any]] = []
        for option in binding["options"]:
            scope: dict[str, Any] = {}
            with contextlib.suppress(Exception, SystemExit), contextlib.redirect_stdout(_Output()):
                exec(option, scope)
                value = scope[binding["name"]]
                fits = all(hasattr(value, name) for name in binding["attributes"])
                if fits and (callable(value) or not binding["called"]):
                    found.insert(0, (option, value))
                    break
                if " as " not in option or option == binding["written"]:
                    found.append((option, value))
        if found:
            self.names[binding["name"]] = found[0][1]
            self.say(name=binding["name"], statement=found[0][0])

    def execute(self, index: int, step: dict[str, Any]) -> None:
        """The subject is captured as the statement runs, so that nothing is evaluated twice."""
        tree = ast.parse(step["code"])
        self.names["_redfirst_keep"] = functools.partial(self.values.setdefault, index)
        scope: dict[str, Any] = {} if step["aside"] else self.names
        sys.setprofile(self.watch)
        try:
            exec(compile(tree, "<report>", "exec", dont_inherit=True), scope)
        finally:
            sys.setprofile(None)

    def run(self, index: int, step: dict[str, Any]) -> bool:
        output, self.entered = _Output(), False
        facts: dict[str, Any] = {}
        before = self.files()
        with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stdout(output):
            warnings.simplefilter("always")
            try:
                with _within(60 if step["aside"] else self.task["seconds"]):
                    self.execute(index, step)
            except (_Stuck, MemoryError):
                facts["stuck"] = True
            except BaseException as error:
                facts["error"] = self.failure(error)
        if index in self.values:
            facts["value"] = _describe(self.values[index])
        seen = [[item.category.__name__, str(item.message)[:300]] for item in (warned or [])[:5]]
        wrote = self.files() != before
        self.say(step=index, printed=output.getvalue(), entered=self.entered, wrote=wrote, warnings=seen, **facts)
        return "stuck" not in facts

    def files(self) -> set[tuple[Path, int, int]]:
        found = [(path, path.lstat()) for path in self.folder.rglob("*")]
        return {(path, about.st_size, about.st_mtime_ns) for path, about in found}

    def failure(self, error: BaseException) -> dict[str, Any]:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        last = traceback.extract_tb(error.__traceback__, limit=-1)[-1].line or ""
        return {
            "types": [kind.__name__ for kind in type(error).__mro__],
            "message": (_attempt(str, error) or "")[:500],
            "in_source": any(self.ours(frame) for frame in frames),
            "deliberate": self.ours(frames[-1]) and last.startswith("raise"),
        }

    def evaluate(self, text: str) -> None:
        try:
            with _within(2), contextlib.redirect_stdout(_Output()):
                value, again = eval(text, self.names), eval(text, self.names)
        except BaseException:
            return
        equal = [index for index, other in self.values.items() if _attempt(_same, value, other)]
        self.say(expression=text, value=_describe(value), comparable=bool(_attempt(_same, value, again)), equal=equal)


def _same(left: Any, right: Any) -> bool:
    return (left == right) is True


def main(task_json: str) -> None:
    task = json.loads(task_json)
    sys.path[:] = [str(Path(entry).resolve()) for entry in sys.path]
    sys.argv[1:] = []
    session = _Session(task)
    os.chdir(session.folder)
    for binding in task["bindings"]:
        session.bind(binding)
    for index, step in enumerate(task["steps"]):
        if not session.run(index, step):
            break
    for text in task["expressions"]:
        session.evaluate(text)
    os._exit(0)  # a thread that the example left running must not hold the answer back
