"""The team's runs, in Redis. Those that the chat makes run on the server, and are found by their ids."""

import hashlib
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ...policies.approvals import Known
from ..queue import search
from ..queue.client import Team
from ..queue.errors import NoSuchRun
from ..queue.model import STATUSES, TeamRun, Work
from ..runs.index import Query, RunIndex, with_index
from ..runs.results import RunSummary
from ..runs.sources import LogSource
from ..runs.store import RunFolder
from ..runs.summaries import query_of
from . import tables
from .local_store import LocalStore, issue_of, task_in
from .refusals import Refused
from .stores import ACTIVE, Accepted, Control, Filters, Overview, Run, Runs, Task
from .tables import Table

T = TypeVar("T")


class TeamStore:
    statuses: tuple[str, ...] = tuple(STATUSES)

    def __init__(self, team: Team, local: LocalStore) -> None:
        self._team, self._local = team, local
        self._index = tables.folder() / f"team-{hashlib.sha256(team.shown.encode()).hexdigest()[:12]}"

    def ping(self) -> None:
        self._team.ping()

    def table(self, name: str) -> Table:
        return self._team.shared(name)

    def overview(self) -> Overview:
        counts = self._team.counts()
        gauges = ("workers", "oldest_queued_seconds", "redis_bytes", "redis_limit_bytes")
        statuses = {status: counts.statuses.get(status, 0) for status in self.statuses}
        return Overview(statuses, gauges={name: getattr(counts, name) for name in gauges}, events=counts.events)

    def runs(self, filters: Filters) -> Runs:
        if filters.search:
            return self._search(filters)
        narrow = filters.given("outcome", "skill", "repo", "since")
        found = self._team.runs(**narrow, status=filters.status or None, limit=filters.limit, offset=filters.offset)
        return filters.page_of([_of_team(run) for run in found.runs], search.counts(self._team.board, **narrow))

    def matching(self, filters: Filters) -> dict[str, str]:
        query = replace(_query(filters), status=None, limit=0, offset=0)
        return self._indexed(lambda index: index.matching(query))

    def _search(self, filters: Filters) -> Runs:
        query = _query(filters)
        names, counts = self._indexed(lambda index: (index.matching(query), index.counts(query, self.statuses)))
        runs: list[Run] = []
        for name in names:
            with suppress(NoSuchRun):
                runs.append(_of_team(self._team.run(name)))
        return filters.page_of(runs, counts)

    def _indexed(self, work: Callable[[RunIndex], T]) -> T:
        """Redis would read every title to find a rare word, so the server keeps an index of its own."""

        def fresh(index: RunIndex) -> T:
            changes = self._team.changes(cursor := index.note("cursor"))
            if changes.whole or changes.cursor != cursor:
                gone = index.ids() if changes.whole else changes.removed
                index.change([(_searchable(run), 0) for run in changes.runs], gone, {"cursor": changes.cursor})
            return work(index)

        return with_index(self._index, fresh)

    def run(self, run_id: str) -> Run:
        return self._local.run(run_id) if self._is_local(run_id) else _of_team(self._team.run(run_id))

    def folder(self, run_id: str) -> RunFolder:
        return self._local.folder(run_id) if self._is_local(run_id) else self._team.mirror(run_id)

    def log_source(self) -> LogSource:
        return self._team.log_source()

    def submit(self, task: Task, *, by: str, known: Known, key: str | None = None) -> Accepted:
        patch = task.patch.encode() if task.patch else None
        work = Work(
            repo=task.repo,
            issue=issue_of(task),
            skill=task.skill,
            target=task.target,
            fix=task.fix,
            patch=patch,
            pr=task.pr,
        )
        done = self._team.submit(work, by=by, known=known, key=key)
        if key is None and done.status in ("finished", "set-aside"):  # a person who asks again wants another try
            done = self._team.submit(work, by=by, known=known, again=True)
        return Accepted(run_id=done.run_id, created=done.created)

    def task(self, run_id: str) -> Task | None:
        job = None if self._is_local(run_id) else self._team.job(run_id)
        if job is None:  # earlier releases deleted it when the run ended
            return task_in(self.folder(run_id))
        asked = job.model_dump(include={"issue", "skill", "target", "fix"})
        with suppress(ValueError):  # anything may have written the job
            patch = b64decode(job.patch or "").decode(errors="replace")
            return None if job.origin.against else Task(repo=job.origin.repo, patch=patch or None, **asked)
        return None

    def controls(self, run: Run) -> list[Control]:
        if self._is_local(run.run_id):
            return self._local.controls(run)
        if run.status == "set-aside":
            return ["resume", "cancel"]
        return ["cancel"] if run.status in ACTIVE else []

    def answer(self, run_id: str, *, approved: bool, by: str, reason: str) -> None:
        if self._is_local(run_id):
            self._local.answer(run_id, approved=approved, by=by, reason=reason)
        else:
            self._team.answer(run_id, approved=approved, by=by, reason=reason, known=Known(door="server", token=by))

    def cancel(self, run_id: str, *, by: str) -> None:
        if self._is_local(run_id):
            self._local.cancel(run_id, by=by)
        else:
            self._team.cancel(run_id, by=by, known=Known(door="server", token=by))

    def resume(self, run_id: str, *, by: str) -> None:
        if self._is_local(run_id):
            self._local.resume(run_id, by=by)
        else:
            self._team.resume(run_id, by=by, known=Known(door="server", token=by))

    def _is_local(self, run_id: str) -> bool:
        """The team comes first, since a worker may share this state folder."""
        if not self._local.folder(run_id).begun:
            return False
        with suppress(NoSuchRun):
            self._team.run(run_id)
            return False
        if self._local.run(run_id).command != "chat":
            raise Refused(404, f"Run {run_id} is not the team's.", "`redfirst serve` with no Redis shows it.")
        return True


def _query(filters: Filters) -> Query:
    query = query_of(**filters.given("outcome", "skill", "since", "search", "limit"), offset=filters.offset)
    repo = search.as_stored(filters.repo)
    return replace(query, status=filters.status or None, repos=(repo,) if repo else (), enough=filters.enough)


def _searchable(run: TeamRun) -> RunSummary:
    fields = run.model_dump(include=set(RunSummary.model_fields))
    fields["reason"] = f"{run.submitter} {run.reason or ''}"
    return RunSummary.model_construct(**fields)


def _of_team(run: TeamRun) -> Run:
    return Run(**run.model_dump(include=set(Run.model_fields)))
