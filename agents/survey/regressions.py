"""Runs the base's own tests against the old source and the new, and tells a regression from a flaky test."""

from collections.abc import Sequence

from ...policies.evidence import Evidence, Regressions, Suspect
from ...policies.facts import SuiteRun
from .site import Site

_RETRIES = 4  # a test that fails every other time then looks like a regression once in a thousand
_MOST_SUSPECTS = 50


def regressions(site: Site, evidence: Evidence) -> Regressions:
    base, head = site.workspace.base_tree, site.with_old_tests(evidence.tree)
    before = site.whole_suite(base, "baseline")
    passing = [result.id for result in before.results if result.status == "passed"]
    scope = passing if before.out_of_time else ()
    after = _suite(site, head, scope) if passing else SuiteRun(tree=head, canary_failed=True)
    statuses = _statuses(after)
    lost = [test for test in passing if statuses.get(test) != "passed"]
    # Near its time limit, a suite may just not get as far as it did before: those tests get a run of their own.
    if late := [test for test in lost if after.out_of_time and test not in statuses]:
        statuses |= _statuses(site.executor.run_tests(head, late, purpose="regressions"))
        lost = [test for test in lost if statuses.get(test) != "passed"]
    failing = [result.id for result in before.results if result.status in ("failed", "error")]
    return Regressions(
        tree=evidence.tree,
        passed_before=len(passing),
        already_failing=(*before.collection_errors, *failing),
        suspects=_examine(site, lost, after, scope) if lost else (),
        canary_failed=all(run.canary_failed or "passed" not in _statuses(run).values() for run in (before, after)),
        left_out=len(before.unreported) if before.out_of_time else 0,
    )


def _suite(site: Site, tree: str, scope: Sequence[str]) -> SuiteRun:
    if scope:
        return site.executor.run_tests(tree, scope, purpose="regressions")
    return site.whole_suite(tree, "regressions")


def _examine(site: Site, lost: list[str], after: SuiteRun, scope: Sequence[str]) -> tuple[Suspect, ...]:
    statuses = _statuses(after)
    families = {test.partition("[")[0] for test in statuses}
    replaced = [test for test in lost if test not in statuses and _named_by_source(site, test, after, families)]
    tests = [test for test in lost if test not in set(replaced)]
    found = [Suspect(id=test, before=("passed",), after=("missing",), replaced=True) for test in replaced]
    # Batches go on only while all are excused, since one true regression settles the matter.
    for start in range(0, len(tests), _MOST_SUSPECTS):
        batch = _retry(site, tests[start : start + _MOST_SUSPECTS], after, scope)
        found += batch
        if any(set(suspect.before) == {"passed"} and "passed" not in suspect.after for suspect in batch):
            break
    return tuple(found)


def _named_by_source(site: Site, test: str, after: SuiteRun, families: set[str]) -> bool:
    path = test.partition("::")[0]
    if path in after.collection_errors or after.out_of_time or after.unreported:
        return False
    return site.workspace.classes.of(path) != "tests" or ("[" in test and test.partition("[")[0] in families)


def _retry(site: Site, tests: list[str], after: SuiteRun, scope: Sequence[str]) -> list[Suspect]:
    """Alone first, which is cheap. A test that passes alone may have been broken by another: then as a suite."""
    base = site.workspace.base_tree
    old, new = _repeat(site, base, tests, _RETRIES), _repeat(site, after.tree, tests, _RETRIES)
    first = _statuses(after)
    seen = {test: (_history(old, test), _history(new, test)) for test in tests}
    if entangled := [t for t, (then, now) in seen.items() if set(now) == {"passed"} or "passed" not in then]:
        old, new = _repeat(site, base, scope, 2), _repeat(site, after.tree, scope, 2)
        seen |= {test: (_history(old, test), _history(new, test)) for test in entangled}
    return [
        Suspect(id=test, before=("passed", *then), after=(first.get(test, "missing"), *now), text=_why(after, test))
        for test, (then, now) in seen.items()
    ]


def _repeat(site: Site, tree: str, tests: Sequence[str], times: int) -> list[dict[str, str]]:
    return [_statuses(site.executor.run_tests(tree, tests, purpose="flaky or broken")) for _ in range(times)]


def _history(runs: Sequence[dict[str, str]], test: str) -> tuple[str, ...]:
    return tuple(run.get(test, "missing") for run in runs)


def _statuses(run: SuiteRun) -> dict[str, str]:
    return {result.id: result.status for result in run.results}


def _why(run: SuiteRun, test: str) -> str:
    result = run.result(test)
    failure = result.failure if result else run.collection_errors.get(test.partition("::")[0])
    return (failure.text or failure.message)[-1500:] if failure else ""
