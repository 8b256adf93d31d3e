"""What a test is to check, before it is written."""

from dataclasses import dataclass
from typing import Literal

from ....policies.facts import Oracle

NEARLY = 1e-7  # a tolerance that allows only for the error of floating point
# How a result is looked at. "text" is a string that was written with no quotes round it,
# and "digits" a number that may be such a string.
View = Literal["value", "text", "str", "repr", "len", "type", "float", "printed", "digits"]
Relation = Literal["equals", "trimmed", "spaceless", "contains", "lacks"]


@dataclass(frozen=True)
class Check:
    step: int
    view: View
    value: str  # Python source
    tolerance: float = 0.0
    relation: Relation = "equals"
    attribute: str = ""  # of the result, which is looked at in its place


@dataclass(frozen=True, kw_only=True)
class Finding:
    oracle: Oracle
    summary: str
    steps: tuple[int, ...]  # the statements under test; what they need is added
    checks: tuple[Check, ...] = ()  # with the weak oracle, not all of them may hold
    raises: tuple[str, ...] = ()  # the steps must raise one of these
    tolerates: tuple[str, ...] = ()  # or may
    refusable: bool = False  # or any but the one that they die of today, and plain slips
    unlike: str = ""  # the message that they must not raise again
    quiet: str = ""  # the category of warning that they must not give
    bounded: bool = False
    ready_made: bool = False  # the steps are the reporter's own tests
    fails_with: str = ""  # the exception that the test dies of today, if it is not a failed check
