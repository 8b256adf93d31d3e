"""Finds old tests in other files that fail only when the change's tests run with them."""

from collections.abc import Sequence

from ....policies.gates.suite_changes import Loss
from ...code.index.nearby import neighbours
from ..project import Project
from .selection import selection
from .statuses import Statuses
from .touched import Touched

_RUNS = 4
_MOST_NEIGHBOURS = 12
_FEWEST_SECONDS, _MOST_SECONDS = 6, 30


def disturbed(project: Project, touched: Touched, before: Statuses) -> list[Loss]:
    chosen = selection(project, touched.tree)
    apart = project.with_old_tests(touched.tree)
    changed = {change.path for change in touched.changes}
    if chosen.is_whole:
        if touched.is_shared:  # the whole suite has run on the head, and is compared with the base
            return []
        others = [test for test in before.having("passed") if _file(test) not in changed]
        alone = Statuses(chosen.run(apart, "regressions"))
        return _confirmed(project, touched, [test for test in others if alone[test] == "passed"], (), ())
    known = changed | set(chosen.scope if touched.is_shared else ())
    failing = _failing_neighbours(project, touched, [path for path in project.codebase.test_files if path not in known])
    if not failing:
        return []
    suspects = Statuses(project.run(apart, failing, "flaky or disturbed")).having("passed")
    return _confirmed(project, touched, suspects, sorted([*touched.modules, *suspects], key=_file), suspects)


def _failing_neighbours(project: Project, touched: Touched, others: Sequence[str]) -> list[str]:
    """In a large suite, the nearest files run after the change's own, for about as long as those take."""
    near = neighbours(project.workspace, touched.tree, touched.modules, others)[:_MOST_NEIGHBOURS]
    if not near:
        return []
    own = project.once(touched.tree, touched.batches[0], "changed tests").seconds
    seconds = own + min(max(own, _FEWEST_SECONDS), _MOST_SECONDS)
    run = project.executor.run_tests(touched.tree, [*touched.modules, *near], purpose="neighbours", seconds=seconds)
    return [test for test in Statuses(run).having("failed", "error") if _file(test) in near]


def _confirmed(
    project: Project, touched: Touched, suspects: list[str], together: Sequence[str], alone: Sequence[str]
) -> list[Loss]:
    """`together` is what to run with the change's tests, and `alone` what to run without them."""
    texts: dict[str, str] = {}
    for count in range(_RUNS):
        if suspects:
            run_tests = project.run if count else project.once  # the first may have been made already
            run = Statuses(run_tests(touched.tree, together, "old and new together"))
            suspects = [test for test in suspects if run[test] in ("failed", "error")]
            texts = {test: run.text(test) for test in suspects}
        if suspects and count:  # or a flaky test could be taken for a disturbed one
            run = Statuses(project.run(project.with_old_tests(touched.tree), alone, "flaky or disturbed"))
            suspects = [test for test in suspects if run[test] == "passed"]
    detail = "It fails only when the change's tests run with it."
    return [Loss(subject=test, how="not-passing", passed=True, detail=f"{texts[test]}\n{detail}") for test in suspects]


def _file(test: str) -> str:
    return test.partition("::")[0]
