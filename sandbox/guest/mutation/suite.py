"""A suite that is collected once, and whose tests then run in forks."""

from __future__ import annotations

import gc
import json
import os
import resource
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Container, Iterator, Sequence, cast

import pytest

from .. import frameworks
from ..answers import AnswerFile
from ..channel import Channel
from ..forks import Fork, Parent, all_messages, now, run_and_exit
from ..plugin.collect import run_pytest
from ..plugin.collection import Collection
from ..plugin.watchdog import MEMORY_SHARE, RSS_PER_MB, Watchdog
from ..request import EVENTS, MOST_TOLERATED, Request
from .quick import QuickRuns
from .request import ANSWER, Measuring

_TRACING_COST = 3


class Run:
    """What all processes of one request share."""

    def __init__(self, request: Measuring) -> None:
        self.request = request
        self.stage = Path(request["stage"])
        self.folder = Path(request["folder"])
        self.deadline = now() + request["seconds"]
        self.memory_mb = request["memory_mb"] * MEMORY_SHARE
        self.answer = AnswerFile(self.folder / ANSWER)
        self.staged_at = (self.folder / ANSWER).stat().st_ctime_ns
        self.files = {str(self.stage / path): path for path in request["paths"]}
        self.avoid: list[str] = []
        self._tolerate: list[str] = []

    def collect_in_fork(self, work: Callable[[Path], object]) -> None:
        """Call `work`, which collects, in a fork; and again without any file whose import ends the process."""
        while True:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            all_messages(lambda _, folder=folder: work(folder), self.deadline)
            events = events_in(folder)
            warnings = [event["message"] for event in events if event["event"] == "tolerate"]
            imports = [event["path"] for event in events if event["event"] == "importing"]
            last_import = imports[-1] if imports else None
            if any(event["event"] == "collected" for event in events):
                return
            if warnings and len(self._tolerate) < MOST_TOLERATED:
                self._tolerate += dict.fromkeys(warnings)
            elif last_import and last_import not in self.avoid:
                self.avoid.append(last_import)
                self.answer.add(kind="broken", name=last_import, why="Importing it hangs or ends the process.")
            else:
                self.answer.add(kind="fault", why=broken_in(folder).get(".", "pytest ended before it had collected."))
                return

    def report_faults(self, work: Callable[..., object], *arguments: object) -> None:
        """Calls `work`. An error goes into the answer, because pytest has taken standard error by now."""
        try:
            work(*arguments)
        except Exception:
            self.answer.add(kind="fault", why=traceback.format_exc(limit=-3))

    def collect(
        self, folder: Path, then: Callable[[Suite], object], tests: Sequence[str] = (), *, apart: str = ""
    ) -> None:
        """With `apart`, another process has collected the suite and still uses its test database."""
        fields: dict[str, object] = {
            **self.request,
            "folder": str(folder),
            "tests": tests or self.request["tests"],
            "avoid": {*self.avoid, *self.request["spared"]},
            "tolerate": self._tolerate,
            "done": [],
            "pytest_files": [],
            "order_seed": None,
            "sample": None,
        }
        request = cast(Request, fields)
        collection = Collection(request, Channel(folder), Watchdog(folder, request["memory_mb"]))
        run_pytest(request, collection, [Suite(self, folder, collection, then)], apart=apart)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def events_in(folder: Path) -> list[dict[str, Any]]:
    file = folder / EVENTS
    if not file.exists():
        return []
    return [json.loads(line) for line in file.read_bytes().splitlines() if line]


def broken_in(folder: Path) -> dict[str, str]:
    """Why each file did not load."""
    reasons: dict[str, str] = {}
    for event in events_in(folder):
        if event["event"] == "broken":
            failure = event["failure"]
            reasons[event["path"]] = f"{failure['type']}: {failure['message']}"
    return reasons


class Suite:
    """A plugin that takes the place of pytest's loop."""

    def __init__(self, run: Run, folder: Path, collection: Collection, then: Callable[[Suite], object]) -> None:
        self._run = run
        self.folder = folder
        self._collection = collection
        self._then = then
        self.items: dict[str, pytest.Item] = {}
        self.tests: list[str] = []  # those of the items that were asked for
        self.cases: dict[str, list[str]] = {}  # by the id without parameters
        self.modules: list[str] = []  # those of the measured paths that collection imported
        self._status = ""

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config
        reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            reporter._tw._file = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self.items = {self._collection.id_of(item): item for item in session.items}
        session.items = self._collection.choose(session.items)
        self.tests = list(dict.fromkeys(map(self._collection.id_of, session.items)))
        for test, item in self.items.items():
            self.cases.setdefault(test.partition("[")[0], []).append(test)
            # Describing a failure takes far longer than most tests.
            vars(item).update(repr_failure=_short_failure, _repr_failure_py=_short_failure)
        self.quick_runs = QuickRuns(self._config, self)
        framework = frameworks.in_use()
        if framework:
            os.register_at_fork(after_in_child=framework.after_fork)
        run_and_exit(lambda: self._run.report_faults(self._then, self))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._status = "failed"
        elif report.when == "call" and report.passed and not hasattr(report, "wasxfail"):
            self._status = self._status or "passed"

    def report(self) -> None:
        """Tell the host what was collected, and get ready to be forked."""
        for path, why in broken_in(self.folder).items():
            self._run.answer.add(kind="broken", name=path, why=why)
        self.modules = self._loaded()
        self._run.answer.add(kind="collected", tests=len(self.tests), loaded=self.modules)
        gc.freeze()  # or a collection in a fork would copy every page

    def _loaded(self) -> list[str]:
        names: set[str] = set()
        for module in list(sys.modules.values()):
            if issubclass(type(module), type(sys)):
                members = object.__getattribute__(module, "__dict__")  # a lazy module would load on a plain look-up
                names.add(str(members.get("__file__")))
        files = [os.path.normpath(name) for name in names]
        return [self._run.files[file] for file in files if file in self._run.files]

    def separate_capture(self) -> None:
        """Forks share open files, and so would read each other's output."""
        manager: Any = self._config.pluginmanager.get_plugin("capturemanager")
        for name in ("out", "err"):
            with suppress(AttributeError, OSError), tempfile.TemporaryFile() as own:
                captured = getattr(manager._global_capturing, name).tmpfile
                os.dup2(own.fileno(), captured.fileno())

    def each(self, tests: Sequence[str], parent: Parent, quick: Container[str] = ()) -> Iterator[Callable[[], str]]:
        """For each test, a function that runs it and says "passed", "failed" or "skipped".

        Those in `quick` run without pytest's bookkeeping, where they allow that.
        """
        items = [self.items[test] for test in tests]
        for test, item, following in zip(tests, items, [*items[1:], None]):
            yield partial(self._status_of, item, following, parent, test in quick)

    def _status_of(self, item: Any, following: pytest.Item | None, parent: Parent, quick: bool) -> str:
        self._status = ""
        try:
            if quick and self.quick_runs.allows(item):
                status = self.quick_runs.run(item, following)
                self._status = self._status or status  # a subtest reports by itself
            else:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException:
            self._status = "failed"
        parent.exit_if_copy()
        return self._status or "skipped"

    def tear_down(self) -> None:
        item: Any = next(iter(self.items.values()))
        with suppress(Exception):
            item.session._setupstate.teardown_exact(None)

    def run_in_order(
        self,
        tests: Sequence[str],
        observe: Callable[[], Callable[[str], Any]],
        on_result: Callable[[dict[str, Any]], object],
        quick: Container[str] = (),
    ) -> None:
        """Run the tests in order. One that hangs or ends its process has failed, and a new fork goes on from there.

        `observe` is called in each fork. What it returns is called after each test, and its result is `seen`.
        """
        seconds = self._run.request["test_seconds"]

        def work(parent: Parent) -> None:
            take = observe()
            cpu_clock = time.process_time  # a test may replace it
            for test, run in zip(tests, self.each(tests, parent, quick)):
                parent.limit(cpu=seconds * _TRACING_COST, asleep=seconds)
                cpu_before = cpu_clock()
                started = now()
                status = run()
                cost = {"cpu": cpu_clock() - cpu_before, "wall": now() - started, "mb": _peak_mb()}
                parent.send({"test": test, "status": status, **cost, "seen": take(test)})

        while tests:
            self.separate_capture()
            finished = 0
            with Fork(work, memory_mb=self._run.memory_mb) as fork:
                for result in fork.messages(self._run.deadline):
                    on_result(result)
                    finished += 1
            if finished < len(tests):
                on_result({"test": tests[finished], "status": "failed"})
            tests = tests[finished + 1 :]


def _short_failure(*arguments: object, **options: object) -> str:
    return "failed"


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB
