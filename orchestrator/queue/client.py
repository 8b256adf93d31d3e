"""The queue, as commands and the server see it. One `Team` can be shared by threads."""

import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from redis import ResponseError

from ...policies.approvals import Actor, Known
from ...policies.audit.records import Record
from ...policies.audit.secrets import Redactor
from ...policies.errors import BadInput
from ...policies.events import Answered
from ...policies.wording import counted
from ..hooked import refuse_agent
from ..runs import ages
from ..runs.results import RunResult
from ..runs.sources import LogSource
from ..runs.store import RunFolder
from ..runs.waivers import observe
from . import control, mirrors, presence
from . import search as browsing
from . import submit as submitting
from .errors import NoSuchRun, Unavailable
from .model import ACTIVE, STATUSES, Card, Changes, Counts, Job, Submitted, TeamRun, TeamRuns, Work, WorkerInfo
from .shared import Shared
from .store import EVENTS, Board, Pipe, index, key

_LONGEST_REASON = 450  # a seal has no payloads
_LONGEST_NAME = 200


class Team:
    def __init__(self, url: str) -> None:
        self.board = Board(url)
        self.shown = self.board.shown
        self._mirrors = mirrors.root(self.board)

    def close(self) -> None:
        self.board.redis.close()

    def ping(self) -> None:
        with self.board.reached() as redis:
            redis.ping()

    def warnings(self) -> list[str]:
        """Settings of Redis with which an accepted run could be lost."""
        remedy = "Set `appendonly yes` and `appendfsync always`."
        with self.board.reached() as redis:
            if not redis.info("persistence").get("aof_enabled"):
                return [f"If Redis crashes, it loses the runs since its last snapshot. {remedy}"]
            with suppress(ResponseError):  # hosted ones hide their settings
                if redis.config_get("appendfsync").get("appendfsync") != "always":
                    return [f"If the machine of Redis crashes, the last seconds' runs are lost. {remedy}"]
        return []

    def submit(
        self, work: Work, *, by: str, key: str | None = None, again: bool = False, known: Known | None = None
    ) -> Submitted:
        """With no key, the work itself is the key."""
        return next(submitting.submit_all(self.board, [work], by=by, given_key=key, again=again, known=known))

    def submit_all(self, works: Iterable[Work], *, by: str, again: bool = False) -> list[Submitted]:
        accepted: list[Submitted] = []
        try:
            for run in submitting.submit_all(self.board, works, by=by, given_key=None, again=again):
                accepted.append(run)
        except Unavailable as error:
            if not accepted:
                raise
            runs = counted(len(accepted), "run was", "runs were")
            cause = f"{error.cause} The first {runs} accepted, and `redfirst runs` lists them."
            raise Unavailable(cause, error.remedy) from None
        return accepted

    def runs(
        self,
        *,
        status: str | None = None,
        outcome: str | None = None,
        skill: str | None = None,
        repo: str | None = None,
        since: str | None = None,
        search: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> TeamRuns:
        filters = {"status": status, "outcome": outcome, "skill": skill, "repo": repo, "since": since}
        page, total = browsing.select(self.board, **filters, search=search, limit=limit, offset=offset)
        return TeamRuns(runs=tuple(map(self._told, page)), total=total, more=bool(limit) and offset + limit < total)

    def changes(self, cursor: str | None = None) -> Changes:
        """For a copy of the list that is kept elsewhere."""
        with self.board.reached() as redis:
            names, cursor, whole = browsing.changed_since(redis, cursor)
            runs = tuple(map(self._told, browsing.cards(redis, names)))
        removed = {name.decode() for name in names} - {run.run_id for run in runs}
        return Changes(runs=runs, removed=tuple(sorted(removed)), cursor=cursor, whole=whole)

    def run(self, name: str) -> TeamRun:
        return self._told(self._card(name))

    def result(self, name: str) -> RunResult | None:
        """None until the run comes to rest."""
        folder = self.mirror(name)
        if (card := self._card(folder.id)).status in ACTIVE:
            return None
        folder = self.mirror(folder.id)
        return mirrors.as_told(card, folder.load("result", RunResult) if folder.has("result") else None, folder)

    def job(self, name: str) -> Job | None:
        """What was asked. None if that is pruned, or cannot be read."""
        with self.board.reached() as redis:
            raw = redis.get(key(self._card(name).run_id, "job"))
        with suppress(ValidationError):
            return Job.model_validate_json(raw or b"")
        return None

    def records(self, name: str, *, after: int = 0) -> list[Record]:
        """As they stand. Only `audit verify` vouches for them."""
        with self.board.reached() as redis:
            lines = redis.lrange(key(self._card(name).run_id, "log"), min(max(after, 0), 2**31), -1)
        try:
            return [Record.model_validate_json(line) for line in lines]
        except ValidationError as error:
            raise BadInput("The run's log is damaged.", "`redfirst audit verify` says where.") from error

    def payload(self, name: str, content_hash: str) -> bytes | None:
        with self.board.reached() as redis:
            data = redis.hget(key(self._card(name).run_id, "files"), f"payloads/{content_hash}.json")
        return data and mirrors.unpacked("payload", data)

    def mirror(self, name: str, *, fresh: bool = False) -> RunFolder:
        """With `fresh`, nothing that was copied before is trusted."""
        return mirrors.mirror(self.board, browsing.find(self.board, name), self._mirrors, fresh=fresh)

    def logs(self, *, since: str | None = None) -> list[Path]:
        """Those of the runs at rest."""
        return [log for log in self._mirrored(self.runs(since=since, limit=0).runs) if log.exists()]

    def log_source(self) -> LogSource:
        def at_rest(since: str | None, newest: int) -> dict[str, str]:
            nothing_else = {"status": None, "outcome": None, "skill": None, "repo": None, "search": None}
            cards, _ = browsing.select(self.board, **nothing_else, since=since, limit=newest, offset=0)
            resting = (card for card in cards if card.records and card.status not in ACTIVE)
            return {card.run_id: f"{card.revision} {card.status}" for card in resting}

        return LogSource(self._mirrors, at_rest, self.mirror)

    def _mirrored(self, runs: Iterable[TeamRun]) -> Iterator[Path]:
        for run in runs:
            with suppress(NoSuchRun):  # pruned meanwhile
                if run.status not in ACTIVE:
                    yield self.mirror(run.run_id).audit

    def keep(self, name: str, file: Path) -> None:
        """Store a file of the mirror with the run, such as the log's signatures."""
        run_id = browsing.find(self.board, name)

        def change(pipe: Pipe) -> None:
            card = self.board.card(pipe, run_id)
            pipe.multi()
            pipe.hset(key(run_id, "files"), file.name, zlib.compress(file.read_bytes()))
            self.board.move(pipe, card, card.model_copy(update={"revision": secrets.token_hex(8)}))

        self.board.atomically([key(run_id)], change)

    def answer(self, name: str, *, approved: bool, by: str, reason: str = "", known: Known | None = None) -> TeamRun:
        """Without `known`, the answer is this process's own."""
        if approved:
            refuse_agent("approve a run")
        known = known or observe("queue")
        said = Answered(approved=approved, subject="", by=_plain(by), known=known, reason=_plain(reason))
        return self._told(control.answer(self.board, browsing.find(self.board, name), said))

    def cancel(self, name: str, *, by: str, reason: str = "", known: Known | None = None) -> TeamRun:
        actor = _actor(by, known)
        why = _plain(f"Cancelled by {actor.who}. {reason}".strip())[:_LONGEST_REASON]
        return self._told(control.end(self.board, browsing.find(self.board, name), "cancelled", why, by=actor))

    def resume(self, name: str, *, by: str | None = None, known: Known | None = None) -> TeamRun:
        return self._told(control.resume(self.board, browsing.find(self.board, name), _actor(by, known)))

    def workers(self) -> list[WorkerInfo]:
        return presence.workers(self.board)

    def counts(self) -> Counts:
        with self.board.reached() as redis:
            memory: dict[str, Any] = redis.info("memory")
            oldest = [card.updated for card in browsing.cards(redis, redis.zrange(index("queued"), 0, 0))]
            return Counts(
                statuses={status: redis.zcard(index(status)) for status in STATUSES},
                outcomes={outcome: redis.zcard(index(outcome=outcome)) for outcome in browsing.OUTCOMES},
                events={name.decode(): int(count) for name, count in redis.hgetall(EVENTS).items()},
                workers=len(self.workers()),
                oldest_queued_seconds=max(self.board.now() - oldest[0], 0) if oldest else 0,
                redis_bytes=memory["used_memory"],
                redis_limit_bytes=memory.get("maxmemory", 0),
            )

    def shared(self, space: str) -> Shared:
        return Shared(self.board, space)

    def _card(self, name: str) -> Card:
        with self.board.reached() as redis:
            return self.board.card(redis, browsing.find(self.board, name))

    def _told(self, card: Card) -> TeamRun:
        return TeamRun(
            **{name: getattr(card, name) for name in (TeamRun.model_fields.keys() & Card.model_fields) - {"updated"}},
            started=ages.of_id(card.run_id),
            updated=datetime.fromtimestamp(card.updated, UTC).isoformat(timespec="seconds"),
            audit=f"{self._mirrors}/{card.run_id}/audit.jsonl",
            next_command=mirrors.next_command(card),
        )


def _actor(by: str | None, known: Known | None) -> Actor:
    known = known or observe("queue")
    return Actor(by=_plain(by or known.user or "")[:_LONGEST_NAME], known=known)


def _plain(text: str) -> str:
    return Redactor({}).text(text.encode(errors="replace").decode())
