"""A worker's hold on a run. Each write checks the fencing token in the transaction that makes it."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rq.job import Job as Call

from .errors import LeaseLost
from .model import Card
from .store import LATER, LEASES, SOURCES, UNREAD, Board, Pipe, changed, index, key, parse, released, source_key

_TO_RETURN = 10  # seconds that workers get to find a Redis that has restarted
_PAUSE = 1 / 6  # of a lease, before the second try; it triples with each


@dataclass(frozen=True)
class Terms:
    seconds: float = 30
    attempts: int = 4  # in a row that get no further

    @property
    def heartbeat(self) -> float:
        """Seconds between renewals of a lease, and between sweeps."""
        return min(self.seconds / 6, 5)


@dataclass(frozen=True)
class Lease:
    board: Board
    terms: Terms
    run_id: str
    token: str

    def renew(self) -> None:
        """The entry is named by the token and is never made anew, so a lease that was taken stays lost."""
        with self.board.reached() as redis:
            redis.zadd(LEASES, {f"{self.run_id} {self.token}": self.board.now() + self.terms.seconds}, xx=True)

    @property
    def held(self) -> bool:
        with self.board.reached() as redis:
            raw = redis.get(key(self.run_id))
        return raw is not None and parse(self.run_id, raw).token == self.token

    def fenced(self, write: Callable[[Pipe, Card, float], object]) -> None:
        def change(pipe: Pipe) -> None:
            raw = pipe.get(key(self.run_id))
            if raw is None or (card := parse(self.run_id, raw)).token != self.token:
                raise LeaseLost
            now = self.board.now(pipe)
            pipe.multi()
            write(pipe, card, now)

        self.board.atomically([key(self.run_id)], change)


def claim(board: Board, terms: Terms, run_id: str, worker: str, token: str) -> Lease | None:
    """Tokens are random, since a counter could repeat after Redis has lost its last writes."""

    def change(pipe: Pipe) -> Lease | None:
        raw = pipe.get(key(run_id))
        now = board.now(pipe)
        later = pipe.zscore(LATER, run_id)
        if raw is None:
            pipe.delete(Call.key_for(run_id))  # a stranger's job, which is never run
            return None
        card = parse(run_id, raw)
        lease = Lease(board, terms, run_id, token)
        if card.token == token:  # only the answer was lost
            return lease
        if not card.submitted:
            pipe.multi()
            _file_as_damaged(board, pipe, card, now)
        if card.status != "queued" or later is not None:
            return None
        pipe.multi()
        pipe.zadd(LEASES, {f"{run_id} {token}": now + terms.seconds})
        board.move(pipe, card, changed(card, now, status="running", worker=worker, token=token, reason=None), "claimed")
        return lease

    return board.atomically([key(run_id)], change)


def _file_as_damaged(board: Board, pipe: Pipe, card: Card, now: float) -> None:
    """The card itself stays as it is, since a newer redfirst may be able to read it."""
    for status in ("queued", "running"):
        pipe.zrem(index(status), card.run_id)
    pipe.zadd(index("set-aside"), {card.run_id: now})
    pipe.sadd(UNREAD, card.run_id)
    board.announce(pipe, card.run_id, "set-aside")


def new_token() -> str:
    return secrets.token_hex(8)


def fail(board: Board, terms: Terms, pipe: Pipe, old: Card, new: Card, reason: str, *, retry: str | None) -> Card:
    """`retry` is "taken-over" for another try at once, "retried" for one after a pause, and None for none."""
    attempts = 1 if new.steps > new.failed_at else new.attempts + 1
    new = released(new, new.updated, attempts=attempts, failed_at=new.steps, reason=reason)
    if retry is None or attempts >= terms.attempts:
        if attempts > 1:
            reason = f"{attempts} tries in a row got no further. The last: {reason}"
        new = changed(new, new.updated, status="set-aside", outcome="error", reason=reason)
        return board.move(pipe, old, new, "set-aside")
    if retry == "retried":
        pause = terms.seconds * _PAUSE * 3 ** min(attempts - 1, 5)
        pipe.zadd(LATER, {new.run_id: new.updated + pause})
    else:
        board.call(pipe, new.run_id, first=True)
    return board.move(pipe, old, changed(new, new.updated, status="queued"), retry)


class Sweeper:
    """Every worker does this, so none is special."""

    def __init__(self, board: Board, terms: Terms, log: Any) -> None:
        self._board, self._terms, self._log = board, terms, log
        self._uncalled = set[bytes]()
        self._patient_until = 0.0

    def note_outage(self) -> None:
        """While Redis is away or full, nobody can renew a lease."""
        self._patient_until = time.monotonic() + self._terms.seconds / 2

    def sweep(self) -> None:
        with self._board.reached() as redis:
            now = self._board.now()
            for run_id in redis.smembers(UNREAD):
                self._read_again(run_id.decode())
            late = redis.zrangebyscore(LEASES, 0, now) if time.monotonic() >= self._patient_until else ()
            # A restart may have been too quick for this worker to notice.
            if late and redis.info("server")["uptime_in_seconds"] >= min(self._terms.seconds // 3, _TO_RETURN):
                for entry in late:
                    self._take_back(entry.decode())
            for run_id in redis.zrangebyscore(LATER, 0, now):
                self._call(run_id.decode(), due=True)
            self._call_the_forgotten(redis)
            for source in redis.smembers(SOURCES):
                if not redis.exists(source_key(source.decode(), "runs")):
                    self._drop_source(source.decode())

    def _read_again(self, run_id: str) -> None:
        """What an older worker set aside goes on once a newer one is there."""
        board = self._board

        def change(pipe: Pipe) -> None:
            raw = pipe.get(key(run_id))
            now = board.now(pipe)
            card = parse(run_id, raw) if raw else None
            if card and not card.submitted:
                return
            pipe.multi()
            pipe.srem(UNREAD, run_id)
            if card and card.status != "set-aside":
                pipe.zrem(index("set-aside"), run_id)
                pipe.zadd(index(card.status), {run_id: card.submitted})
                board.announce(pipe, run_id, card.status, card.worker)
                if card.token:
                    pipe.zadd(LEASES, {f"{run_id} {card.token}": now}, nx=True)

        board.atomically([key(run_id)], change)

    def _take_back(self, entry: str) -> None:
        board = self._board
        run_id, _, token = entry.partition(" ")

        def change(pipe: Pipe) -> Card | None:
            raw = pipe.get(key(run_id))
            now = board.now(pipe)
            until = pipe.zscore(LEASES, entry)
            if until is None or until > now:
                return None
            pipe.multi()
            pipe.zrem(LEASES, entry)
            if raw is None:
                return None
            card = parse(run_id, raw)
            if not card.submitted:
                _file_as_damaged(board, pipe, card, now)
            if card.token != token:
                return None
            reason = f"The worker {card.worker} stopped answering."
            return fail(board, self._terms, pipe, card, changed(card, now), reason, retry="taken-over")

        if card := board.atomically([key(run_id)], change):
            self._log.warning("lease ran out", run=run_id, holder=card.worker, status=card.status)

    def _call(self, run_id: str, *, due: bool) -> None:
        def change(pipe: Pipe) -> None:
            raw = pipe.get(key(run_id))
            later = pipe.zscore(LATER, run_id)
            if due == (later is not None):
                pipe.multi()
                pipe.zrem(LATER, run_id)
                if raw:
                    self._board.call(pipe, run_id, first=True)
                else:
                    pipe.zrem(index("queued"), run_id)

        self._board.atomically([key(run_id), LATER], change)

    def _call_the_forgotten(self, redis: Any) -> None:
        """A worker can die between taking a call and claiming the run. Twice in a row is more than that moment."""
        calls, before = self._board.queue.key, self._uncalled
        self._uncalled = set[bytes]()
        if redis.zcard(index("queued")) > redis.llen(calls) + redis.zcard(LATER):
            self._uncalled = {*redis.zrange(index("queued"), 0, -1)} - {*redis.lrange(calls, 0, -1)}
            for run_id in self._uncalled & before:
                self._call(run_id.decode(), due=False)
            self._uncalled -= before

    def _drop_source(self, source: str) -> None:
        def change(pipe: Pipe) -> None:
            if not pipe.exists(source_key(source, "runs")):
                pipe.multi()
                pipe.delete(source_key(source))
                pipe.srem(SOURCES, source)

        self._board.atomically([source_key(source, "runs")], change)
