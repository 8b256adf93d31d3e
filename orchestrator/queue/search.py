"""Finds and lists the queue's runs."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from ...policies.errors import BadInput
from ...policies.text import suggestion
from ...policies.transitions import Outcome
from ..runs import ages
from ..trackers import clones
from .errors import NoSuchRun
from .model import RUN_ID, STATUSES, Card
from .store import CHANGES, TEXTS, Board, index, key, parse

OUTCOMES: tuple[str, ...] = get_args(Outcome)
_BATCH = 500


def find(board: Board, name: str) -> str:
    """By its id, or by a start or end of it that only one run has."""
    if re.fullmatch(RUN_ID, name, re.ASCII):
        return name
    with board.reached() as redis:
        patterns = (f"{name}*", f"*{name}") if re.fullmatch(r"[0-9a-f-]{4,}", name) else ()
        found = {run for match in patterns for run, _ in redis.zscan_iter(index(), match=match, count=5000)}
    if len(found) > 1:
        raise BadInput(f"{len(found)} runs match {name!r}.", "Give the whole id.")
    if not found:
        raise NoSuchRun(f"There is no run {name[:100]!r} at {board.shown}.", "`redfirst runs` lists them.")
    return found.pop().decode()


def cards(redis: Any, run_ids: Sequence[bytes]) -> Iterator[Card]:
    for start in range(0, len(run_ids), _BATCH):
        names = [run_id.decode() for run_id in run_ids[start : start + _BATCH]]
        yield from (parse(name, raw) for name, raw in zip(names, redis.mget(map(key, names)), strict=True) if raw)


def select(
    board: Board,
    *,
    status: str | None,
    outcome: str | None,
    skill: str | None,
    repo: str | None,
    since: str | None,
    search: str | None,
    limit: int,
    offset: int,
) -> tuple[list[Card], int]:
    """A page, and how many match."""
    if status == "interrupted":
        status = "set-aside"
    for option, word, known in (
        ("status", status, STATUSES),
        ("outcome", outcome, (*OUTCOMES, "pass", "review", "fail")),
    ):
        if word is not None and word not in known:
            raise BadInput(f"There is no {option} `{word}`.", suggestion(word, known))
    if limit < 0 or offset < 0:
        raise BadInput("--limit and the offset cannot be negative.", "Give 0 for all runs.")
    earliest = ages.bound("--since", since)
    name = index(status, outcome, skill, as_stored(repo))
    with board.reached() as redis:
        total = redis.zcount(name, earliest.timestamp() if earliest else "-inf", "+inf")
        end = min(total, offset + limit) if limit else total
        if words := (search or "").casefold().split():
            found = _search(redis, name, total, words, end + 1)
            return list(cards(redis, found[offset:end])), len(found)
        return list(cards(redis, redis.zrevrange(name, offset, end - 1) if offset < end else [])), total


def counts(
    board: Board, *, outcome: str | None, skill: str | None, repo: str | None, since: str | None
) -> dict[str, int]:
    """How many match in each status."""
    earliest = ages.bound("--since", since)
    with board.reached() as redis:
        pipe = redis.pipeline(transaction=False)
        for status in STATUSES:
            name = index(status, outcome, skill, as_stored(repo))
            pipe.zcount(name, earliest.timestamp() if earliest else "-inf", "+inf")
        return dict(zip(STATUSES, pipe.execute(), strict=True))


def as_stored(repo: str | None) -> str | None:
    if not repo:
        return None
    return clones.without_user(repo) if clones.is_url(repo) else os.path.realpath(repo.replace("\0", ""))


def _search(redis: Any, name: str, total: int, words: list[str], enough: int) -> list[bytes]:
    found: list[bytes] = []
    wanted = [word.encode(errors="replace") for word in words]
    for start in range(0, total, _BATCH):
        if len(found) >= enough or not (batch := redis.zrevrange(name, start, min(start + _BATCH, total) - 1)):
            break
        for run_id, text in zip(batch, redis.hmget(TEXTS, batch), strict=True):
            if text and all(word in text for word in wanted):
                found.append(run_id)
    return found


def changed_since(redis: Any, cursor: str | None) -> tuple[list[bytes], str, bool]:
    """The runs whose status has changed, the next cursor, and whether the history was too short to tell."""
    entries: list[Any] = redis.xrange(CHANGES, cursor) if cursor and re.fullmatch(r"\d{1,18}-\d{1,18}", cursor) else []
    if entries and entries[0][0].decode() == cursor:
        return list(dict.fromkeys(fields[b"run"] for _, fields in entries[1:])), entries[-1][0].decode(), False
    last = redis.xrevrange(CHANGES, count=1)
    return redis.zrange(index(), 0, -1), last[0][0].decode() if last else "", True
