"""What the host asks when it compares two trees. Each tree gets requests of its own, and answers in lines of JSON."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from ..mutation.request import Measuring

HOOKS = "_redfirst_hooks"  # the name under which instrumented code finds `hooks`
MADE_UP = -1  # in place of a call's number: the call is made when the test has ended, from what it left
OMITTED = "omitted"  # as a change's value: the argument is left to its default
HELD = "held"  # as a change's value: the lock is held by someone else


class Subject(TypedDict):
    """A function whose calls are observed."""

    module: str
    name: str  # qualified
    words: list[str]  # the names that its code uses, on either side
    shared_words: list[str]  # those that both sides use
    constants: list[Any]
    may_make_up: bool  # if no test calls it
    has_other_state: bool  # the two sides keep the state of its object in different ways


class Change(TypedDict):
    """One value that is replaced before a call."""

    steps: list[Any]  # the way to it: see `state.Place`
    value: str  # an expression, in which `old` is the value that stood there


class Seed(TypedDict):
    """One call that a test makes."""

    test: str  # empty for a call that is made up with no test
    function: str  # a key of `subjects`
    number: int  # how many calls of the function the test made before it


class Trial(TypedDict):
    seed: Seed
    changes: list[Change]


class Break(TypedDict):
    """Runs tests with a function that only returns a bare object, or raises, or gives another result or error."""

    function: str
    how: Literal["empty", "raise", "other"]
    tests: list[str]


class Comparing(Measuring):
    subjects: dict[str, Subject]
    imports: list[str]  # more modules to import
    clock: float  # the time of day, which is the same for both trees
    survey: list[str] | None  # the tests whose calls are recorded; None means all that were collected
    seeds: list[Seed] | None  # the calls to vary; None means to choose among those recorded
    trials: list[Trial]  # to make before any search
    search: Literal["none", "nearby", "wide"]
    alone: bool  # each trial is made twice, in processes of its own
    breaks: list[Break]
