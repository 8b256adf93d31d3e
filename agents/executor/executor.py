"""The executor: the only agent that runs anything. It meters and records each run."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ...policies.budget import OutOfBudget
from ...policies.causes import why_nothing_runs
from ...policies.errors import BadInput
from ...policies.events import Recorder, ScriptRan, TestsRan
from ...policies.facts import SuiteRun
from ...sandbox.backends.protocol import Completed
from ...sandbox.guest.request import Recording, Replay
from ...sandbox.runners.early import EarlyRuns, has_timeout
from ...sandbox.runners.protocol import USUAL, CallsGuest, Conditions, Runner, Start
from ..meter import Meter

Announcer = Callable[[str, Sequence[str] | None], None]  # hears a run's purpose, and its tests if it has any


class Executor:
    def __init__(
        self,
        runner: Runner,
        meter: Meter,
        record: Recorder,
        announce: Announcer | None = None,
        early: EarlyRuns | None = None,
    ) -> None:
        self.saw_tests_unable_to_run = False
        self._announce = announce
        self._runner = runner
        self._meter = meter
        self._record = record
        self._early = early

    @property
    def runs_at_once(self) -> int:
        return self._early.at_once if self._early else 1

    def start_early(self, tree: str, tests: Sequence[str], conditions: Conditions = USUAL) -> None:
        """Begin a run on another core, if there is one. It counts, and is logged, when `run_tests` asks for it."""
        if self._early:
            self._early.start(tree, tests, conditions)

    def stop_early_runs(self) -> None:
        if self._early:
            self._early.stop()

    @contextmanager
    def for_at_most(self, seconds: float) -> Generator[None]:
        """Runs are cut off after so long, and the block is then left."""
        budget = self._meter.budget
        limit = min(budget.seconds, self._meter.usage.seconds + seconds)
        self._meter.budget = budget.model_copy(update={"seconds": limit})
        try:
            with suppress(OutOfBudget):
                yield
        finally:
            self._meter.budget = budget
        self._meter.check()

    def log_reused(self, run: SuiteRun, purpose: str) -> None:
        self._record(TestsRan(purpose=f"{purpose} (reused from an earlier check)", summary=tally(run), run=run))

    def run_tests(
        self,
        tree: str,
        tests: Sequence[str],
        *,
        purpose: str,
        trace: bool = False,
        test_seconds: float | None = None,
        seconds: float = math.inf,
        cold: bool = False,
        conditions: Conditions = USUAL,
    ) -> SuiteRun:
        """Run node ids, files or folders on a tree; with none, the repo's whole suite."""
        self._begin(purpose, tests)
        run = None
        if self._early and not trace and test_seconds is None and seconds == math.inf:
            run = self._early.take(tree, tests, self._meter.seconds_left, conditions)

        def run_now() -> SuiteRun:
            left = min(seconds, self._meter.seconds_left)
            return self._runner.run_tests(
                tree, tests, trace=trace, test_seconds=test_seconds, seconds=left, cold=cold, conditions=conditions
            )

        run = run or self._without_false_timeouts(run_now)
        self._meter.add_test_run()
        self.saw_tests_unable_to_run = self.saw_tests_unable_to_run or why_nothing_runs(run) is not None
        unusual = [f"{name}={value}" for name, value in vars(conditions).items() if value != getattr(USUAL, name)]
        if unusual:
            purpose += f" ({', '.join(unusual)})"
        self._record(TestsRan(purpose=purpose, summary=tally(run), run=run))
        if run.out_of_time:
            self._meter.check()
        return run

    def run_script(self, tree: str, code: str, *, purpose: str, seconds: float = 20) -> Completed:
        """Run Python code in a copy of the tree, with the project importable and no test runner loaded."""
        self._begin(purpose)
        done = self._runner.run_script(tree, code, seconds=min(seconds, self._meter.seconds_left))
        return self._logged(done, tree, code, purpose)

    def record_calls(self, tree: str, tests: Sequence[str], recording: Recording, *, purpose: str) -> bytes:
        """The calls that the tests make into the source, as lines of JSON."""
        _, calls = self.run_recorded(tree, tests, recording, purpose=purpose)
        return calls

    def run_recorded(
        self, tree: str, tests: Sequence[str], recording: Recording, *, purpose: str
    ) -> tuple[SuiteRun, bytes]:
        self._begin(purpose, tests)
        run, calls = self._runner.record_calls(tree, tests, recording, seconds=self._meter.seconds_left)
        self._meter.add_test_run()
        self._record(TestsRan(purpose=purpose, summary=tally(run), run=run))
        return run, calls

    def replay(self, tree: str, request: Replay, *, purpose: str) -> Completed:
        self._begin(purpose)
        done = self._runner.replay(tree, {**request, "seconds": min(request["seconds"], self._meter.seconds_left)})
        return self._logged(done, tree, "\n".join(call["text"] for call in request["calls"]), purpose)

    def call(
        self,
        tree: str,
        module: str,
        request: Mapping[str, object],
        *,
        purpose: str,
        seconds: float,
        start: Start = "bare",
    ) -> tuple[Completed, bytes]:
        """Run a module of `sandbox.guest` on a tree, and return its answer."""
        if not isinstance(self._runner, CallsGuest):
            raise BadInput(f"This step ({purpose}) is for Python only.", "Use it on a Python project.")
        self._begin(purpose)
        seconds = min(seconds, self._meter.seconds_left)
        done, answer = self._runner.call(tree, module, request, seconds=seconds, start=start)
        return self._logged(done, tree, module, purpose), answer

    def call_side_by_side(
        self, tree: str, module: str, request: Mapping[str, object], parts: int, *, purpose: str, seconds: float
    ) -> list[tuple[Completed, bytes]]:
        """For a module that starts pytest: at most `runs_at_once` calls, each in its own copy of the tree.

        Each is told which `part` it is, of how many `parts`.
        """
        first, *rest = ({**request, "part": part, "parts": parts} for part in range(parts))
        seconds = min(seconds, self._meter.seconds_left)
        begun = [self._early.call(tree, module, other, seconds) for other in rest if self._early]
        try:
            answers = [self.call(tree, module, first, purpose=purpose, seconds=seconds, start="pytest")]
            others = [future.result() for future in begun]
        except BaseException:
            self.stop_early_runs()
            raise
        return answers + [(self._logged(done, tree, module, purpose), answer) for done, answer in others]

    def _without_false_timeouts(self, run_now: Callable[[], SuiteRun]) -> SuiteRun:
        """A test may have passed its limit only because early runs were using the cores."""
        busy = self._early if self._early and self._early.is_busy else None
        run = run_now()
        if busy and has_timeout(run):
            busy.wait(self._meter.seconds_left)
            self._meter.check()
            return run_now()
        return run

    def _begin(self, purpose: str, tests: Sequence[str] | None = None) -> None:
        self._meter.check()
        if self._announce:
            self._announce(purpose, tests)

    def _logged(self, done: Completed, tree: str, code: str, purpose: str) -> Completed:
        output = done.stdout + done.stderr
        self._record(
            ScriptRan(
                purpose=purpose, tree=tree, code=code, exit_code=done.exit_code, output=output, seconds=done.seconds
            )
        )
        return done


def tally(run: SuiteRun) -> str:
    counts = Counter[str](result.status for result in run.results)
    no_result = "that there was no time for" if run.out_of_time else "unreported"
    counts.update({no_result: len(run.unreported), "not collected": len(run.collection_errors)})
    return ", ".join(f"{count} {status}" for status, count in counts.items() if count) or _nothing(run)


def _nothing(run: SuiteRun) -> str:
    return "no time for any test" if run.out_of_time else "no tests"
