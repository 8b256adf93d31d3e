"""What a measurement works with."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...policies.facts import NO_TIME, SuiteRun
from ...sandbox.environments.shipment import Shipment
from ...sandbox.git.workspace import Workspace
from ...sandbox.runners.protocol import USUAL, Conditions
from ...sandbox.runners.stored import StoredRuns
from ...sandbox.runners.stored_verdicts import StoredVerdicts
from ..code.codebase import Codebase
from .deadline import Deadline
from .executor import Executor
from .measurements.statuses import Statuses, merged


@dataclass(kw_only=True)
class Project:
    workspace: Workspace
    executor: Executor
    codebase: Codebase
    # A finished change may bring other dependencies, or other compiled code, than the base has.
    base_executor: Executor | None = None
    compiled: bool = False
    releases: tuple[str, str] = ("", "")  # the versions that the two sides' environments were built for
    # A build has the network, so only a finished change gets one, and never a script that a run's model wrote.
    ship: Callable[[str], Shipment] | None = None
    folder: str = "."  # where the project's packaging is
    all_tests: bool = False
    test_command: str = ""
    suite_seconds: float = 600
    search_seconds: float = 60
    began: float = field(default_factory=time.monotonic)
    deadline: Deadline | None = None  # set by a search that plans the time of its own judging too
    short_run_seconds: float = math.inf  # what a run of a test or two was seen to take
    conditions: Conditions = USUAL  # of the runs that do not choose their own
    neighbours: tuple[str, ...] | None = None  # if old tests are slow, the only ones to run beside added ones
    since: str | None = None  # a commit of the workspace; only the lines changed since then are a target
    packages: tuple[str, ...] = ()  # that the skill had installed
    shared_runs: dict[tuple[str, tuple[str, ...]], SuiteRun] = field(
        default_factory=dict[tuple[str, tuple[str, ...]], SuiteRun]
    )
    traced_runs: dict[tuple[str, tuple[str, ...]], SuiteRun] = field(
        default_factory=dict[tuple[str, tuple[str, ...]], SuiteRun]
    )
    affected: dict[str, list[str]] = field(default_factory=dict[str, list[str]])  # test files, by the changed tree
    stored: StoredRuns | None = None
    verdicts: StoredVerdicts | None = None  # of mutants, in the environment of `executor`
    may_reuse: bool = False  # stored runs, which `measurements/reuse.py` must then verify
    reused: set[tuple[str, ...]] = field(default_factory=set[tuple[str, ...]])  # the tests of each such run

    def start_deadline(self) -> Deadline:
        self.deadline = self.deadline or Deadline(self.began, self.search_seconds)
        return self.deadline

    def move_to(self, executor: Executor, stored: StoredRuns | None) -> None:
        """To another environment, of which earlier runs say nothing."""
        self.executor.stop_early_runs()
        self.executor, self.stored = executor, stored
        self.verdicts = None
        for known in (self.shared_runs, self.traced_runs, self.affected, self.reused):
            known.clear()

    def executor_for(self, tree: str, *, old_source: bool = False) -> Executor:
        of_base = tree == self.workspace.base_tree or (old_source and self.compiled)
        return self.base_executor if of_base and self.base_executor else self.executor

    def run(
        self, tree: str, tests: Sequence[str], purpose: str, *, old_source: bool = False, cold: bool = False
    ) -> SuiteRun:
        executor = self.executor_for(tree, old_source=old_source)
        return executor.run_tests(tree, tests, purpose=purpose, cold=cold, conditions=self.conditions)

    def once(
        self, tree: str, tests: Sequence[str], purpose: str, *, old_source: bool = False, cold: bool = False
    ) -> SuiteRun:
        """A run that several measurements can share."""
        key = (tree, tuple(tests))
        if key not in self.shared_runs:
            self.shared_runs[key] = self.run(tree, tests, purpose, old_source=old_source, cold=cold)
        return self.shared_runs[key]

    def baseline(self, tests: Sequence[str]) -> SuiteRun:
        """The shared run of these tests on the base. It may come from an earlier check."""
        if known := self.known_baseline(tests):
            return known
        run = self.once(self.workspace.base_tree, tests, "baseline")
        if self.stored and self.conditions == USUAL:
            self.stored.save(tests, run)
        return run

    def known_baseline(self, tests: Sequence[str], *, within: float = math.inf) -> SuiteRun | None:
        """The baseline, if it can be had without a run, and took at most so many seconds."""
        base = self.workspace.base_tree
        key = (base, tuple(tests))
        run = self.shared_runs.get(key)
        if run is None and self.stored and self.may_reuse:
            run = self.stored.load(base, tests)
        if run is None or run.seconds > within:
            return None
        if key not in self.shared_runs:
            self.executor_for(base).log_reused(run, "baseline")
            self.shared_runs[key] = run
            self.reused.add(tuple(tests))
        return run

    def forget_reused(self) -> None:
        self.may_reuse = False
        while self.reused:
            del self.shared_runs[self.workspace.base_tree, self.reused.pop()]

    def start_early(self, tree: str, tests: Sequence[str]) -> None:
        """For a run that will be asked for later."""
        if (tree, tuple(tests)) not in self.shared_runs:
            self.executor_for(tree).start_early(tree, tests, self.conditions)

    def seen(self, tree: str, tests: Sequence[str]) -> SuiteRun | None:
        """A shared run of this tree that came to all of these tests, or to their failure to load."""
        for known in (Statuses(run) for run in self.shared_runs.values() if run.tree == tree):
            if all(known[test] not in ("missing", NO_TIME) for test in tests):
                return known.run
        return None

    def caught_up(self, first: Statuses, tests: Sequence[str], purpose: str) -> Statuses:
        """Near its time limit, a run may just not get as far as an earlier one: those tests get a run of their own."""
        tree = first.run.tree
        late = [test for test in tests if first[test] == NO_TIME]
        if not late:
            return first
        again = self.once(tree, late, purpose, cold=True)
        # What this run has finished with is no longer waiting for time, even if it was not found.
        unreported = again.unreported if again.out_of_time else ()
        run = merged(tree, [first.run, again])
        return Statuses(run.model_copy(update={"unreported": unreported, "out_of_time": again.out_of_time}))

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
