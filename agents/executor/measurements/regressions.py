"""Runs the base's own tests against the old source and the new, and tells a regression from a flaky test."""

from collections.abc import Sequence

from ....policies.evidence import Evidence
from ....policies.facts import NO_TIME
from ....policies.gates.regressions import Regressions, Suspect
from ....policies.gates.results import family
from ..project import Project
from .selection import Selection, selection
from .statuses import Statuses

_RETRIES = 4  # a test that fails every other time then looks like a regression once in a thousand
_MOST_SUSPECTS = 50


def regressions(project: Project, evidence: Evidence) -> Regressions:
    base = project.workspace.base_tree
    head = project.with_old_tests(evidence.tree)
    chosen = selection(project, evidence.tree)
    before = Statuses(chosen.run(base, "baseline"))
    passing = before.having("passed")
    # What the base did not finish cannot be compared, so the head need not try it.
    compared = Selection(project, (tuple(passing),)) if before.run.out_of_time else chosen
    after = Statuses(compared.run(head, "regressions")) if passing and head != base else before
    after = project.caught_up(after, passing, "regressions")
    lost = [test for test in passing if after[test] not in ("passed", NO_TIME)]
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
        unaffected=chosen.unaffected,
        unreached=chosen.unreached or _never_listed(project, before),
        no_time=tuple(test for test in passing if after[test] == NO_TIME),
    )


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
    while waiting and not any(_is_regression(suspect) for suspect in found):
        found += _retry(project, waiting[:_MOST_SUSPECTS], after, compared)
        del waiting[:_MOST_SUSPECTS]
    return (*found, *(Suspect(id=test, before=("passed",), after=(after[test],)) for test in waiting))


def _is_regression(suspect: Suspect) -> bool:
    return not suspect.replaced and set(suspect.before) == {"passed"} and "passed" not in suspect.after


def _named_by_source(project: Project, test: str, after: Statuses, families: set[str]) -> bool:
    if after.run.out_of_time or after.run.unreported:
        return False
    in_tests = project.workspace.classes.of(test.partition("::")[0]) == "tests"
    return not in_tests or (family(test) != test and family(test) in families)


def _retry(project: Project, tests: list[str], after: Statuses, compared: Selection) -> list[Suspect]:
    """Alone first, which is cheap. A test that passes alone may have been broken by another: then as a suite."""
    trees = (project.workspace.base_tree, after.run.tree)
    seen = _histories(project, trees, tests, tests, _RETRIES)
    entangled = [test for test, (then, now) in seen.items() if set(now) == {"passed"} or "passed" not in then]
    for batch in compared.batches:
        among = [test for test in entangled if not batch or test in batch or test.partition("::")[0] in batch]
        if among:
            seen |= _histories(project, trees, among, batch, 2)
    return [
        Suspect(id=test, before=("passed", *then), after=(after[test], *now), text=after.text(test))
        for test, (then, now) in seen.items()
    ]


def _histories(
    project: Project, trees: tuple[str, str], tests: Sequence[str], scope: Sequence[str], times: int
) -> dict[str, tuple[list[str], list[str]]]:
    old_tree, new_tree = trees
    old = [Statuses(project.run(old_tree, scope, "flaky or broken")) for _ in range(times)]
    new = [Statuses(project.run(new_tree, scope, "flaky or broken")) for _ in range(times)]
    return {test: (_history(test, old), _history(test, new)) for test in tests}


def _history(test: str, runs: Sequence[Statuses]) -> list[str]:
    """A run that had no time for the test says nothing about it."""
    return [run[test] for run in runs if run[test] != NO_TIME]
