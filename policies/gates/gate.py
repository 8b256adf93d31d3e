"""How a gate is declared. `edits.py` has two short examples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Generic, Literal, TypeVar, get_args

from ..findings import Objection
from .work import Work

# The measurements, which `agents/executor/measure.py` takes. "diff" is always there.
ByReading = Literal["diff", "settings", "cases"]
ByRunning = Literal[
    "run",
    "witness",
    "repeats",
    "costs",
    "proof",
    "dependence",
    "probes",
    "gains",
    "reading",
    "flakiness",
    "breaks",
    "kept",
    "killings",
    "suite-changes",
    "regressions",
    "api",
]
Need = ByReading | ByRunning

# What a person can do about a finding.
Appeal = Literal[
    "none",
    "waive",  # allow it by its id
    "ask",  # the same, and a run stops to ask them
    "approve",  # only a person can satisfy the gate, so the work is never sent back to an agent
]
# When a phase has the gate although its skill does not name it.
InPhase = Literal["if-named", "always", "if-red", "after-red"]
# When `redfirst check` applies the gate. A change with no skill counts as naming every gate.
InCheck = Literal["never", "always", "if-named", "if-red", "if-red-with-issue"]


class Trait(Flag):
    """What a gate says about a phase that has it. The rest of redfirst asks for these, and never for a gate's name."""

    NONE = 0
    RED = auto()  # a test must be seen to fail
    MAY_PASS = auto()  # a red phase whose tests may all pass, which ends the run
    REPORTED = auto()  # the tests are judged against a report
    NEW_FEATURE = auto()  # the tests may use names that do not exist yet
    SEARCH = auto()  # the phase looks for faults that no report describes
    NEEDS_APP = auto()  # the tests are of a running app
    COMPARES_REVISIONS = auto()  # the user may name an earlier revision with --against
    GREEN = auto()  # the tests that were red must pass
    ADDS_STRENGTH = auto()  # new tests pass, and must add coverage or kill mutants
    NEEDS_PYTEST = auto()  # the tests will run under pytest, whatever the project uses now
    TRIES_OLD_SOURCE = auto()  # a finished change's tests are also run without the change


Part = TypeVar("Part", bound=Work, contravariant=True)  # the part of the evidence that a gate reads


@dataclass(frozen=True)
class Gate(Generic[Part]):
    """A rule, with all that the rest of redfirst needs to know about it."""

    name: str
    rule: Callable[[Part], Iterable[Objection]]
    means: str  # one sentence, for the agent that must satisfy it and for reports
    needs: Need = "diff"
    appeal: Appeal = "none"
    binds_agents: bool = False  # the appeal is for finished changes only, never for the work of our own agents
    traits: Trait = Trait.NONE
    in_phase: InPhase = "if-named"
    in_check: InCheck = "never"
    brings: tuple[str, ...] = ()  # gates that a phase with this one cannot leave out
    python_only: str = ""  # if set, it is not applied to other languages, and this is what that leaves open
    not_on_the_app: Objection | None = None  # if set, this is said in its place when the fix runs in an app's process

    @property
    def runs_code(self) -> bool:
        return self.needs not in get_args(ByReading)
