"""`runs`: where each run stands. It reads a few small files a run, keeps an index of them, and checks no log."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from ...policies.errors import BadInput
from ...policies.text import suggestion
from ...policies.transitions import Outcome
from .. import folders
from . import ages, locks
from .index import Query, RunIndex, with_index
from .results import RunList, RunStatus, RunSummary
from .store import RunFolder

T = TypeVar("T")
OUTCOMES = (*get_args(Outcome), "pass", "review", "fail")
RUN_ID = r"[0-9]{8}-[0-9]{6}-[0-9a-f]+"
_WATCHED = 200  # of the runs that have ended, only so many of the newest are looked at for changes
_TICK = 2 * 10**9  # nanoseconds within which a file system may give two changes one time


def list_runs(
    *,
    status: str | None = None,
    outcome: str | None = None,
    skill: str | None = None,
    repo: str | Path | None = None,
    since: str | None = None,
    search: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> RunList:
    query = query_of(
        status=status, outcome=outcome, skill=skill, repo=repo, since=since, search=search, limit=limit, offset=offset
    )
    return indexed(lambda index: confirmed(index, query))


def query_of(
    *,
    status: str | None = None,
    outcome: str | None = None,
    skill: str | None = None,
    repo: str | Path | None = None,
    since: str | None = None,
    search: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> Query:
    for option, word, known in (("status", status, get_args(RunStatus)), ("outcome", outcome, OUTCOMES)):
        if word is not None and word not in known:
            raise BadInput(f"There is no {option} `{word}`.", suggestion(word, known))
    if limit is not None and limit < 0:
        raise BadInput("--limit cannot be negative.", "Give 0 for all runs.")
    earliest = ages.bound("--since", since)
    place = _place(repo) if repo else None
    return Query(
        status=status,
        outcome=outcome,
        skill=skill,
        repos=tuple(map(str, (place, *place.parents))) if place else (),
        since=(earliest + timedelta(microseconds=999_999)).isoformat(timespec="seconds") if earliest else None,
        search=search or "",
        limit=limit or 0,
        offset=max(offset, 0),
    )


def indexed(work: Callable[[RunIndex], T]) -> T:
    """Runs do not report to the index, so those of any process or release are seen: their folders' times tell."""

    def fresh(index: RunIndex) -> T:
        _notice_folders(index)
        watched = index.stamps(newest=_WATCHED)
        for status in ("waiting", "interrupted", "cancelled"):
            watched |= index.stamps(status=status)
        top = str(folders.runs())
        running = index.stamps(status="running")
        moved = {name for name, stamp in watched.items() if not stamp or stamp != _stamp(f"{top}/{name}")}
        put, gone = _read(moved.union(running), running)  # a kill changes no file
        index.change(put, gone, {"folders": None} if gone else None)
        return work(index)

    return with_index(folders.runs(), fresh)


def confirmed(index: RunIndex, query: Query) -> RunList:
    """What is shown has just been read from its files, however they were changed."""
    found = index.select(query)
    shown = {run.run_id: run for run in found.runs if run.status != "running"}
    put, gone = _read(shown)
    put = [(run, stamp) for run, stamp in put if run != shown[run.run_id]]
    index.change(put, gone, {"folders": None} if gone else None)
    return index.select(query) if put or gone else found


def _notice_folders(index: RunIndex) -> None:
    seen = index.note("folders")
    stamp = _stamp(str(folders.runs()))
    unbegun = seen["unbegun"] if seen else list[str]()
    new = unbegun
    gone = set[str]()
    if not (seen and stamp and seen["stamp"] == stamp):
        names = set[str]()
        known = index.ids()
        with suppress(FileNotFoundError, NotADirectoryError):
            names = set(os.listdir(folders.runs()))  # noqa: PTH208 (a Path for each takes ten times as long)
        new = [name for name in names - known if re.fullmatch(RUN_ID, name)]
        gone = known - names
    put, unbegun = _read(sorted(new))
    now = {"stamp": stamp, "unbegun": unbegun}
    index.change(put, gone, {"folders": now} if put or gone or now != seen else None)


def _read(names: Iterable[str], were_running: Iterable[str] = ()) -> tuple[list[tuple[RunSummary, int]], list[str]]:
    """The runs, each with its stamp, and the names that have no run."""
    top = folders.runs()
    running = set(were_running)
    found: list[tuple[RunSummary, int]] = []
    lacking: list[str] = []
    for name in names:
        folder = RunFolder(top / name)
        stamp = _stamp(str(folder.path))
        if folder.begun:
            found.append((summarise(folder, was_live=name in running), stamp))
        else:
            lacking.append(name)
    return found, lacking


def _stamp(folder: str) -> int:
    """A result comes and goes by its name, which changes its folder. 0 when the time cannot be relied on yet."""
    try:
        changed = os.stat(folder).st_ctime_ns  # noqa: PTH116 (as above)
    except OSError:
        return 0
    return changed if abs(time.time_ns() - changed) > _TICK else 0


def _still_live(folder: RunFolder) -> bool:
    """Without the wait that tells a run from another onlooker: the next listing asks again."""
    with suppress(OSError):
        if (lock := folder.path / "lock").exists():
            with locks.attempt(lock, seconds=0) as taken:
                return not taken
    return False


def summarise(folder: RunFolder, *, was_live: bool = False) -> RunSummary:
    live = _still_live(folder) if was_live else folder.live  # first: a run that ends meanwhile has saved its result
    order, result = (_object(folder.path / f"{name}.json") for name in ("order", "result"))
    started = _within(_object(folder.audit), "data")
    status = "running" if live else status_at_rest(folder)
    commands = {"interrupted": "resume", "waiting": "approve"}
    if status == "cancelled" and folder.can_go_on:
        commands[status] = "resume"
    if awaits_client(_text(result, "next_command")):
        commands["waiting"] = "reject"
    return RunSummary(
        run_id=folder.id,
        command=_text(started, "command") or _text(order, "command") or "run",
        status=status,
        started=ages.of_id(folder.id),
        repo=_text(order, "repo") or _text(started, "repo"),
        title=_text(_within(order, "issue"), "title"),
        skill=_text(result, "skill") or _text(_within(_within(order, "skills"), 0), "name"),
        outcome=None if status == "cancelled" else _text(result, "outcome") or _text(result, "verdict"),
        reason=_text(result, "reason"),
        branch=_text(result, "branch"),
        pull_request=_text(result, "pull_request"),
        audit=str(folder.audit),
        next_command=f"redfirst {commands[status]} {folder.id}" if status in commands else None,
    )


def awaits_client(next_command: str | None) -> bool:
    """While a run waits for an outside agent, all that a person can do is end it."""
    return next_command is not None and next_command.startswith("redfirst reject ")


def status_at_rest(folder: RunFolder) -> RunStatus:
    """A result is deleted when its run goes on, so one that is there tells how the run last stopped."""
    result = _object(folder.path / "result.json")
    if result.get("cancelled_by"):
        return "cancelled"
    waiting = result.get("exit_code") == 4
    if result.keys() & {"verdict", "mutants", "causes"} or (
        result.get("outcome") not in (None, "error") and not waiting
    ):
        return "finished"
    if not folder.can_go_on:
        return "abandoned"
    return "waiting" if waiting else "interrupted"


def _place(repo: str | Path) -> Path:
    from ..trackers import clones

    return clones.folder_for(str(repo)) if clones.is_url(repo) else Path(os.path.realpath(repo))


def _object(file: Path) -> dict[Any, Any]:
    """The first line. One damaged run must not hide the others."""
    with suppress(OSError, ValueError, RecursionError), file.open("rb") as stream:
        return _within([json.loads(stream.readline())], 0)
    return {}


def _within(holder: Any, key: str | int) -> dict[Any, Any]:
    with suppress(LookupError):
        value = holder[key]
        if isinstance(value, list):
            return dict(enumerate(cast(list[Any], value)))
        if isinstance(value, dict):
            return cast(dict[Any, Any], value)
    return {}


def _text(holder: dict[Any, Any], key: str) -> str | None:
    value = holder.get(key)
    return value if isinstance(value, str) else None
