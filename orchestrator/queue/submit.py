"""Turns work into a job, and accepts each job once."""

import hashlib
import re
import secrets
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...policies.approvals import Known
from ...policies.audit.records import canonical
from ...policies.audit.secrets import Redactor
from ...policies.errors import BadInput, DependencyFailed
from ...policies.text import explain
from ...sandbox.git.repository import Repository
from ..hooked import refuse_agent
from ..runs.inputs import LARGEST_ISSUE, LARGEST_PATCH, TrackedIssue, notes_on, target_in, untracked
from ..runs.store import new_id
from ..runs.waivers import observe
from ..settings import Settings
from ..trackers import clones
from . import sources
from .model import CHOICES, LIMITS, VERSION, Card, Job, Origin, Submitted, Work
from .store import FORMAT, SOURCES, Board, Pipe, key, parse, source_key

_FULL = 0.9  # the rest is for the runs that were accepted


def submit_all(
    board: Board, works: Iterable[Work], *, by: str, given_key: str | None, again: bool, known: Known | None = None
) -> Iterator[Submitted]:
    pin = cache(sources.pin)
    for work in works:
        origin = pin(work.repo, pr=work.pr, against=work.against)
        if work.target and not clones.is_url(work.repo):
            work = replace(work, target=target_in(Repository(Path(origin.repo)), origin.base, work.target))
        job = _job(work, origin, by, known or observe("queue"))
        # Two clones at one commit are one repo.
        personal = {"submitter": True, "known": True, "notes": True, "origin": {"author", "repo"}}
        same = job.model_dump(mode="json", exclude=personal)
        if job.issue and not job.issue.resolution:  # so that a job of an earlier release is still known
            del same["issue"]["resolution"]
        same["origin"]["url"] = origin.url and origin.url.rstrip("/").removesuffix(".git")
        name = hashlib.sha256(canonical(given_key or same)).hexdigest()
        ticket = f"redfirst:work:{name}"
        run_id = new_id()  # chosen once, so that a repeat after a lost answer knows its own run
        accept = partial(_accept, board, job, run_id, ticket, again, cache(partial(sources.pack, job.origin)))
        yield board.atomically([ticket, source_key(job.origin.source or "")], accept)


def job_settings(given: Mapping[str, object]) -> dict[str, Any]:
    """Workers check this again, since anything may have written the job."""
    chosen = {name: value for name, value in given.items() if value is not None}
    for name in sorted(chosen.keys() - {*LIMITS, *CHOICES}):
        raise BadInput(f"A job cannot set `{name}`.", "Give it to `redfirst worker`.")
    try:
        checked = Settings.model_validate(chosen).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise BadInput(
            f"A setting of the job is invalid: {explain(error)}.", "See docs/reference/settings.md."
        ) from error
    if not re.fullmatch(r"3(\.\d+){1,2}", checked.get("python", "3.11")):
        raise BadInput("A job's --python is a version, such as 3.12.", "Give a path to `redfirst worker`.")
    return checked


def _job(work: Work, origin: Origin, by: str, known: Known) -> Job:
    issue = work.issue
    if not (issue or work.target or work.skill or work.against):
        raise BadInput("There is nothing to do.", "Give --issue, --label, or --target.")
    if (issue and len(issue.text) > 2 * LARGEST_ISSUE) or len(work.patch or b"") > LARGEST_PATCH:
        raise BadInput("The issue or the patch is too large.", "Cut it down.")
    if work.patch is not None and not work.fix:
        raise BadInput("--patch and --no-fix contradict each other.", "Leave one of them out.")
    if work.allow:
        refuse_agent("waive a finding")
    try:
        job = Job(
            origin=origin,
            submitter=by,
            issue=issue and untracked(issue),
            issue_url=issue.url if isinstance(issue, TrackedIssue) else None,
            notes=notes_on(issue),
            skill=work.skill,
            target=work.target,
            fix=work.fix,
            patch=None if work.patch is None else b64encode(work.patch).decode(),
            strategies=tuple(work.strategies),
            pr=work.pr,
            allow=tuple(work.allow),
            known=known,
            reason=work.reason,
            settings=job_settings(work.settings),
        )
        job.model_dump_json()
    except ValueError as error:
        raise BadInput("The job holds something that is not text.", "Give names and paths in UTF-8.") from error
    return job


def _accept(
    board: Board, job: Job, run_id: str, ticket: str, again: bool, pack: Callable[[], bytes], pipe: Pipe
) -> Submitted:
    earlier = (pipe.get(ticket) or b"").decode()
    if earlier and (raw := pipe.get(key(earlier))):
        card = parse(earlier, raw)
        if earlier == run_id or not (again or card.status in ("cancelled", "abandoned")):
            return Submitted(run_id=earlier, created=earlier == run_id, title=card.title, status=card.status)
    pipe.watch(key(run_id))
    while pipe.exists(key(run_id)):
        pipe.watch(key(run_id := new_id()))
    source = job.origin.source
    packed = pack() if source and not pipe.exists(source_key(source)) else b""
    _require_room(board, pipe.info("memory"), len(packed))
    now = board.now(pipe)
    card = Card(
        run_id=run_id,
        submitted=now,
        updated=now,
        revision=secrets.token_hex(8),
        repo=job.origin.repo,
        source=source,
        key=ticket,
        title=Redactor({}).text(job.issue.title) if job.issue else job.target,
        submitter=job.submitter,
        skill=job.skill,
    )
    pipe.multi()
    pipe.set(FORMAT, VERSION, nx=True)
    pipe.set(ticket, run_id)
    pipe.set(key(run_id, "job"), job.model_dump_json())
    if source:
        pipe.sadd(SOURCES, source)
        pipe.sadd(source_key(source, "runs"), run_id)
        if packed:
            pipe.set(source_key(source), packed)
    board.move(pipe, None, card, "submitted")
    board.call(pipe, run_id)
    return Submitted(run_id=run_id, created=True, title=card.title, status=card.status)


def _require_room(board: Board, memory: dict[str, Any], more: int) -> None:
    if not (limit := memory.get("maxmemory")):
        return
    if str(memory.get("maxmemory_policy")).startswith("allkeys"):
        cause = f"Redis at {board.shown} drops keys when it is full, and so could lose runs."
        raise DependencyFailed(cause, "Set its `maxmemory-policy` to `noeviction`.")
    if memory["used_memory"] + more > _FULL * limit:
        raise board.full()
