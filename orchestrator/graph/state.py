"""How far a run has come. It is stored; format version 1."""

from typing import Any, Literal, Self

from ...agents.executor.regression import History
from ...agents.job import Plan, Proposal
from ...agents.llm.answers import Habits
from ...agents.outside import Turn
from ...policies.budget import Usage
from ...policies.events import Answered
from ...policies.facts import Fact
from ...policies.findings import Finding
from ...policies.gates.accounts import Account
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.transitions import Node, Passed
from ...sandbox.environments.rebuilds import Rebuild


class Reply(Fact):
    """A person's answer or an outside agent's, kept until the step that waited for it is checkpointed."""

    version: Literal[1] = 1
    logged: int  # names the pause
    answer: Answered | Turn


class Accepted(Fact):
    """A phase that passed, and the commit that holds its work."""

    passed: Passed
    commit: str
    strategy: str
    files: tuple[str, ...]
    frozen: bool
    companions: tuple[str, ...] = ()
    summary: str = ""  # its author's
    warnings: tuple[str, ...] = ()
    history: History | None = None  # how its red tests end on earlier commits


class Verdict(Fact):
    """The gates' last yes."""

    tree: str
    record: int
    record_hash: str
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # what running could not settle, for the reviewer


class Progress(Fact):
    version: Literal[1] = 1
    next: Node = "intake"
    plan: Plan | None = None
    accepted: tuple[Accepted, ...] = ()
    # The rest of the current phase.
    strategy: int = 0
    attempt: int = 0
    feedback: tuple[str, ...] = ()
    refusal: str = ""  # the last one, in short
    gave_up: tuple[str, ...] = ()
    proposal: Proposal | None = None
    tree: str | None = None
    measured_for: dict[str, int] = {}  # the revision of each gate for which the stored evidence was taken
    verdict: Verdict | None = None
    asking: tuple[Finding, ...] = ()  # all that stands in the way of the work, when a person could waive it
    review_id: str | None = None  # of the last list that a person was to be asked about
    trial: Literal["due", "passed"] | None = None  # set if the phase is a trial fix, which is never accepted
    broken_by_trial: tuple[str, ...] = ()  # tests beside the red ones
    # The whole run.
    edits: tuple[Account, ...] = ()  # of the work that was last judged
    waived: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    disputes: int = 0
    model_has_tools: bool = False  # as far as is known; it sets the order of a phase's strategies
    approved: bool = False
    reason: str = ""  # why it stopped short
    branch: str | None = None
    usage: Usage = Usage()
    habits: Habits = Habits()  # what calls have shown of the model, such as whether it can use tools
    rebuilds: tuple[Rebuild, ...] = ()  # of the environment, at the model's request
    logged: int = 0  # records in the log when this was reached

    def then(self, target: Node, **changes: Any) -> Self:
        return self.model_copy(update={"next": target, **changes})

    def new_phase(self, accepted: tuple[Accepted, ...]) -> Self:
        kept = ("plan", "edits", "notes", "waived", "disputes", "model_has_tools", "approved", "branch", "usage")
        return type(self)(accepted=accepted, **{name: getattr(self, name) for name in kept})

    @property
    def passed(self) -> tuple[Passed, ...]:
        return tuple(step.passed for step in self.accepted)

    @property
    def reported_red(self) -> Accepted | None:
        """The phase whose failing tests stand for a report."""
        for step in self.accepted:
            if step.passed.is_red and has_trait(step.passed.gates, Trait.REPORTED):
                return step
        return None

    @property
    def frozen_tests(self) -> tuple[str, ...]:
        tests: list[str] = []
        for step in self.passed:
            if step.is_red:
                tests += step.tests
        return tuple(tests)

    @property
    def frozen_files(self) -> tuple[str, ...]:
        files: list[str] = []
        for step in self.accepted:
            if step.frozen:
                files += step.files
        return tuple(files)
