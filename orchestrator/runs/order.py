"""What a run was asked to do. It is stored; format version 1."""

from typing import Literal

from ...agents.job import Draft, Issue
from ...policies.approvals import Actor
from ...policies.events import Answered
from ...policies.facts import Fact
from ...skills.schema import Skill
from ..settings import Settings
from ..trackers.sites import Destination

NAMED = "named by the user"  # as `routed_by`


class Order(Fact):
    version: Literal[1] = 1
    run_id: str
    command: str = "run"
    started: str
    started_by: Actor | None = None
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
    since: str | None = None  # a commit; only the lines that have changed since are the target
    client: str | None = None  # the outside agent that asked for the run
    outside: bool = False  # it also writes, in the model's place

    @property
    def issue_by_user(self) -> bool:
        return bool(self.issue.text) and self.client is None and not self.issue.by_model

    @property
    def packages(self) -> tuple[str, ...]:
        """The environment is built before the planner settles the skill."""
        return tuple(sorted({name for skill in self.skills for name in skill.rules.packages}))
