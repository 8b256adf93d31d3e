"""Where the server keeps tokens, sign-ins and chats: named tables of text, in SQLite or in the team's Redis."""

import sqlite3
import time
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from ...policies.errors import DependencyFailed
from .. import folders

T = TypeVar("T", bound=BaseModel)
_TABLE = "CREATE TABLE IF NOT EXISTS kept (shelf, key, value, until, PRIMARY KEY (shelf, key))"


class Table(Protocol):
    def get(self, key: str) -> str | None: ...
    def put(self, key: str, value: str, *, seconds: float | None = None, only_new: bool = False) -> bool: ...
    def delete(self, key: str) -> bool: ...
    def items(self) -> dict[str, str]: ...


def folder() -> Path:
    path = folders.runs().parent / "web"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def parsed(text: str | bytes, kind: type[T], what: str) -> T:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise DependencyFailed(f"{what} is damaged, or from a newer redfirst.", "Upgrade redfirst.") from error


class LocalTable:
    def __init__(self, name: str) -> None:
        self._name, self._file = name, folder() / "web.sqlite"

    def get(self, key: str) -> str | None:
        with self._open() as db:
            text = "SELECT value FROM kept WHERE shelf = ? AND key = ? AND until > ?"
            row = db.execute(text, (self._name, key, time.time())).fetchone()
        return row[0] if row else None

    def put(self, key: str, value: str, *, seconds: float | None = None, only_new: bool = False) -> bool:
        now = time.time()
        with self._open() as db:
            db.execute("DELETE FROM kept WHERE shelf = ? AND until <= ?", (self._name, now))
            text = f"INSERT OR {'IGNORE' if only_new else 'REPLACE'} INTO kept VALUES (?, ?, ?, ?)"
            return db.execute(text, (self._name, key, value, now + (seconds or float("inf")))).rowcount > 0

    def delete(self, key: str) -> bool:
        with self._open() as db:
            return db.execute("DELETE FROM kept WHERE shelf = ? AND key = ?", (self._name, key)).rowcount > 0

    def items(self) -> dict[str, str]:
        with self._open() as db:
            text = "SELECT key, value FROM kept WHERE shelf = ? AND until > ? ORDER BY key"
            return dict(db.execute(text, (self._name, time.time())).fetchall())

    @contextmanager
    def _open(self) -> Generator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, timeout=30)) as db, db:
                db.execute(_TABLE)
                yield db
        except sqlite3.Error as error:
            remedy = "Check the disk's free space and permissions. If it is damaged, delete it and make new tokens."
            raise DependencyFailed(f"The server's {self._file.name} cannot be used: {error}.", remedy) from error
