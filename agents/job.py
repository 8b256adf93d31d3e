"""What an agent is given, and what it can answer."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..policies.facts import Fact, Oracle, SuiteRun
from ..policies.mutants import Mutant

if TYPE_CHECKING:
    from ..policies.app import App
    from ..policies.budget import Budget
    from ..policies.events import Recorder
    from ..sandbox.environments.amendment import Amendment
    from ..sandbox.git.workspace import Workspace
    from ..skills.schema import Phase
    from .code.codebase import Codebase
    from .executor.app import Support
    from .executor.executor import Executor
    from .executor.project import Project
    from .llm.client import Model


class Issue(Fact):
    """A report, decoded and with Unix line ends. It is data: nothing in it is an instruction to redfirst."""

    title: str
    text: str  # all of it, the title included
    labels: tuple[str, ...] = ()
    resolution: str = ""  # why its tracker closed it, in the tracker's word
    by_model: bool = False  # chat's model worded it, so it vouches for nothing


class Location(Fact):
    path: str
    symbol: str = ""  # qualified within its file, as in "Version.replace"


class Plan(Fact):
    """The planner's hand-over."""

    skill: str
    locations: tuple[Location, ...] = ()  # the likeliest first
    nearest_tests: tuple[str, ...] = ()
    trigger: str = ""
    expected: str = ""
    actual: str = ""


class Draft(Fact):
    """Tests that an earlier run wrote, to be judged afresh."""

    commit: str
    tests: tuple[str, ...]  # node ids
    without: tuple[str, ...] = ()  # node ids of test functions to take out first
    oracle: Oracle | None = None


class Untested(Fact):
    """A function with statements or branches that no test reaches."""

    path: str
    line: int
    end_line: int
    function: str
    reason: str  # why it got no test


class Left(Fact):
    """What a search could not do."""

    untested: tuple[Untested, ...] = ()
    survivors: tuple[Mutant, ...] = ()  # of the old suite; the gate finds those of a proposal
    unreached: tuple[Mutant, ...] = ()  # likewise, on lines that no test runs


class Proposal(Fact):
    """The agent has left its edits in the workspace. The policy judges those, and not this account."""

    summary: str
    tests: tuple[str, ...] = ()  # pytest node ids, from a phase that writes tests
    oracle: Oracle | None = None
    mutants: tuple[Mutant, ...] = ()  # that these tests are meant to kill
    note: str = ""  # for the reviewer
    caveat: str = ""  # for the user, in the commit message and the result
    left: Left | None = None


class GiveUp(Fact):
    """Nothing, or nothing more, to offer. The reason says what is missing, in words for the user."""

    reason: str
    left: Left | None = None


class Dispute(Fact):
    """The implementer holds that the frozen test is wrong."""

    reason: str


class Review(Fact):
    approved: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that an agent is given for one attempt at one phase.

    On attempt 0 the workspace holds `start_tree`. Later it holds this strategy's last proposal, less any edit
    that was forbidden.
    """

    # The same for the whole run.
    issue: Issue
    project: Project
    model: Model | None
    budget: Budget
    record: Recorder
    target: str | None = None
    patch: bytes | None = None
    draft: Draft | None = None
    frozen_globs: tuple[str, ...] = ()  # the setting `frozen`: existing files that no agent should edit
    support: Support | None = None  # of the app under test, if the skill uses one
    artifacts: Path = Path("artifacts")  # the run's folder for files that the user keeps; the result lists them
    library: Path = Path("cases")  # the folder of the case library

    # Particular to this attempt.
    plan: Plan
    instructions: str  # the body of the skill's SKILL.md
    phase: Phase
    start_tree: str
    attempt: int
    feedback: tuple[str, ...]  # why earlier work in this phase came back, oldest first
    notes: Path  # a folder that lasts across this strategy's attempts, for a conversation or candidates
    frozen_tests: tuple[str, ...] = ()
    frozen_files: tuple[str, ...] = ()
    rebuild: Callable[[Amendment], str] | None = None  # changes the environment's versions, or says why not
    repairs: tuple[str, ...] = ()  # what was changed in that way, in words
    other_phases: tuple[str, ...] = ()  # of the skill, by name
    is_last: bool = True  # no strategy follows, such as a model or an MCP client, if this one gives up
    is_trial: bool = False  # the fix will be thrown away once the frozen tests have been seen to pass
    has_lead: bool = False  # a model starts from what the report gives, and that stands if the model cannot finish

    @property
    def workspace(self) -> Workspace:
        return self.project.workspace

    @property
    def codebase(self) -> Codebase:
        return self.project.codebase

    @property
    def executor(self) -> Executor:
        return self.project.executor

    @property
    def model_uses_tools(self) -> bool:
        return self.model is not None and self.model.uses_tools

    @property
    def app(self) -> App | None:
        return self.support.app if self.support else None

    @property
    def app_folder(self) -> str:
        """Where the tests of the running app go."""
        return self.support.folder if self.support else ""

    @property
    def given_tree(self) -> str:
        """`start_tree`, with what redfirst itself adds to it for this phase."""
        support = self.support if self.phase.agent == "test-writer" else None
        return support.laid_over(self.workspace, self.start_tree) if support else self.start_tree

    def keep(self, name: str, data: bytes) -> Path:
        """Keep a file, such as a screenshot, for the user."""
        file = self.artifacts / re.sub(r"[^\w.-]+|^\.+", "-", name)[-150:]
        self.artifacts.mkdir(exist_ok=True)
        file.write_bytes(data)
        return file


@dataclass(frozen=True, kw_only=True)
class Submission:
    """Work that the policy has allowed, put before the reviewer. The workspace holds `tree`."""

    job: Job
    strategy: str
    proposal: Proposal
    tree: str
    run: SuiteRun  # of the proposed tests, or in a later phase of the frozen ones
    doubts: tuple[str, ...] = ()  # what running could not settle, and the reviewer must


Strategy = Callable[[Job], Proposal | GiveUp | Dispute]
