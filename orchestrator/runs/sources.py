"""Where audit logs are read from: this machine's state folder, or the copies of a team's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import folders
from .index import RunIndex
from .store import RunFolder
from .summaries import indexed, query_of


@dataclass(frozen=True)
class LogSource:
    top: Path  # has a folder for each run that has been read
    # Takes `since`, and how many of the newest (0 for all). Gives the runs that may have a sealed log, each with a
    # value that changes when the log does.
    at_rest: Callable[[str | None, int], dict[str, str]]
    folder: Callable[[str], RunFolder]


def local_source() -> LogSource:
    top = folders.runs()
    return LogSource(top, _at_rest, lambda name: RunFolder(top / name))


def _at_rest(since: str | None, newest: int) -> dict[str, str]:
    query = query_of(since=since, limit=newest)

    def resting(index: RunIndex) -> list[str]:
        return [name for name, status in index.matching(query).items() if status != "running"]

    top = folders.runs()
    found: dict[str, str] = {}
    for name in indexed(resting):
        with suppress(OSError):
            log = (top / name / "audit.jsonl").stat()
            found[name] = f"{log.st_size} {log.st_ctime_ns}"
    return found
