"""Small faults that are planted in the source to see whether tests notice."""

from typing import Literal

from .facts import Fact


class Mutant(Fact):
    """The text from one position to another is replaced. Lines count from 1, columns (in characters) from 0."""

    id: str  # the same for the same fault in the same file's text
    path: str
    function: str  # its qualified name; empty outside functions
    operator: str  # the kind of fault, or "model"
    line: int
    column: int
    end_line: int
    end_column: int
    old: str
    new: str


class Fate(Fact):
    # A mutant that hangs or crashes a test is killed. "untried" is for lack of time.
    status: Literal["killed", "survived", "uncovered", "untried"]
    by: str | None = None  # the test that killed it
