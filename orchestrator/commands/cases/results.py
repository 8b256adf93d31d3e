"""What the commands for cases return. With --json, these are the keys."""

from typing import Literal

from ....agents.cases.generate import Uncovered
from ....agents.cases.schema import Case
from ....policies.budget import Usage
from ....policies.facts import Fact
from ....policies.transitions import Outcome


class CasesResult(Fact):
    """Of `generate`, and of a person's decisions."""

    version: Literal[1] = 1
    run_id: str | None = None
    skill: str | None = None
    outcome: Outcome
    reason: str
    backend: str | None = None
    cases: tuple[Case, ...] = ()
    uncovered: tuple[Uncovered, ...] = ()
    notes: tuple[str, ...] = ()
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    exit_code: int
