"""What every test runner offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from ...policies.facts import SuiteRun
from ..backends.protocol import Completed
from ..guest.request import Recording, Replay


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What a sound test does not depend on. The defaults are those of every other run."""

    hash_seed: int = 0
    time_zone: str = "UTC"  # a value of TZ
    clock_offset: float = 0  # seconds added to the date and time
    clock_at: float | None = None  # the Unix time at which each test finds the clock; it runs on from there
    lag: float = 0  # seconds by which threads are late
    random_seed: int | None = None  # set before collection and before each test; the system's entropy follows it
    order_seed: int | None = None  # shuffles the tests
    cheap_hashing: bool = False  # of passwords


USUAL = Conditions()
# A new interpreter, or a fork of a warm one without or with pytest: code that must see no runner cannot fork from one.
Start = Literal["cold", "bare", "pytest"]


class Runner(Protocol):
    """Runs on a fresh export of a git tree, so a result belongs to that tree and leaves no litter."""

    def run_tests(
        self,
        tree: str,
        tests: Sequence[str],
        *,
        trace: bool = False,
        test_seconds: float | None = None,
        seconds: float | None = None,
        cold: bool = False,
        conditions: Conditions = USUAL,
    ) -> SuiteRun:
        """Run node ids, files or folders, in order; with none, the whole suite.

        `test_seconds` replaces the runner's limit for one test; `seconds` can only lower its limit for the run.
        A `cold` run shares no process with any other.
        """
        ...

    def run_script(self, tree: str, code: str, *, seconds: float) -> Completed: ...

    def record_calls(
        self, tree: str, tests: Sequence[str], recording: Recording, *, seconds: float
    ) -> tuple[SuiteRun, bytes]:
        """Run tests once, and return their calls into the source as lines of JSON. Recording can disturb a test."""
        ...

    def replay(self, tree: str, request: Replay) -> Completed:
        """Make recorded calls again. The answers are lines of JSON on standard output."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class CallsGuest(Protocol):
    """A runner whose projects are in Python, so that the modules of `guest` can work on them."""

    def call(
        self, tree: str, module: str, request: Mapping[str, object], *, seconds: float, start: Start = "bare"
    ) -> tuple[Completed, bytes]:
        """Run the module's `main(request)`, and return what it wrote to `<folder>/answer`, even if it was stopped.

        The request gains `stage`, `folder`, the test command and the limits, and `test_seconds` if it has none.
        Unless the module starts pytest or an `app`, the project is first set up as it is for its tests.
        Its `seconds`, if it has any, are lowered to leave time to wind down.
        """
        ...
