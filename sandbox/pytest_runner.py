"""Runs pytest and scripts in the sandbox, on an export of a git tree."""

import json
import os
import posixpath
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ..policies.errors import DependencyFailed
from ..policies.facts import SuiteRun
from .bytecode import Bytecode
from .environment import Environment
from .inside.request import CALLS, MOST_TOLERATED, Compilation, Recording, Replay, Request
from .isolation import Command, Completed, Limits, Sandbox
from .pytest_events import EventReader, Process
from .pytest_tally import Tally
from .runner import USUAL, Conditions
from .stage import Stage, read_untrusted, remove
from .workspace import Workspace

INSIDE = Path(__file__).resolve().parent / "inside"
_STEADY = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONNOUSERSITE": "1"}
_MOST_RECORDED = 16_000_000
_WIND_DOWN = 2.0  # seconds kept back from the run's limit for the last canaries


class PytestRunner:
    def __init__(
        self,
        workspace: Workspace,
        environment: Environment,
        sandbox: Sandbox,
        limits: Limits,
        *,
        test_seconds: float = 20,
        warm: bool = False,
    ) -> None:
        self._workspace = workspace
        self._environment = environment
        self._sandbox = sandbox
        self._limits = limits
        self._test_seconds = test_seconds
        self._stage = Stage(workspace, workspace.folder / "stage", environment.built)
        self._scratch = workspace.folder / "scratch"
        self._lock = FileLock(workspace.folder / "stage.lock")
        self._reader = EventReader(self._stage.folder, workspace.classes)
        self._bytecode = Bytecode(self._stage, self._scratch, self._compile)
        self._tolerated: list[str] = []

    def run_tests(
        self,
        tree: str,
        tests: Sequence[str],
        *,
        trace: bool = False,
        test_seconds: float | None = None,
        seconds: float | None = None,
        cold: bool = False,
        conditions: Conditions = USUAL,
    ) -> SuiteRun:
        started = time.monotonic()
        tally = Tally({test: _normal(test) for test in tests})
        with self._staged(tree) as files:
            deadline = time.monotonic() + self._within_limit(seconds)
            while not (late := (left := deadline - time.monotonic()) <= 0):
                request = self._request(tally, files if trace else None, test_seconds or self._test_seconds, left)
                process, completed = self._run_pytest(request, left)
                if self._tolerate(process):
                    continue
                more = tally.add(process, completed)
                late = process.ended == "late" or (completed.timed_out and not process.ended)
                if late or not more:
                    break
        return tally.suite_run(tree, time.monotonic() - started, out_of_time=late)

    def record_calls(
        self, tree: str, tests: Sequence[str], recording: Recording, *, seconds: float
    ) -> tuple[SuiteRun, bytes]:
        tally, seconds = Tally({test: _normal(test) for test in tests}), self._within_limit(seconds)
        with self._staged(tree) as files:
            request = self._request(tally, files, self._test_seconds, seconds)
            request["recording"] = recording
            process, completed = self._run_pytest(request, seconds)
            tally.add(process, completed)
            calls = read_untrusted(self._scratch / CALLS, _MOST_RECORDED)
        return tally.suite_run(tree, completed.seconds, out_of_time=completed.timed_out), calls

    def replay(self, tree: str, request: Replay) -> Completed:
        with self._staged(tree):
            file = self._fresh_scratch() / "request.json"
            file.write_text(json.dumps(request))
            arguments = [str(INSIDE / "launch.py"), "replay", str(file)]
            return self._python(arguments, self._within_limit(request["seconds"] + _WIND_DOWN), INSIDE)

    def run_script(self, tree: str, code: str, *, seconds: float) -> Completed:
        """The script is a file outside the stage, and the stage is its working folder."""
        with self._staged(tree):
            script = self._fresh_scratch() / "__main__.py"
            script.write_bytes(code.encode(errors="backslashreplace"))
            return self._python([str(script)], self._within_limit(seconds))

    def close(self) -> None:
        pass

    @contextmanager
    def _staged(self, tree: str) -> Generator[list[str]]:
        with self._lock:
            try:
                self._bytecode.notice(self._stage.sweep())
                files = self._stage.fill(tree)
                self._fresh_scratch()
                self._bytecode.lay()
                yield files
            finally:
                remove(self._scratch)

    def _request(self, tally: Tally, traced: list[str] | None, test_seconds: float, seconds: float) -> Request:
        kinds = {path: self._workspace.classes.of(path) for path in traced or () if path.endswith(".py")}
        return Request(
            stage=str(self._stage.folder),
            folder=str(self._scratch),
            tests=list(tally.asked.values()),
            done=list(tally.results),
            again=list(tally.again),
            avoid=list(tally.avoid),
            tolerate=self._tolerated,
            traced=None if traced is None else [path for path, kind in kinds.items() if kind == "source"],
            test_side=[path for path, kind in kinds.items() if kind in ("tests", "test-config")],
            recording=None,
            test_seconds=test_seconds,
            seconds=seconds - min(_WIND_DOWN, seconds / 4),
            memory_mb=self._limits.memory_mb,
        )

    def _run_pytest(self, request: Request, seconds: float) -> tuple[Process, Completed]:
        file = self._fresh_scratch() / "request.json"
        file.write_text(json.dumps(request))
        completed = self._python([str(INSIDE / "launch.py"), "session", str(file)], seconds, INSIDE)
        process = self._reader.read(self._scratch, completed)
        if process.collected is None and completed.stderr.rstrip().endswith("No module named 'pytest'"):
            raise DependencyFailed(f"{self._environment.python} has no pytest.", "Install pytest 7 or later there.")
        return process, completed

    def _tolerate(self, process: Process) -> bool:
        """Whether to start over, because a warning from outside the repo broke collection."""
        new = [message for message in dict.fromkeys(process.tolerate) if message not in self._tolerated]
        if process.collected is not None or not new or len(self._tolerated) >= MOST_TOLERATED:
            return False
        self._tolerated += new
        return True

    def _python(self, arguments: Sequence[str], seconds: float, *readable: Path) -> Completed:
        environment, stage = self._environment, self._stage.folder
        roots = [os.path.normpath(stage / root) for root in environment.import_roots]
        path = os.pathsep.join(filter(None, [*roots, environment.variables.get("PYTHONPATH")]))
        command = Command(
            argv=[str(environment.python), *arguments],
            cwd=stage,
            env={**_STEADY, **environment.variables, "PYTHONPATH": path},
            readable=(*environment.readable, *readable),
            writable=(stage, self._scratch),
            limits=replace(self._limits, seconds=seconds),
        )
        return self._sandbox.run(command)

    def _compile(self, jobs: list[Compilation]) -> None:
        file = self._scratch / "request.json"
        file.write_text(json.dumps(jobs))
        command = Command(
            argv=[str(self._environment.python), str(INSIDE / "launch.py"), "precompile", str(file)],
            cwd=self._scratch,
            env={**_STEADY, **self._environment.variables},
            readable=(*self._environment.readable, INSIDE),
            writable=(self._scratch,),
            limits=self._limits,
        )
        self._sandbox.run(command)

    def _fresh_scratch(self) -> Path:
        remove(self._scratch)
        self._scratch.mkdir(exist_ok=True)
        return self._scratch

    def _within_limit(self, seconds: float | None) -> float:
        return self._limits.seconds if seconds is None else min(seconds, self._limits.seconds)


def _normal(test: str) -> str:
    path, separator, name = test.partition("::")
    return posixpath.normpath(path) + separator + name
