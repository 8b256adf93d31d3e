"""Puts a generated test where a maintainer would, if running shows that it means the same there.

The test is first run in a file of its own. It then moves to the closest existing class or file in which it ends in
the same way and its neighbours still pass. Failing that, it stays in its own file.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from ...policies.facts import SuiteRun
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.gates.results import family
from ..code.source import Source
from ..code.syntax import Function, functions_of
from ..code.text import EditError
from ..job import Job
from .endings import Ending, ending_of
from .generated import Generated
from .homes import Home, files_for, homes_in
from .move import Moved, move

_MOST_TRIES = 4
_CLASSES_IN_A_FILE = 2
_NEIGHBOURS = 2


def folder_for(job: Job) -> str:
    """The test app or folder that is nearest to the code, for a new file."""
    return str(PurePosixPath(job.codebase.new_test_path("", job.plan.nearest_tests)).parent)


def try_in_place(job: Job, path: str, code: str, tests: Sequence[str], purpose: str) -> tuple[str, SuiteRun]:
    """The tree with the test, and a run that has the results of that test only, under its final ids."""
    new = Generated(Source(path, code))
    tree = new.source.write(job.workspace, job.start_tree)
    run = job.executor.run_tests(tree, tests, purpose=purpose)
    alone = _Alone(job, new, run)
    if not new.can_move or alone.will_be_dropped:
        return tree, run
    broken: set[str] = set()
    for home, moved in islice(_moves(job, new, alone, broken), _MOST_TRIES):
        placed = moved.source.write(job.workspace, job.start_tree)
        test = f"{home.source.path}::{moved.name}"
        neighbours = _neighbours(moved)
        again = job.executor.run_tests(placed, [test, *neighbours], purpose=f"{purpose}, in {home.source.path}")
        own = _only(again, test)
        if again.collection_errors or all(result.unlisted for result in again.results):
            broken.add(home.source.path)
        elif alone.is_matched_by(own, home, moved) and _are_unharmed(job, neighbours, again):
            return placed, own
    return tree, run


class _Alone:
    """What the test did in a file of its own, and so what it must do in another."""

    def __init__(self, job: Job, new: Generated, run: SuiteRun) -> None:
        self._new = new
        self._endings = [ending_of(result, new.source) for result in run.results]
        self.is_unlisted = not run.results or any(result.unlisted for result in run.results)
        is_green = bool(run.results) and len(run.having("passed")) == len(run.results)
        gates = job.phase.gates
        self.will_be_dropped = is_green and has_trait(gates, Trait.RED) and not has_trait(gates, Trait.MAY_PASS)
        # An error that the report does not name may only mean that the test lacks a database or a fixture.
        self.may_be_stuck = not run.results or any(_is_stuck(ending, job.issue.text) for ending in self._endings)

    def suits(self, home: Home) -> bool:
        """Running vouches only for the part of the test that ran. The class must not be able to change the rest."""
        for ending in self._endings:
            if ending.status == "passed":
                continue
            unseen = max(ending.step, 0) + ending.was_checked
            is_whole = ending.was_checked and unseen == len(self._new.steps)
            if not is_whole and not home.has_bases_of(self._new):
                return False
            if home.has_set_up() and self._new.checks_from(unseen):
                return False
        return True

    def is_matched_by(self, run: SuiteRun, home: Home, moved: Moved) -> bool:
        endings = [ending_of(result, moved.source) for result in run.results]
        if not endings or any(result.unlisted for result in run.results):
            return False
        if any(ending.status not in ("passed", "failed") for ending in endings):
            return False
        if not self._endings:
            return True
        if len(endings) != len(self._endings):
            return False
        pairs = list(zip(self._endings, endings, strict=True))
        reworded = home.is_unittest and isinstance(self._new.holders[0], Function)
        if all(before.is_like(after, reworded=reworded) for before, after in pairs):
            return self.suits(home)
        return self.may_be_stuck and all(_got_further(before, after) for before, after in pairs)


def _is_stuck(ending: Ending, report: str) -> bool:
    if ending.status == "error":
        return True
    failure = ending.failure
    return failure is not None and failure.kind == "exception" and failure.type not in report


def _got_further(before: Ending, after: Ending) -> bool:
    """Passing is not further: the class may just hide the bug."""
    if after.status != "failed" or after.failure is None or before.failure is None:
        return False
    if after.step != before.step:
        return after.step > before.step
    return after.was_checked or (after.failure.passes_through_source and not before.failure.passes_through_source)


def _moves(job: Job, new: Generated, alone: _Alone, broken: set[str]) -> Iterator[tuple[Home, Moved]]:
    """The caller adds to `broken` each file that turns out not to load, or not to be run."""
    for path in files_for(job, new, any_will_do=alone.is_unlisted):
        source = Source.read(job.workspace, job.start_tree, path)
        homes = list(homes_in(job, new, source))
        classes = [home for home in homes[:-1] if alone.may_be_stuck or alone.suits(home)]
        for home in [*classes[:_CLASSES_IN_A_FILE], *homes[-1:]]:
            if path not in broken:
                with suppress(EditError):
                    yield home, move(new, home, job.codebase)


def _neighbours(moved: Moved) -> list[str]:
    """The old tests that come next, which are the first to meet whatever the new one leaves behind."""
    names = [name for name in functions_of(moved.source.module) if name.rpartition("::")[2].startswith("test")]
    own = [at for at, name in enumerate(names) if f"{name}::".startswith(f"{moved.name}::")]
    others = [*names[own[-1] + 1 :], *reversed(names[: own[0]])]
    return [f"{moved.source.path}::{name}" for name in others[:_NEIGHBOURS]]


def _only(run: SuiteRun, test: str) -> SuiteRun:
    def is_own(name: str) -> bool:
        return f"{family(name)}::".startswith(f"{test}::")

    results = tuple(result for result in run.results if is_own(result.id))
    return run.model_copy(update={"results": results, "unreported": tuple(filter(is_own, run.unreported))})


def _are_unharmed(job: Job, neighbours: list[str], run: SuiteRun) -> bool:
    failing = [result.id for result in run.results if family(result.id) in neighbours and result.failure]
    if not failing:
        return True
    before = job.project.once(job.start_tree, failing, "run its neighbours without the new test")
    return not before.having("passed")
