"""What the host asks of a process in the sandbox."""

from __future__ import annotations

from typing import TypedDict


class Request(TypedDict):
    """One pytest process."""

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


class Compilation(TypedDict):
    copy: str
    path: str  # where the file is when it runs
    tag: str  # the part of the bytecode's file name that names Python's version, and perhaps pytest's
    output: str


MOST_TOLERATED = 12
EVENTS = "events.jsonl"
DUMP = "stacks.txt"
