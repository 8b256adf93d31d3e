"""Runs tests forwards and backwards with no mutant, and traces them."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Dict

from ..forks import Fork, Parent, cores
from .suite import Run, Suite, file_of
from .trace import Trace
from .trials import use_temporary_folder

Results = Dict[str, Dict[str, Any]]  # by test
_QUICK_SECONDS = 0.05


class _GaveWay(Exception):
    pass


class Passes:
    def __init__(self, run: Run, suite: Suite, trace: Trace) -> None:
        self._run = run
        self._suite = suite
        self._trace = trace

    def both_ways(self, tests: list[str]) -> tuple[Results, Results, set[str]]:
        """With the two passes come the tests that need none of pytest's bookkeeping.

        Where the passes take turns, slow tests of files that never come near the mutated code run only once.
        """
        suite = self._suite
        quick = {test for test in tests if suite.quick_runs.allows(suite.items[test])}
        if not tests or cores() < 2 or self._run.request["shares_data"]:
            forwards = self._results(tests, quick=set(), near=set())
        else:
            with Fork(partial(self._beside, tests[::-1], quick)) as fork:
                forwards = self._results(tests, quick=set(), near=set())
                for backwards in fork.messages(self._run.deadline):
                    if all(_is_undisturbed(forwards[test], backwards[test]) for test in tests):
                        return forwards, backwards, quick
        passed = [test for test in tests if forwards[test]["status"] == "passed"]
        near = {test for test in passed if forwards[test]["seen"]["places"]}
        files = set(map(file_of, near))
        again = [test for test in passed if file_of(test) in files or forwards[test]["wall"] < _QUICK_SECONDS][::-1]
        quick.intersection_update(again)
        backwards = self._results(again, quick, near)
        doubted = {test for test in quick if backwards[test]["status"] != "passed"}
        if doubted:
            backwards = self._results(again, quick - doubted, near)
        return forwards, backwards, quick - doubted

    def _beside(self, tests: list[str], quick: set[str], parent: Parent) -> None:
        """A pass on another core. It sends nothing if a test would share something with the first pass."""
        use_temporary_folder(Path(tempfile.mkdtemp()))
        self._run.memory_mb /= 2
        self._trace.keeps_apart = True
        with suppress(_GaveWay):
            parent.send(self._results(tests, quick, near=set()))

    def _results(self, tests: list[str], quick: set[str], near: set[str]) -> Results:
        results = self._one_pass(tests, quick, near)
        missed = [test for test in tests if results[test]["status"] == "passed" and results[test]["seen"]["missed"]]
        for test, traced in self._one_pass(missed, quick, set(missed)).items():
            seen = results[test]["seen"]
            if traced["status"] == "passed":
                seen.update(places=[*seen["places"], *traced["seen"]["places"]], blind=traced["seen"]["blind"])
                results[test]["cpu"] = max(results[test]["cpu"], traced["cpu"])
            else:
                seen["blind"] = True
        return results

    def _one_pass(self, tests: list[str], quick: set[str], near: set[str]) -> Results:
        results: Results = {}

        def note(result: dict[str, Any]) -> None:
            if self._trace.keeps_apart and "seen" not in result:  # its process has ended
                raise _GaveWay
            results[result["test"]] = result

        self._suite.run_in_order(tests, partial(self._trace.observe, tests, near), note, quick)
        return results


def _is_undisturbed(forwards: dict[str, Any], backwards: dict[str, Any]) -> bool:
    if "seen" not in forwards or forwards["seen"]["shares"]:
        return False
    return forwards["status"] != "passed" or backwards["status"] == "passed"
