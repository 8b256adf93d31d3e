"""Runs tests against one mutant: in a fork of the collected suite, or after a fresh import."""

from __future__ import annotations

import fcntl
import gc
import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple, Optional, Sequence, Tuple

from ..forks import DeadlinePassed, Fork, Parent, all_messages, now
from . import child
from .calls import Calls, Place
from .damage import report_damage
from .suite import Run, Suite, broken_in

_PATIENT = 3  # times the limits of a first attempt
_REPEATED_SECONDS = 0.05  # beside a slower test, another fork costs nothing
_set_timer = signal.setitimer  # held here because tests replace it with mocks

Ran = Tuple[str, Optional[Iterable[Place]]]  # a test, and what it called if that is known


class Step(NamedTuple):
    """A test, with the seconds that it usually takes."""

    test: str
    cpu: float
    wall: float
    shares: bool
    case: int  # its place among its function's cases
    quick: bool  # it needs none of pytest's bookkeeping
    repeats: bool = False  # it was seen to pass twice in one process; a doctest, for one, has lost its names by then


class Trials:
    def __init__(self, run: Run, suite: Suite, calls: Calls, memory_mb: float) -> None:
        self.ran: list[Ran] = []  # under a mutant
        self._run = run
        self._calls = calls
        self._suite = suite
        self._memory_mb = memory_mb

    def first_failure(self, steps: Sequence[Step], plant: Callable[[], object], patience: float) -> tuple[int, bool]:
        """Where a fork, in which `plant` was called, first fails, hangs or dies, and whether it failed there twice.

        It is past the last step if all pass. Raises DeadlinePassed.
        """
        # The first test runs alone. Repeating it there saves a fork, which costs more than the test.
        repeated = "failed" if patience == 1 and steps[0].cpu < _REPEATED_SECONDS else ""
        results, ran = self._attempt(steps, plant, patience, repeated)
        self.ran += ran
        for index, result in enumerate(results):
            if result["status"] == "failed":
                return index, result.get("again") == "failed"
        return len(results), False

    def alone(self, step: Step) -> tuple[Step, list[Ran]] | None:
        """What the test costs by itself with no mutant, and what it calls, unless it does not pass."""
        seconds = self._run.request["test_seconds"]
        unhurried = step._replace(cpu=seconds, wall=seconds)
        repeated = "passed" if step.cpu < _REPEATED_SECONDS and not step.shares else ""
        results, ran = self._attempt([unhurried], lambda: None, 0.3, repeated)
        for result in results:
            if result["status"] == "passed":
                cost = {"cpu": max(step.cpu, result["cpu"]), "wall": max(step.wall, result["wall"])}
                return step._replace(**cost, repeats=result.get("again") == "passed"), ran
        if step.quick:
            return self.alone(step._replace(quick=False))
        return None

    def _attempt(
        self, steps: Sequence[Step], plant: Callable[[], object], patience: float, repeated: str
    ) -> tuple[list[dict[str, Any]], list[Ran]]:
        """If the first test ends as `repeated`, it runs again."""

        def work(parent: Parent) -> None:
            plant()
            self._run_steps(steps, patience, repeated, parent)

        results: list[dict[str, Any]] = []
        ran: list[Ran] = []
        hung = False
        for message in all_messages(work, self._run.deadline, self._memory_mb):
            if "again" in message:
                results[-1].update(message)
                continue
            ran.append((steps[len(results)].test, message["calls"]))
            hung = "status" not in message
            if not hung:
                results.append(message)
        if len(results) < len(steps) and all(each["status"] != "failed" for each in results):
            self._suite.separate_capture()  # it may have died printing
            if not hung:
                ran.append((steps[len(results)].test, None))
        return results, ran

    def _run_steps(self, steps: Sequence[Step], patience: float, repeated: str, parent: Parent) -> None:
        calls = self._calls
        cpu_clock = time.process_time  # a test may replace it
        # A test that hangs is ended with no warning, so it says what it has called when half of its time is gone.
        signal.signal(signal.SIGVTALRM, lambda *_: parent.send({"calls": calls.take()}))
        quick = {step.test for step in steps if step.quick}
        for step, run in zip(steps, self._suite.each([step.test for step in steps], parent, quick)):
            lock = self._lock(parent) if step.shares else None
            cpu_limit = patience * (0.1 + 4 * step.cpu)
            parent.limit(cpu=cpu_limit, asleep=patience * (1 + 4 * step.wall))
            _set_timer(signal.ITIMER_VIRTUAL, cpu_limit / 2)
            cpu_before = cpu_clock()
            started = now()
            calls.start()
            status = run()
            _set_timer(signal.ITIMER_VIRTUAL, 0)
            called = calls.stop()
            parent.send({"status": status, "cpu": cpu_clock() - cpu_before, "wall": now() - started, "calls": called})
            if step is steps[0] and status == repeated:
                self._suite.tear_down()
                parent.send({"again": run()})
            if status == "failed":
                self._suite.tear_down()
                return
            if lock is not None:
                os.close(lock)

    def _lock(self, parent: Parent) -> int:
        parent.limit(cpu=0, asleep=0)
        lock = os.open(self._run.folder / "sharing.lock", os.O_CREAT | os.O_RDWR)
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock

    def killer(
        self, steps: Sequence[Step], plant: Callable[[], object], vet: Callable[[Step, bool], Step | None]
    ) -> str | None:
        """The first test that fails, and then fails again by itself, with more time.

        `vet` says whether the test can be believed; it is asked again, in doubt, if the failure does not come back.
        """
        while steps:
            index, twice = self.first_failure(steps, plant, 1)
            if index == len(steps):
                break
            quick = steps[index].quick
            step = vet(steps[index], False)
            steps = steps[index + 1 :]
            if not step:
                continue
            if twice and step.repeats and step.quick == quick:
                return step.test
            passed_alone, _ = self.first_failure([step._replace(quick=False)], plant, _PATIENT)
            if not passed_alone:
                return step.test
            vet(step, True)
        return None


def plant_text(file: str, text: Callable[[], str], note: Path | None) -> None:
    """Makes later imports load the text. With a `note` file, this also holds in processes that tests start."""
    child.load_instead(file, text)
    if note:
        note.write_text(f"{file}\n{text()}", encoding="utf-8")
        os.environ[child.MUTANT] = str(note)


def use_temporary_folder(folder: Path) -> None:
    """An empty folder for this process's temporary files."""
    if folder.exists() and any(folder.iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    os.environ["TMPDIR"] = str(folder)
    tempfile.tempdir = str(folder)


class FreshCollector:
    """A process that has imported nothing of the repo, and collects anew in a fork for each job."""

    def __init__(self, run: Run, calls: Calls) -> None:
        self._run = run
        self._calls = calls
        self._fork = Fork(self._serve, own_group=False)

    def ask(self, **job: Any) -> dict[str, Any]:
        """The reply's `killer` is the test that failed, or None. It is missing if the suite cannot be collected.

        Its `ran` is what collection and each test called.
        """
        self._fork.send(job)
        try:
            return self._fork.receive()
        except EOFError:
            raise DeadlinePassed from None

    def _serve(self, parent: Parent) -> None:
        with suppress(EOFError):
            while True:
                job = parent.receive()
                parent.send(self._run_job(job))

    def _run_job(self, job: dict[str, Any]) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=self._run.folder))

        def work(parent: Parent) -> None:
            use_temporary_folder(Path(job["temporary"]))
            if job["text"] is not None:
                plant_text(job["file"], lambda: job["text"], folder / "mutant")
                report_damage(self._run, job["mutant"])
            parent.limit(cpu=2 + 5 * job["cpu"], asleep=5 + 5 * job["wall"])
            self._calls.start()
            self._run.collect(folder, partial(self._try, job, parent), job["tests"], apart="fresh")

        results = all_messages(work, self._run.deadline, job["memory_mb"])
        shutil.rmtree(folder, ignore_errors=True)
        return results[-1] if results else {}

    def _try(self, job: dict[str, Any], parent: Parent, suite: Suite) -> None:
        ran: list[Ran] = [("", self._calls.stop())]
        parent.limit(cpu=0, asleep=0)
        parent.send({"killer": None})
        steps: list[Step] = job["steps"]
        broken = broken_in(suite.folder)
        prefixes = tuple(map(_lost_prefix, broken))
        lost = [step.test for step in steps if step.test not in suite.items and step.test.startswith(prefixes)]
        if lost:
            parent.send({"killer": lost[0], "ran": ran})
            return
        # A mutant can change the parameters of a test, and so its id.
        by_new_id: dict[str, Step] = {}
        for step in steps:
            cases = suite.cases.get(step.test.partition("[")[0], [])
            if step.test in suite.items:
                by_new_id.setdefault(step.test, step)
            elif step.case < len(cases):
                by_new_id.setdefault(cases[step.case], step)
        steps = [step._replace(test=test) for test, step in by_new_id.items()]
        gc.freeze()  # or a collection in a fork would copy every page
        trials = Trials(self._run, suite, self._calls, job["memory_mb"])
        killer = trials.killer(steps, plant=lambda: None, vet=lambda step, _: step)
        if killer:
            killer = by_new_id[killer].test
        parent.send({"killer": killer, "ran": [*ran, *trials.ran]})


def _lost_prefix(path: str) -> str:
    """How the ids begin that cannot be collected once this file fails to load."""
    name = path.rpartition("/")[2]
    if name in ("conftest.py", "__init__.py"):
        return path[: -len(name)]
    return f"{path}::"
