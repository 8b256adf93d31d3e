"""What the host asks of a coverage or mutation run. The answer is lines of JSON, written as they become known."""

from __future__ import annotations

from typing import Dict, List, TypedDict

Places = Dict[str, List[int]]  # lines, by path
WHOLE_TEXT = 0  # in place of a line: the file was read as data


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


class Record(TypedDict):
    """What a test does with no mutant."""

    round: int  # the call of the engine that measured it
    status: str  # "sound", "skipped", or why it counts for nothing
    cpu: float
    wall: float
    mb: float
    shares: bool  # it uses what another process could be using
    starts: bool  # it starts processes
    blind: bool  # it turns tracing off
    quick: bool  # it needs none of pytest's bookkeeping
    lines: Places  # that it runs of the mutated files
    calls: Places | None  # None if they cannot be known


class Verdict(TypedDict):
    round: int
    by: str | None  # None for a survivor
    scope: str  # how the tests were chosen
    # What ran under the mutant, beyond each test's own calls. With None, `by` is only the test to try first.
    calls: Places | None


class Known(TypedDict):
    """What earlier calls found, as far as it holds for this tree."""

    round: int  # this call's
    records: dict[str, Record]
    outdated: dict[str, bool]  # the other tests that were measured, and whether they were sound
    shared_lines: Places
    new_tests: Places  # functions that were taken for tests, by their names, and were added or redeclared
    verdicts: dict[str, Verdict]  # by the mutant's id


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
    distrusted: list[str]  # tests that an earlier call on this tree found unsound
    known: Known
    keeps: bool  # whether to measure what each verdict rests on
    workers: int  # at most


ANSWER = "answer"
SOUND = "sound"
FAILS_ALONE = "is flaky or fails alone"
