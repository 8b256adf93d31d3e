"""Compares the tests that a change touched with what they were."""

from collections.abc import Sequence

from ....policies.evidence import Evidence
from ....policies.facts import NO_TIME, SuiteRun
from ....policies.gates.proof import FAILING
from ....policies.gates.results import family, file_of
from ....policies.gates.suite_changes import Loss, SuiteChanges
from ..project import Project
from .disturbance import disturbed
from .other_languages import ForeignTouched, touched_by
from .rework.idle import idle_tests
from .rework.losses import losses as python_losses
from .selection import selection
from .statuses import Statuses
from .touched import Touched


def suite_changes(project: Project, evidence: Evidence) -> SuiteChanges:
    touched = touched_by(project, evidence.tree)
    if not touched.changes:
        return SuiteChanges(tree=evidence.tree)
    before = _before(project, evidence, touched)
    offered = set[str]() if evidence.whole else {result.id for run in evidence.runs[:1] for result in run.results}
    paths = {change.path for change in touched.changes}
    watched = [test for test in before.having("passed") if touched.is_shared or file_of(test) in paths]
    after = touched.after = project.caught_up(touched.after, watched, "changed tests")
    no_time = tuple(test for test in watched if after[test] == NO_TIME)
    watched = [test for test in watched if after[test] != NO_TIME]

    # The old tests as they were written, on the new source.
    as_written = before
    if evidence.whole and watched:
        as_written = Statuses(
            selection(project, evidence.tree).run(project.with_old_tests(evidence.tree), "regressions")
        )
    broken = _broken_and_reworked(touched, before, as_written, watched) if evidence.whole else []
    failing = [test for test in watched if after[test] in FAILING and test not in offered]
    # What ends the same way with the old tests as with the new is the source's doing, and for `no-regressions`.
    compared = [test for test in watched if test in broken or as_written[test] in ("passed", NO_TIME)]
    losses = _now_failing(touched, evidence, before, [test for test in failing if test in compared])
    compared = [test for test in compared if test not in failing]

    idle: tuple[str, ...] = ()
    if isinstance(touched, ForeignTouched):
        losses += touched.losses(compared, before, offered, dict.fromkeys(broken, as_written))
    else:
        losses += python_losses(touched, before, compared, dict.fromkeys(broken, as_written))
        if evidence.whole and touched.modules:
            losses += disturbed(project, touched, before)
            idle = idle_tests(touched, evidence)
    added = [test for test in after.having("passed") if test not in before.results and family(test) in touched.edited]
    not_red = () if evidence.whole else after.having("failed", "error")
    return SuiteChanges(
        tree=evidence.tree,
        losses=tuple(losses),
        reworked=tuple(broken),
        added=tuple(added),
        idle=idle,
        no_worse=_no_worse(before, after),
        broken={test: after.text(test) for test in not_red if touched.is_new(test, before) and test not in offered},
        no_time=no_time,
    )


def _before(project: Project, evidence: Evidence, touched: Touched) -> Statuses:
    base = project.workspace.base_tree
    if evidence.whole or touched.is_shared:
        return Statuses(selection(project, evidence.tree).run(base, "baseline"))
    old = touched.old_batch
    return Statuses(project.once(base, old, "baseline") if old else SuiteRun(tree=base))


def _broken_and_reworked(touched: Touched, before: Statuses, as_written: Statuses, tests: Sequence[str]) -> list[str]:
    """The tests that the new source breaks, and that the change's test side makes end in another way."""
    found: list[str] = []
    for test in tests:
        old, new = as_written[test], touched.after[test]
        if old not in ("passed", "missing", NO_TIME) and new not in (old, *FAILING):
            found.append(test)
    unedited = [test for test in found if touched.after[test] == "passed" and not touched.wrote(test, before)]
    unedited = [test for test in unedited if as_written[test] != "unloadable"]
    flaky = set(unedited) - set(_unless_flaky(touched.project, as_written.run.tree, unedited))
    return [test for test in found if test not in flaky]


def _now_failing(touched: Touched, evidence: Evidence, before: Statuses, tests: list[str]) -> list[Loss]:
    """In a finished change, an edited test that fails, or a file that does not load, is for `new-tests-pass`."""
    after = touched.after
    if evidence.whole:
        tests = [test for test in tests if after[test] != "unloadable" and not touched.wrote(test, before)]
    return [
        Loss(subject=test, how="not-passing", passed=True, detail=f"{after[test]}\n{after.text(test)}".strip())
        for test in _unless_flaky(touched.project, touched.tree, tests)
    ]


def _unless_flaky(project: Project, tree: str, failing: list[str]) -> list[str]:
    for _ in range(2):
        if failing:
            fine = set(Statuses(project.run(tree, failing, "flaky or broken")).having("passed"))
            failing = [test for test in failing if test not in fine]
    return failing


def _no_worse(before: Statuses, after: Statuses) -> tuple[str, ...]:
    """Tests with a new id that end as old ones did: they were renamed, or they lack what those lack."""
    known: set[tuple[str, str]] = set()
    gone_xfails = 0
    for test in before.having("failed", "error", "xfailed"):
        failure = before.failure(test)
        is_gone = test not in after.results
        if before[test] == "xfailed":
            gone_xfails += is_gone
        elif failure and (is_gone or (failure.kind == "exception" and not failure.passes_through_source)):
            known.add((failure.type, failure.headline))
    found: list[str] = []
    for test in after.having("failed", "error"):
        failure = after.failure(test)
        if test not in before.results and failure and (failure.type, failure.headline) in known:
            found.append(test)
    new_xfails = [test for test in after.having("xfailed") if test not in before.results]
    return (*found, *new_xfails) if len(new_xfails) <= gone_xfails else tuple(found)
