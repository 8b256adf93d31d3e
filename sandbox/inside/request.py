"""What the host asks of one pytest process."""

from __future__ import annotations

from typing import TypedDict


class Request(TypedDict):
    stage: str
    folder: str  # writable and outside the stage
    tests: list[str]  # none means the whole suite
    done: list[str]  # ids that an earlier process settled
    again: list[str]  # ids that passed in a process that ended before their canary
    avoid: list[str]  # files that ended an earlier process while they were imported
    tolerate: list[str]  # beginnings of warnings that are not to be errors
    traced: list[str] | None  # the source files, in a traced run
    test_seconds: float
    seconds: float
    memory_mb: int


EVENTS = "events.jsonl"
DUMP = "stacks.txt"
