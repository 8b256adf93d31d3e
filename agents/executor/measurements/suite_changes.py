"""Compares the tests that a change touched with what they were."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ....policies.evidence import Evidence
from ....policies.facts import NO_TIME, CaseResult, SuiteRun
from ....policies.gates.results import family
from ....policies.gates.suite_changes import Loss, SuiteChanges
from ..project import Project
from .disturbance import disturbed
from .other_languages import ForeignTouched, touched_by
from .rework import Rework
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
    watched = [test for test in before.having("passed") if touched.is_shared or test.partition("::")[0] in paths]
    after = touched.after = project.caught_up(touched.after, watched, "changed tests")
    no_time = tuple(test for test in watched if after[test] == NO_TIME)
    watched = [test for test in watched if after[test] != NO_TIME]
    if isinstance(touched, ForeignTouched):
        reds = set(evidence.frozen_tests) if evidence.whole else set[str]()
        found = list(touched.losses(watched, before, offered, reds))
        lost = _unless_flaky(project, touched, [loss.subject for loss in found if loss.how == "not-passing"])
        losses = [loss for loss in found if loss.how != "not-passing" or loss.subject in lost]
    else:
        losses = _losses(project, evidence, Rework(project, touched), watched, before, offered)
    if evidence.whole and touched.modules and not isinstance(touched, ForeignTouched):
        losses += disturbed(project, touched, before)
    added = [test for test in after.having("passed") if test not in before.results and family(test) in touched.edited]
    failing = () if evidence.whole else after.having("failed", "error")
    broken = {test: after.text(test) for test in failing if touched.is_new(test, before) and test not in offered}
    return SuiteChanges(tree=evidence.tree, losses=tuple(losses), added=tuple(added), broken=broken, no_time=no_time)


def _losses(
    project: Project, evidence: Evidence, rework: Rework, watched: list[str], before: Statuses, offered: set[str]
) -> list[Loss]:
    touched = rework.touched
    not_offered = [test for test in watched if test not in offered]
    losses = list(_not_passing(project, touched, rework, not_offered, before))
    losses += _reworked(project, evidence, rework, watched)
    for change in touched.changes:
        if change.kind == "tests" and change.status != "added" and not change.path.endswith(".py"):
            losses.append(Loss(subject=change.path, how="removed" if change.status == "deleted" else "rewritten"))
    return losses


def _before(project: Project, evidence: Evidence, touched: Touched) -> Statuses:
    base = project.workspace.base_tree
    if evidence.whole or touched.is_shared:
        return Statuses(selection(project, evidence.tree).run(base, "baseline"))
    old = [
        change.path for change in touched.changes if change.status != "added" and project.codebase.is_test(change.path)
    ]
    return Statuses(project.once(base, old, "baseline") if old else SuiteRun(tree=base))


def _not_passing(
    project: Project, touched: Touched, rework: Rework, watched: list[str], before: Statuses
) -> Iterator[Loss]:
    """Tests that are skipped, deselected or failing now, under their old names or their new ones."""
    after = touched.after
    then = Counter(map(family, watched))
    now = Counter(map(family, after.having("passed")))
    moved = Counter(_last(test) for test in after.having("passed") if test not in before.results)
    lost: list[str] = []
    for test in watched:
        if after[test] == "passed":
            continue
        name = family(test)
        if after[test] == "missing":
            if now[rework.successor(name) or name] >= then[name] or name in rework.altered:
                continue
            if name not in touched.old and moved[_last(test)] > 0:  # inherited or generated, so it has no syntax
                moved[_last(test)] -= 1
                continue
        lost.append(test)
    return (
        Loss(subject=test, how="not-passing", passed=True, detail=f"{after[test]}\n{after.text(test)}".strip())
        for test in _unless_flaky(project, touched, lost)
    )


def _unless_flaky(project: Project, touched: Touched, lost: list[str]) -> list[str]:
    for _ in range(2):
        if failing := [test for test in lost if touched.after[test] in ("failed", "error")]:
            fine = set(Statuses(project.run(touched.tree, failing, "flaky or broken")).having("passed"))
            lost = [test for test in lost if test not in fine]
    return lost


def _last(test: str) -> str:
    return test[len(family(test).rpartition("::")[0]) :]


def _reworked(project: Project, evidence: Evidence, rework: Rework, watched: Sequence[str]) -> Iterator[Loss]:
    cases: dict[str, list[str]] = {}
    old_tests: list[str] = []
    for name in rework.altered:
        cases[name] = [test for test in watched if _is_case_of(test, name)]
        old_tests += cases[name]
    lines = _lost_lines(project, evidence, rework.touched, old_tests)
    reds = {family(test) for test in evidence.frozen_tests} if evidence.whole else set[str]()
    for name, detail in rework.altered.items():
        yield Loss(
            subject=name,
            how="rewritten" if name in rework.touched.new else "removed",
            passed=bool(cases[name]),
            lines=tuple(dict.fromkeys(line for test in cases[name] for line in lines.get(test, ()))),
            values=rework.lost_values(name) if cases[name] else (),
            now_red=any(_is_case_of(red, name) for red in reds),
            detail=detail,
        )


def _is_case_of(test: str, function: str) -> bool:
    """Also through inheritance, within the function's file."""
    ours = family(test).split("::")
    theirs = function.split("::")
    return ours == theirs or (len(theirs) > 2 and (ours[0], ours[-1]) == (theirs[0], theirs[-1]))


def _lost_lines(project: Project, evidence: Evidence, touched: Touched, old_tests: list[str]) -> dict[str, list[str]]:
    """What the old tests run of the new source, and the touched files' tests now do not."""
    if not old_tests:
        return {}
    tree, modules = touched.tree, touched.modules
    old = project.executor.run_tests(project.with_old_tests(tree), old_tests, purpose="coverage", trace=True)
    lost = {result.id: _lines(result) for result in old.results if result.status == "passed"}
    # The tests on trial have been traced already, and they are most often what stands in the old ones' place.
    results = evidence.runs[0].results if evidence.runs else ()
    traced = [result for result in results if result.id.partition("::")[0] in modules]
    lost = _less_run_by(traced, lost)
    if modules and any(lost.values()):
        lost = _less_run_by(project.executor.run_tests(tree, modules, purpose="coverage", trace=True).results, lost)
    return lost


def _less_run_by(results: Sequence[CaseResult], lost: dict[str, list[str]]) -> dict[str, list[str]]:
    kept: set[str] = set()
    for result in results:
        if result.status in ("passed", "failed"):
            kept.update(_lines(result))
    still_lost: dict[str, list[str]] = {}
    for test, lines in lost.items():
        still_lost[test] = [line for line in lines if line not in kept]
    return still_lost


def _lines(result: CaseResult) -> list[str]:
    return [f"{path}:{number}" for path, numbers in result.lines.items() for number in numbers]
