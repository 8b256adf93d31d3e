"""What commands return. With --json, these are the keys."""

from typing import Literal, TypeVar

from pydantic import BaseModel

from ...agents.executor.regression import Regression
from ...agents.job import Untested
from ...policies.audit.answers import Approval
from ...policies.audit.steps import Step
from ...policies.budget import Usage
from ...policies.facts import Fact, Oracle
from ...policies.findings import Finding
from ...policies.gates.accounts import Account
from ...policies.gates.unit import Score
from ...policies.transitions import Outcome

RunStatus = Literal["running", "waiting", "interrupted", "cancelled", "finished", "abandoned"]
SeenGreenBy = Literal["fix", "trial-fix", "history"]
Result = TypeVar("Result", bound=BaseModel)  # each kind has a `reason`, and an `outcome` or a `verdict`


def error_result(kind: type[Result], reason: str, exit_code: int) -> Result:
    """A failure has the same keys as any other result of its command."""
    key = "verdict" if "verdict" in kind.model_fields else "outcome"
    return kind.model_validate({key: "error", "reason": reason, "exit_code": exit_code})


class TestGain(Fact):
    test: str
    covers: tuple[str, ...]  # "path:line" of statements, and "path:line->line" of branches
    kills: tuple[str, ...]  # ids of mutants


class Strength(Fact):
    before: Score
    after: Score
    tests: tuple[TestGain, ...]
    report: str  # the path of an HTML page


class Suspect(Fact):
    title: str
    why: str
    issue: str  # the path of a report with a failing test, which `run --issue` takes


class Survivor(Fact):
    id: str
    status: Literal["survived", "uncovered"]
    path: str
    line: int
    function: str
    operator: str
    diff: str


class RunResult(Fact):
    version: Literal[1] = 1
    run_id: str | None = None
    skill: str | None = None
    outcome: Outcome
    reason: str
    branch: str | None = None
    tests: tuple[str, ...] = ()  # empty unless redfirst stands behind them
    test_files: tuple[str, ...] = ()
    oracle: Oracle | None = None
    seen_green: bool | None = None  # whether the red tests were seen to pass; None where that was not asked
    seen_green_by: SeenGreenBy | None = None
    broken_by: str | None = None  # the commit, if the search narrowed it down to one
    regression: Regression | None = None
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    made_by: dict[str, str] = {}  # the strategy whose work was accepted, by phase
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # what a waiting run asks you to waive
    review_id: str | None = None  # of those findings
    approvals: tuple[Approval, ...] = ()  # with rejections and waivers
    edits: tuple[Account, ...] = ()  # of the fix
    strength: Strength | None = None
    survivors: tuple[Survivor, ...] = ()  # mutants that the tests, old and new, were seen to miss
    untested: tuple[Untested, ...] = ()  # functions that lack coverage and got no test
    suspects: tuple[Suspect, ...] = ()
    artifacts: tuple[str, ...] = ()  # paths of files that the run kept, such as screenshots
    pull_request: str | None = None  # its address
    cancelled_by: str | None = None  # who; the outcome is then `error`, and the exit code 130
    lacks: Literal["fix", "model"] | None = None  # what it would have taken to get further
    next_command: str | None = None
    exit_code: int


class CheckResult(Fact):
    version: Literal[1] = 1
    run_id: str | None = None
    verdict: Literal["pass", "review", "fail", "error"]
    reason: str
    findings: tuple[Finding, ...] = ()
    review_id: str | None = None  # allows all the findings that ask for review
    approvals: tuple[Approval, ...] = ()
    edits: tuple[Account, ...] = ()
    skill: str | None = None
    base: str | None = None  # the commit at which the change began
    head: str | None = None  # None for uncommitted work
    tree: str | None = None
    tests: tuple[str, ...] = ()  # seen red on the old source, and green on the new
    gates: tuple[str, ...] = ()
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    cancelled_by: str | None = None
    exit_code: int


class MutateResult(Fact):
    version: Literal[1] = 1
    run_id: str | None = None
    outcome: Literal["measured", "not-measured", "error"]
    reason: str
    mutants: int = 0  # the sum of the next four
    killed: int = 0
    survived: int = 0
    uncovered: int = 0
    untried: int = 0
    score: float | None = None  # the share of those tried that were killed
    seconds: float = 0
    survivors: tuple[Survivor, ...] = ()  # the uncovered too
    files: tuple[str, ...] = ()
    tree: str | None = None
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    cancelled_by: str | None = None
    exit_code: int


class RunSummary(Fact):
    run_id: str
    command: str
    status: RunStatus
    started: str
    repo: str | None
    title: str | None
    skill: str | None
    outcome: str | None  # a check's verdict; None while it runs, after a kill, and if it was cancelled
    reason: str | None
    branch: str | None
    pull_request: str | None
    audit: str
    next_command: str | None


class RunList(Fact):
    version: Literal[1] = 1
    runs: tuple[RunSummary, ...]  # the newest first
    total: int  # that match, before the limit
    matches: dict[str, tuple[Step, ...]] = {}  # by run: the records that were asked for
    left_out: int = 0  # damaged or unfinished logs, of which a filter could not tell


class Removal(Fact):
    path: str
    what: str
    bytes: int


class Pruned(Fact):
    version: Literal[1] = 1
    dry_run: bool
    removed: tuple[Removal, ...]
    bytes: int
    notes: tuple[str, ...]  # what was left alone, and why
