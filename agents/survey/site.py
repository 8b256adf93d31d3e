"""What a measurement works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...policies.facts import SuiteRun
from ...sandbox.workspace import Workspace
from ..codebase import Codebase
from ..executor import Executor
from .statuses import Statuses


@dataclass(kw_only=True)
class Site:
    workspace: Workspace
    executor: Executor
    codebase: Codebase
    # A finished change may bring other dependencies, or other compiled code, than the base has.
    base_executor: Executor | None = None
    compiled: bool = False
    all_tests: bool = False
    suite_seconds: float = 600
    search_seconds: float = 60
    packages: tuple[str, ...] = ()  # that the skill had installed
    shared_runs: dict[tuple[str, tuple[str, ...]], SuiteRun] = field(
        default_factory=dict[tuple[str, tuple[str, ...]], SuiteRun]
    )

    def run(
        self, tree: str, tests: Sequence[str], purpose: str, *, old_source: bool = False, cold: bool = False
    ) -> SuiteRun:
        of_base = tree == self.workspace.base_tree or (old_source and self.compiled)
        executor = self.base_executor if of_base and self.base_executor else self.executor
        return executor.run_tests(tree, tests, purpose=purpose, cold=cold)

    def once(self, tree: str, tests: Sequence[str], purpose: str, *, old_source: bool = False) -> SuiteRun:
        """A run that several measurements can share."""
        key = (tree, tuple(tests))
        if key not in self.shared_runs:
            self.shared_runs[key] = self.run(tree, tests, purpose, old_source=old_source)
        return self.shared_runs[key]

    def seen(self, tree: str, tests: Sequence[str]) -> SuiteRun | None:
        """A shared run of this tree that came to all of these tests, or to their failure to load."""
        runs = (run for run in self.shared_runs.values() if run.tree == tree)
        return next((run for run in runs if "missing" not in map(Statuses(run).__getitem__, tests)), None)

    @property
    def ran_unguarded(self) -> bool:
        return any(run.unguarded and run.results for run in self.shared_runs.values())

    def with_old_tests(self, tree: str) -> str:
        """The tree's source, with the base's tests, test data and configuration."""
        return self.workspace.mix(tree, self.workspace.base_tree, self._test_side(tree))

    def with_old_source(self, tree: str) -> str:
        """The tree, with the base's source. Its docs stay new, so that a test which reads them is not red."""
        changes = self.workspace.changes(self.workspace.base_tree, tree)
        return self.workspace.mix(tree, self.workspace.base_tree, [c.path for c in changes if c.kind == "source"])

    def _test_side(self, tree: str) -> list[str]:
        changes = self.workspace.changes(self.workspace.base_tree, tree)
        return [change.path for change in changes if change.kind in ("tests", "test-config")]
