"""Stages a git tree with its dependencies, lets a harness run it, and keeps what was asked for."""

import os
import posixpath
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from filelock import FileLock

from ....policies.errors import BadInput
from ....policies.facts import CaseResult, SuiteRun
from ....policies.gates.results import covers
from ....policies.paths import is_test_file
from ....policies.symptoms import missing_name
from ...backends.protocol import Command, Completed, Limits, Sandbox
from ...files import empty, remove
from ...git.workspace import Workspace
from ...guest.request import Recording, Replay
from ..protocol import USUAL, Conditions
from ..stage import Stage
from .harness import Harness, Reported, Staged
from .install import KEPT, Installed, at_home
from .javascript import REPORTERS, ScriptHarness
from .junit import JunitHarness
from .stacks import Places, plain

_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")


class ForeignRunner:
    """Every run is cold, and none is traced. A test runs with the rest of its file."""

    def __init__(
        self, workspace: Workspace, installed: Installed, sandbox: Sandbox, limits: Limits, *, test_seconds: float = 20
    ) -> None:
        self._workspace = workspace
        self._installed = installed
        self._sandbox = sandbox
        self._limits = limits
        self._test_seconds = test_seconds
        self._suite = installed.suite
        self._stage = Stage(workspace, workspace.folder / "stage", lambda _: None)
        self._scratch = workspace.folder / "scratch"
        self._home = workspace.folder / f"home-{installed.python.parent.name}"
        self._lock = FileLock(workspace.folder / "stage.lock")
        scripted = self._suite.kind in ("vitest", "jest")
        self._harness: Harness = ScriptHarness(self._suite) if scripted else JunitHarness(self._suite, installed.home)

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
        if replace(conditions, time_zone=USUAL.time_zone) != USUAL:
            raise BadInput("Only pytest runs with another seed, clock or order.", "Vary the time zone alone.")
        started = time.monotonic()
        ran: list[Completed] = []
        deadline = started + min(self._limits.seconds, self._limits.seconds if seconds is None else seconds)

        def run(argv: Sequence[str], variables: Mapping[str, str]) -> Completed:
            ran.append(self._run(argv, {"TZ": conditions.time_zone, **variables}, deadline - time.monotonic()))
            return ran[-1]

        asked = {test: _normal(test) for test in tests}
        with self._lock:
            self._stage.sweep()
            places = Places(self._stage.folder, self._suite.folder, self._stage.fill(tree), self._workspace.classes)
            self._link_dependencies()
            staged = Staged(
                places=places,
                blobs=self._workspace.blobs(tree),
                scratch=empty(self._scratch),
                test_seconds=test_seconds or self._test_seconds,
                run=run,
            )
            files = self._files(list(asked.values()), places)
            reported = Reported() if files is None else self._harness.run(staged, files)
        results, unloadable = _chosen(reported, list(asked.values()))
        ids = [result.id for result in results]
        late = any(done.timed_out for done in ran)
        if late and not tests:
            asked = {path: path for path in sorted(places.files) if self._is_test(path)}
        return SuiteRun(
            tree=tree,
            results=tuple(results),
            unreported=tuple(
                test
                for test, name in asked.items()
                if not covers(name, ids) and name != "." and not {".", name.partition("::")[0]} & set(unloadable)
            ),
            collection_errors={path: reported.unloadable[path] for path in unloadable},
            canary_failed=reported.canary_failed,
            unguarded=reported.unguarded,
            out_of_time=late,
            seconds=time.monotonic() - started,
            output=plain(ran[-1].stdout + ran[-1].stderr)[-4000:] if ran else "",
        )

    def run_script(self, tree: str, code: str, *, seconds: float) -> Completed:
        _python_only("Running a script")

    def record_calls(
        self, tree: str, tests: Sequence[str], recording: Recording, *, seconds: float
    ) -> tuple[SuiteRun, bytes]:
        _python_only("Recording calls")

    def replay(self, tree: str, request: Replay) -> Completed:
        _python_only("Replaying calls")

    def close(self) -> None:
        remove(self._home)

    def _is_test(self, path: str) -> bool:
        return is_test_file(path) and self._workspace.classes.of(path) == "tests"

    def _files(self, tests: Sequence[str], places: Places) -> list[str] | None:
        """Empty for the whole suite, and None for nothing."""
        files: list[str] = []
        for test in tests:
            path = test.partition("::")[0]
            inside = sorted(file for file in places.files if file.startswith(f"{path}/") and self._is_test(file))
            # Some reports name no file, and then an id starts with a class or a suite.
            if path == "." or (self._suite.kind == "junit" and path not in places.files and not inside):
                return []
            files += [path] if path in places.files else inside
        if tests and not files:
            return None
        return list(dict.fromkeys(files))

    def _run(self, argv: Sequence[str], variables: Mapping[str, str], seconds: float) -> Completed:
        installed = self._installed
        folder = self._stage.folder / self._suite.folder
        env = {"CI": "true", "NO_COLOR": "1", "RAYON_NUM_THREADS": "4", **installed.variables, **variables}
        # Left alone, a JVM sizes itself by the machine, and not by the sandbox's limits.
        java = f"-XX:MaxRAM={self._limits.memory_mb}m -XX:ActiveProcessorCount=2"
        env |= {"JAVA_TOOL_OPTIONS": java, "MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        writable = [self._stage.folder, self._scratch]
        if self._suite.kind == "junit":
            # Build tools write to their own caches, so this runner gets a copy.
            if not self._home.exists():
                shutil.copytree(installed.home, self._home, symlinks=True)
            home = at_home(self._home)
            env |= {**home, "JAVA_TOOL_OPTIONS": f"{java} {home['JAVA_TOOL_OPTIONS']}"}
            writable.append(self._home)
        above = (folder, *(parent for parent in folder.parents if parent.is_relative_to(self._stage.folder)))
        env["REDFIRST_BIN"] = os.pathsep.join(str(top / "node_modules/.bin") for top in above)
        command = Command(
            argv=["/bin/sh", "-c", 'PATH="$REDFIRST_BIN:$PATH"; exec "$@"', "sh", *argv],
            cwd=folder if folder.is_dir() else self._stage.folder,
            env=env,
            readable=(*installed.readable, REPORTERS),
            writable=writable,
            limits=replace(self._limits, seconds=max(seconds, 0.1)),
        )
        return self._sandbox.run(command)

    @cached_property
    def _dependency_folders(self) -> list[Path]:
        found: list[Path] = []
        for folder, folders, _ in os.walk(self._installed.tree):
            found += [Path(folder, name) for name in folders if name in KEPT and not Path(folder, name).is_symlink()]
            folders[:] = [name for name in folders if name not in KEPT]
        return found

    def _link_dependencies(self) -> None:
        for folder in self._dependency_folders:
            staged = self._stage.folder / folder.relative_to(self._installed.tree)
            if folder.name == "node_modules" and staged.parent.resolve() == staged.parent:
                remove(staged)  # a committed copy could stand in for the runner itself
            _link_entries(folder, staged)


def _link_entries(installed: Path, staged: Path) -> None:
    """Entry by entry: tools keep caches beside the packages, and a workspace's links must lead to the staged source."""
    if staged.resolve() != staged or staged.is_file() or not staged.parent.is_dir():
        return
    staged.mkdir(exist_ok=True)
    for entry in os.scandir(installed):
        target = staged / entry.name
        if entry.name.startswith("@") and entry.is_dir(follow_symlinks=False):
            _link_entries(Path(entry), target)
        elif entry.name not in _CACHES and not os.path.lexists(target):
            target.symlink_to(Path(entry).readlink() if entry.is_symlink() else entry.path)


def _chosen(reported: Reported, asked: Sequence[str]) -> tuple[list[CaseResult], list[str]]:
    """The results and the unloadable files that were asked for."""
    if not asked or "." in asked:
        return reported.results, list(reported.unloadable)
    results: list[CaseResult] = []
    for result in reported.results:
        if any(covers(test, [result.id]) for test in asked):
            results.append(result)
    unloadable: list[str] = []
    for path, failure in reported.unloadable.items():
        named = [test for test in asked if test.partition("::")[0] == path or covers(test, [path])]
        # Java and TypeScript cannot put off a name that does not exist yet until the test runs, as Python can.
        if named and all("::" in test for test in named) and missing_name(failure):
            results += [CaseResult(id=test, status="failed", failure=failure) for test in named]
        elif named or not reported.results:
            unloadable.append(path)
    return results, unloadable


def _normal(test: str) -> str:
    path, separator, name = test.partition("::")
    return posixpath.normpath(path) + separator + name


def _python_only(what: str) -> NoReturn:
    raise BadInput(f"{what} works only in a Python repo.", "See docs/reference/languages.md.")
