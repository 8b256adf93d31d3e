"""All that the server asks of a store of runs. `local_store.py` and `queue_store.py` fit it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from ...agents.job import Issue
from ...policies.approvals import Known
from ...policies.audit.steps import Step
from ...policies.facts import Fact
from ..commands.audit.selection import HAVING, Wanted
from ..runs.sources import LogSource
from ..runs.store import RunFolder
from .tables import Table

Line = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[str, Field(max_length=500)]  # as a log has it
Control = Literal["cancel", "resume"]
ACTIVE = ("queued", "running")
ENDED = ("finished", "abandoned", "cancelled")


class Run(Fact):
    run_id: str
    command: str
    status: str = Field(
        description="queued, running, waiting, interrupted, set-aside, finished, cancelled or abandoned"
    )
    started: str
    repo: str | None = None
    title: str | None = None
    skill: str | None = None
    outcome: str | None = None
    reason: str | None = None
    branch: str | None = None
    pull_request: str | None = None
    submitter: str | None = None
    worker: str | None = None
    notice: str | None = Field(default=None, description="Why the last answer or resumption did not take effect")


class Runs(Fact):
    runs: tuple[Run, ...]
    total: int
    exact: bool = Field(default=True, description="False when a search has stopped counting")
    more: bool
    statuses: dict[str, int] = Field(
        default={}, description="How many pass all the other filters, by status. A search stops counting as for total"
    )
    matches: dict[str, tuple[Step, ...]] = Field(default={}, description="By run: the records that were asked for")
    matched: int = Field(default=0, description="How many such records there are on all pages")
    left_out: int = Field(default=0, description="Damaged or unfinished logs, of which a filter could not tell")
    unread: int = Field(default=0, description="Logs that a filter has not read yet; ask again until it is 0")


class Filters(Fact):
    search: Line = ""
    status: Line = ""
    outcome: Line = ""
    skill: Name = ""
    repo: Line = ""
    since: Line = Field(default="", description="A date, or an age such as 7d")
    rule: Name = Field(default="", description="It refused something, unless `having` asks for another kind of record")
    agent: Name = Field(default="", description="It took part. With `rule` or a kind of record, that record is its own")
    model: Name = Field(default="", description="The one that the run named, or (none)")
    having: Line = Field(default="", description=", ".join(HAVING))
    began: Line = Field(default="", description="A day in UTC, or FIRST..LAST")
    limit: int = Field(default=50, ge=1, le=500)
    offset: int = Field(default=0, ge=0, le=10**9)

    @property
    def wanted(self) -> Wanted:
        """What only the logs can tell."""
        return Wanted(**self.given("rule", "agent", "model", "having", "began"))

    @property
    def enough(self) -> int:
        """To count all that a common word finds would take a look at every run."""
        return self.offset + self.limit + 450 if self.search and not self.wanted else 0

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) or None for name in names}

    def is_exact(self, count: int) -> bool:
        return not self.enough or count < self.enough

    def page_of(self, runs: Sequence[Run], statuses: dict[str, int]) -> Runs:
        counts = [statuses.get(self.status, 0)] if self.status else statuses.values()
        total = sum(counts)
        exact = all(map(self.is_exact, counts))
        return Runs(
            runs=tuple(runs), total=total, exact=exact, more=self.offset + self.limit < total, statuses=statuses
        )


class Task(Fact):
    """A request that has been checked."""

    repo: str
    issue: Issue | None = None
    issue_url: str | None = None
    skill: str | None = None
    target: str | None = None
    fix: bool = True
    patch: str | None = None
    pr: bool = False


class Accepted(Fact):
    run_id: str
    created: bool = Field(description="False when the same work was already there")


@dataclass(frozen=True)
class Overview:
    statuses: dict[str, int]
    skills: list[str] = field(default_factory=list[str])
    repos: list[str] = field(default_factory=list[str])
    gauges: dict[str, float] = field(default_factory=dict[str, float])
    events: dict[str, int] = field(default_factory=dict[str, int])


class Store(Protocol):
    """Nothing here waits for a run. Runs are named by their whole ids."""

    @property
    def statuses(self) -> tuple[str, ...]: ...
    def ping(self) -> None: ...
    def table(self, name: str) -> Table: ...
    def overview(self) -> Overview: ...
    def runs(self, filters: Filters) -> Runs:
        """By all the filters that need no log."""
        ...

    def matching(self, filters: Filters) -> dict[str, str]:
        """The status of every run that passes those filters but the status, the newest first."""
        ...

    def run(self, run_id: str) -> Run: ...
    def folder(self, run_id: str) -> RunFolder:
        """Its files as they are now; a run that has not begun has none."""
        ...

    def log_source(self) -> LogSource: ...
    def submit(self, task: Task, *, by: str, known: Known, key: str | None = None) -> Accepted: ...
    def task(self, run_id: str) -> Task | None:
        """What the run was asked, if that is still known."""
        ...

    def controls(self, run: Run) -> list[Control]:
        """Those that would be taken now."""
        ...

    def answer(self, run_id: str, *, approved: bool, by: str, reason: str) -> None: ...
    def cancel(self, run_id: str, *, by: str) -> None: ...
    def resume(self, run_id: str, *, by: str) -> None: ...
