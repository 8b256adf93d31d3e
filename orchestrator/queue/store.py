"""The layout of Redis, and the one way to change a run: a transaction that watches its card.

RQ's queue only calls a worker to a run. The card says whose the run is, so a call that is lost or doubled does no harm.
"""

import hashlib
import json
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any, TypeVar, cast

import redis
from pydantic import ValidationError
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry
from rq import Queue
from rq.exceptions import DequeueTimeout
from rq.job import Job as Call
from rq.serializers import JSONSerializer
from tenacity import Retrying, retry_if_exception_type

from ...policies.errors import BadInput, DependencyFailed
from . import address
from .errors import NoSuchRun, Unavailable
from .model import ENDED, VERSION, Card

T = TypeVar("T")
Pipe = Any  # redis-py types each answer as both awaitable and not
FORMAT = "redfirst:format"
LEASES = "redfirst:leases"  # "RUN TOKEN", by when it runs out
LATER = "redfirst:later"  # runs that wait to be tried again, by when
UNREAD = "redfirst:unread"  # runs whose card some worker could not read
SOURCES = "redfirst:sources"
WORKERS = "redfirst:workers"  # what each last reported, by name
TEXTS = "redfirst:texts"  # what a search reads
EVENTS = "redfirst:events"
CHANGES = "redfirst:changes"
_MOST_CHANGES = 50_000
_CALLED = "redfirst.worker"  # RQ wants a function's name. Workers never import what a job names.


def key(run_id: str, part: str = "card") -> str:
    """`files` are kept with the log; `state` is what the run goes on from."""
    return f"redfirst:run:{run_id}:{part}"


def source_key(source: str, part: str = "pack") -> str:
    return f"redfirst:source:{source}:{part}"


def index(
    status: str | None = None, outcome: str | None = None, skill: str | None = None, repo: str | None = None
) -> str:
    """Each mix of filters has a sorted set of its own, so no listing looks at a run that it does not show."""
    rest = hashlib.sha256(json.dumps([skill, repo]).encode()).hexdigest()[:16] if skill or repo else ""
    return f"redfirst:index:{status or ''}:{outcome or ''}:{rest}"


def indexes(card: Card | None) -> set[str]:
    if card is None:
        return set()
    filters = [{None, value} for value in (card.status, card.outcome, card.skill, card.repo)]
    return {index(*mix) for mix in product(*filters)}


class Board:
    def __init__(self, url: str) -> None:
        self.shown = address.shown(url)
        try:
            # One more try replaces a connection that a restart has broken. Waiting is up to the caller.
            options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1), "socket_connect_timeout": 5}
            self.redis: Any = cast(Any, redis.Redis).from_url(url, socket_timeout=30, **options)
            self.redis.connection_pool.connection_class(**self.redis.connection_pool.connection_kwargs)
        except (ValueError, TypeError, redis.RedisError):
            raise BadInput("The address of Redis has an option that cannot be used.", "Leave it out.") from None
        self.queue: Any = Queue("redfirst", connection=self.redis, serializer=JSONSerializer)
        self._checked = False

    @contextmanager
    def reached(self) -> Generator[Any]:
        try:
            if not self._checked:
                self._check_format()
            yield self.redis
        except (redis.AuthenticationError, NoPermissionError) as error:
            raise DependencyFailed(f"Redis at {self.shown} refuses us: {error}", "Check the password.") from None
        except redis.RedisError as error:
            if isinstance(error, redis.OutOfMemoryError) or "maxmemory" in str(error):
                raise self.full() from None
            said = str(error).rpartition("caused error: ")[2][:200].rstrip(".")
            raise Unavailable(
                f"Cannot use Redis at {self.shown}: {said}.", "Start or mend it, and try again."
            ) from None

    def full(self) -> Unavailable:
        remedy = "Raise its `maxmemory`, or make room with `redfirst prune --logs --archive FOLDER`."
        return Unavailable(f"Redis at {self.shown} is full.", remedy)

    def _check_format(self) -> None:
        if (found := self.redis.get(FORMAT)) not in (None, str(VERSION).encode()):
            cause = f"The queue at {self.shown} is in format {found[:20].decode(errors='replace')}"
            raise BadInput(f"{cause}; this redfirst reads {VERSION}.", "Upgrade redfirst.")
        self._checked = True

    def atomically(self, watched: Sequence[str | bytes], change: Callable[[Pipe], T]) -> T:
        """`change` reads, calls `multi()`, then writes. If a watched key was changed meanwhile, it runs again."""

        def attempt() -> T:
            with self.redis.pipeline() as pipe:
                pipe.watch(*watched)
                answer = change(pipe)
                if pipe.explicit_transaction:
                    pipe.execute()
                return answer

        with self.reached():
            return Retrying(retry=retry_if_exception_type(redis.WatchError))(attempt)

    def now(self, reader: Pipe | None = None) -> float:
        """Redis has the only clock that counts."""
        seconds, micro = (self.redis if reader is None else reader).time()
        return seconds + micro / 1e6

    def card(self, reader: Pipe, run_id: str) -> Card:
        if (raw := reader.get(key(run_id))) is None:
            raise NoSuchRun(f"There is no run {run_id!r} at {self.shown}.", "`redfirst runs` lists them.")
        return parse(run_id, raw)

    def move(self, pipe: Pipe, old: Card | None, new: Card, *events: str) -> Card:
        """Write the card, and all that follows from it."""
        run_id = new.run_id
        before = indexes(old)
        after = indexes(new)
        pipe.set(key(run_id), new.model_dump_json(exclude_defaults=True))
        if _searched(new) != (old and _searched(old)):
            pipe.hset(TEXTS, run_id, _searched(new))
        for name in before - after:
            pipe.zrem(name, run_id)
        for name in after - before:
            pipe.zadd(name, {run_id: new.submitted})
        for event in events:
            pipe.hincrby(EVENTS, event)
        if old and old.token and old.token != new.token:
            pipe.zrem(LEASES, f"{run_id} {old.token}")
        if old and old.status == "queued" and new.status != "queued":
            pipe.zrem(LATER, run_id)
            pipe.delete(Call.key_for(run_id))
        if new.status in ENDED:
            pipe.delete(key(run_id, "state"))
            if new.status == "abandoned":  # any other job can be edited and tried again, for as long as its log is kept
                pipe.delete(key(run_id, "job"))
            if new.source:
                pipe.srem(source_key(new.source, "runs"), run_id)
        if before != after:
            self.announce(pipe, run_id, new.status, new.worker)
        return new

    def announce(self, pipe: Pipe, run_id: str, status: str, worker: str | None = None) -> None:
        pipe.xadd(CHANGES, {"run": run_id, "status": status, "worker": worker or ""}, maxlen=_MOST_CHANGES)

    def call(self, pipe: Pipe, run_id: str, *, first: bool = False) -> None:
        self.queue.enqueue_job(self.queue.create_job(_CALLED, job_id=run_id), pipeline=pipe, at_front=first)

    def next_call(self, seconds: int) -> str | None:
        """Only the job's id is read, so a stranger's job can neither run nor break anything."""
        with self.reached() as connection:
            try:
                _, job_id = self.queue.lpop([self.queue.key], seconds, connection=connection)
            except DequeueTimeout:
                return None
        return job_id.decode(errors="replace")

    def put_back(self, run_id: str) -> None:
        with self.reached():
            self.queue.push_job_id(run_id, at_front=True)


def _searched(card: Card) -> str:
    fields = card.run_id, card.title, card.repo, card.submitter, card.skill, card.branch, card.reason
    return " ".join(filter(None, fields))[:1000].casefold()


def parse(run_id: str, raw: bytes) -> Card:
    """One damaged card must not hide the others, or stop a worker."""
    with suppress(ValidationError):
        if (card := Card.model_validate_json(raw)).run_id == run_id:
            return card
    reason = "Its entry in Redis is damaged, or from a newer redfirst. Upgrade, or cancel it and submit it again."
    return Card(run_id=run_id, submitted=0, updated=0, status="set-aside", reason=reason)


def changed(card: Card, now: float, **fields: object) -> Card:
    return card.model_copy(update={"updated": now, **fields})


def released(card: Card, now: float, **fields: object) -> Card:
    return changed(card, now, **{"token": None, "sending": False, "node": None, **fields})
