"""Keeps what was read from a blob, so that no file is read twice in the same form."""

import json
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

VERSION = 1  # raise it whenever a reader's answer changes
_MOST_BYTES = 256_000_000
T = TypeVar("T")


class Store:
    """Only ever a saving: a cache that is damaged, busy or read-only is done without."""

    def __init__(self, cache: Path | None) -> None:
        # What parses depends on the interpreter.
        name = f"v{VERSION}-python{sys.version_info.major}.{sys.version_info.minor}.sqlite"
        self._file = cache / "index" / name if cache else None
        self._known: dict[str, dict[str, Any]] = {}

    def read(self, reader: Callable[[str], T], blobs: Mapping[str, str], text: Callable[[str], str]) -> dict[str, T]:
        """The reader's answer for each path of `blobs`. It must come back from JSON unchanged."""
        kind = reader.__name__
        known = self._known.setdefault(kind, {})
        if wanted := list({blob for blob in blobs.values() if blob not in known}):
            self._use(lambda database: known.update(_load(database, kind, wanted)))
        if new := {blob: reader(text(path)) for path, blob in blobs.items() if blob not in known}:
            known.update(new)
            self._use(lambda database: _save(database, kind, new))
        return {path: known[blob] for path, blob in blobs.items()}

    def _use(self, work: Callable[[sqlite3.Connection], None]) -> None:
        if self._file is None:
            return
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            if self._file.exists() and self._file.stat().st_size > _MOST_BYTES:
                self._file.unlink()
            with closing(sqlite3.connect(self._file, timeout=5)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS answers (kind, blob, answer, PRIMARY KEY (kind, blob))")
                work(database)
        except (OSError, sqlite3.OperationalError):
            self._file = None
        except (sqlite3.Error, ValueError):  # damaged, so the next use starts a new one
            with suppress(OSError):
                self._file.unlink()


def _load(database: sqlite3.Connection, kind: str, blobs: list[str]) -> Iterator[tuple[str, Any]]:
    for blob in blobs:
        for (answer,) in database.execute("SELECT answer FROM answers WHERE kind = ? AND blob = ?", (kind, blob)):
            yield blob, json.loads(answer)


def _save(database: sqlite3.Connection, kind: str, answers: Mapping[str, Any]) -> None:
    rows = ((kind, blob, json.dumps(answer, separators=(",", ":"))) for blob, answer in answers.items())
    database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)
