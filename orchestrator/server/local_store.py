"""The runs of this machine's state folder, whoever started them, and the jobs that will become runs."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ...agents.job import Issue
from ...policies.approvals import Known
from ...policies.errors import BadInput
from .. import folders
from ..commands.audit.logs import reported_head
from ..runs import ages, summaries
from ..runs.index import Query, RunIndex, in_memory, with_index
from ..runs.inputs import TrackedIssue
from ..runs.order import NAMED, Order
from ..runs.results import RunList, RunSummary
from ..runs.sources import LogSource, local_source
from ..runs.store import RunFolder, new_id
from .jobs import Job, Jobs
from .refusals import Refused
from .stores import Accepted, Control, Filters, Overview, Run, Runs, Task
from .tables import LocalTable, Table

T = TypeVar("T")
_KEY_SECONDS = 90 * 86_400
_PAUSED = ("waiting", "interrupted", "cancelled")


class LocalStore:
    statuses = ("queued", "running", "waiting", "interrupted", "set-aside", "finished", "cancelled", "abandoned")

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._keys = jobs, LocalTable("keys")
        self._listed = float("-inf")

    def ping(self) -> None:
        self._keys.get("")

    def table(self, name: str) -> Table:
        return LocalTable(name)

    def overview(self) -> Overview:
        held = self._held_by_jobs()

        def read(index: RunIndex) -> Overview:
            counts = {status: index.count(Query(status=status, without=tuple(held))) for status in self.statuses}
            for run in held.values():
                counts[run.status] += 1
            return Overview(counts, index.values("skill"), index.values("repo"))

        return self._after_listing(read)

    def runs(self, filters: Filters) -> Runs:
        query = _query(filters)
        held = self._held_by_jobs()
        in_any_status = _among(held, query)
        extra = [run for run in in_any_status if filters.status in ("", run.status)]
        # The page may begin up to that many rows earlier in the index.
        early = min(query.offset, len(extra))
        wider = replace(query, offset=query.offset - early, limit=query.limit + early, without=tuple(held))

        def read(index: RunIndex) -> tuple[RunList, dict[str, int]]:
            return summaries.confirmed(index, wider), index.counts(wider, self.statuses)

        found, counts = summaries.indexed(read)
        for run in in_any_status:
            counts[run.status] += 1
        merged = sorted([*extra, *map(_of_summary, found.runs)], key=lambda run: run.run_id, reverse=True)
        self._listed = time.monotonic()
        return filters.page_of(merged[early : early + query.limit], counts)

    def matching(self, filters: Filters) -> dict[str, str]:
        held = self._held_by_jobs()
        query = replace(_query(filters), status=None, limit=0, offset=0)
        found = summaries.indexed(lambda index: index.matching(replace(query, without=tuple(held))))
        found |= {run.run_id: run.status for run in _among(held, query)}
        return dict(sorted(found.items(), reverse=True))

    def run(self, run_id: str) -> Run:
        folder = self.folder(run_id)
        job = self._jobs.spool.get(run_id)  # first: one that ends meanwhile has left its run
        if folder.begun:
            run = _of_summary(summaries.summarise(folder, was_live=bool(job and not job.ended)))
            if job and not job.ended and run.status in _PAUSED:
                return run.model_copy(update={"status": "queued", "outcome": None, "reason": None})
            return run.model_copy(update={"notice": job.problem}) if job and run.status != "running" else run
        if job is None or job.task is None:
            raise _no_run(run_id)
        return Run(
            run_id=run_id,
            command="run",
            status=job.ended or "queued",
            started=ages.of_id(run_id),
            repo=job.task.repo,
            title=job.task.issue.title if job.task.issue else job.task.target,
            skill=job.task.skill,
            reason=job.problem,
            submitter=job.by,
        )

    def folder(self, run_id: str) -> RunFolder:
        if len(run_id) > 64 or not re.fullmatch(summaries.RUN_ID, run_id):
            raise _no_run(run_id)
        return RunFolder(folders.runs() / run_id)

    def log_source(self) -> LogSource:
        return local_source(self._after_listing)

    def submit(self, task: Task, *, by: str, known: Known, key: str | None = None) -> Accepted:
        with self._jobs.lock:
            same = next((job.id for job in self._jobs.spool.all() if job.task == task and not job.ended), None)
            same = (key and self._keys.get(key)) or same
            run_id = same or new_id()
            if not same:
                self._jobs.add(Job(id=run_id, kind="start", by=by, known=known, task=task))
            if key:
                self._keys.put(key, run_id, seconds=_KEY_SECONDS)
        return Accepted(run_id=run_id, created=not same)

    def task(self, run_id: str) -> Task | None:
        job = self._jobs.spool.get(run_id)
        return job.task if job and job.task else task_in(self.folder(run_id))

    def controls(self, run: Run) -> list[Control]:
        if run.status in ("queued", "running"):
            return ["cancel"] if self._jobs.holding(run.run_id) else []
        return ["resume"] if run.status == "set-aside" or self._is_resumable(run) else []

    def answer(self, run_id: str, *, approved: bool, by: str, reason: str) -> None:
        head = reported_head(self._in_state(run_id, "waiting").audit)
        self._jobs.add(Job(id=run_id, kind="answer", by=by, approved=approved, text=reason, head=head))

    def cancel(self, run_id: str, *, by: str) -> None:
        run = self.run(run_id)
        if run.status in ("queued", "running") and (job := self._jobs.holding(run_id)):
            self._jobs.cancel(job.id, by)
        elif run.status == "running":
            raise Refused(409, f"Run {run_id} is not this server's to stop.", "Stop it where it was started.")
        else:
            raise Refused(409, f"Run {run_id} is {run.status}.", "Only a queued or running one can be cancelled.")

    def resume(self, run_id: str, *, by: str) -> None:
        with self._jobs.lock:
            run = self.run(run_id)
            job = self._jobs.spool.get(run_id) if run.status == "set-aside" else None
            if job is None and not self._is_resumable(run):
                self._in_state(run_id, "interrupted")
            self._jobs.add(Job(id=run_id, kind="start" if job else "resume", by=by, task=job.task if job else None))

    def _after_listing(self, read: Callable[[RunIndex], T]) -> T:
        """The page of the list may only just have brought the index up to date."""
        return with_index(folders.runs(), read) if time.monotonic() - self._listed < 0.05 else summaries.indexed(read)

    def _is_resumable(self, run: Run) -> bool:
        return run.status in ("interrupted", "cancelled") and self.folder(run.run_id).can_go_on

    def _in_state(self, run_id: str, status: str) -> RunFolder:
        if (now := self.run(run_id).status) != status:
            raise Refused(409, f"Run {run_id} is {now}, not {status}.", "Someone may have been faster.")
        return self.folder(run_id)

    def _held_by_jobs(self) -> dict[str, Run]:
        """Those whose folders do not tell where they stand."""
        found: dict[str, Run] = {}
        for job in self._jobs.spool.all():
            with suppress(Refused):
                if job.kind == "chat" or (self.folder(job.id).begun and (job.ended or job.kind == "start")):
                    continue
                found[job.id] = self.run(job.id)
        return found


def task_in(folder: RunFolder) -> Task | None:
    """None for a run that the form could not ask for."""
    try:
        order = folder.load("order", Order)
    except BadInput:
        return None
    if order.since or order.against:
        return None
    return Task(
        repo=order.repo,
        issue=order.issue if order.issue.text else None,
        skill=order.skills[0].name if order.routed_by == NAMED else None,
        target=order.target,
        fix=order.fix,
        patch=folder.patch.read_bytes().decode(errors="replace") if folder.patch.exists() else None,
    )


def issue_of(task: Task) -> Issue | None:
    if task.issue and task.issue_url:
        return TrackedIssue(**task.issue.model_dump(), url=task.issue_url, notes=())
    return task.issue


def _query(filters: Filters) -> Query:
    query = summaries.query_of(**filters.given("outcome", "skill", "repo", "since", "search", "limit"))
    return replace(query, status=filters.status or None, offset=filters.offset, enough=filters.enough)


def _among(runs: dict[str, Run], query: Query) -> list[Run]:
    """In any status."""

    def select(index: RunIndex) -> dict[str, str]:
        index.change([(RunSummary.model_construct(**run.model_dump(), audit=""), 0) for run in runs.values()])
        return index.matching(replace(query, status=None, limit=0, offset=0))

    return [runs[name] for name in in_memory(select)] if runs else []


def _of_summary(run: RunSummary) -> Run:
    return Run(**run.model_dump(include=set(Run.model_fields)))


def _no_run(run_id: str) -> Refused:
    return Refused(404, f"There is no run {run_id[:80]!r}.", "It may have been pruned; the list has the others.")
