"""What the suite does with no mutant: which tests can be believed, what they cost, and which lines they run."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import threading
from types import FrameType
from typing import Any, Callable, Mapping, Sequence, Tuple

from . import child
from .suite import Run, Suite, file_of

Place = Tuple[str, int]  # a path and a line
_QUICK_SECONDS = 0.05
_STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork")
_CHANGES = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.symlink", "sqlite3.connect")
_PRIVATE = ("/dev/", "__pycache__", ".hypothesis", ":memory:")  # writing to these disturbs no other process


class Trace:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._paths: dict[str, str | None] = {}
        self._seen: set[Place] = set()
        self._collecting = True
        self._shares = False
        self._starts = False
        self.at_import: dict[str, set[Place]] = {}  # by the file whose import ran them
        site = run.folder / "site"
        site.mkdir(exist_ok=True)
        shutil.copy(child.__file__, site / "sitecustomize.py")
        self.site = str(site)

    def start(self) -> None:
        paths = self._paths
        files = self._run.files

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            # Reading `f_code` calls the audit hook, which is too slow for every call.
            name = frame.f_globals.get("__file__") or frame.f_code.co_filename
            if name not in paths:
                paths[name] = files.get(os.path.abspath(name))  # noqa: PTH100
            path = paths[name]
            if not path:
                return None
            return self._on_line(frame, path)

        self._on_call = on_call
        threading.settrace(on_call)
        sys.settrace(on_call)

    def _on_line(self, frame: FrameType, path: str) -> Any:
        seen = self._seen
        if frame.f_code.co_filename.startswith("<"):  # made by `exec` with the module's names, as doctests are
            return None
        if self._collecting:
            while frame.f_back and frame.f_code.co_name != "<module>":
                frame = frame.f_back
            seen = self.at_import.setdefault(frame.f_code.co_filename, set())

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                seen.add((path, frame.f_lineno))
            return on_line

        return on_line

    def stop(self) -> None:
        threading.settrace(None)  # pyright: ignore[reportArgumentType]
        sys.settrace(None)
        self._collecting = False

    def observe(self) -> Callable[[str], dict[str, Any]]:
        """In a fork that is about to run tests. Processes that they start are traced too."""
        notes = self._run.folder / "spilled"
        settings = self._run.folder / "traced"
        files = list(self._run.files)
        settings.write_text("\n".join([str(notes), *files]), encoding="utf-8")
        os.environ[child.TRACE] = str(settings)
        os.register_at_fork(after_in_child=lambda: child.record_lines(str(notes), files))
        self._temporary = f"{tempfile.gettempdir()}/"
        sys.addaudithook(self._audit)
        self.start()

        def take(test: str) -> dict[str, Any]:
            seen = {"shares": self._shares or self._starts, "starts": self._starts}
            if self._starts and notes.exists():
                for note in notes.read_text(encoding="utf-8").splitlines():
                    line, _, file = note.partition(" ")
                    self._seen.add((self._run.files[file], int(line)))
                notes.unlink()
            blind = sys.gettrace() is not self._on_call
            places = list(self._seen)
            self._seen.clear()
            self._shares = False
            self._starts = False
            sys.settrace(self._on_call)
            return {**seen, "blind": blind, "places": places}

        return take

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS:
            self._starts = True
        elif event == "socket.bind":
            self._shares = True
        elif event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            if isinstance(arguments[0], int):  # a descriptor that is open already
                return
            name = f"{arguments[0]}/"
            if not name.startswith(self._temporary) and not any(word in name for word in _PRIVATE):
                self._shares = True


class Baseline:
    """The suite runs forwards and backwards. A test is sound if it passes both times.

    Slow tests of files that never come near the mutated code run only once.
    """

    def __init__(self, run: Run, suite: Suite, trace: Trace) -> None:
        tests = suite.tests
        forwards = _results(suite, tests, trace)
        passed = [test for test in tests if forwards[test]["status"] == "passed"]
        near = {file_of(test) for test in passed if forwards[test]["seen"]["places"]}
        again = [test for test in passed if file_of(test) in near or forwards[test]["wall"] < _QUICK_SECONDS]
        backwards = {**forwards, **_results(suite, again[::-1], trace)}
        unsound = {test: "fails" for test in tests if forwards[test]["status"] == "failed"}
        for test in passed:
            if backwards[test]["status"] != "passed":
                unsound[test] = "is flaky or depends on order"
        for test, why in unsound.items():
            run.answer.add(kind="unsound", name=test, why=why)
        self.tests = [test for test in passed if test not in unsound and test not in run.request["distrusted"]]
        both = {test: (forwards[test], backwards[test]) for test in self.tests}
        self.cpu = _highest(both, "cpu")
        self.wall = _highest(both, "wall")
        self.peak_mb = max(_highest(both, "mb").values(), default=0)
        self.sharing = _ever_seen(both, "shares")  # tests that use what another process could be using
        self.starting = _ever_seen(both, "starts")  # that start processes
        self.blind = _ever_seen(both, "blind")  # that turn tracing off
        self.reach = dict.fromkeys(self.tests, 0)
        self._covering: dict[Place, set[str]] = {}
        # Lines that only the first test in need of them runs, as behind a cache or in a module's fixture.
        self._shared: set[Place] = set()
        for test in self.tests:
            forward_lines = set(forwards[test]["seen"]["places"])
            backward_lines = set(backwards[test]["seen"]["places"])
            self._shared |= forward_lines ^ backward_lines
            self.reach[test] = len(forward_lines)
            for place in forward_lines | backward_lines:
                self._covering.setdefault(place, set()).add(test)
        self._importers = {os.path.relpath(file, run.stage): places for file, places in trace.at_import.items()}
        loaded = sorted({path for path, _ in self._covering})
        run.answer.add(kind="sound", tests=len(self.tests), loaded=loaded)

    def covering(self, path: str, lines: set[int]) -> set[str]:
        tests: set[str] = set()
        for line in lines:
            tests.update(self._covering.get((path, line), ()))
        return tests

    def is_shared(self, path: str, lines: set[int]) -> bool:
        return any((path, line) in self._shared for line in lines)

    def importers(self, path: str, lines: set[int]) -> set[str]:
        """The files whose import runs one of these lines."""
        wanted = {(path, line) for line in lines}
        return {file for file, places in self._importers.items() if not wanted.isdisjoint(places)}


def _highest(results: Mapping[str, Sequence[Any]], key: str) -> dict[str, float]:
    highest: dict[str, float] = {}
    for test, runs in results.items():
        highest[test] = max(run[key] for run in runs)
    return highest


def _ever_seen(results: Mapping[str, Sequence[Any]], key: str) -> set[str]:
    tests: set[str] = set()
    for test, runs in results.items():
        if any(run["seen"][key] for run in runs):
            tests.add(test)
    return tests


def _results(suite: Suite, tests: list[str], trace: Trace) -> dict[str, dict[str, Any]]:
    results: list[dict[str, Any]] = []
    suite.run_in_order(tests, trace.observe, results.append)
    return {result["test"]: result for result in results}
