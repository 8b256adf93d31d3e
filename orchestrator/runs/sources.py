"""Where audit logs are read from: this machine's state folder, or the copies of a team's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import folders
from .index import RunIndex
from .store import RunFolder
from .summaries import indexed, query_of

Statuses = dict[str, str]  # by run


@dataclass(frozen=True)
class LogSource:
    top: Path  # has a folder for each run that has been read
    # Takes `since`, and how many of the newest (0 for all). Gives the runs that may have a sealed log, each with a
    # value that changes when the log does.
    at_rest: Callable[[str | None, int], dict[str, str]]
    folder: Callable[[str], RunFolder]


def local_source(glance: Callable[[Callable[[RunIndex], Statuses]], Statuses] = indexed) -> LogSource:
    """`glance` opens the index for a look at the newest runs, which need not bring it up to date."""
    top = folders.runs()

    def at_rest(since: str | None, newest: int) -> dict[str, str]:
        query = query_of(since=since, limit=newest)
        read = glance if newest else indexed
        statuses = read(lambda index: index.matching(query))
        return _stamps(top, [name for name, status in statuses.items() if status != "running"])

    return LogSource(top, at_rest, lambda name: RunFolder(top / name))


def _stamps(top: Path, names: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        with suppress(OSError):
            log = (top / name / "audit.jsonl").stat()
            found[name] = f"{log.st_size} {log.st_ctime_ns}"
    return found
