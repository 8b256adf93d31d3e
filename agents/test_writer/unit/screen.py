"""Takes out, after one run, the tests that the gate is sure to refuse. Its own refusal would cost a dozen runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....policies.gates.results import family
from ...code.syntax import functions_in
from ...executor.coverage import coverage_of
from ...executor.measurements.gains import new_spots
from ...executor.strength import Coverage
from ...job import Job
from .delivery import Found, laid_out, without


@dataclass(frozen=True)
class Screened:
    found: Found  # what is kept
    tree: str  # with all the tests
    tests: list[str]  # the ids there of those that are kept


def screened(job: Job, found: Found, paths: Sequence[str], before: Coverage) -> Screened:
    """A test stays if it passes, and covers something new or is meant to kill a mutant."""
    tree, origins = laid_out(job, found)
    if not origins:
        return Screened(found, tree, [])
    passed = coverage_of(job.project, tree, paths, sorted(origins)).by_test
    cases: dict[str, list[str]] = {}  # in the order in which the gate gives credit
    for path in sorted({test.partition("::")[0] for test in origins}):
        for name in functions_in(job.workspace, tree, path):
            if f"{path}::{name}" in origins:
                cases[f"{path}::{name}"] = [case for case in passed if family(case) == f"{path}::{name}"]
    spots = new_spots(job.project, tree, paths, before, cases)
    kept = [test for test, group in cases.items() if group and (spots[test] or origins[test].is_for_mutants)]
    dropped = {origin.name for test, origin in origins.items() if test not in kept}
    return Screened(without(job, found, dropped), tree, kept)
