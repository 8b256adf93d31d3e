"""How a gate is declared. `edits.py` has two short examples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Generic, Literal, TypeVar, get_args

from ..findings import Objection
from .work import Work

# The measurements, which `agents/executor/measure.py` takes. "diff" is always there.
ByReading = Literal[
    "diff",  # the files that changed
    "settings",  # what changed in the settings of pytest, coverage.py and redfirst
    "cases",  # the manual cases that were written
]
ByRunning = Literal[
    "run",  # one traced run of the offered tests
    "witness",  # whether tests of an app check what the app gave back
    "repeats",  # several runs of the offered tests
    "costs",  # a test of speed, run on earlier revisions too
    "proof",  # the changed tests, on the new source and on the old
    "dependence",  # whether a red test needs what the fix does, or only its text and names
    "details",  # the new names and wordings that a fix shares with its red tests
    "example",  # the issue's own example, on the old source and on the new
    "accounts",  # which edits the tests pin, and whether the others make a difference
    "probes",  # the red tests' calls, made again with nearby inputs
    "gains",  # what each new test covers, and the mutants that it kills
    "reading",  # how an edit to old tests changed their checks
    "flakiness",  # whether repaired tests hold under the conditions that broke them
    "breaks",  # which changes to the source broke each old test
    "kept",  # whether edited tests that passed before still pass
    "killings",  # whether edited tests still kill the same mutants
    "suite-changes",  # which old tests were removed, skipped or weakened
    "regressions",  # the base's tests, on the old source and on the new
    "api",  # what the change takes from the public API
]
Need = ByReading | ByRunning

# What a person can do about a fault. A finding that only asks for `review` can be allowed whatever this says.
Appeal = Literal[
    "none",
    "waive",  # allow it by its id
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
    BLAMES_THE_TEST = auto()  # what it refuses is a fault of the red test, and not of the fix
    SHOWS_A_FAKE = auto()  # what it refuses passes the red tests without mending anything
    ADDS_STRENGTH = auto()  # new tests pass, and must add coverage or kill mutants
    NEEDS_PYTEST = auto()  # the tests will run under pytest, whatever the project uses now
    TRIES_OLD_SOURCE = auto()  # a finished change's tests are also run without the change
    ASKS_AT_ONCE = auto()  # what it puts up for review could not be measured, so no agent is sent back to mend it


Part = TypeVar("Part", bound=Work, contravariant=True)  # the part of the evidence that a gate reads


@dataclass(frozen=True)
class Gate(Generic[Part]):
    """A rule, with all that the rest of redfirst needs to know about it."""

    name: str
    rule: Callable[[Part], Iterable[Objection]]
    means: str  # one sentence, for the agent that must satisfy it and for reports
    revision: int = 1  # raise it when the same facts may get another answer, or when they lose a field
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
