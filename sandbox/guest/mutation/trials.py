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
_CHEAP_SECONDS = 0.03  # while it is traced; a slower test costs more than a fork

# Held here because tests replace them with mocks.
_set_timer = signal.setitimer
_on_signal = signal.signal

Plant = Callable[[], Optional[Callable[[], object]]]  # puts the mutant in, and may give a way to take it out
Ran = Tuple[str, Optional[Iterable[Place]]]  # a test, and what it called if that is known


class Step(NamedTuple):
    """A test, with the seconds that it usually takes."""

    test: str
    cpu: float
    wall: float
    shares: bool
    case: int  # its place among its function's cases
    quick: bool  # it needs none of pytest's bookkeeping


class Trials:
    def __init__(self, run: Run, suite: Suite, calls: Calls, memory_mb: float) -> None:
        self.ran: list[Ran] = []  # under a mutant
        self._run = run
        self._calls = calls
        self._suite = suite
        self._memory_mb = memory_mb

    def killer(self, steps: Sequence[Step], plant: Plant, vet: Callable[[Step, bool], Step | None]) -> str | None:
        """The first test that fails, and then fails again by itself. Raises DeadlinePassed.

        `vet` says whether the test passes alone; it is asked again, in doubt, if the failure does not come back.
        """
        while steps:
            index, outcome = self._first_failure(steps, plant, 1)
            if index == len(steps):
                break
            suspect = steps[index]
            steps = steps[index + 1 :]
            if index and outcome == "failed" and _is_cheap(suspect):
                _, outcome = self._first_failure([suspect], plant, 1)
            if outcome == "proven":
                return suspect.test
            step = vet(suspect, False)
            if not step:
                continue
            passed_alone, _ = self._first_failure([step._replace(quick=False)], plant, _PATIENT)
            if not passed_alone:
                return step.test
            vet(step, True)
        return None

    def alone(self, step: Step) -> tuple[Step, list[Ran]] | None:
        """What the test costs by itself with no mutant, and what it calls, unless it does not pass."""
        seconds = self._run.request["test_seconds"]
        unhurried = step._replace(cpu=seconds, wall=seconds, quick=False)
        results, ran = self._attempt([unhurried], lambda: None, 0.3)
        for result in results:
            if result["status"] == "passed":
                return step._replace(cpu=max(step.cpu, result["cpu"]), wall=max(step.wall, result["wall"])), ran
        return None

    def _first_failure(self, steps: Sequence[Step], plant: Plant, patience: float) -> tuple[int, str]:
        """Where a fork with the mutant first fails, hangs or dies; past the last step if it does not.

        With it comes "failed" if that test came to an end, or "proven" if the fork has also shown the mutant to be why.
        """
        results, ran = self._attempt(steps, plant, patience)
        self.ran += ran
        for index, result in enumerate(results):
            if result["status"] == "failed":
                return index, "proven" if result.get("proven") else "failed"
        return len(results), ""

    def _attempt(self, steps: Sequence[Step], plant: Plant, patience: float) -> tuple[list[dict[str, Any]], list[Ran]]:
        work = partial(self._run_steps, steps, plant, patience)
        results: list[dict[str, Any]] = []
        ran: list[Ran] = []
        hung = False
        for message in all_messages(work, self._run.deadline, self._memory_mb):
            if "proven" in message:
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

    def _run_steps(self, steps: Sequence[Step], plant: Plant, patience: float, parent: Parent) -> None:
        undo = plant()
        calls = self._calls
        cpu_clock = time.process_time  # a test may replace it
        quick = {step.test for step in steps if step.quick}

        # A test that hangs is ended with no warning, so it says what it has called when half of its time is gone.
        def say_calls(*_: object) -> None:
            parent.send({"calls": calls.take()})

        _on_signal(signal.SIGVTALRM, say_calls)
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
            if status == "failed":
                self._suite.tear_down()
                if undo and step is steps[0] and patience == 1 and _is_cheap(step):
                    parent.send({"proven": self._is_proven(run, undo)})
                return
            if lock is not None:
                os.close(lock)

    def _is_proven(self, run: Callable[[], str], undo: Callable[[], object]) -> bool:
        """A test has failed with nothing before it. Does it fail again, and then pass without the mutant?

        To ask here saves two forks, each of which costs more than the test.
        """
        again = run()
        self._suite.tear_down()
        if again != "failed":
            return False
        undo()
        without = run()
        self._suite.tear_down()
        return without == "passed"

    def _lock(self, parent: Parent) -> int:
        parent.limit(cpu=0, asleep=0)
        lock = os.open(self._run.folder / "sharing.lock", os.O_CREAT | os.O_RDWR)
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock


def _is_cheap(step: Step) -> bool:
    return step.cpu < _CHEAP_SECONDS and step.wall < 10 * _CHEAP_SECONDS and not step.shares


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

        Its `ran` is what collection and each test called. It is `unfinished` if the job ended after collecting.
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
            self._calls.when_needed(self._calls.start)
            self._run.collect(folder, partial(self._try, job, parent), job["tests"], apart="fresh")

        results = all_messages(work, self._run.deadline, job["memory_mb"])
        shutil.rmtree(folder, ignore_errors=True)
        return results[-1] if results else {}

    def _try(self, job: dict[str, Any], parent: Parent, suite: Suite) -> None:
        ran: list[Ran] = [("", self._calls.stop())]
        parent.limit(cpu=0, asleep=0)
        parent.send({"unfinished": True})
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
