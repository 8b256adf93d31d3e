"""Which workers there are. Each reports every few seconds, and one that falls silent is taken for gone."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal

from pydantic import ValidationError

from ..runs import ages
from .model import WorkerInfo
from .store import WORKERS, Board

_SILENT = 30  # seconds


def report(board: Board, name: str, state: Literal["idle", "busy", "draining"], run_id: str | None) -> None:
    """Also forgets the workers that were killed, since they cannot do that themselves."""
    with board.reached() as redis:
        now = board.now()
        seen = datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds")
        info = WorkerInfo(name=name, state=state, run_id=run_id, seen=seen, version=version("redfirst"))
        redis.hset(WORKERS, name, info.model_dump_json())
        for other, raw in redis.hgetall(WORKERS).items():
            if _if_alive(raw, now) is None:
                redis.hdel(WORKERS, other)


def leave(board: Board, name: str) -> None:
    with board.reached() as redis:
        redis.hdel(WORKERS, name)


def workers(board: Board) -> list[WorkerInfo]:
    with board.reached() as redis:
        now = board.now()
        found = [_if_alive(raw, now) for _, raw in sorted(redis.hgetall(WORKERS).items())]
    return [worker for worker in found if worker]


def _if_alive(raw: bytes, now: float) -> WorkerInfo | None:
    try:
        worker = WorkerInfo.model_validate_json(raw)
    except ValidationError:
        return None
    seen = ages.moment(worker.seen)
    return worker if seen and now - seen.timestamp() < _SILENT else None
