"""The `measure-cost` strategy: find a workload, measure it, and write a test only of what is beyond doubt."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....policies.wording import counted
from ...job import GiveUp, Job, Proposal
from ...llm.questions import asks, note_answer
from .candidates import of_the_code, of_the_report
from .judge import Judge
from .model import asked
from .profiler import Profiler, Vetted
from .revisions import revisions
from .subjects import speaks_of_cost, subjects_of
from .trial import Finding
from .workloads import Workload

_MOST_OF_A_GROUP = 5
_ALWAYS = 4  # workloads that are measured however late it is


def measure_cost(job: Job) -> Proposal | GiveUp:
    """On a later attempt only a model has anything new to offer."""
    workspace = job.workspace
    if (language := job.codebase.language) != "python":
        return GiveUp(reason=f"Only the cost of Python code can be measured, and this repo is {language}.")
    workspace.restore(job.start_tree)
    search = _Search(job)
    found = None if job.feedback else search.without_model()
    if found is None:
        found = search.with_model()
    if found is None:
        return GiveUp(reason=search.why_not())
    (workspace.root / found.path).parent.mkdir(parents=True, exist_ok=True)
    (workspace.root / found.path).write_text(found.code, encoding="utf-8")
    return Proposal(summary=found.summary, tests=(found.test,), oracle="expected-value")


class _Search:
    def __init__(self, job: Job) -> None:
        self._job, self._profiler = job, Profiler(job, job.start_tree)
        self._revisions = revisions(job.workspace)
        self._subjects = subjects_of(job, self._revisions)
        self._judge = Judge(job, self._profiler, self._revisions)
        self._deadline = time.monotonic() + job.project.search_seconds
        self._measured = 0
        self._troubles: list[str] = []
        self._late = self._example_ran = False

    def without_model(self) -> Finding | None:
        """If the report's own example runs, then other inputs are not what it is about."""
        examples = self._usable(of_the_report(self._job, self._subjects))
        self._example_ran = any(workload.inputs for workload in examples)
        if (found := self._first(examples)) or self._example_ran:
            return found
        # Every function's best workloads come before any function's others.
        rest: list[Workload] = []
        for group in of_the_code(self._job, self._subjects):
            usable = [] if self._is_late() else self._usable(group)
            now = len(usable) if usable and usable[0].reported else 2
            if (found := self._first(usable[:now])) or self._late:
                return found
            rest += usable[now:]
        return self._first(rest)

    def with_model(self) -> Finding | None:
        job, told = self._job, list(self._job.feedback)
        reported = speaks_of_cost(job.issue.text) and not self._example_ran
        if not job.model or not (self._subjects or job.issue.text):
            return None
        for ask in asks(job):
            answer = asked(job, self._subjects, ask, told, reported=reported)
            note_answer(job, ask)
            if isinstance(answer, str):
                self._troubles.append(f"The model's answer was of no use. {answer}")
                told.append(answer)
                continue
            usable = self._usable([answer], self._blamed())
            self._measured += len(usable)
            if found := next(filter(None, map(self._judge.finding, usable)), None):
                return found
            outcome = "Its cost showed no fault. Try another kind of input." if usable else self._troubles[-1]
            told.append(f"{outcome}\n{answer.source}")
        return None

    def why_not(self) -> str:
        job, judge = self._job, self._judge
        if self._job.feedback and not self._measured:
            return "There is no other test of the cost to offer."
        if not self._measured and not self._troubles:
            return (
                "Nothing to measure was found. Name the slow function or route in the report, show a call of it, "
                "or give --target PATH or --against REV."
            )
        if not self._measured:
            return f"No workload could be made to run. {self._troubles[0]} Put an example that runs into the report."
        named = " or ".join(revision.name for revision in self._revisions if revision.named)
        said = list(dict.fromkeys(judge.doubts))[:3] or [f"{seen}." for seen in judge.seen[:1]]
        if named and not judge.doubts:
            said.append(f"None is much dearer than on {named}.")
        if self._late:
            said.append(f"The search stopped after {job.project.search_seconds:g} s; `search_seconds` sets that.")
        measured = counted(self._measured, "workload was", "workloads were")
        return " ".join([f"{measured} measured, and none shows a fault in cost.", *said])

    def _blamed(self) -> list[str]:
        symbols = [subject.symbol for subject in self._subjects if subject.reported]
        return [f"{symbol.path}::{symbol.name}" for symbol in symbols]

    def _is_late(self) -> bool:
        self._late = self._measured >= _ALWAYS and time.monotonic() > self._deadline
        return self._late

    def _first(self, workloads: Sequence[Workload]) -> Finding | None:
        for workload in workloads:
            if self._is_late():
                break
            self._measured += 1
            if found := self._judge.finding(workload):
                return found
        return None

    def _usable(self, workloads: Sequence[Workload], blamed: Sequence[str] = ()) -> list[Workload]:
        """Those that run, and whose result can be checked. Those with a telling result come first."""
        vetted = list(self._sound(self._profiler.vet(workloads), blamed))
        telling = [workload for workload, seen in vetted if not seen.trivial]
        trivial = [workload for workload, seen in vetted if seen.trivial]
        variants = [workload.reordered() for workload in trivial[:_MOST_OF_A_GROUP]]
        revetted = self._profiler.vet([variant for variant in variants if variant])
        better = [workload for workload, seen in revetted if not (seen.trouble or seen.view or seen.trivial)]
        ranked = [*telling, *better, *trivial]
        growing = [workload for workload in ranked if workload.inputs]
        fixed = [workload for workload in ranked if not workload.inputs]
        # One in which several inputs grow together is a kind of its own.
        several = [workload for workload in growing if workload.inputs > 1]
        chosen = dict.fromkeys([*growing[: _MOST_OF_A_GROUP - 1], *several[:1]])
        return [*chosen, *fixed[:1]]

    def _sound(
        self, vetted: Sequence[tuple[Workload, Vetted]], blamed: Sequence[str]
    ) -> Iterator[tuple[Workload, Vetted]]:
        for workload, seen in vetted:
            entered = [f"{path}::{name}" for path, name in seen.entered]
            wanted = [workload.subject] if workload.subject else blamed
            if seen.trouble:
                self._troubles.append(f"With {workload.origin}: {seen.trouble.rstrip('.')}.")
            elif not entered or (wanted and not set(wanted) & set(entered)):
                self._troubles.append(f"With {workload.origin}, {' or '.join(wanted) or 'the project'} does not run.")
            elif seen.view:
                self._troubles.append(f"With {workload.origin}, there is no result to check.")
            else:
                subject = workload.subject or next((name for name in self._blamed() if name in entered), "")
                yield replace(workload, subject=subject), seen
