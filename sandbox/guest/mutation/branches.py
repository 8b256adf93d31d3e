"""Measures with coverage.py which statements and branches each test reaches."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable

from ..forks import DeadlinePassed
from .request import Measuring
from .suite import Run, Suite

# What the repo's own settings may say: which code counts, but not which files or how.
_KEPT = ("report:exclude_lines", "report:partial_branches", "report:partial_branches_always")


class Gauge:
    """Spots are `[line]` or `[line, to]`."""

    def __init__(self, run: Run) -> None:
        import coverage
        from coverage.python import PythonFileReporter

        self._run = run
        os.environ["COVERAGE_CORE"] = "ctrace"  # sys.monitoring reports each branch only once
        self._coverage: Any = coverage.Coverage(data_file=None, branch=True, config_file=False, include=_globs(run))
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "no-ctracer", "already-imported"])
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            own = coverage.Coverage(data_file=None)
            for name in _KEPT:
                self._coverage.set_option(name, own.get_option(name))
        self._files: dict[str, tuple[Any, set[tuple[int, ...]]]] = {}
        self._arcs: dict[str, set[tuple[int, int]]] = {}
        for name, path in run.files.items():
            try:
                reporter: Any = PythonFileReporter(name, self._coverage)
                possible = _possible(reporter)
            except Exception as error:
                run.answer.add(kind="broken", name=path, why=f"{type(error).__name__}: {error}")
                continue
            self._files[name] = reporter, possible
            excused = reporter.no_branch_lines()
            free = [spot for spot in possible if len(spot) == 2 and spot[0] in excused]
            run.answer.add(kind="possible", path=path, spots=list(possible), excused=free)

    def start(self) -> None:
        self._coverage.start()
        # In place of its database, which would have to be asked about each file after each test.
        self._coverage._collector.covdata.add_arcs = self._add

    def _add(self, arcs: dict[str, Iterable[tuple[int, int]]]) -> None:
        for name, found in arcs.items():
            self._arcs.setdefault(name, set()).update(found)

    def take(self, context: str) -> dict[str, list[tuple[int, ...]]]:
        """What has been reached since the last call, by path."""
        self._coverage.switch_context(context)
        taken, self._arcs = self._arcs, {}
        reached: dict[str, list[tuple[int, ...]]] = {}
        for name in taken.keys() & self._files.keys():
            reporter, possible = self._files[name]
            lines = reporter.translate_lines({line for arc in taken[name] for line in arc if line > 0})
            if spots := possible & {*((line,) for line in lines), *reporter.translate_arcs(taken[name])}:
                reached[self._run.files[name]] = list(spots)
        return reached


def _globs(run: Run) -> list[str]:
    return ["".join("?" if letter in "[]*" else letter for letter in name) for name in run.files]


def _possible(reporter: Any) -> set[tuple[int, ...]]:
    exits, excluded = reporter.exit_counts(), reporter.excluded_lines()
    branches = {arc for arc in reporter.arcs() if exits.get(arc[0], 0) > 1 and arc[1] not in excluded}
    return {*((line,) for line in reporter.lines()), *branches}


def main(request: Measuring) -> None:
    run = Run(request)
    gauge = Gauge(run)

    def measure(suite: Suite) -> None:
        run.answer.add(kind="import", seen=gauge.take("tests"))
        suite.report()
        suite.run_in_order(suite.tests, lambda: gauge.take, lambda result: run.answer.add(kind="test", **result))
        run.answer.add(kind="end")

    def collect(folder: Path) -> None:
        gauge.start()
        run.collect(folder, measure)

    with suppress(DeadlinePassed):
        run.collect_in_fork(collect)
