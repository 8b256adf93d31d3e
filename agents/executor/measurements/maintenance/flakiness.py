"""Repeats the experiments on the edited tests, after seeing the old ones fail once more."""

from collections import Counter
from dataclasses import replace

from .....policies.evidence import Evidence
from .....policies.gates.flaky import Flake, Flakiness, Rate
from .....policies.gates.results import family
from ...project import Project
from ..statuses import Statuses
from ..touched import Touched
from .scope import test_files_of_target
from .study import Diagnosis, Study, study_of
from .trials import Trial, passed

_RARE = 3  # a failure that cannot be brought on must stay away for this many times as long as it took to show
_MOST_REPEATS = 200


def with_flakiness(project: Project, evidence: Evidence) -> Evidence:
    study = study_of(project, test_files_of_target(project, evidence.target), project.search_seconds)
    touched = Touched(project, evidence.tree)
    tree = evidence.tree
    witnesses = {each.failing: each.failing.run(project, tree) for each in study.diagnoses}
    now_passing = [each for each in study.diagnoses if passed(witnesses[each.failing], each.test)]
    runs = list(witnesses.items())
    for trial in _trials_to_repeat(study, now_passing):
        runs.append((trial, trial.run(project, tree)))
    flakes = [_flake(project, study, each, runs, touched, each in now_passing) for each in study.diagnoses]
    # A test with two causes, or a case that was not the one studied, is repaired only if it never fails.
    unfinished = {family(flake.test) for flake in flakes if not flake.repaired}
    flaky = {family(flake.test) for flake in flakes}
    repaired = [test for test in study.control.tests if family(test) in flaky - unfinished and True in study.seen(test)]
    watched = [*repaired, *(test for test in study.control.tests if study.seen(test) == {True})]
    unsettled: dict[str, str] = {}
    for trial, run in runs:
        for test in watched:
            if passed(run, test) is not False or test in unsettled:
                continue
            # Alone, unless the order is the point: a set clock goes back between tests.
            again = trial.of(test) if trial.varies == "clock" else trial
            if passed(again.run(project, tree), test) is False and _was_fine(project, study, again, test, repaired):
                when = "in another order" if trial.varies == "order" else str(trial)
                unsettled[test] = f"It fails {when}.\n{run.text(test)}"
    found = Flakiness(
        tree=tree,
        flakes=tuple(flakes),
        unsettled=unsettled,
        always_failing=study.always_failing,
        canary_failed=all(run.believable for _, run in runs),
    )
    confirmed = (project.run(tree, repaired, "confirm", cold=True),) if repaired else ()
    return evidence.model_copy(update={"flakiness": found, "tests": tuple(repaired), "runs": confirmed})


def _was_fine(project: Project, study: Study, trial: Trial, test: str, repaired: list[str]) -> bool:
    """A test that objects to any set clock, as one that reads the dates of files does, has not been made worse."""
    if test not in repaired:
        return True
    return trial.varies != "clock" or any(outcome for _, outcome in study.outcomes(test, "clock"))


def _trials_to_repeat(study: Study, now_passing: list[Diagnosis]) -> list[Trial]:
    """Every experiment on the causes at issue, some seeds that no author has seen tried, and one of each other kind."""
    if not now_passing:
        return []
    causes = {each.cause for each in now_passing}
    counts = Counter[object]()
    trials: list[Trial] = []
    for trial in dict.fromkeys(trial for trial, _ in study.runs):
        counts[trial.varies] += 1
        whole = trial.varies == "order" or trial.tests == study.control.tests
        if whole and (trial.varies in causes or counts[trial.varies] == 1):
            trials.append(trial)
    for each in now_passing:
        given, rate = each.failing.conditions, each.rate
        if each.cause == "randomness":
            trials += [replace(each.failing, conditions=replace(given, random_seed=1000 + n)) for n in range(3)]
        elif each.cause == "hash seed":
            trials.append(replace(each.failing, conditions=replace(given, hash_seed=1000)))
        elif each.cause == "timing":
            control = replace(each.failing, conditions=study.control.conditions)
            trials.append(each.failing)
            trials += [control] * 5
        elif each.cause == "unknown":
            repeats = min(max(_RARE * rate.runs // rate.failures, 12), _MOST_REPEATS)
            trials += [each.failing] * repeats
    return trials


def _flake(
    project: Project,
    study: Study,
    each: Diagnosis,
    runs: list[tuple[Trial, Statuses]],
    touched: Touched,
    now_passing: bool,
) -> Flake:
    before = each.rate
    if now_passing and each.cause != "unknown":
        again = passed(each.failing.run(project, project.workspace.base_tree), each.test) is False
        # If it cannot be made to fail again, there is nothing to compare with.
        before = Rate(failures=before.failures + 1, runs=before.runs + 1) if again else Rate(failures=0, runs=1)
    relevant = [
        run
        for trial, run in runs
        if each.test in trial.tests and (trial.varies == each.cause or each.cause == "unknown")
    ]
    bad = [run for run in relevant if run[each.test] != "passed"]
    # A polluter that is no longer run, under the name that it had, has not been repaired.
    bad += [run for trial, run in runs if trial == each.failing and run.run.unreported and run not in bad]
    changes = {
        "before": before,
        "after": Rate(failures=len(bad), runs=len(relevant)),
        "edited": family(each.test) in touched.edited and not _shares_edit(study, each),
        "text": (bad[0].text(each.test) or bad[0][each.test]) if bad else "",
    }
    return each.fact.model_copy(update=changes)


def _shares_edit(study: Study, each: Diagnosis) -> bool:
    """Whether its function may have been edited for another flake's sake."""
    others = (other for other in study.diagnoses if other is not each)
    return any(family(each.test) in map(family, (other.test, *other.polluters)) for other in others)
