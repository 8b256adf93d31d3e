"""A trial fix, which is made only to see the frozen test pass. It is thrown away, so little is spent on it."""

from ...policies.budget import Budget
from ...policies.gates.results import file_of
from ...skills.schema import Phase
from ..executor.project import Project

_GATES = ("allowed-edits", "frozen-intact", "passes", "any-fix", "depends-on-fix", "general-fix")
_ATTEMPTS = 3
_FIRST_STEPS = 6
_LATER_STEPS = 3
_NEIGHBOURS_SECONDS = 30


def phase_of(fixing: Phase) -> Phase:
    """The skill's phase for the fix, without what asks whether a fix is fit to merge."""
    return fixing.model_copy(update={"name": "trial", "strategies": ("model",), "gates": _GATES})


def budget_of(budget: Budget, attempt: int) -> Budget:
    steps = _LATER_STEPS if attempt else _FIRST_STEPS
    return budget.model_copy(update={"attempts": min(budget.attempts, _ATTEMPTS), "steps": min(budget.steps, steps)})


def broken_neighbours(project: Project, red_tree: str, fixed_tree: str, tests: tuple[str, ...]) -> tuple[str, ...]:
    """Tests in the files of `tests` that the trial fix breaks. The rest of the suite is not run."""
    files = list(dict.fromkeys(map(file_of, tests)))
    executor = project.executor
    after = executor.run_tests(fixed_tree, files, purpose="neighbours", seconds=_NEIGHBOURS_SECONDS)
    failed = [result.id for result in after.having("failed")]
    if not failed:
        return ()
    before = executor.run_tests(red_tree, failed, purpose="neighbours without the fix", seconds=_NEIGHBOURS_SECONDS)
    return tuple(result.id for result in before.having("passed"))
