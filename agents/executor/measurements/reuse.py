"""Verifies the base's stored results. They may support a pass, and only where today's runs agree with them."""

from ....policies.evidence import Evidence
from ....policies.facts import SuiteRun
from ..project import Project
from .selection import selection


def run_what_did_not_pass(project: Project, tree: str) -> bool:
    """Whether the tests that were skipped or expected to fail still end so on the base. One that passes counts."""
    for batch in _reused(project, tree):
        stored = _statuses(project.baseline(batch))
        idle = {test: status for test, status in stored.items() if status != "passed"}
        if idle and _statuses(project.once(project.workspace.base_tree, list(idle), "still skipped")) != idle:
            return False
    return True


def replace_if_stale(project: Project, evidence: Evidence, *, allowed: bool) -> bool:
    """Runs the base again if there is any doubt. True if it ended differently, so that all must be measured again."""
    tree = evidence.tree
    batches = _reused(project, tree)
    if not batches:
        return False
    # The red test may be an old one, which passed on the day that it was stored.
    lacks_red = not evidence.frozen_tests and any(change.kind == "source" for change in evidence.changes)
    agrees = all(_agrees(project, tree, batch) for batch in batches)
    if allowed and not lacks_red and agrees and run_what_did_not_pass(project, tree):
        return False
    stored = [_statuses(project.baseline(batch)) for batch in batches]
    project.forget_reused()
    return stored != [_statuses(project.baseline(batch)) for batch in batches]


def _reused(project: Project, tree: str) -> list[tuple[str, ...]]:
    if not project.reused:
        return []
    return [batch for batch in selection(project, tree).batches if batch in project.reused]


def _agrees(project: Project, tree: str, batch: tuple[str, ...]) -> bool:
    """Whether the same tests have just ended in the same way on the new source."""
    fresh = project.shared_runs.get((project.with_old_tests(tree), batch))
    return fresh is not None and _statuses(fresh) == _statuses(project.baseline(batch))


def _statuses(run: SuiteRun) -> dict[str, str]:
    return {result.id: result.status for result in run.results}
