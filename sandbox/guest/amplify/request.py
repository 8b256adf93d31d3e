"""What the search is asked, and what it answers. Both sides import this.

In code, `__("module:name")` stands for something to import.
"""

from __future__ import annotations

from typing import TypedDict

from ..mutation.request import Measuring
from ..unit.request import Goal


class Amplifying(Measuring):
    """`tests` are those to start from, the most promising first."""

    goals: list[Goal]
    part: int
    parts: int  # searches side by side, among which the functions are shared
    seconds_a_test: float  # that judging a find will take, and that the search therefore gives up
    sources: list[str]  # all source files of the repo


class Check(TypedDict):
    """An assertion. `RESULT` in its code stands for what the action returned."""

    before: str  # a statement that it needs, if any
    code: str
    relation: str  # "==", "is", "approx", "has", "lacks", "starts", "true", "raises" or "prints"
    expected: str
    effect: str  # what it shows that the action did, in words, if that is more than giving a result


class Find(TypedDict):
    host: str  # the test whose fixtures and set-up it uses
    is_unittest: bool  # its class has unittest's assertions
    without: list[str]  # those of the fixtures that it does not need
    steps: list[str]  # one that ends in a colon is a `with`, which lasts to the end
    action: str
    checks: list[Check]
    result: str  # a name for what the action returns
    changes: list[str]  # how it differs from the host, in words
    subject: str  # the function of the target that it is about
    entry: str  # what it calls, if that is an endpoint, a command or a function outside the target
    reaches: list[Goal]
    kills: list[str]


RESULT = "RESULT"


def opens_block(step: str) -> bool:
    return step.endswith(":")
