"""Measures with coverage.py which statements and branches each test reaches."""

from __future__ import annotations

import os
import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Iterable

from ..forks import DeadlinePassed, now
from .request import Measuring
from .suite import Run, Suite

# What the repo's own settings may say: which code counts, but not which files or how.
_KEPT = ("report:exclude_lines", "report:partial_branches", "report:partial_branches_always")
_UNUSUAL = 2
_SAMPLE_SECONDS = 3.0
_DOUBT = 1.5  # later tests may be quicker


class BranchCoverage:
    """A spot is a statement, `[line]`, or a branch, `[line, to]`."""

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
            no_branch = reporter.no_branch_lines()
            excused = [spot for spot in possible if len(spot) == 2 and spot[0] in no_branch]
            run.answer.add(kind="possible", path=path, spots=list(possible), excused=excused)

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
        taken = self._arcs
        self._arcs = {}
        reached: dict[str, list[tuple[int, ...]]] = {}
        for name in taken.keys() & self._files.keys():
            reporter, possible = self._files[name]
            lines: set[int] = set()
            for arc in taken[name]:
                lines.update(line for line in arc if line > 0)  # the others stand for entering and leaving
            seen: set[tuple[int, ...]] = {(line,) for line in reporter.translate_lines(lines)}
            seen.update(reporter.translate_arcs(taken[name]))
            spots = possible & seen
            if spots:
                reached[self._run.files[name]] = list(spots)
        return reached


def _globs(run: Run) -> list[str]:
    """A pattern for each file. coverage.py has no way to escape these characters."""
    return [re.sub(r"[\[\]*]", "?", name) for name in run.files]


def _possible(reporter: Any) -> set[tuple[int, ...]]:
    exits = reporter.exit_counts()
    excluded = reporter.excluded_lines()
    spots: set[tuple[int, ...]] = {(line,) for line in reporter.lines()}
    for line, target in reporter.arcs():
        if exits.get(line, 0) > 1 and target not in excluded:
            spots.add((line, target))
    return spots


def _cannot_finish(times: list[float], tests: int, seconds_left: float) -> bool:
    """By the tests so far, less the slowest few, which may have set up a database for all."""
    usual = sorted(times)[:-_UNUSUAL]
    if sum(usual) < _SAMPLE_SECONDS:
        return False
    return sum(usual) / len(usual) * (tests - len(times)) > seconds_left * _DOUBT


def main(request: Measuring) -> None:
    run = Run(request)
    coverage = BranchCoverage(run)

    times: list[float] = []

    def report_test(suite: Suite, result: dict[str, Any]) -> None:
        run.answer.add(kind="test", **result)
        times.append(result.get("wall", 0))
        if request.get("whole_or_nothing") and _cannot_finish(times, len(suite.tests), run.deadline - now()):
            raise DeadlinePassed

    def measure(suite: Suite) -> None:
        run.answer.add(kind="import", seen=coverage.take("tests"))
        suite.report()
        suite.run_in_order(suite.tests, lambda: coverage.take, partial(report_test, suite))
        run.answer.add(kind="end")

    def collect(folder: Path) -> None:
        coverage.start()
        run.collect(folder, measure)

    with suppress(DeadlinePassed):
        run.collect_in_fork(collect)
