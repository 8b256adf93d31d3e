"""Tells a suite that cannot run, which is an error, from work that fails."""

from ....policies.app import support_folder
from ....policies.causes import Cause, causes, is_same, why_nothing_runs
from ....policies.evidence import Evidence
from ....policies.facts import SuiteRun
from ....policies.gates.results import family
from ..project import Project
from ..suite_faults import SuiteCannotRun, sample, suite_fault
from .other_languages import touched_by
from .selection import selection
from .statuses import Statuses


def require_runnable(project: Project, tree: str, *, doubted: bool = False) -> None:
    """For a finished change. Where the suite runs, this makes only runs that the gates need too.

    `doubted` says that no test passed when the environment was built. `measure` must follow, since it verifies the
    stored results that this may reuse.
    """
    # A stored run is verified by the same tests on the new source, so the source must differ.
    project.may_reuse = project.with_old_tests(tree) != project.workspace.base_tree
    require_runnable_base(project, tree, doubted=doubted)


def require_runnable_base(project: Project, tree: str, *, doubted: bool = False) -> None:
    base = project.workspace.base_tree
    chosen = selection(project, tree)
    before = Statuses(chosen.run(base, "baseline"))
    if not before.having("passed"):
        if chosen.is_whole:
            cause = why_nothing_runs(before.run) if project.codebase.test_files or before.results else None
        elif chosen.batches or doubted or not touched_by(project, tree).after.having("passed"):
            cause = suite_fault(project.executor_for(base), project.codebase, base)
        else:
            cause = None
        if cause:
            _require_mended(project, tree, cause)


def require_runnable_tests(project: Project, evidence: Evidence) -> None:
    """Where only a part of the suite runs, the change's own tests may be stopped by what stops the base's."""
    touched = touched_by(project, evidence.tree)
    if evidence.frozen_tests or not touched.modules:
        return
    if not (cause := why_nothing_runs(_of_files(touched.after, touched.modules))):
        return
    before = selection(project, evidence.tree).run(project.workspace.base_tree, "baseline")
    if any(is_same(cause, old) for old in causes(before)):
        raise SuiteCannotRun(cause, "the change's tests, like some of the base's,")


def require_suite_behind(project: Project, evidence: Evidence, *, allowed: bool) -> None:
    """For an agent's work, when its tests could not run or there was nothing to compare it with."""
    refused_for_lack = not allowed and any(why_nothing_runs(run) for run in evidence.runs[:1])
    found = evidence.regressions
    uncompared = found is not None and not found.passed_before and bool(found.already_failing)
    if refused_for_lack or uncompared:
        require_suite_or_mended(project, evidence.tree)


def require_suite_or_mended(project: Project, tree: str) -> None:
    base = project.workspace.base_tree
    if cause := suite_fault(project.executor_for(base), project.codebase, base):
        _require_mended(project, tree, cause)


def _require_mended(project: Project, tree: str, cause: Cause) -> None:
    """A new test that passes beside a broken suite does not mend it. The tests of an app need no suite."""
    if tree == project.workspace.base_tree:
        raise SuiteCannotRun(cause)
    touched = touched_by(project, tree)
    if any(map(support_folder, touched.modules)) and any(map(support_folder, touched.after.having("passed"))):
        return
    files = sample(project.codebase)
    run = project.once(tree, [*files, *touched.modules] if files else (), "sample")
    added = {change.path for change in touched.changes if change.status == "added"}
    new = touched.edited - touched.old.keys()
    old = [result for result in run.results if result.id.partition("::")[0] not in added]
    old = [result for result in old if family(result.id) not in new]
    left = why_nothing_runs(run.model_copy(update={"results": tuple(old)}))
    if left or not (run.results or run.out_of_time):
        raise SuiteCannotRun(left or cause)


def _of_files(after: Statuses, files: list[str]) -> SuiteRun:
    results = tuple(result for result in after.run.results if result.id.partition("::")[0] in files)
    broken = set(map(after.broken_by, files))
    errors = {path: why for path, why in after.run.collection_errors.items() if path in broken}
    return after.run.model_copy(update={"results": results, "collection_errors": errors})
