"""Tries the usual repairs for each cause, and keeps the first that holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ....policies.events import Noted
from ....policies.gates.flaky import Cause
from ....policies.gates.results import family
from ....policies.wording import counted
from ...code.source import Source
from ...code.text import EditError
from ...executor.measurements.maintenance.scope import test_files_of_target
from ...executor.measurements.maintenance.study import Diagnosis, Study, before, least, study_of
from ...executor.measurements.maintenance.trials import Trial, passed
from ...executor.project import Project
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from . import clock, order, seeds, set_order, sleeps

Repairs = Callable[[Project, str, Diagnosis], Iterator[str]]  # trees to try, the best first
_REPAIRS: dict[Cause, Repairs] = {
    "order": order.repairs,
    "hash seed": set_order.repairs,
    "randomness": seeds.repairs,
    "clock": clock.repairs,
    "time zone": clock.zone_repairs,
    "timing": sleeps.repairs,
}
_MOST_TRIED = 16
_MOST_POLLUTERS = 4


def repair_all(job: Job) -> Proposal | GiveUp:
    """Proposes only if every flaky test is repaired. Otherwise the model gets the rest, with the repairs so far."""
    return _repair(job, last=job.model is None or not job.model.uses_tools)


def repair_some(job: Job) -> Proposal | GiveUp:
    """For when the model has given up: proposes the repairs that hold, though other tests stay flaky."""
    return _repair(job, last=True)


def _repair(job: Job, *, last: bool) -> Proposal | GiveUp:
    """`last` means that no later strategy will do better, so a part of the work is worth proposing."""
    job.record(Noted(text="Varying one thing at a time: order, hash seed, randomness, clock, time zone, timing"))
    study = study_of(job.project, test_files_of_target(job.project, job.target), job.project.search_seconds)
    if not study.diagnoses:
        return Handover(reason=_nothing_found(study), final=True)
    refusals = job.feedback[len(job.feedback) - job.attempt :]  # one for each earlier attempt of this strategy
    tree = job.start_tree
    mended: list[Diagnosis] = []
    left: list[str] = []
    for flake in study.diagnoses:
        tests = [family(test) for test in (flake.test, *flake.polluters)]
        refused = any(test in refusal for refusal in refusals for test in tests)
        obstacle = _source_at_fault(job.project, flake)
        repaired = None
        if not refused and not obstacle:
            try:
                repaired = _mend(study, tree, flake, _MOST_POLLUTERS)
            except EditError as error:
                obstacle = str(error)
        if repaired:
            tree = repaired
            mended.append(flake)
        else:
            obstacle = obstacle or Source.of_test(job.workspace, tree, flake.test).problem
            left.append(f"{flake.fact} {obstacle}".strip())
    told = " ".join(left)
    if study.unexamined:
        told = f"{told} {len(study.unexamined)} more vary, and were not examined.".strip()
    # A tree that was refused in an earlier attempt is not proposed again.
    offered = job.notes / f"offered-{tree}"
    again = offered.exists() and offered.read_text() != str(job.attempt)
    if mended and not again and (last or not left):
        offered.write_text(str(job.attempt))
        job.workspace.restore(tree)
        causes = ", ".join(dict.fromkeys(flake.cause for flake in mended))
        count = len({family(flake.test) for flake in mended})
        summary = f"Repair {counted(count, 'flaky test')}: {causes}"
        return Proposal(summary=summary, tests=tuple(dict.fromkeys(flake.test for flake in mended)))
    if last or not left:
        told = told or " ".join(str(flake.fact) for flake in mended)
        return Handover(reason=f"{told} No rule repairs this.", findings=told, final=last)
    done = f"\nAlready repaired in the workspace: {', '.join(flake.test for flake in mended)}." if mended else ""
    failure = next(flake.fact.text for flake in study.diagnoses if flake not in mended)
    findings = f"Experiments found this, and no rule repairs it.\n{told}{done}\n{failure[-600:]}"
    return Handover(reason=f"No rule repairs {len(left)} of the flaky tests.", findings=findings, tree=tree)


def _nothing_found(study: Study) -> str:
    told = (
        f"No flaky test was found: {counted(len(study.control.tests), 'test')} ended the same way in {len(study.runs)} "
        "runs that varied order, hash seed, randomness, clock, time zone and timing. A higher --budget tries more."
    )
    if not study.control.tests:
        told = "No test of the target ran."
    if broken := study.always_failing:
        told += f" {len(broken)} always fail or do not load: {', '.join(broken[:5])}."
    return told


def _source_at_fault(project: Project, flake: Diagnosis) -> str:
    """Why the bug may be in the source and not in the test, if it may. A steady test would hide such a bug."""
    failure = flake.failure
    inside = [frame for frame in failure.frames if frame.origin != "outside"] if failure else []
    crashes = failure and failure.kind == "exception" and inside and inside[-1].origin == "source"
    # An error that the source raises on purpose, such as for a date that has passed, is the test's to avoid.
    if failure and crashes and flake.cause != "order":
        line = project.codebase.text(inside[-1].path).split("\n")[inside[-1].line - 1 :][:1]
        if flake.cause != "clock" or not "".join(line).lstrip().startswith("raise "):
            return f"The source raises {failure.type} at {inside[-1].path}:{inside[-1].line}, so the bug may be there."
    if flake.cause == "hash seed" and (name := set_order.promises_order(project, flake)):
        return f"The docstring of {name} promises an order, so the bug may be there."
    return ""


def _mend(study: Study, start: str, flake: Diagnosis, tries: int) -> str | None:
    """An earlier repair may have mended this test too."""
    project = study.project
    if flake.cause not in _REPAIRS:
        return None
    edited = start != project.workspace.base_tree
    if edited and passed(flake.failing.run(project, start), flake.test) and _relapse(study, start, flake) is None:
        return start
    partial: tuple[str, Diagnosis] | None = None
    for tree in islice(_REPAIRS[flake.cause](project, start, flake), _MOST_TRIED):
        if tree != start and passed(flake.failing.run(project, tree), flake.test) and _harmless(study, start, tree):
            if (relapse := _relapse(study, tree, flake)) is None:
                return tree
            partial = partial or (tree, relapse)
    if partial and partial[1].polluters and tries > 1:
        return _mend(study, *partial, tries - 1)
    return None


def _harmless(study: Study, start: str, tree: str) -> bool:
    project = study.project
    files = [change.path for change in project.workspace.changes(start, tree) if project.codebase.is_test(change.path)]
    trial = study.control.of(*dict.fromkeys([*files, *study.control.tests]))
    after = trial.run(project, tree)
    unsure = {each.test for each in study.diagnoses if each.cause in ("unknown", "timing", "clock")}
    lost = {*after.having("failed", "error", "skipped")} - unsure
    if after.run.collection_errors:
        return False
    if not lost:
        return True
    return lost.isdisjoint(trial.run(project, start).having("passed"))


def _relapse(study: Study, tree: str, flake: Diagnosis) -> Diagnosis | None:
    """What is left of the fault, in the other experiments in which the test or one of its cases failed."""
    project = study.project
    siblings = [test for test in study.control.tests if family(test) == family(flake.test)]
    cases = [test for test in siblings if any(study.seen(test))]  # those that have passed at least once
    trials: list[Trial] = []
    for test in cases:
        for trial, fine in study.outcomes(test, flake.cause):
            if not fine:
                trials.append(trial if flake.cause == "order" else trial.of(*cases))
    most = 8 if flake.cause == "order" else 2
    others = [trial for trial in dict.fromkeys(trials) if trial != flake.failing][:most]
    for trial in (*others, flake.passing[0]):
        run = trial.run(project, tree)
        if test := next((test for test in cases if passed(run, test) is False), None):
            if not flake.polluters:
                return flake
            return _with_new_polluters(project, tree, flake, trial.of(test), test, before(run, test))
    return None


def _with_new_polluters(
    project: Project, tree: str, flake: Diagnosis, alone: Trial, test: str, earlier: tuple[str, ...]
) -> Diagnosis:
    """The fewest of the earlier tests after which the test still fails."""

    def fails_after(tests: Sequence[str]) -> bool:
        return not passed(alone.of(*tests, test).run(project, tree), test)

    polluters = least(earlier, fails_after)
    return replace(flake, test=test, polluters=polluters, failing=alone.of(*polluters, test))
