"""Runs pytest and scripts in the sandbox, on an export of a git tree."""

import json
import posixpath
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock

from ....policies.app import support_folder
from ....policies.errors import DependencyFailed
from ....policies.facts import SuiteRun
from ....policies.paths import is_python_test
from ...backends.protocol import Completed, Limits, Sandbox
from ...environments.environment import Environment
from ...files import empty, read_untrusted
from ...git.workspace import Workspace
from ...guest.plugin.conditions import CLOCK_AT, LAG
from ...guest.request import CALLS, MOST_TOLERATED, Prepared, Recording, Replay, Request, Sample
from ..protocol import USUAL, Conditions, Start
from ..stage import Stage
from .bytecode import Bytecode
from .events import EventReader, Process
from .interpreter import Python
from .stored_bytecode import StoredBytecode
from .tally import Tally
from .warm import NeedsCold

T = TypeVar("T")
_MOST_RECORDED = 16_000_000
_MOST_ANSWERED = 64_000_000
_WIND_DOWN = 2.0  # seconds kept back from the run's limit for the last canaries
_SCRIPT = "__main__.py"


class Sampled(NamedTuple):
    run: SuiteRun
    framework: str
    base_class: str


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
        folder: Path | None = None,
        bytecode: StoredBytecode | None = None,
    ) -> None:
        """Runners take turns, unless each is given a `folder` of its own."""
        folder = folder or workspace.folder
        self._workspace = workspace
        self._environment = environment
        self._limits = limits
        self._test_seconds = test_seconds
        self._stage = Stage(workspace, folder / "stage", environment.built_for)
        self._scratch = folder / "scratch"
        self._lock = FileLock(folder / "stage.lock")
        self._reader = EventReader(self._stage.folder, workspace.classes)
        self._python = Python(environment, sandbox, limits, self._stage.folder, self._scratch, warm=warm)
        self._bytecode = Bytecode(self._stage, self._scratch, self._python.compile, bytecode)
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
        def attempt(files: list[str], start: Start) -> SuiteRun:
            tally = Tally({test: _normal(test) for test in tests})

            def request(left: float) -> Request:
                return self._request(tally, files, test_seconds, left, conditions, trace=trace)

            return self._run_to_the_end(tree, tally, request, self._within_limit(seconds), start, conditions)

        # An interpreter takes its hash seed when it starts, and packages may read the clock when they are imported.
        cold = cold or bool(_variables(conditions) or conditions.clock_offset)
        return self._staged(tree, "cold" if cold else "pytest", attempt)

    def run_sample(self, tree: str, sample: Sample) -> Sampled:
        """A few of the tests that the whole suite has."""

        def attempt(files: list[str], start: Start) -> Sampled:
            tally = Tally({})

            def request(left: float) -> Request:
                return {**self._request(tally, files, None, left, USUAL), "sample": sample, "pytest_files": []}

            def enough() -> bool:
                """Each test that hangs costs its whole limit."""
                return any(result.status == "passed" for result in tally.results.values()) or len(tally.results) > 2

            run = self._run_to_the_end(tree, tally, request, self._limits.seconds, start, USUAL, enough)
            return Sampled(run, tally.framework, tally.base_class)

        return self._staged(tree, "cold", attempt)

    def _run_to_the_end(
        self,
        tree: str,
        tally: Tally,
        request: Callable[[float], Request],
        seconds: float,
        start: Start,
        conditions: Conditions,
        enough: Callable[[], bool] = bool,
    ) -> SuiteRun:
        """A new process takes over from one that a test has ended."""
        started = time.monotonic()
        while True:
            left = started + seconds - time.monotonic()
            late = left <= 0
            if late:
                break
            process, completed = self._run_pytest(request(left), left, start, conditions)
            if self._tolerate(process):
                continue
            more = tally.add(process, completed)
            late = process.ended == "late" or (completed.timed_out and not process.ended)
            if late or not more or enough():
                break
        return tally.suite_run(tree, time.monotonic() - started, out_of_time=late)

    def record_calls(
        self, tree: str, tests: Sequence[str], recording: Recording, *, seconds: float
    ) -> tuple[SuiteRun, bytes]:
        seconds = self._within_limit(seconds)

        def attempt(files: list[str], start: Start) -> tuple[SuiteRun, bytes]:
            tally = Tally({test: _normal(test) for test in tests})
            request = self._request(tally, files, None, seconds, USUAL, trace=True)
            request["recording"] = recording
            process, completed = self._run_pytest(request, seconds, start, USUAL)
            tally.add(process, completed)
            calls = read_untrusted(self._scratch / CALLS, _MOST_RECORDED)
            return tally.suite_run(tree, completed.seconds, out_of_time=completed.timed_out), calls

        return self._staged(tree, "pytest", attempt)

    def replay(self, tree: str, request: Replay) -> Completed:
        def attempt(files: list[str], start: Start) -> Completed:
            seconds = request["seconds"] + _WIND_DOWN
            return self._run_code(
                files, "probes.replay", request, seconds, start, hide_runner=not request["under_runner"]
            )

        return self._staged(tree, "pytest" if request["under_runner"] else "bare", attempt)

    def run_script(self, tree: str, code: str, *, seconds: float) -> Completed:
        """The script is a file outside the stage, and the project's folder in the stage is its working folder."""

        def attempt(files: list[str], start: Start) -> Completed:
            script = self._scratch / _SCRIPT
            script.write_bytes(code.encode(errors="backslashreplace"))
            if self._environment.framework:
                return self._run_code(files, "", {}, seconds, start)
            return self._python.run("", script, self._with_set_up(seconds), start)

        return self._staged(tree, "bare", attempt)

    def call(
        self, tree: str, module: str, request: Mapping[str, object], *, seconds: float, start: Start = "bare"
    ) -> tuple[Completed, bytes]:
        seconds = self._within_limit(seconds)
        whole = {
            "test_seconds": self._test_seconds,
            **request,
            "stage": str(self._stage.folder),
            "folder": str(self._scratch),
            "arguments": list(self._environment.pytest_arguments),
            "program": list(self._environment.program),
            "shares_data": bool(self._environment.services),
            "memory_mb": self._limits.memory_mb,
        }
        if isinstance(asked := request.get("seconds"), int | float):
            whole["seconds"] = min(asked, _before_winding_down(seconds))

        # What collects the suite, or starts the app, sets the project up in doing so.
        needs_set_up = start != "pytest" and "app" not in request

        def attempt(files: list[str], start: Start) -> tuple[Completed, bytes]:
            if needs_set_up:
                completed = self._run_code(files, module, whole, seconds, start)
            else:
                completed = self._python.run(module, self._written(whole), seconds, start)
            return completed, read_untrusted(self._scratch / "answer", _MOST_ANSWERED)

        return self._staged(tree, start, attempt)

    def close(self) -> None:
        self._python.close()

    def _staged(self, tree: str, start: Start, attempt: Callable[[list[str], Start], T]) -> T:
        """A warm attempt that cannot go on is made again cold, from the beginning."""
        with self._lock:
            try:
                self._bytecode.notice(self._stage.sweep())
                files = self._stage.fill(tree)
                empty(self._scratch)
                self._python.prepare(start)
                self._bytecode.lay()
                empty(self._scratch)
                return attempt(files, start)
            except NeedsCold:
                return self._staged(tree, "cold", attempt)
            finally:
                empty(self._scratch)

    def _run_code(
        self,
        files: list[str],
        module: str,
        request: Mapping[str, object],
        seconds: float,
        start: Start,
        *,
        hide_runner: bool = False,
    ) -> Completed:
        """Call a module of `guest`, or with none run the script, after the set-up that the project's tests have."""
        environment = self._environment
        if not environment.framework:
            return self._python.run(module, self._written(request), self._with_set_up(seconds), start)
        prepared = Prepared(
            stage=str(self._stage.folder),
            folder=str(self._scratch),
            arguments=list(environment.pytest_arguments),
            program=list(environment.program),
            test_folder=self._test_folder(files),
            module=module,
            request=request,
            script=str(self._scratch / _SCRIPT),
            hide_runner=hide_runner,
            apart="",
        )
        file = self._scratch / "prepared.json"
        file.write_text(json.dumps(prepared))
        return self._python.run("prepared", file, self._with_set_up(seconds), start)

    def _test_folder(self, files: list[str]) -> str:
        """That of the project's outermost conftest, else the project's own."""
        project = self._environment.folder
        folders = [posixpath.dirname(path) or "." for path in files if posixpath.basename(path) == "conftest.py"]
        own = [folder for folder in folders if project == "." or f"{folder}/".startswith(f"{project}/")]
        return min(own, key=lambda folder: (folder != ".", folder.count("/"), "test" not in folder), default=project)

    def _request(
        self,
        tally: Tally,
        files: list[str],
        test_seconds: float | None,
        seconds: float,
        conditions: Conditions,
        *,
        trace: bool = False,
    ) -> Request:
        kinds = {path: self._workspace.classes.of(path) for path in files if trace and path.endswith(".py")}
        program = self._environment.program
        return Request(
            stage=str(self._stage.folder),
            folder=str(self._scratch),
            arguments=list(self._environment.pytest_arguments),
            program=list(program),
            pytest_files=self._beside_the_command(files) if program else [],
            tests=list(tally.asked.values()),
            sample=None,
            done=list(tally.results),
            again=list(tally.again),
            avoid=list(tally.avoid),
            tolerate=self._tolerated,
            traced=[path for path, kind in kinds.items() if kind == "source"] if trace else None,
            test_side=[path for path, kind in kinds.items() if kind in ("tests", "test-config")],
            recording=None,
            test_seconds=test_seconds or self._test_seconds,
            seconds=_before_winding_down(seconds),
            memory_mb=self._limits.memory_mb,
            clock_offset=conditions.clock_offset,
            random_seed=conditions.random_seed,
            order_seed=conditions.order_seed,
            cheap_hashing=conditions.cheap_hashing,
        )

    def _beside_the_command(self, files: list[str]) -> list[str]:
        """Tests that guard against regressions even if the project's own command leaves them out.

        A framework's other tests would need another set-up, as those of an example project do.
        """
        environment = self._environment
        found = set(filter(None, map(support_folder, files)))
        if not (environment.framework or environment.command_is_given):
            inside = "" if environment.folder == "." else f"{environment.folder}/"
            found |= {
                path for path in files if path.startswith(inside) and is_python_test(path, self._workspace.classes)
            }
        return sorted(found)

    def _run_pytest(
        self, request: Request, seconds: float, start: Start, conditions: Conditions
    ) -> tuple[Process, Completed]:
        completed = self._python.run("plugin.session", self._written(request), seconds, start, _variables(conditions))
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

    def _written(self, request: Mapping[str, object]) -> Path:
        file = empty(self._scratch) / "request.json"
        file.write_text(json.dumps(request))
        return file

    def _with_set_up(self, seconds: float) -> float:
        return self._within_limit(seconds + self._environment.set_up_seconds)

    def _within_limit(self, seconds: float | None) -> float:
        return self._limits.seconds if seconds is None else min(seconds, self._limits.seconds)


def _before_winding_down(seconds: float) -> float:
    return seconds - min(_WIND_DOWN, seconds / 4)


def _variables(conditions: Conditions) -> dict[str, str]:
    variables: dict[str, str] = {}
    if conditions.hash_seed:
        variables["PYTHONHASHSEED"] = str(conditions.hash_seed % 2**32)
    if conditions.clock_at is not None:
        variables[CLOCK_AT] = repr(conditions.clock_at)
    if conditions.lag:
        variables[LAG] = repr(conditions.lag)
    if conditions.time_zone != USUAL.time_zone:
        variables["TZ"] = conditions.time_zone
    return variables


def _normal(test: str) -> str:
    path, separator, name = test.partition("::")
    return posixpath.normpath(path) + separator + name
