"""What a run was asked (`Order`) and how far it has come (`Progress`). Both are stored; format version 1."""

from typing import Any, Literal, Self

from ...agents.job import Issue, Plan, Proposal
from ...agents.llm.answers import Habits
from ...agents.outside import Turn
from ...agents.test_writer.draft import Draft
from ...policies.budget import Usage
from ...policies.events import Answered
from ...policies.facts import Fact
from ...policies.findings import Finding
from ...policies.transitions import Node, Passed
from ...skills.schema import Skill
from ..settings import Settings


class Destination(Fact):
    """Where `--pr` sends the branch. It holds no token."""

    forge: Literal["github", "gitlab"]
    site: str
    project: str
    remote: str
    target: str


class Order(Fact):
    version: Literal[1] = 1
    run_id: str
    command: str = "run"
    started: str
    repo: str
    base: str
    issue: Issue
    target: str | None
    fix: bool
    has_patch: bool
    only_strategies: tuple[str, ...]
    skills: tuple[Skill, ...]  # the router's choice, then any that the planner may take instead
    routed_by: str
    settings: Settings
    explicit: frozenset[str]
    notes: tuple[str, ...]
    waivers: tuple[Answered, ...] = ()
    issue_url: str | None = None
    destination: Destination | None = None
    draft: Draft | None = None  # tests of an earlier run, for the first phase
    against: str | None = None  # a revision on which the code was faster
    client: str | None = None  # the outside agent that asked for the run
    outside: bool = False  # it also writes, in the model's place

    @property
    def packages(self) -> tuple[str, ...]:
        """The environment is built before the planner settles the skill."""
        return tuple(sorted({name for skill in self.skills for name in skill.rules.packages}))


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


class Verdict(Fact):
    """The gates' last yes."""

    tree: str
    record: int
    record_hash: str
    warnings: tuple[str, ...] = ()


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
    verdict: Verdict | None = None
    asking: tuple[Finding, ...] = ()  # all that stands in the way of the work, when a person could waive it
    # The whole run.
    waived: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    disputes: int = 0
    approved: bool = False
    reason: str = ""  # why it stopped short
    branch: str | None = None
    usage: Usage = Usage()
    habits: Habits = Habits()
    logged: int = 0  # records in the log when this was reached

    def then(self, target: Node, **changes: Any) -> Self:
        return self.model_copy(update={"next": target, **changes})

    def new_phase(self, accepted: tuple[Accepted, ...]) -> Self:
        kept = ("plan", "notes", "waived", "disputes", "approved", "branch", "usage")
        return type(self)(accepted=accepted, **{name: getattr(self, name) for name in kept})

    @property
    def passed(self) -> tuple[Passed, ...]:
        return tuple(step.passed for step in self.accepted)

    @property
    def frozen_tests(self) -> tuple[str, ...]:
        return tuple(test for step in self.passed if step.is_red for test in step.tests)

    @property
    def frozen_files(self) -> tuple[str, ...]:
        return tuple(path for step in self.accepted if step.frozen for path in step.files)
