"""`prune` for the queue. A log goes only when that is asked for."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...policies.errors import BadInput
from ...sandbox.files import remove
from ..runs import ages
from ..runs.results import Pruned, Removal
from . import control, mirrors, search
from .errors import NoSuchRun, Unavailable, WrongState
from .model import ACTIVE, ENDED, Card
from .store import TEXTS, Board, index, indexes, key

_PARTS = ("log", "files", "state", "job", "card")


def prune(board: Board, *, older_than: str, logs: bool, dry_run: bool, archive: Path | None) -> Pruned:
    if archive and not logs:
        raise BadInput("--archive is for the logs that --logs deletes.", "Add --logs.")
    limit = ages.bound("--older-than", older_than)
    before = limit.timestamp() if limit else 0.0
    removed: list[Removal] = []
    notes: list[str] = []
    with board.reached() as redis:
        for card in search.cards(redis, redis.zrangebyscore(index(), 0, before)):
            if card.status in ACTIVE or not 0 < card.updated < before or (card.status in ENDED and not logs):
                continue
            parts = ("log", "files", "state", "job") if logs else ("state", "job")
            size = sum(redis.memory_usage(key(card.run_id, part), samples=0) or 0 for part in parts)
            what = f"{card.status} run, with its audit log" if logs else f"state of {card.status} run, which then ends"
            if dry_run or _prune_run(board, card, logs, archive, notes):
                removed.append(Removal(path=card.run_id, what=what, bytes=size))
    return Pruned(dry_run=dry_run, removed=tuple(removed), bytes=sum(x.bytes for x in removed), notes=tuple(notes))


def _prune_run(board: Board, card: Card, logs: bool, archive: Path | None, notes: list[str]) -> bool:
    try:
        if card.status not in ENDED:
            reason = f"It was {card.status} for too long, and was pruned."
            card = control.end(board, card.run_id, "abandoned", reason, unless_changed=card.updated)
        if logs and card.status in ENDED:
            if archive:
                copy = mirrors.mirror(board, card.run_id, mirrors.root(board), fresh=True).path
                shutil.copytree(copy, archive / card.run_id, dirs_exist_ok=True)
            _delete(board, board.redis, card)
    except (NoSuchRun, WrongState, Unavailable) as error:
        notes.append(f"Run {card.run_id} is left alone. {error.cause}")
        return False
    return card.status in ENDED


def _delete(board: Board, redis: Any, card: Card) -> None:
    """A run that has ended never changes, so this needs no transaction, which a full Redis would refuse."""
    pipe = redis.pipeline(transaction=False)
    if redis.get(card.key) == card.run_id.encode():
        pipe.delete(card.key)
    pipe.hdel(TEXTS, card.run_id)
    pipe.delete(*(key(card.run_id, part) for part in _PARTS))
    for name in indexes(card):
        pipe.zrem(name, card.run_id)
    pipe.execute()
    remove(mirrors.root(board) / card.run_id)
    with suppress(Unavailable), board.reached():
        board.announce(redis, card.run_id, "pruned")
