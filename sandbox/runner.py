"""What every test runner offers."""

from collections.abc import Sequence
from typing import Protocol

from ..policies.facts import SuiteRun
from .inside.request import Recording, Replay
from .isolation import Completed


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
