"""Runs tests against one mutant: in a fork of the collected suite, or after a fresh import."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from ..forks import DeadlinePassed, Fork, Parent, all_messages, now
from . import child
from .damage import report_damage
from .suite import Run, Suite, broken_in

_PATIENT = 3  # times the limits of a first attempt


class Step(NamedTuple):
    """A test, with the seconds that it usually takes."""

    test: str
    cpu: float
    wall: float
    shares: bool
    case: int  # its place among its function's cases


class Trials:
    def __init__(self, run: Run, suite: Suite, memory_mb: float) -> None:
        self._run = run
        self._suite = suite
        self._memory_mb = memory_mb

    def first_failure(self, steps: Sequence[Step], plant: Callable[[], object], patience: float) -> tuple[int, bool]:
        """Where a fork, in which `plant` was called, first fails, hangs or dies, and whether that is confirmed.

        It is past the last step if all pass. Raises DeadlinePassed.
        """
        statuses = [result["status"] for result in self._attempt(steps, plant, patience)]
        if "failed" not in statuses:
            return len(statuses), False
        return statuses.index("failed"), statuses == ["failed", "failed"]

    def alone(self, step: Step) -> Step | None:
        """What the test costs by itself with no mutant, unless it does not pass."""
        seconds = self._run.request["test_seconds"]
        unhurried = step._replace(cpu=seconds, wall=seconds)
        for result in self._attempt([unhurried], lambda: None, 0.3):
            if result["status"] == "passed":
                return step._replace(cpu=max(step.cpu, result["cpu"]), wall=max(step.wall, result["wall"]))
        return None

    def _attempt(self, steps: Sequence[Step], plant: Callable[[], object], patience: float) -> list[dict[str, Any]]:
        def work(parent: Parent) -> None:
            plant()
            cpu_clock = time.process_time  # a test may replace it
            tests = [step.test for step in steps]
            for step, run in zip(steps, self._suite.each(tests, parent)):
                lock = self._lock(parent) if step.shares else None
                parent.limit(cpu=patience * (0.2 + 4 * step.cpu), asleep=patience * (1 + 4 * step.wall))
                cpu_before = cpu_clock()
                started = now()
                status = run()
                parent.send({"status": status, "cpu": cpu_clock() - cpu_before, "wall": now() - started})
                if status == "failed":
                    self._suite.tear_down()
                    # The first test has run alone. Repeating it here saves a fork, which costs more than the test.
                    if step is steps[0] and patience == 1 and self._suite.can_repeat(step.test):
                        parent.send({"status": run()})
                        self._suite.tear_down()
                    return
                if lock is not None:
                    os.close(lock)

        results = all_messages(work, self._run.deadline, self._memory_mb)
        if len(results) < len(steps) and all(each["status"] != "failed" for each in results):
            self._suite.separate_capture()  # it may have died printing
        return results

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
            index, confirmed = self.first_failure(steps, plant, 1)
            if index == len(steps):
                break
            step = vet(steps[index], False)
            steps = steps[index + 1 :]
            if not step:
                continue
            if confirmed:
                return step.test
            passed_alone, _ = self.first_failure([step], plant, _PATIENT)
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

    def __init__(self, run: Run) -> None:
        self._run = run
        self._fork = Fork(self._serve, own_group=False)

    def ask(self, **job: Any) -> dict[str, Any]:
        """The reply's `killer` is the test that failed, or None. It is missing if the suite cannot be collected."""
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
            self._run.collect(folder, partial(self._try, job, parent), job["tests"], apart="fresh")

        results = all_messages(work, self._run.deadline, job["memory_mb"])
        shutil.rmtree(folder, ignore_errors=True)
        return results[-1] if results else {}

    def _try(self, job: dict[str, Any], parent: Parent, suite: Suite) -> None:
        parent.limit(cpu=0, asleep=0)
        parent.send({"killer": None})
        steps: list[Step] = job["steps"]
        broken = broken_in(suite.folder)
        prefixes = tuple(map(_lost_prefix, broken))
        lost = [step.test for step in steps if step.test not in suite.items and step.test.startswith(prefixes)]
        if lost:
            parent.send({"killer": lost[0]})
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
        trials = Trials(self._run, suite, job["memory_mb"])
        killer = trials.killer(steps, plant=lambda: None, vet=lambda step, _: step)
        if killer:
            killer = by_new_id[killer].test
        parent.send({"killer": killer})


def _lost_prefix(path: str) -> str:
    """How the ids begin that cannot be collected once this file fails to load."""
    name = path.rpartition("/")[2]
    if name in ("conftest.py", "__init__.py"):
        return path[: -len(name)]
    return f"{path}::"
