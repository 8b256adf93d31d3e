"""The part of the evidence that every gate can read. Each feature adds its own part in a subclass."""

from typing import Literal, Protocol, TypeVar

from pydantic import ConfigDict

from ..facts import CaseResult, Change, Fact, Oracle, Shape, SuiteRun
from ..wording import counted

Reach = Literal["calls", "unsure", "none"]


class Foreign(Fact):
    """The tests do not run under pytest, so there is no trace, decoy, probe or comparison of the API."""

    reach: dict[str, Reach] = {}  # whether each red test calls the project, judged by making it throw
    unguarded: bool = False  # some run had no canary
    unread: tuple[str, ...] = ()  # changed test files in a language whose syntax is not read


class Work(Fact):
    """The work on trial."""

    model_config = ConfigDict(defer_build=True)  # only `Evidence` is ever made, so its parts need no validator

    # What was changed.
    tree: str
    changes: tuple[Change, ...]  # since this phase began
    earlier_changes: tuple[Change, ...] = ()  # from the base to this phase
    whole: bool = False  # someone's finished change, and not an agent's work in one phase

    # What the user asked for, and allowed.
    report: str = ""
    issue_by_user: bool = False  # a report that an agent wrote vouches for nothing
    target: str | None = None
    waivers: tuple[str, ...] = ()  # ids of findings, and of reviews

    # The tests that are offered for it.
    tests: tuple[str, ...] = ()
    oracle: Oracle | None = None
    unreviewed: bool = False  # an outside agent wrote them, and there is no model to read them against the report
    frozen_tests: tuple[str, ...] = ()  # seen red, on `red_tree`
    red_tree: str | None = None  # the old source with the new tests

    # What reading and running those tests showed.
    shapes: dict[str, Shape] = {}
    runs: tuple[SuiteRun, ...] = ()  # the first is traced
    scope: tuple[str, ...] = ()  # what was run to run them, when that is their whole files
    foreign: Foreign | None = None  # None for Python

    @property
    def first_results(self) -> tuple[CaseResult, ...]:
        return self.runs[0].results if self.runs else ()

    def changed_file_of(self, test: str) -> bool:
        """Whether this phase changed the file that holds the test."""
        path = test.partition("::")[0]
        return any(change.path == path for change in self.changes)


class Unmeasured(Exception):
    """A rule lacks its evidence, or was given evidence of another tree."""


class _OfATree(Protocol):
    @property
    def tree(self) -> str: ...


T = TypeVar("T", bound=_OfATree)


def measured(facts: T | None, work: Work, what: str) -> T:
    """The facts, if they were measured on this tree. Otherwise the gate refuses, saying that it needs `what`."""
    if facts is None or facts.tree != work.tree:
        raise Unmeasured(what)
    return facts


def runs_of(work: Work, count: int) -> tuple[SuiteRun, ...]:
    """All runs of the tests, if there are at least `count` and all are of this tree."""
    if len(work.runs) < count or any(run.tree != work.tree for run in work.runs):
        raise Unmeasured(f"{counted(count, 'run')} of the tests on this tree")
    return work.runs
