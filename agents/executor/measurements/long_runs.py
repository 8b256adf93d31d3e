"""Starts the long runs of a finished change early, so that they go on beside the short ones."""

from ....policies.facts import SuiteRun
from ....sandbox.runners import stored
from ....sandbox.runners.early import has_timeout
from ..project import Project
from .other_languages import touched_by
from .reuse import run_what_did_not_pass
from .selection import selection
from .touched import Touched


def start_long_runs(project: Project, tree: str) -> None:
    """The base's tests on the new source, and the head's own suite.

    Neither can stand for the other: a new test file can patch the source, and so hide a regression from its process.
    """
    if project.codebase.language != "python":
        return
    base = project.workspace.base_tree
    chosen = selection(project, tree)
    before = chosen.run(base, "baseline")
    if before.out_of_time or before.seconds < stored.WORTHWHILE_SECONDS or not before.having("passed"):
        return
    # A run that shares the cores takes longer, and must still end within its limit.
    if any(project.baseline(batch).seconds > project.suite_seconds / 3 for batch in chosen.batches):
        return
    touched = touched_by(project, tree)
    needs_suite = chosen.is_whole and bool(touched.modules) and not touched.is_shared
    needs_suite_first = needs_suite and _are_most_of(before, touched.modules)
    if not has_timeout(before):  # an early run with one would have to be made again
        # What is needed last starts first, since a run that has not begun when it is needed is made by the caller.
        if needs_suite and not needs_suite_first:
            project.start_early(tree, ())
        for batch in reversed(chosen.batches):
            project.start_early(project.with_old_tests(tree), batch)
    if needs_suite_first:
        _run_within_the_suite(project, touched)
    run_what_did_not_pass(project, tree)  # now, while there is something to wait for


def _are_most_of(run: SuiteRun, files: list[str]) -> bool:
    return 2 * len(_of_files(run, files).results) > len(run.results)


def _run_within_the_suite(project: Project, touched: Touched) -> None:
    """The whole suite has to run anyway. If it is cut short, or a test of the changed files fails, those run alone."""
    whole = project.once(touched.tree, (), "changed tests")
    own = _of_files(whole, touched.modules)
    # The suite's settings may leave out a file that pytest does run when it is named.
    files = {result.id.partition("::")[0] for result in own.results}
    if stored.is_clean(own) and files == set(touched.modules):
        project.shared_runs.setdefault((touched.tree, tuple(touched.modules)), own)


def _of_files(run: SuiteRun, files: list[str]) -> SuiteRun:
    results = tuple(result for result in run.results if result.id.partition("::")[0] in files)
    return run.model_copy(update={"results": results})
