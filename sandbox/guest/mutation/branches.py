"""Measures with coverage.py which statements and branches each test reaches."""

from __future__ import annotations

import os
import re
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable

from .. import frameworks
from ..forks import DeadlinePassed, now
from ..plugin.hashing import Hashing
from .request import Measuring
from .suite import Run, Suite, file_of

# What the repo's own settings may say: which code counts, but not which files or how.
_KEPT = ("report:exclude_lines", "report:partial_branches", "report:partial_branches_always")
_UNUSUAL = 2
_SAMPLE_SECONDS = 3.0
_DOUBT = 1.25  # later tests may be quicker


class Covering(Measuring):
    part: int
    parts: int
    cheap_hashing: bool
    nearest: list[str]  # files of tests
    sample_seconds: float  # for those, once it is plain that the time will not do for all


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


def _own_part(suite: Suite, request: Covering) -> list[str]:
    """Whole files are dealt out, since a test may need those before it. The nearest run first."""
    ranks = {path: rank for rank, path in enumerate(request["nearest"])}
    sizes = Counter(map(file_of, suite.tests))
    loads = [0] * request["parts"]
    own: set[str] = set()
    for path in sorted(sizes, key=lambda path: (ranks.get(path, len(ranks)), -sizes[path])):
        part = loads.index(min(loads))
        loads[part] += sizes[path]
        if part == request["part"]:
            own.add(path)
    framework = frameworks.in_use()

    def turn(test: str) -> tuple[bool, int]:
        return bool(framework and framework.runs_last(suite.items[test])), ranks.get(file_of(test), len(ranks))

    tests = [test for test in suite.tests if file_of(test) in own]
    return sorted(tests, key=turn) if ranks else tests


class Measurement:
    def __init__(self, request: Covering) -> None:
        self._request = request
        self._began = now()
        self._run = Run(request)
        self._coverage = BranchCoverage(self._run)
        self._hashing = Hashing(is_timed=True) if request["cheap_hashing"] else None
        self._times: list[float] = []
        self._has_hashed = False
        self._doubted: list[str] = []  # tests that may have failed only because hashing was cheap

    def start(self) -> None:
        with suppress(DeadlinePassed):
            self._run.collect_in_fork(self._collect)

    def _collect(self, folder: Path) -> None:
        self._coverage.start()
        self._run.collect(folder, self._measure)

    def _measure(self, suite: Suite) -> None:
        self._run.answer.add(kind="import", seen=self._coverage.take("tests"), wall=now() - self._began)
        suite.report()
        tests = _own_part(suite, self._request)
        suite.run_in_order(tests, self._observer, partial(self._report, tests))
        if self._hashing and self._doubted:
            self._hashing.is_cheap = False
            suite.run_in_order(self._doubted, lambda: self._coverage.take, self._report_again)
        self._run.answer.add(kind="end")

    def _observer(self) -> Callable[[str], dict[str, Any]]:
        def take(test: str) -> dict[str, Any]:
            found: dict[str, Any] = {"seen": self._coverage.take(test)}
            if self._hashing and self._hashing.calls:
                found["hashing"] = self._hashing.calls * self._hashing.seconds_each
                self._hashing.calls = 0
            return found

        return take

    def _report(self, tests: list[str], result: dict[str, Any]) -> None:
        result.update(result.pop("seen", {}))
        self._has_hashed |= "hashing" in result
        if result["status"] == "failed" and self._has_hashed:
            self._doubted.append(result["test"])
        else:
            self._run.answer.add(kind="test", **result)
        self._times.append(result.get("wall", 0))
        if _cannot_finish(self._times, len(tests), self._run.deadline - now()):
            is_near = file_of(result["test"]) in self._request["nearest"]
            if not is_near or sum(self._times) > self._request["sample_seconds"]:
                raise DeadlinePassed

    def _report_again(self, result: dict[str, Any]) -> None:
        self._run.answer.add(kind="test", needs_hashing=result["status"] == "passed", **result)


def main(request: Covering) -> None:
    Measurement(request).start()
