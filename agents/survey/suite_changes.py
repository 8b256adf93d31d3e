"""Compares the tests that a change touched with what they were."""

import ast
from collections.abc import Iterator

from ...policies.evidence import Evidence, Loss, SuiteChanges
from ...policies.facts import Change, SuiteRun
from ..shapes import Function, functions_in
from .site import Site


def suite_changes(site: Site, evidence: Evidence) -> SuiteChanges:
    base = site.workspace.base_tree
    touched = [change for change in site.workspace.changes(base, evidence.tree) if change.kind == "tests"]
    losses = [loss for change in touched for loss in _losses(site, change, evidence.tree)]
    modules = [change.path for change in touched if change.status != "deleted" and site.codebase.is_test(change.path)]
    # A helper, a fixture or a data file can reach any test.
    shared = any(not site.codebase.is_test(change.path) and _can_reach_others(change) for change in touched)
    if not modules and not shared:
        return SuiteChanges(tree=evidence.tree, losses=tuple(losses))
    old = [path for path in modules if path in site.codebase.files]
    if shared:
        before, after = site.whole_suite(base, "baseline"), site.whole_suite(evidence.tree, "changed tests")
    else:
        before = site.executor.run_tests(base, old, purpose="baseline") if old else SuiteRun(tree=base)
        after = site.executor.run_tests(evidence.tree, modules, purpose="changed tests")
    offered = {result.id for run in evidence.runs[:1] for result in run.results}
    known = {result.id for result in before.results}
    passing = {result.id for result in after.results if result.status == "passed"} | offered
    lost = [result.id for result in before.results if result.status == "passed" and result.id not in passing]
    if lost:  # once more, in case it is only flaky
        again = site.executor.run_tests(evidence.tree, lost, purpose="flaky or broken")
        passing |= {result.id for result in again.results if result.status == "passed"}
    gone = {loss.subject for loss in losses} | {loss.path for loss in losses if loss.subject == loss.path}
    losses += [
        Loss(path=test.partition("::")[0], subject=test, how="not-passing")
        for test in lost
        if test not in passing and test.partition("[")[0] not in gone
    ]
    broken = {
        result.id: result.failure.text if result.failure else ""
        for result in after.results
        if result.status in ("failed", "error") and result.id not in known | offered
    }
    return SuiteChanges(tree=evidence.tree, losses=tuple(losses), broken=broken)


def _can_reach_others(change: Change) -> bool:
    return change.status != "added" or change.path.endswith(("conftest.py", "__init__.py"))


def _losses(site: Site, change: Change, tree: str) -> Iterator[Loss]:
    if change.status == "deleted":
        yield Loss(path=change.path, subject=change.path, how="removed")
    elif change.status == "modified":
        new = functions_in(site.workspace, tree, change.path)
        for name, function in functions_in(site.workspace, site.workspace.base_tree, change.path).items():
            if name not in new:
                yield Loss(path=change.path, subject=f"{change.path}::{name}", how="removed")
            elif dropped := _dropped(function, new[name]):
                yield Loss(path=change.path, subject=f"{change.path}::{name}", how="rewritten", detail=dropped)


def _dropped(old: Function, new: Function) -> str:
    """The first statement of the old body that the new one does not keep in its place."""
    remaining = iter(map(ast.dump, new.body))
    body = old.body[1:] if ast.get_docstring(old) is not None else old.body
    return next((ast.unparse(statement) for statement in body if ast.dump(statement) not in remaining), "")
