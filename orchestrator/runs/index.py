"""An index of runs' summaries in SQLite. It holds nothing that cannot be read again, so it may be deleted."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Literal, TypeVar

from .results import RunList, RunSummary

T = TypeVar("T")
VERSION = 1  # in the file's name, so that two releases can share a state folder
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, started, status, outcome, skill, repo, stamp, words, summary);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
CREATE INDEX IF NOT EXISTS by_time ON runs (started, id, stamp);
CREATE INDEX IF NOT EXISTS by_status ON runs (status, started, id, stamp);
CREATE INDEX IF NOT EXISTS by_outcome ON runs (outcome, started, id, skill, repo);
CREATE INDEX IF NOT EXISTS by_skill ON runs (skill, started, id, outcome, repo);
CREATE INDEX IF NOT EXISTS by_repo ON runs (repo, started, id, outcome, skill);
"""
_SEARCH = """
CREATE VIRTUAL TABLE said USING fts5(words, content=runs, content_rowid=n, tokenize='trigram case_sensitive 1');
CREATE TRIGGER added AFTER INSERT ON runs BEGIN INSERT INTO said (rowid, words) VALUES (new.n, new.words); END;
CREATE TRIGGER dropped AFTER DELETE ON runs
    BEGIN INSERT INTO said (said, rowid, words) VALUES ('delete', old.n, old.words); END;
"""
_MOST_WORDS = 20
_MANY = 500
_ALL = 1 << 62


@dataclass(frozen=True, kw_only=True)
class Query:
    status: str | None = None
    outcome: str | None = None
    skill: str | None = None
    repos: tuple[str, ...] = ()  # any of them
    since: str | None = None  # in UTC, written as `started` is
    search: str = ""  # every word must occur, in any case
    without: tuple[str, ...] = ()  # ids
    limit: int = 0  # 0 for all
    offset: int = 0
    enough: int = 0  # counting stops here; 0 for never


def with_index(stem: Path, work: "Callable[[RunIndex], T]") -> T:
    """A damaged index is made anew, and one that cannot be written is kept in memory for this once."""
    file = stem.with_name(f"{stem.name}-v{VERSION}.sqlite")
    for _ in range(2):
        try:
            if not file.exists():  # closing a file gives up the locks that another thread has on it
                file.touch(0o600)
            with closing(sqlite3.connect(file, timeout=10)) as connection:
                return work(RunIndex(connection))
        except (sqlite3.OperationalError, OSError):
            break
        except sqlite3.DatabaseError:
            with suppress(OSError):
                file.unlink()
    return in_memory(work)


def in_memory(work: "Callable[[RunIndex], T]") -> T:
    with closing(sqlite3.connect(":memory:")) as connection:
        return work(RunIndex(connection))


class RunIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        connection.execute("PRAGMA synchronous = OFF")
        if not self._has("runs"):
            try:
                connection.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {_SEARCH} COMMIT;")
            except sqlite3.OperationalError:  # another process was faster, or this SQLite has no trigrams
                connection.rollback()
                connection.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")

    def note(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def change(
        self,
        put: Sequence[tuple[RunSummary, int]] = (),
        drop: Iterable[str] = (),
        notes: Mapping[str, object] | None = None,
    ) -> None:
        """All at once. Each summary comes with a stamp, by which its source can tell that it is stale."""
        replaced = [run.run_id for run, _ in put]
        gone = [(name,) for name in (*drop, *replaced)]
        if not (gone or notes):
            return
        with self._db:
            self._db.executemany("DELETE FROM runs WHERE id = ?", gone)
            self._db.executemany("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (_row(*x) for x in put))
            for name, value in (notes or {}).items():
                self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def ids(self) -> set[str]:
        return set((self._db.execute("SELECT group_concat(id, ' ') FROM runs").fetchone()[0] or "").split())

    def stamps(self, *, status: str | None = None, newest: int = 0) -> dict[str, int]:
        return dict(self._rows("id, stamp", Query(status=status, limit=newest)))

    def select(self, query: Query) -> RunList:
        runs = tuple(RunSummary(**json.loads(summary)) for (summary,) in self._rows("summary", query))
        is_all = not query.offset and len(runs) < (query.limit or _ALL)
        return RunList(runs=runs, total=len(runs) if is_all else self.count(query))

    def matching(self, query: Query) -> dict[str, str]:
        """The status of each, the newest first."""
        return dict(self._rows("id, status", query))

    def count(self, query: Query) -> int:
        where, values = self._where(query)
        return self._count(f"runs WHERE {where}", values, query.enough)

    def counts(self, query: Query, statuses: Iterable[str]) -> dict[str, int]:
        """How many there would be in each status, whichever the query asks for."""
        where, values = self._where(replace(query, status=None))
        if where != "1":  # one pass is then quicker than one for each status
            rows = f"(SELECT status FROM runs WHERE {where} LIMIT {query.enough or -1})"
            found = dict(self._db.execute(f"SELECT status, count(*) FROM {rows} GROUP BY +status", values))
            if not query.enough or sum(found.values()) < query.enough:
                return {status: found.get(status, 0) for status in statuses}
        rows = f"runs INDEXED BY by_status WHERE status = ? AND {where}"
        return {status: self._count(rows, [status, *values], query.enough) for status in statuses}

    def values(self, column: Literal["skill", "repo"]) -> list[str]:
        """Each is one step in the column's index, however many runs have it."""
        found, text = [""], f"SELECT min({column}) FROM runs WHERE {column} > ?"
        while value := self._db.execute(text, found[-1:]).fetchone()[0]:
            found.append(value)
        return found[1:]

    def _count(self, rows: str, values: list[str | None], enough: int) -> int:
        counted = f"(SELECT 1 FROM {rows} LIMIT {enough})" if enough else rows
        return self._db.execute(f"SELECT count(*) FROM {counted}", values).fetchone()[0]

    def _rows(self, columns: str, query: Query) -> list[Any]:
        where, values = self._where(query)
        text = f"SELECT {columns} FROM runs WHERE {where} ORDER BY started DESC, id DESC LIMIT ? OFFSET ?"
        return self._db.execute(text, (*values, min(query.limit or _ALL, _ALL), min(query.offset, _ALL))).fetchall()

    def _where(self, query: Query) -> tuple[str, list[str | None]]:
        asked = {"status = ?": query.status, "outcome = ?": query.outcome, "skill = ?": query.skill}
        terms = [(term, value) for term, value in {**asked, "started >= ?": query.since}.items() if value is not None]
        words = _folded(query.search).split()[:_MOST_WORDS]
        terms += [("instr(words, ?)", word) for word in words]
        lists = {"repo IN": query.repos, "id NOT IN": query.without}
        among = [f"{test} ({', '.join('?' * len(some))})" for test, some in lists.items() if some]
        if words and (few := self._few_with(words)) is not None:
            among.append(f"n IN ({', '.join(map(str, few))})")
        conditions = [term for term, _ in terms] + among
        given = [value for _, value in terms]
        values = [_storable(value) for value in (*given, *query.repos, *query.without)]
        return " AND ".join(conditions) or "1", values

    def _few_with(self, words: list[str]) -> list[int] | None:
        """The rows that may hold them all. None if those are many: a scan then soon has its page."""
        if not self._has("said"):
            return None
        self._db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.grams USING fts5vocab(main, said, instance)")
        quoted = " ".join('"{}"'.format(word.replace('"', '""')) for word in words if len(word) >= 3)
        probes = [("SELECT rowid FROM said WHERE said MATCH ?", [quoted])] if quoted else []
        begun = "SELECT DISTINCT doc FROM grams WHERE term >= ? AND term <= ?"  # a short word begins some trigram
        probes += [(begun, [word, f"{word}\U0010ffff"]) for word in words if len(word) < 3]
        for text, values in probes:
            if len(rows := self._db.execute(f"{text} LIMIT {_MANY}", values).fetchall()) < _MANY:
                return [row[0] for row in rows]
        return None

    def _has(self, table: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())


def _row(run: RunSummary, stamp: int) -> tuple[object, ...]:
    said = (run.run_id, run.title or run.command, PurePath(run.repo or "").name, run.skill, run.branch, run.reason)
    columns = map(_storable, (run.run_id, run.started, run.status, run.outcome, run.skill, run.repo))
    return *columns, stamp, _folded("".join(f"{part[:500]}  " for part in said if part)), json.dumps(dict(run))


def _folded(text: str) -> str:
    return (_storable(text) or "").replace("\0", " ").casefold()


def _storable(text: str | None) -> str | None:
    """A path can hold bytes that are not UTF-8."""
    return text and text.encode(errors="backslashreplace").decode()
