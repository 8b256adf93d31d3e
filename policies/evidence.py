"""The facts on which one piece of work is judged. A field that is None was not measured."""

from typing import Literal, Protocol, TypeVar

from .app import Witness
from .cases import CaseFiles
from .facts import Change, Fact, Oracle, SuiteRun
from .maintenance import Breaks, Flakiness, Kept, Killings, Reading
from .merit import Gains
from .mutants import Mutant
from .performance import Costs
from .probes import Probes
from .proof import Dependence, Proof

Check = Literal["value", "differs", "raises", "constant"]
Reach = Literal["calls", "unsure", "none"]


class Shape(Fact):
    """What a test's syntax says, with that of the helpers that it calls in its own file."""

    line: int
    checks: tuple[Check, ...] = ()
    expects: tuple[str, ...] = ()  # exceptions that it waits for
    literals: tuple[str, ...] = ()  # numbers and strings, as text
    calls: tuple[str, ...] = ()  # the last part of each called name


class Suspect(Fact):
    """A test that passed before and then did not, with its status in each run ("missing" if unreported)."""

    id: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    replaced: bool = False  # it is gone, but its id came from the source: a doctest, or a computed parameter
    text: str = ""


class Regressions(Fact):
    """The base's own tests, data and configuration, run against the old source and the new."""

    tree: str
    passed_before: int
    already_failing: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    canary_failed: bool
    left_out: int = 0  # tests that the base did not reach in time
    unaffected: tuple[str, ...] = ()  # test files that were not run, since no import leads from them to the change
    unreached: tuple[str, ...] = ()  # test files that the change can affect, for which there was no time
    no_time: tuple[str, ...] = ()  # tests that passed on the base, and that there was no time for on the new source


class Loss(Fact):
    """Something that a test on the base had, and the change took away."""

    subject: str  # a test, or a helper or file that tests use
    how: Literal["removed", "rewritten", "not-passing"]
    passed: bool = False  # it is a test that passed on the base
    lines: tuple[str, ...] = ()  # "path:line" of source that it runs, and the tests in its place do not
    values: tuple[str, ...] = ()  # what it checked, and they do not
    now_red: bool = False  # as rewritten, it fails on the old source
    traced: bool = True  # otherwise `lines` was not measured
    detail: str = ""


class SuiteChanges(Fact):
    tree: str
    losses: tuple[Loss, ...] = ()
    added: tuple[str, ...] = ()  # new tests that pass
    broken: dict[str, str] = {}  # new tests that neither pass nor were offered as red, with their failures
    no_time: tuple[str, ...] = ()  # tests that passed on the base, and that there was no time for on this tree


class SettingChange(Fact):
    path: str
    tool: str
    key: str
    old: str
    new: str
    disarms: bool = False  # the repo's own test command can no longer fail


class ApiBreak(Fact):
    path: str
    line: int | None
    name: str
    change: str
    certain: bool  # callers stop working; otherwise they may only behave differently


class Foreign(Fact):
    """The tests do not run under pytest, so there is no trace, decoy, probe or comparison of the API."""

    reach: dict[str, Reach] = {}  # whether each red test calls the project, judged by making it throw
    unguarded: bool = False  # some run had no canary
    unread: tuple[str, ...] = ()  # changed test files in a language whose syntax is not read


class Evidence(Fact):
    tree: str
    changes: tuple[Change, ...]  # since this phase began
    earlier_changes: tuple[Change, ...] = ()  # from the base to this phase
    whole: bool = False  # someone's finished change, and not an agent's work in one phase
    may_edit: tuple[str, ...]
    frozen_globs: tuple[str, ...] = ()
    waivers: tuple[str, ...] = ()  # ids of findings that a person has allowed
    frozen_files: tuple[str, ...] = ()
    frozen_tests: tuple[str, ...] = ()  # seen red, on `red_tree`
    red_tree: str | None = None  # the old source with the new tests
    report: str = ""
    target: str | None = None
    mutants: tuple[Mutant, ...] = ()  # that the tests' author made
    tests: tuple[str, ...] = ()  # on trial
    oracle: Oracle | None = None
    shapes: dict[str, Shape] = {}
    runs: tuple[SuiteRun, ...] = ()  # of `tests`; the first is traced
    scope: tuple[str, ...] = ()  # what was run to run them, when that is their whole files
    settings_changes: tuple[SettingChange, ...] | None = None
    proof: Proof | None = None
    dependence: Dependence | None = None
    suite_changes: SuiteChanges | None = None
    regressions: Regressions | None = None
    api: tuple[ApiBreak, ...] | None = None
    probes: Probes | None = None
    gains: Gains | None = None
    reading: Reading | None = None
    flakiness: Flakiness | None = None
    breaks: Breaks | None = None
    kept: Kept | None = None
    killings: Killings | None = None
    case_files: CaseFiles | None = None
    costs: Costs | None = None
    witness: Witness | None = None
    foreign: Foreign | None = None


class Unmeasured(Exception):
    """A rule lacks its evidence, or was given evidence of another tree."""


class _OfATree(Protocol):
    @property
    def tree(self) -> str: ...


T = TypeVar("T", bound=_OfATree)


def measured(facts: T | None, evidence: Evidence, what: str) -> T:
    if facts is None or facts.tree != evidence.tree:
        raise Unmeasured(what)
    return facts


def runs_of(evidence: Evidence, count: int) -> tuple[SuiteRun, ...]:
    if len(evidence.runs) < count or any(run.tree != evidence.tree for run in evidence.runs):
        raise Unmeasured(f"{count} run(s) of the tests on this tree")
    return evidence.runs
