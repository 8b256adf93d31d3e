"""Runs the base's own tests against the old source and the new, and tells a regression from a flaky test."""

import time
from collections.abc import Sequence

from ....policies.evidence import Evidence
from ....policies.facts import NO_TIME, OUTSIDE_TESTS, SuiteRun
from ....policies.gates.regressions import FAILURES_THAT_PROVE, Regressions, Suspect
from ....policies.gates.results import family
from ..project import Project
from .selection import Selection, selection, worth_another_run
from .statuses import Statuses, merged

_RETRIES = 4  # a test that fails every other time then looks like a regression once in a thousand
_MOST_SUSPECTS = 50
_MOST_ROUNDS = 60
_ROUNDS_FOR_A_REPEAT = 10  # a test that has not failed again by then fails too rarely to compare


def regressions(project: Project, evidence: Evidence) -> Regressions:
    base = project.workspace.base_tree
    head = project.with_old_tests(evidence.tree)
    chosen = selection(project, evidence.tree)
    before = Statuses(chosen.run(base, "baseline"))
    never_listed = _never_listed(project, before)
    compared = chosen
    if before.run.out_of_time:
        before, compared = _finish_the_nearest(chosen, evidence.tree, before)
    passing = before.having("passed")
    after = Statuses(compared.run(head, "regressions")) if passing and head != base else before
    after = project.caught_up(after, passing, "regressions")
    lost = [test for test in passing if after[test] not in ("passed", NO_TIME)]
    lost += [test for test in after.having("error") if test.endswith(OUTSIDE_TESTS) and before[test] == "passed"]
    reworked = set(evidence.suite_changes.reworked) if evidence.suite_changes else set[str]()
    left_alone = [test for test in lost if test not in reworked]
    answered = [
        Suspect(id=test, before=("passed",), after=(after[test],), reworked=True) for test in lost if test in reworked
    ]
    return Regressions(
        tree=evidence.tree,
        passed_before=len(passing),
        already_failing=(*before.run.collection_errors, *before.having("failed", "error")),
        suspects=(*_examine(project, left_alone, after, compared), *answered),
        canary_failed=before.believable and after.believable,
        left_out=len(before.run.unreported) if before.run.out_of_time else 0,
        unaffected=compared.unaffected,
        unreached=chosen.unreached or never_listed,
        no_time=tuple(test for test in passing if after[test] == NO_TIME),
    )


def _finish_the_nearest(chosen: Selection, tree: str, first: Statuses) -> tuple[Statuses, Selection]:
    """The suite's own order knows nothing of the change, so what the time limit cut off gets a run of its own.

    Returns all that is known of the base, and what to run on the head, which need not try the rest.
    """
    project = chosen.project
    base = project.workspace.base_tree
    late, unaffected = worth_another_run(project, tree, first.run.unreported)
    again = project.once(base, late, "baseline") if late else SuiteRun(tree=base)
    unreported = again.unreported if again.out_of_time else ()
    before = merged(base, [first.run, again]).model_copy(update={"unreported": unreported})
    batches = (tuple(first.having("passed")), tuple(Statuses(again).having("passed")))
    compared = Selection(project, tuple(filter(None, batches)), (*chosen.unaffected, *unaffected))
    return Statuses(before), compared


def _never_listed(project: Project, before: Statuses) -> tuple[str, ...]:
    """Every test file, if the time ran out while the suite was still being collected."""
    run = before.run
    return tuple(project.codebase.test_files) if run.out_of_time and not (run.results or run.unreported) else ()


def _examine(project: Project, lost: list[str], after: Statuses, compared: Selection) -> tuple[Suspect, ...]:
    families = set(map(family, after.results))
    replaced = {test for test in lost if after[test] == "missing" and _named_by_source(project, test, after, families)}
    waiting = [test for test in lost if test not in replaced]
    found = [Suspect(id=test, before=("passed",), after=("missing",), replaced=True) for test in sorted(replaced)]
    # Batches go on only while all are excused: after one true regression, the rest are taken at first sight.
    while waiting and not any(suspect.is_regression for suspect in found):
        found += _retry(project, waiting[:_MOST_SUSPECTS], after, compared)
        del waiting[:_MOST_SUSPECTS]
    return (*found, *(Suspect(id=test, before=("passed",), after=(after[test],)) for test in waiting))


def _named_by_source(project: Project, test: str, after: Statuses, families: set[str]) -> bool:
    if after.run.out_of_time or after.run.unreported:
        return False
    in_tests = project.workspace.classes.of(test.partition("::")[0]) == "tests"
    return not in_tests or (family(test) != test and family(test) in families)


def _retry(project: Project, tests: list[str], after: Statuses, compared: Selection) -> list[Suspect]:
    """Alone and warm first, which is cheap. What passes so may need its neighbours, or a cold start, to fail."""
    trees = (project.workspace.base_tree, after.run.tree)
    seen = _histories(project, trees, tests, tests, _RETRIES)
    _run_until_settled(project, trees, seen)
    entangled = [test for test, (then, now) in seen.items() if set(now) == {"passed"} or "passed" not in then]
    for batch in compared.batches:
        among = [test for test in entangled if not batch or test in batch or test.partition("::")[0] in batch]
        if among:
            seen |= _histories(project, trees, among, batch, 2, cold=True)
    return [
        Suspect(id=test, before=("passed", *then), after=(after[test], *now), text=after.text(test))
        for test, (then, now) in seen.items()
    ]


def _run_until_settled(project: Project, trees: tuple[str, str], seen: dict[str, tuple[list[str], list[str]]]) -> None:
    """A test that fails now and then was flaky already, or the change made it so. More runs tell which."""
    deadline = time.monotonic() + project.search_seconds
    for _ in range(_MOST_ROUNDS - _RETRIES):
        unsettled = [test for test, (then, now) in seen.items() if _is_unsettled(then, now)]
        if not unsettled or time.monotonic() > deadline:
            return
        for test, (then, now) in _histories(project, trees, unsettled, unsettled, 1).items():
            seen[test][0].extend(then)
            seen[test][1].extend(now)


def _is_unsettled(then: list[str], now: list[str]) -> bool:
    if set(then) != {"passed"} or "passed" not in now:
        return False
    failures = len(now) - now.count("passed")
    return failures < FAILURES_THAT_PROVE if failures else len(now) < _ROUNDS_FOR_A_REPEAT


def _histories(
    project: Project,
    trees: tuple[str, str],
    tests: Sequence[str],
    scope: Sequence[str],
    times: int,
    *,
    cold: bool = False,
) -> dict[str, tuple[list[str], list[str]]]:
    old_tree, new_tree = trees
    old = [Statuses(project.run(old_tree, scope, "flaky or broken", cold=cold)) for _ in range(times)]
    new = [Statuses(project.run(new_tree, scope, "flaky or broken", cold=cold)) for _ in range(times)]
    return {test: (_history(test, old), _history(test, new)) for test in tests}


def _history(test: str, runs: Sequence[Statuses]) -> list[str]:
    """A run that had no time for the test says nothing about it."""
    return [run[test] for run in runs if run[test] != NO_TIME]
