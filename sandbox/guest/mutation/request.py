"""What the host asks of a coverage or mutation run. The answer is lines of JSON, written as they become known."""

from __future__ import annotations

from typing import TypedDict


class Edit(TypedDict):
    """A mutant. Lines count from 1, columns (in characters) from 0."""

    id: str
    path: str
    function: str
    line: int
    column: int
    end_line: int
    end_column: int
    new: str


class Measuring(TypedDict):
    stage: str
    folder: str
    arguments: list[str]
    program: list[str]
    shares_data: bool  # all tests use the same servers
    test_seconds: float
    memory_mb: int
    seconds: float
    tests: list[str]  # none means the whole suite
    spared: list[str]  # files that are not to be collected
    paths: list[str]
    mutants: list[Edit]  # in the order in which to try them
    distrusted: list[str]  # tests that an earlier run found unsound
    workers: int  # at most


ANSWER = "answer"
