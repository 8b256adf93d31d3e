"""Whether the tests that passed before an edit to them still pass, and still kill the same mutants."""

from collections.abc import Sequence

from .....policies.evidence import Evidence
from .....policies.facts import NO_TIME
from .....policies.gates.maintenance import Kept, Killing, Killings
from .....policies.gates.results import family
from .....policies.mutants import Mutant
from ...mutation import mutants_of, mutated_tree
from ...mutation.run import try_mutants
from ...project import Project
from ..statuses import Statuses
from ..touched import Touched
from .scope import test_files_of_target
from .study import Diagnosis, study_of
from .trials import Trial, passed

_FEWEST_SECONDS = 60.0
_MOST_GROUPS = 12
_MOST_CONFIRMED = 6  # mutants of one group that are run the slow way


def with_kept(project: Project, evidence: Evidence) -> Evidence:
    base, tree = project.workspace.base_tree, evidence.tree
    batches = Touched(project, tree).batches
    scope = [path for batch in batches for path in batch]
    if not batches:
        return evidence.model_copy(update={"kept": Kept(tree=tree, passed_before=0, canary_failed=True)})
    gone = [change.path for change in evidence.changes if change.status == "deleted"]
    files = [path for path in (*scope, *gone) if path in project.codebase.files and project.codebase.is_test(path)]
    then = Trial(None, tuple(files) if scope else ())
    now = Trial(None, tuple(scope))
    after = now.run(project, tree)
    if scope and not files:  # every file is new, so the base has nothing to run
        no_results = after.run.model_copy(update={"results": ()})
        before = Statuses(no_results)
    else:
        before = then.run(project, base)
    names = successors(before, after)
    after = project.caught_up(after, [names[test] for test in before.having("passed")], "changed tests")
    no_time = tuple(test for test in before.having("passed") if after[names[test]] == NO_TIME)
    lost = [test for test in before.having("passed") if after[names[test]] not in ("passed", NO_TIME)]
    flaky = {family(flake.test) for flake in evidence.flakiness.flakes} if evidence.flakiness else set[str]()
    lost = [test for test in lost if family(test) not in flaky or passed(after, test) is None]
    if any(passed(after, names[test]) is False for test in lost):  # one that fails by chance is not the edit's doing
        again = then.run(project, base)
        lost = [test for test in lost if again[test] == "passed"]
    found = Kept(
        tree=tree,
        passed_before=len(before.having("passed")),
        lost={test: f"{after[names[test]]}\n{after.text(names[test])}".strip() for test in lost},
        no_time=no_time,
        canary_failed=after.believable,
    )
    if evidence.runs:
        return evidence.model_copy(update={"kept": found})
    edited = {change.path for change in evidence.changes}
    tests = tuple(test for test in after.having("passed") if test.partition("::")[0] in edited)
    runs = (project.run(tree, tests, "confirm", cold=True),) if tests else ()
    return evidence.model_copy(update={"kept": found, "tests": tests, "runs": runs})


def successors(before: Statuses, after: Statuses) -> dict[str, str]:
    """Each old test's id now. Its class may have been renamed, or its case named for a value that changed."""
    new = [test for test in after.results if test not in before.results]
    found: dict[str, str] = {}
    for test in before.results:
        same = [other for other in new if family(other) == family(test)]
        moved = [other for other in new if _place(other) == _place(test)]
        found[test] = test if test in after.results else next(iter([*same, *moved]), test)
        if found[test] in new:
            new.remove(found[test])
    return found


def _place(test: str) -> tuple[str, str]:
    return test.partition("::")[0], family(test).rpartition("::")[2]


def killings(project: Project, evidence: Evidence) -> Killings:
    """A repaired test whose checks were reworded is compared alone, so that no other covers for it."""
    reworded = {each.test for each in evidence.reading.reworded} if evidence.reading else set[str]()
    if evidence.flakiness is None:
        files = tuple(change.path for change in evidence.changes if project.codebase.is_test(change.path))
        if not files:
            return Killings(tree=evidence.tree, groups=())
        return Killings(tree=evidence.tree, groups=(_compare(project, evidence.tree, files, bool(reworded), []),))
    study = study_of(project, test_files_of_target(project, evidence.target), project.search_seconds)
    repaired = {flake.test for flake in evidence.flakiness.flakes if flake.repaired}
    touched = Touched(project, evidence.tree)
    edited = [name for name in sorted(touched.edited & touched.old.keys()) if _place(name)[1].startswith("test")]
    tests = list(dict.fromkeys([*map(family, sorted(repaired)), *edited]))
    apart = [test for test in tests if test in reworded][:_MOST_GROUPS]
    groups: list[tuple[tuple[str, ...], bool]] = [((test,), True) for test in apart]
    together = tuple(test for test in tests if test not in apart)
    groups.append((together, False))
    flakes = [each for each in study.diagnoses if each.test in repaired]
    found = (_compare(project, evidence.tree, tests, changed, flakes) for tests, changed in groups if tests)
    return Killings(tree=evidence.tree, groups=tuple(found))


def _compare(project: Project, tree: str, tests: tuple[str, ...], reworded: bool, flakes: list[Diagnosis]) -> Killing:
    base = project.workspace.base_tree
    seconds = max(project.search_seconds, _FEWEST_SECONDS)
    flakes = [each for each in flakes if family(each.test) in tests]
    old = [test for test in tests if test.partition("::")[0] in project.codebase.files]
    mutants = _reached(project, old)
    now = try_mutants(project, tree, mutants, tests, seconds=seconds)
    # The engine believes no flaky test, so those are run apart, as they were seen to pass.
    flaky = {family(each.test) for each in flakes}
    steady = [test for test in old if test not in flaky]
    then = try_mutants(project, base, mutants, steady, seconds=seconds) if steady else {}
    tried = [m for m in mutants if now[m.id].status != "untried" and not (then and then[m.id].status == "untried")]
    alive = [mutant for mutant in tried if now[mutant.id].status != "killed"]
    spared = [mutant for mutant in alive if then and then[mutant.id].status == "killed"]
    sample = [mutant for mutant in alive if mutant not in spared]
    for each in flakes:
        own = {mutant.id for mutant in _reached(project, [each.test], each.passing[0])}
        near = [mutant for mutant in sample if mutant.id in own]
        step = max(1, len(near) // _MOST_CONFIRMED)
        for mutant in near[::step][:_MOST_CONFIRMED]:
            if mutant not in spared and _killed_before(project, tree, mutant, each):
                spared.append(mutant)
    return Killing(
        tests=tests,
        tried=len(tried),
        untried=len(mutants) - len(tried),
        killed_before=sum(then[mutant.id].status == "killed" for mutant in tried) if then and not flakes else None,
        killed_after=len(tried) - len(alive),
        spared=tuple(spared),
        reworded=reworded,
    )


def _reached(project: Project, tests: Sequence[str], trial: Trial | None = None) -> list[Mutant]:
    """The mutants of the functions that the old tests enter, and of their modules' own statements."""
    if not tests:
        return []
    base = project.workspace.base_tree
    trial = trial or Trial(None, tuple(tests))
    run = project.executor.run_tests(
        base, trial.tests, purpose="what they run", trace=True, conditions=trial.conditions
    )
    results = [result for result in run.results if trial.varies is None or result.id in tests]
    calls = {call.replace(".<locals>", "") for result in results for call in result.calls}
    lines: set[tuple[str, int]] = set()
    for result in results:
        for path, numbers in result.lines.items():
            lines.update((path, line) for line in numbers)
    mutants = mutants_of(project, base, sorted({path for path, _ in lines}))
    if trial.varies:
        return [mutant for mutant in mutants if (mutant.path, mutant.line) in lines]
    return [m for m in mutants if not m.function or f"{m.path}::{m.function}" in calls or (m.path, m.line) in lines]


def _killed_before(project: Project, tree: str, mutant: Mutant, flake: Diagnosis) -> bool:
    """The old test fails on it wherever it used to pass, so not by chance; and the new one never does."""
    trials = flake.passing[: 6 if flake.cause == "randomness" else 3]
    old = mutated_tree(project, project.workspace.base_tree, mutant)
    if not all(passed(trial.run(project, old), flake.test) is False for trial in trials):
        return False
    new = mutated_tree(project, tree, mutant)
    return all(passed(trial.run(project, new), flake.test) for trial in trials[:2])
