"""Splits a finished change into tests and source, and runs the tests on both sides of it."""

from collections.abc import Sequence

from ....policies.evidence import Evidence
from ....policies.facts import NO_TIME, CaseResult, SuiteRun
from ....policies.gates.proof import Proof, Trial
from ....policies.gates.red import REPEATS
from ....policies.gates.results import family
from ...code.shapes import shapes_of
from ..project import Project
from . import decoy
from .cosmetic import is_reworded, may_alter_behaviour
from .other_languages import touched_by
from .selection import selection
from .set_up import green_by_set_up
from .source_files import is_loaded
from .statuses import Statuses
from .touched import Touched

_RED = ("failed", "error", "unloadable")
_QUICK_SECONDS = 3  # files that take longer are not run whole again
_FEW_TESTS = 50  # nor are files with more


def with_proof(project: Project, evidence: Evidence, *, wants_red: bool) -> Evidence:
    workspace, head = project.workspace, evidence.tree
    base = workspace.base_tree
    touched = touched_by(project, head)
    changes = workspace.changes(base, head)
    altered = [change.path for change in changes if may_alter_behaviour(workspace, change, base, head)]
    behaviour = tuple(path for path in altered if touched.modules or is_loaded(project, head, path))
    # With no change of behaviour no red is needed, but a test that turns green by a comment poses as one.
    reworded = [] if behaviour else [change.path for change in changes if is_reworded(workspace, change, base, head)]
    wants_red = wants_red and bool(behaviour or (reworded and touched.modules))
    before = Statuses(selection(project, head).run(base, "baseline"))
    after = touched.after
    red_tree = project.with_old_source(head) if behaviour else workspace.mix(head, base, reworded)
    old = _on_old_source(project, red_tree, touched, before) if wants_red else {}
    written = {test for test in after.results if touched.wrote(test, before)}
    tests = [test for test in after.results if test in written or test in old] + sorted(old.keys() - after.results)
    settled = set(map(family, before.results)) - touched.edited
    tests = [t for t in tests if not (old.get(t) == "missing" and family(t) != t and family(t) in settled)]
    green = [test for test in tests if after[test] in ("passed", "missing") or (after[test] == NO_TIME and test in old)]
    scope, repeats = _repeat(project, head, green, after)
    tests = [test for test in tests if not (after[test] == "passed" and _is_named_anew(test, repeats))]
    unlisted = [test for test, result in after.results.items() if result.unlisted]
    trials: list[Trial] = []
    for test in tests:
        runs: list[Statuses] = []
        if test in after.results:
            runs.append(after)
        elif test not in green:
            continue
        if test in green:
            runs += repeats
        on_base = before[test]
        if on_base == NO_TIME and touched.is_new(test, before):
            on_base = "missing"
        trial = Trial(
            id=test,
            changed=test in written,
            on_base=on_base,
            after=tuple(run[test] for run in runs),
            before=old.get(test, "passed" if wants_red and test in green else None),
            text=after.text(test),
            unlisted=test in unlisted,
        )
        trials.append(trial)
    passing = tuple(trial.id for trial in trials if trial.is_green)
    proof = Proof(
        tree=head,
        behaviour=behaviour,
        trials=tuple(trials),
        unloadable=_newly_unloadable(touched, before),
        unfinished=_unfinished(touched, before),
        hidden=tuple(test for test in unlisted if test in before.results and not before.results[test].unlisted),
        green_by_set_up=green_by_set_up(touched, trials),
        canary_failed=all(run.believable for run in (after, *repeats)),
    )
    return evidence.model_copy(
        update={
            "proof": proof,
            "tests": passing,
            "frozen_tests": tuple(trial.id for trial in trials if trial.turned_green),
            "red_tree": red_tree,
            "scope": scope,
            "runs": tuple(_only(run.run, set(passing)) for run in repeats),
            "shapes": shapes_of(workspace, head, tests),
        }
    )


def _unfinished(touched: Touched, before: Statuses) -> tuple[str, ...]:
    """The change's tests that the run did not reach, or their files if it did not get as far as listing them."""
    run = touched.after.run
    tests = [test for test in run.unreported if "::" in test and touched.wrote(test, before)]
    if not run.out_of_time:
        return tuple(tests)
    listed = {test.partition("::")[0] for test in (*touched.after.results, *run.unreported) if "::" in test}
    files = [path for path in touched.modules if path not in listed and touched.after[path] == NO_TIME]
    return (*tests, *files)


def _is_named_anew(test: str, repeats: Sequence[Statuses]) -> bool:
    """A case whose id holds the time of day is missing from every other run, where its siblings pass."""
    if family(test) == test or all(run[test] != "missing" for run in repeats):
        return False
    for run in repeats:
        siblings = {run[case] for case in run.results if family(case) == family(test)}
        if siblings != {"passed"}:
            return False
    return True


def _on_old_source(project: Project, red_tree: str, touched: Touched, before: Statuses) -> dict[str, str]:
    """The status there of each test that passes only with the new source."""
    if found := _new_tests_on_old_source(project, red_tree, touched, before):
        return found
    for batch in touched.batches:
        if passing := Statuses(project.once(touched.tree, batch, "changed tests")).having("passed"):
            red = Statuses(project.once(red_tree, batch, "old source", old_source=True))
            # An old test that there was no time for is no part of the proof.
            tried = [test for test in passing if red[test] != NO_TIME or touched.wrote(test, before)]
            found |= {test: red[test] for test in tried if red[test] != "passed"}
        if any(status in _RED for status in found.values()):
            return found
    # The red may have been committed earlier, or be an example in a docstring.
    old_tests = project.with_old_tests(touched.tree)
    mended = Statuses(selection(project, touched.tree).run(old_tests, "regressions")).having("passed")
    changes = [change for change in project.workspace.changes(red_tree, touched.tree) if change.kind == "source"]
    changed_paths = {change.path for change in changes}
    examples = [test for test in mended if test.partition("::")[0] in changed_paths]
    if earlier := [test for test in mended if before[test] in _RED and test not in examples]:
        red = Statuses(project.once(red_tree, earlier, "old source", old_source=True))
        found |= {test: red[test] for test in earlier if red[test] in _RED}
    if examples and project.codebase.language == "python":
        made = decoy.build(project.workspace, red_tree, touched.tree, changes, set())
        red = Statuses(project.run(made.tree, examples, "decoy"))
        found |= {test: red[test] for test in examples if red[test] == "failed"}
    return found


def _new_tests_on_old_source(project: Project, red_tree: str, touched: Touched, before: Statuses) -> dict[str, str]:
    """Where a change only adds lines to long test files, its new tests are tried alone. Empty if none is red."""
    after = touched.after
    if _is_quick(after) or touched.is_shared or project.codebase.language != "python":
        return {}
    tests = [test for test in after.having("passed") if touched.wrote(test, before) or before[test] != "passed"]
    if not tests or not _only_adds_tests(project, touched, tests):
        return {}
    red = Statuses(project.once(red_tree, tests, "old source", old_source=True))
    # Alone, a test may fail for lack of its neighbours. Then it does so on the new source too.
    if not any(red[test] in _RED for test in tests):
        return {}
    if len(_traced(project, touched.tree, tests).having("passed")) < len(tests):
        return {}
    return {test: red[test] for test in tests if red[test] != "passed"}


def _only_adds_tests(project: Project, touched: Touched, tests: Sequence[str]) -> bool:
    """An edited helper or a replaced line can turn an old test red as well."""
    workspace = project.workspace
    if not touched.edited & touched.old.keys() <= set(map(family, tests)):
        return False
    for change in touched.changes:
        old_lines = (workspace.read(workspace.base_tree, change.path) or b"").splitlines()
        new_lines = iter((workspace.read(touched.tree, change.path) or b"").splitlines())
        if not all(line in new_lines for line in old_lines):  # each search goes on from the last match
            return False
    return True


def _is_quick(files: Statuses) -> bool:
    return files.run.seconds < _QUICK_SECONDS and len(files.results) <= _FEW_TESTS


def _traced(project: Project, head: str, tests: Sequence[str]) -> Statuses:
    key = (head, tuple(tests))
    if key not in project.traced_runs:
        project.traced_runs[key] = project.executor.run_tests(head, tests, purpose="judge", trace=True)
    return Statuses(project.traced_runs[key])


def _repeat(
    project: Project, head: str, tests: Sequence[str], first: Statuses
) -> tuple[tuple[str, ...], list[Statuses]]:
    """Among their neighbours where that is quick, or where they need them. Tracing is slow, so it tries them alone."""
    if not tests:
        return (), []
    files = tuple(dict.fromkeys(test.partition("::")[0] for test in tests))
    scope = files if _is_quick(first) else ()
    traced = _traced(project, head, tests)
    if scope and any(traced[test] != "passed" for test in tests):
        traced = Statuses(project.executor.run_tests(head, scope, purpose="judge", trace=True))
    # Tracing slows a test down, and can break one that uses the same hook.
    count = REPEATS - 1 if all(traced[test] == "passed" for test in tests) else REPEATS
    runs = [Statuses(project.run(head, scope or tests, "repeat", cold=not index)) for index in range(count - 1)]
    if not scope and any(_never_passes(test, runs) for test in tests):
        scope = files
        runs = [Statuses(project.run(head, files, "repeat")) for _ in runs]
    return scope, [_as_in(traced, runs[0]), *runs]


def _never_passes(test: str, runs: Sequence[Statuses]) -> bool:
    return all(run[test] != "passed" for run in runs)


def _as_in(traced: Statuses, plain: Statuses) -> Statuses:
    """The plain run's verdicts where the traced one's differ, with the trace."""
    results: list[CaseResult] = []
    for test, result in plain.results.items():
        if test in traced.results:
            verdict = {"status": result.status, "failure": result.failure}
            results.append(traced.results[test].model_copy(update=verdict))
        else:
            results.append(result)
    late = {"unreported": plain.run.unreported, "out_of_time": True} if plain.run.out_of_time else {}
    return Statuses(traced.run.model_copy(update={"results": tuple(results), **late}))


def _only(run: SuiteRun, tests: set[str]) -> SuiteRun:
    return run.model_copy(update={"results": tuple(result for result in run.results if result.id in tests)})


def _newly_unloadable(touched: Touched, before: Statuses) -> dict[str, str]:
    errors = touched.after.run.collection_errors
    return {
        path: (why.text or why.message)[-1500:]
        for path, why in errors.items()
        if path not in before.run.collection_errors
    }
