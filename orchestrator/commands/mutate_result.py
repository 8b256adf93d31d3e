"""What `mutate` returns. With --json, these are the keys."""

from typing import Literal

from ...policies.budget import Usage
from ...policies.facts import Fact


class Survivor(Fact):
    id: str
    status: Literal["survived", "uncovered"]
    path: str
    line: int
    function: str
    operator: str
    diff: str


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
    exit_code: int
