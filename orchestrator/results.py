"""What commands return. With --json, these are the keys."""

from typing import Literal

from ..policies.budget import Usage
from ..policies.facts import Fact, Oracle
from ..policies.findings import Finding
from ..policies.moves import Outcome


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
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    made_by: dict[str, str] = {}  # the strategy whose work was accepted, by phase
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # what a waiting run asks you to waive
    next_command: str | None = None
    exit_code: int


class CheckResult(Fact):
    version: Literal[1] = 1
    run_id: str | None = None
    verdict: Literal["pass", "fail", "error"]
    reason: str
    findings: tuple[Finding, ...] = ()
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
    exit_code: int
