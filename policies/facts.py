"""What was measured. Facts are plain JSON, so a logged decision can be made again from its record."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from .paths import PathClass

Oracle = Literal["expected-value", "expected-error", "no-crash", "terminates", "differs-from-reported"]
WEAK_ORACLE: Oracle = "differs-from-reported"
Status = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed"]
OUTSIDE_TESTS = "(outside any test)"  # names a result that a file has only if something raised between its tests
NO_TIME = "out-of-time"  # stands for the status of a test that its run did not reach within the time limit
Check = Literal["value", "differs", "raises", "constant"]


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Change(Fact):
    """One path that differs between two trees."""

    path: str
    status: Literal["added", "modified", "deleted"]
    kind: PathClass
    link: bool = False  # the new entry is a symlink or a submodule
    submodule: bool = False
    blob: str = ""  # git's id of the new content; zeros for a deletion


class Shape(Fact):
    """What a test's syntax says, with that of the helpers that it calls in its own file."""

    line: int
    checks: tuple[Check, ...] = ()
    expects: tuple[str, ...] = ()  # exceptions that it waits for
    literals: tuple[str, ...] = ()  # numbers and strings, as text
    calls: tuple[str, ...] = ()  # the last part of each called name
    tolerant: tuple[tuple[int, int], ...] = ()  # the first and last line of each block that swallows an exception

    @property
    def checks_a_result(self) -> bool:
        return "value" in self.checks or "raises" in self.checks


class Frame(Fact):
    path: str  # relative to the repo, unless the origin is "outside"
    line: int
    function: str
    origin: Literal["tests", "source", "outside"]


class Comparison(Fact):
    """The two sides of a failed comparison, as `repr` wrote them."""

    operator: str
    left: str
    right: str


class Failure(Fact):
    # "assertion" is a check that failed in test code; an AssertionError raised in source is an "exception".
    # "crash" is the interpreter ending in mid-test.
    kind: Literal["assertion", "did-not-raise", "exception", "timeout", "crash"]
    type: str = ""  # the exception's class, without its module
    message: str = ""
    causes: tuple[str, ...] = ()  # "Type: message" of each chained exception
    frames: tuple[Frame, ...] = ()  # outermost first, without the runner's own
    compared: Comparison | None = None
    text: str = ""  # the runner's report, shortened, for people and models

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0][:160]

    @property
    def passes_through_source(self) -> bool:
        return any(frame.origin == "source" for frame in self.frames)


class StandIn(Fact):
    """Test-side code that took the place of a project function, and that only test code called."""

    name: str  # of what it replaced
    path: str  # where the test calls it
    line: int
    by: str  # where it is defined, or "a mock"
    checked: bool  # an assertion reads its result, or the test calls nothing else in the project


class CaseResult(Fact):
    """One test. "failed" is a failure of its body; "error" is one of set-up or tear-down."""

    id: str
    status: Status
    failure: Failure | None = None
    unlisted: bool = False  # pytest ran it, but the project's own test command would not
    # The next three are filled in traced runs only. Code that runs because a module is imported is left out.
    calls: tuple[str, ...] = ()  # "path::qualified.name" of each source function that was entered
    lines: dict[str, tuple[int, ...]] = {}  # source lines that ran, by path
    stand_ins: tuple[StandIn, ...] = ()
    answers: tuple[str, ...] = ()  # "METHOD path status" of what an app under test sent it, in every run

    @property
    def failure_text(self) -> str:
        return self.failure.text if self.failure else ""


class SuiteRun(Fact):
    """One run of some tests on exactly one git tree."""

    tree: str
    results: tuple[CaseResult, ...] = ()
    unreported: tuple[str, ...] = ()  # asked for or collected, but never heard from
    collection_errors: dict[str, Failure] = {}  # by path
    canary_failed: bool = False  # a planted test that must fail did fail, in every process that gave results
    unguarded: bool = False  # the user's own command ran no canary; the policy warns of that
    out_of_time: bool = False
    seconds: float = 0.0
    output: str = ""  # the end of the runner's output

    @property
    def trusted(self) -> bool:
        return self.canary_failed or self.unguarded

    def having(self, status: Status) -> list[CaseResult]:
        return [result for result in self.results if result.status == status]

    def result(self, test: str) -> CaseResult | None:
        return next((result for result in self.results if result.id == test), None)
