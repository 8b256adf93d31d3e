"""Runs tests against one mutant: in a fork of the collected suite, or after a fresh import."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from ..forks import Late, Voice, now, start, watched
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
        self._run, self._suite, self._memory_mb = run, suite, memory_mb

    def first_failure(self, steps: Sequence[Step], plant: Callable[[], object], patience: float) -> tuple[int, bool]:
        """Where a fork, in which `plant` was called, first fails, hangs or dies, and whether that is confirmed.

        It is past the last step if all pass. Raises Late.
        """
        statuses = [said["status"] for said in self._attempt(steps, plant, patience)]
        return statuses.index("failed") if "failed" in statuses else len(statuses), statuses == ["failed", "failed"]

    def alone(self, step: Step) -> Step | None:
        """What the test costs by itself with no mutant, unless it does not pass."""
        seconds = self._run.request["test_seconds"]
        for said in self._attempt([step._replace(cpu=seconds, wall=seconds)], lambda: None, 0.3):
            if said["status"] == "passed":
                return step._replace(cpu=max(step.cpu, said["cpu"]), wall=max(step.wall, said["wall"]))
        return None

    def _attempt(self, steps: Sequence[Step], plant: Callable[[], object], patience: float) -> list[dict[str, Any]]:
        def work(voice: Voice) -> None:
            plant()
            cpu = time.process_time
            for step, run in zip(steps, self._suite.each([step.test for step in steps], voice)):
                lock = self._lock(voice) if step.shares else None
                voice.allow(patience * (0.2 + 4 * step.cpu), patience * (1 + 4 * step.wall))
                started = cpu(), now()
                status = run()
                voice.say(status=status, cpu=cpu() - started[0], wall=now() - started[1])
                if status == "failed":
                    self._suite.tear_down()
                    # The first test has run alone. Repeating it here saves a fork, which costs more than the test.
                    if step is steps[0] and patience == 1 and self._suite.can_repeat(step.test):
                        voice.say(status=run())
                        self._suite.tear_down()
                    return
                if lock is not None:
                    os.close(lock)

        said = watched(work, self._run.deadline, self._memory_mb)
        if len(said) < len(steps) and all(each["status"] != "failed" for each in said):
            self._suite.capture_apart()  # it may have died printing
        return said

    def _lock(self, voice: Voice) -> int:
        voice.allow(0, 0)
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
            step, steps = vet(steps[index], False), steps[index + 1 :]
            if step and (confirmed or self.first_failure([step], plant, _PATIENT)[0] == 0):
                return step.test
            if step:
                vet(step, True)
        return None


def plant_text(file: str, text: Callable[[], str], note: Path | None) -> None:
    """For imports to come, here and, given a file to `note` it in, in the processes that tests start."""
    child.load_instead(file, text)
    if note:
        note.write_text(f"{file}\n{text()}", encoding="utf-8")
        os.environ[child.MUTANT] = str(note)


def keep_apart(folder: Path) -> None:
    """An empty folder for this process's temporary files."""
    if folder.exists() and any(folder.iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)


class Nursery:
    """A process that has imported nothing of the repo, and collects anew in a fork for each order."""

    def __init__(self, run: Run) -> None:
        self._run = run
        (orders, ordering), (replies, replying) = os.pipe(), os.pipe()

        def serve() -> None:
            os.close(ordering)
            for line in os.fdopen(orders, "rb"):
                Voice(replying).say(**self._carry_out(json.loads(line)))

        start(serve)
        os.close(orders)
        os.close(replying)
        self._voice, self._replies = Voice(ordering), os.fdopen(replies, "rb")

    def ask(self, **order: Any) -> dict[str, Any]:
        """With `killer`: the test that failed, or None. Without: the mutant keeps the suite from being collected."""
        self._voice.say(**order)
        if not (line := self._replies.readline()):
            raise Late
        return json.loads(line)

    def _carry_out(self, order: dict[str, Any]) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=self._run.folder))

        def work(voice: Voice) -> None:
            keep_apart(Path(order["temporary"]))
            if order["text"] is not None:
                plant_text(order["file"], lambda: order["text"], folder / "mutant")
                report_damage(self._run, order["mutant"])
            voice.allow(2 + 5 * order["cpu"], 5 + 5 * order["wall"])
            self._run.collect(folder, partial(self._try, order, voice), order["tests"], apart="fresh")

        said = watched(work, self._run.deadline, order["memory_mb"])
        shutil.rmtree(folder, ignore_errors=True)
        return said[-1] if said else {}

    def _try(self, order: dict[str, Any], voice: Voice, suite: Suite) -> None:
        voice.allow(0, 0)
        voice.say(killer=None)
        steps = [Step(*step) for step in order["steps"]]
        broken = broken_in(suite.folder)
        closed = tuple(map(_closed_by, broken))
        lost = [step.test for step in steps if step.test not in suite.items and step.test.startswith(closed)]
        if lost:
            voice.say(killer=lost[0])
            return
        # A mutant can change the parameters of a test, and so its id.
        standing: dict[str, Step] = {}
        for step in steps:
            cases = suite.cases.get(step.test.partition("[")[0], [])
            for test in [step.test] if step.test in suite.items else cases[step.case : step.case + 1]:
                standing.setdefault(test, step)
        steps = [step._replace(test=test) for test, step in standing.items()]
        killer = Trials(self._run, suite, order["memory_mb"]).killer(steps, lambda: None, lambda step, _: step)
        voice.say(killer=killer and standing[killer].test)


def _closed_by(path: str) -> str:
    """How the ids begin that cannot be collected once this file fails to load."""
    name = path.rpartition("/")[2]
    return path[: -len(name)] if name in ("conftest.py", "__init__.py") else f"{path}::"
