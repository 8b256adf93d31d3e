"""Finds the flaky tests of the base, and the cause of each, by varying one thing at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary

from .....policies.facts import Failure
from .....policies.gates.flaky import Cause, Flake, Rate
from .....policies.gates.results import family
from ...project import Project
from ..selection import SMALL_FILES
from ..statuses import Statuses
from .trials import Trial, passed, round_of

_CAUSES: tuple[Cause, ...] = ("clock", "order", "randomness", "hash seed", "time zone", "timing")
_ROUNDS = 5
_FIRST_ROUND_SECONDS = 600
_CONTROLS = 12
_MOST_FLAKES = 20


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    test: str
    cause: Cause
    detail: str
    failing: Trial  # the smallest that was seen to fail
    passing: tuple[Trial, ...]
    failure: Failure | None
    rate: Rate
    polluters: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()

    @property
    def fact(self) -> Flake:
        text = (self.failure.text or self.failure.message)[-1200:] if self.failure else ""
        return Flake(test=self.test, cause=self.cause, detail=self.detail, before=self.rate, text=text)


@dataclass
class Study:
    project: Project
    control: Trial
    runs: list[tuple[Trial, Statuses]] = field(default_factory=list[tuple[Trial, Statuses]])
    diagnoses: list[Diagnosis] = field(default_factory=list[Diagnosis])
    unexamined: list[str] = field(default_factory=list[str])

    def run(self, trial: Trial) -> Statuses:
        self.runs.append((trial, trial.run(self.project, self.project.workspace.base_tree)))
        return self.runs[-1][1]

    def outcomes(self, test: str, cause: Cause | None) -> list[tuple[Trial, bool]]:
        seen = ((trial, passed(run, test)) for trial, run in self.runs if trial.varies == cause)
        return [(trial, outcome) for trial, outcome in seen if outcome is not None]

    def seen(self, test: str) -> set[bool]:
        outcomes = [passed(run, test) for _, run in self.runs]
        return {outcome for outcome in outcomes if outcome is not None}

    @property
    def always_failing(self) -> tuple[str, ...]:
        broken = self.runs[0][1].run.collection_errors
        return (*(test for test in self.control.tests if self.seen(test) == {False}), *broken)

    def holds(self, trial: Trial, test: str, outcome: bool, times: int = 1) -> bool:
        return all(passed(self.run(trial), test) is outcome for _ in range(times))


_STUDIES = WeakKeyDictionary[object, dict[tuple[str, ...], Study]]()


def study_of(project: Project, files: tuple[str, ...], seconds: float) -> Study:
    """It is of the base, which no agent can change, so the strategies and the gate may share it."""
    known = _STUDIES.setdefault(project.executor, {})
    if files not in known:
        known[files] = _study(project, files, seconds)
    return known[files]


def _study(project: Project, files: tuple[str, ...], seconds: float) -> Study:
    started = time.monotonic()
    today = datetime.now(UTC).date()
    first = Trial(None, files).run(project, project.workspace.base_tree)
    tests = tuple(first.having("passed", "failed", "error"))
    study = Study(project, Trial(None, tests))
    study.runs.append((study.control, first))
    for number in range(_ROUNDS if tests else 0):
        limit = seconds if number else max(seconds, _FIRST_ROUND_SECONDS)
        for trial in (*round_of(number, tests, _others(project, files), today), study.control):
            if time.monotonic() - started < limit:
                study.run(trial)
    suspects = [test for test in tests if len(study.seen(test)) > 1]
    for _ in range(_CONTROLS if suspects else 0):  # or a coin's toss would be blamed on whatever was varied
        if time.monotonic() - started < max(seconds, 2 * _FIRST_ROUND_SECONDS):
            study.run(study.control)
    done: set[str] = set()
    for test in suspects:
        if len(done) >= _MOST_FLAKES:
            study.unexamined.append(test)
        elif family(test) not in done and (found := list(_diagnose(study, test))):
            study.diagnoses += found
            done.add(family(test))
    return study


def _others(project: Project, files: Sequence[str]) -> list[str]:
    """Test files outside the target that might pollute it: all of a small suite, else some of its neighbours."""
    others = [path for path in project.codebase.test_files if path not in files]
    if len(others) <= SMALL_FILES:
        return others
    folders = {PurePosixPath(path).parent for path in files}
    return [path for path in others if PurePosixPath(path).parent in folders and path < max(files)][-SMALL_FILES:]


def _diagnose(study: Study, test: str) -> Iterator[Diagnosis]:
    controls = [outcome for _, outcome in study.outcomes(test, None)]
    unsteady = len(set(controls)) > 1
    found = of_clock = False
    causes: tuple[Cause, ...] = ("clock", "timing") if unsteady else _CAUSES
    for cause in causes:
        # Near midnight another zone has another date, so a test of the date would be blamed on both.
        if cause == "time zone" and of_clock:
            continue
        seen = study.outcomes(test, cause)
        # The real clock is no control for a set one: the dates of files, for one, do not move with it.
        if cause != "clock" and controls and (not unsteady or cause == "timing"):
            seen.append((replace(study.control, varies=cause), controls[0] or unsteady))
        if unsteady:
            times = 4
        elif found:
            times = 2
        else:
            times = 1
        if diagnosis := _blame(study, test, cause, seen, times, unsteady=unsteady):
            yield diagnosis
            found = True
            of_clock = of_clock or cause == "clock"
            if unsteady:
                return
    failures = [(trial, run) for trial, run in study.runs if passed(run, test) is False]
    if not found and (unsteady or any(trial.varies != "clock" for trial, _ in failures)):
        trial, run = failures[0]
        yield Diagnosis(
            test=test,
            cause="unknown",
            detail="identical runs end differently, which points to a race or to something outside the process",
            failing=trial,
            passing=(study.control,),
            failure=run.failure(test),
            rate=Rate(failures=len(failures), runs=sum(passed(run, test) is not None for _, run in study.runs)),
        )


def _blame(
    study: Study, test: str, cause: Cause, seen: Sequence[tuple[Trial, bool]], times: int, *, unsteady: bool
) -> Diagnosis | None:
    """A cause counts only if the same difference brings the same two results again."""
    bad = [trial for trial, outcome in seen if not outcome]
    good = [trial for trial, outcome in seen if outcome]
    if not bad or not good:
        return None
    if cause == "order":
        return _order(study, test, bad[0], good[0], times)
    scopes: list[tuple[str, ...]] = [(test,)]
    if cause != "clock":
        scopes.append(study.control.tests)
    is_race = unsteady and cause == "timing"
    for tests in scopes:
        failing = bad[0].of(*tests)
        passing = [trial.of(*tests) for trial in good]
        if not study.holds(failing, test, False, times):
            continue
        failure = study.runs[-1][1].failure(test)
        if is_race or study.holds(passing[0], test, True, times):
            detail = f"it fails {failing}"
            if not is_race:
                detail += f", and passes {passing[0]}"
            rate = _rate(study, test, cause)
            return Diagnosis(
                test=test, cause=cause, detail=detail, failing=failing, passing=(*passing,), failure=failure, rate=rate
            )
    return None


def _order(study: Study, test: str, bad: Trial, good: Trial, times: int) -> Diagnosis | None:
    alone = bad.of(test)
    fine = passed(study.run(alone), test)
    if fine is None:
        return None
    other = bad if fine else good
    run = study.run(other)
    culprits = least(before(run, test), lambda tests: study.holds(alone.of(*tests, test), test, not fine))
    pair = alone.of(*culprits, test)
    failing, passing = (pair, alone) if fine else (alone, pair)
    if not culprits or not (study.holds(passing, test, True, times) and study.holds(failing, test, False, times)):
        return None
    names = ", ".join(culprits[:3])
    if len(culprits) > 3:
        names += f" and {len(culprits) - 3} more"
    return Diagnosis(
        test=test,
        cause="order",
        detail=f"it {'fails' if fine else 'passes only'} after {names}",
        failing=failing,
        passing=(passing,),
        failure=study.runs[-1][1].failure(test),
        rate=_rate(study, test, "order"),
        polluters=culprits if fine else (),
        needs=() if fine else culprits,
    )


def before(run: Statuses, test: str) -> tuple[str, ...]:
    order = list(run.results)
    return tuple(order[: order.index(test)]) if test in order else ()


def least(tests: tuple[str, ...], enough: Callable[[tuple[str, ...]], bool]) -> tuple[str, ...]:
    """Few of the tests that are still enough, by bisection that also finds tests which only matter together."""

    def search(head: tuple[str, ...], part: tuple[str, ...], tail: tuple[str, ...]) -> tuple[str, ...]:
        if len(part) <= 1:
            return part
        early = part[: len(part) // 2]
        late = part[len(part) // 2 :]
        for half in (late, early):
            if enough((*head, *half, *tail)):
                return search(head, half, tail)
        if len(head) + len(tail) > len(tests) // 2:  # it takes many, and naming them all helps nobody
            return part
        early = search(head, early, (*late, *tail))
        return (*early, *search((*head, *early), late, tail))

    return search((), tests, ())


def _rate(study: Study, test: str, cause: Cause) -> Rate:
    outcomes = [outcome for _, outcome in study.outcomes(test, cause)]
    return Rate(failures=outcomes.count(False), runs=len(outcomes))
