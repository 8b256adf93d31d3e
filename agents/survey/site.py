"""What a measurement works with."""

from dataclasses import dataclass, field

from ...policies.facts import SuiteRun
from ...sandbox.workspace import Workspace
from ..codebase import Codebase
from ..executor import Executor


@dataclass(kw_only=True)
class Site:
    workspace: Workspace
    executor: Executor
    codebase: Codebase
    _suites: dict[str, SuiteRun] = field(default_factory=dict[str, SuiteRun])

    def whole_suite(self, tree: str, purpose: str) -> SuiteRun:
        if tree not in self._suites:
            self._suites[tree] = self.executor.run_tests(tree, (), purpose=purpose)
        return self._suites[tree]

    def with_old_tests(self, tree: str) -> str:
        """The tree's source, with the base's tests, test data and configuration."""
        changes = self.workspace.changes(self.workspace.base_tree, tree)
        old = [change.path for change in changes if change.kind in ("tests", "test-config")]
        return self.workspace.mix(tree, self.workspace.base_tree, old)
