"""What the queue stores, in format 1, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from pydantic import Field, JsonValue

from ...agents.job import Issue
from ...policies.approvals import Actor, Known
from ...policies.audit.steps import Step
from ...policies.budget import Usage
from ...policies.events import Answered
from ...policies.facts import Fact

VERSION = 1
Status = Literal["queued", "running", "waiting", "finished", "set-aside", "cancelled", "abandoned"]
STATUSES: tuple[Status, ...] = get_args(Status)
ACTIVE: tuple[Status, ...] = ("queued", "running")
ENDED: tuple[Status, ...] = ("finished", "cancelled", "abandoned")
RUN_ID = r"\d{8}-\d{6}-[0-9a-f]{6}"
# A job can lower these limits of a worker, and choose these settings. All else is the worker's.
LIMITS = ("max_attempts", "max_steps", "max_seconds", "max_tokens", "max_dollars", "search_seconds")
CHOICES = ("model", "temperature", "seed", "python", "project", "all_tests")


@dataclass(frozen=True)
class Work:
    """What a user asks for."""

    repo: str  # a path on this machine, or a URL
    issue: Issue | None = None
    skill: str | None = None
    target: str | None = None
    against: str | None = None
    fix: bool = True
    patch: bytes | None = None
    strategies: Sequence[str] = ()
    pr: bool = False
    allow: Sequence[str] = ()
    reason: str = ""
    settings: Mapping[str, object] = field(default_factory=dict[str, object])


class Origin(Fact):
    """The repo, pinned to a commit."""

    repo: str  # as the submitter knows it
    base: str = Field(pattern=r"^(?:[0-9a-f]{40}|[0-9a-f]{64})$")
    url: str | None = None  # None when the commit travels through Redis
    branch: str | None = None  # of the remote, for a pull request
    against: str | None = None  # a second revision
    author: tuple[str, str]

    @property
    def source(self) -> str | None:
        """The name of its pack."""
        return None if self.url else "-".join(filter(None, (self.base, self.against)))


class Job(Fact):
    """What a worker is asked."""

    version: Literal[1] = 1
    origin: Origin
    submitter: str
    issue: Issue | None = None
    issue_url: str | None = None
    notes: tuple[str, ...] = ()
    skill: str | None = None
    target: str | None = None
    fix: bool = True
    patch: str | None = None  # in base64
    strategies: tuple[str, ...] = ()
    pr: bool = False
    allow: tuple[str, ...] = ()
    known: Known | None = None  # of the submitter
    reason: str = ""
    settings: dict[str, JsonValue] = {}


class Card(Fact):
    """Where a run stands. Every change of a run rewrites its card, so watching that one key fences them all."""

    version: Literal[1] = 1
    run_id: str = Field(pattern=f"^{RUN_ID}$")
    submitted: float
    updated: float
    status: Status = "queued"
    revision: str = ""  # new with every change of the log or the files
    repo: str = ""
    source: str | None = None  # the pack that it needs
    key: str = ""  # of its work
    title: str | None = None
    submitter: str = ""
    skill: str | None = None
    outcome: str | None = None
    reason: str | None = None
    branch: str | None = None
    pull_request: str | None = None
    usage: Usage = Usage()
    node: str | None = None
    records: int = 0
    steps: int = 0
    worker: str | None = None
    token: str | None = None  # the fence: only its bearer may write
    sending: bool = False  # the bearer has leave to push, and to open the request
    attempts: int = 0  # that failed since the run last got further
    failed_at: int = 0  # the steps that it had made by then
    answer: Answered | None = None  # until a worker has logged it
    resumed_by: Actor | None = None  # likewise


class TeamRun(Fact):
    """The keys of a local run's summary, and more."""

    run_id: str
    command: str = "run"
    status: Status
    started: str
    repo: str | None
    title: str | None
    skill: str | None
    outcome: str | None
    reason: str | None
    branch: str | None
    pull_request: str | None
    audit: str  # in the mirror, once it is made
    next_command: str | None
    submitter: str
    worker: str | None
    node: str | None
    records: int
    attempts: int
    updated: str
    usage: Usage


class TeamRuns(Fact):
    version: Literal[1] = 1
    runs: tuple[TeamRun, ...]  # the newest first
    total: int  # a search stops once the page is full, so it may have counted too few
    more: bool
    matches: dict[str, tuple[Step, ...]] = {}  # these two as for local runs
    left_out: int = 0


class Changes(Fact):
    runs: tuple[TeamRun, ...]
    removed: tuple[str, ...]
    cursor: str
    whole: bool  # these are all runs: forget any other


class Submitted(Fact):
    run_id: str
    created: bool  # False when this work was there already
    title: str | None
    status: Status


class WorkerInfo(Fact):
    name: str
    state: Literal["idle", "busy", "draining"]
    run_id: str | None
    seen: str
    version: str


class Counts(Fact):
    statuses: dict[str, int]
    outcomes: dict[str, int]
    events: dict[str, int]
    workers: int
    oldest_queued_seconds: float
    redis_bytes: int
    redis_limit_bytes: int  # 0 for none
