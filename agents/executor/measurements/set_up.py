"""Finds new tests that a change turns green by its edits to fixtures, helpers or docs, and not to the source."""

from collections.abc import Sequence

from ....policies.gates.proof import Trial
from .statuses import Statuses
from .touched import Touched


def green_by_set_up(touched: Touched, trials: Sequence[Trial]) -> dict[str, tuple[str, ...]]:
    """Each such test, with those files. Only a change that edits the source, and has no red, can pose as a fix."""
    project = touched.project
    workspace = project.workspace
    changes = workspace.changes(workspace.base_tree, touched.tree)
    tests = [trial.id for trial in trials if trial.on_base == "missing" and trial.is_green]
    if any(trial.turned_green for trial in trials) or all(change.kind != "source" for change in changes):
        return {}
    edited = [change for change in changes if change.status == "modified" and change.path not in touched.modules]
    paths = tuple(change.path for change in edited if change.kind in ("tests", "docs"))
    if not tests or not paths:
        return {}
    run = Statuses(project.run(workspace.mix(touched.tree, workspace.base_tree, paths), tests, "old set-up"))
    # A test that only lacks a new fixture or helper fails before it comes to a check.
    failures = {test: run.failure(test) for test in run.having("failed")}
    return {test: paths for test, failure in failures.items() if failure and failure.kind != "exception"}
