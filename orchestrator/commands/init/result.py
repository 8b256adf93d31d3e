"""What `init` returns. With --json, these are the keys."""

from typing import Literal

from ....policies.budget import Usage
from ....policies.facts import Fact

Proposed = dict[str, str | list[str]]


class FailureGroup(Fact):
    cause: str
    count: int
    tests: tuple[str, ...]  # the first few, or files that could not be collected
    example: str
    remedy: str


class InitResult(Fact):
    version: Literal[1] = 1
    run_id: str | None = None
    outcome: Literal["ready", "error"]
    reason: str
    passed: int = 0
    failed: int = 0
    errors: int = 0  # tests whose set-up broke, and files that could not be collected
    skipped: int = 0  # expected failures too
    no_time: int = 0  # tests that the run did not reach within `suite_seconds`
    command: str | None = None
    command_source: str | None = None
    causes: tuple[FailureGroup, ...] = ()
    settings: Proposed = {}
    written: str | None = None  # the file in which they were saved
    audit: str | None = None
    audit_head: str | None = None
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    exit_code: int
