"""Users and their notes, in SQLite."""

import hashlib
import hmac
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from flask import current_app, g

Note = dict[str, Any]
LARGEST_ID = 2**31 - 1
LONGEST_TITLE = 80
LONGEST_BODY = 2000

_SCHEMA = """
CREATE TABLE users (name TEXT PRIMARY KEY, salt BLOB NOT NULL, digest BLOB NOT NULL);
CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL);
"""
_USERS = {"ada": "grey-heron", "bob": "red-squirrel"}
_NOTES = [
    ("ada", "Heron nest", "Two chicks, behind the third willow. Keep well back until June."),
    ("ada", "First swifts", "Five over the church tower at dusk, a week earlier than last year."),
    ("ada", "Bee orchids", "Eleven spikes on the south bank of the old railway cutting."),
    ("bob", "Chanterelles", "A good patch under the fallen beech. Back after the next rain."),
    ("bob", "Otter tracks", "In the mud below the weir, heading upstream."),
]


def create(folder: Path) -> Path:
    """The database, with the demonstration's users and notes if it is new."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "fieldnotes.sqlite"
    if not file.exists():
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.executescript(_SCHEMA)
            for name, password in _USERS.items():
                salt = secrets.token_bytes(16)
                connection.execute("INSERT INTO users VALUES (?, ?, ?)", (name, salt, _digest(password, salt)))
            connection.executemany("INSERT INTO notes (owner, title, body) VALUES (?, ?, ?)", _NOTES)
    return file


def close(_error: BaseException | None = None) -> None:
    if connection := g.pop("connection", None):
        connection.close()


def knows(name: str, password: str) -> bool:
    user = _run("SELECT salt, digest FROM users WHERE name = ?", name).fetchone()
    return user is not None and hmac.compare_digest(user["digest"], _digest(password, user["salt"]))


def notes_of(owner: str, containing: str = "") -> list[Note]:
    """The newest first."""
    query = "SELECT * FROM notes WHERE owner = ? AND instr(lower(title || ' ' || body), lower(?)) ORDER BY id DESC"
    return [dict(row) for row in _run(query, owner, containing)]


def find(number: int) -> Note | None:
    row = _run("SELECT * FROM notes WHERE id = ?", number).fetchone() if number <= LARGEST_ID else None
    return dict(row) if row else None


def add(owner: str, title: str, body: str) -> int:
    return _run("INSERT INTO notes (owner, title, body) VALUES (?, ?, ?)", owner, title, body).lastrowid or 0


def change(number: int, title: str, body: str) -> None:
    _run("UPDATE notes SET title = ?, body = ? WHERE id = ?", title, body, number)


def remove(number: int) -> None:
    _run("DELETE FROM notes WHERE id = ?", number)


def complaint(title: object, body: object) -> str | None:
    """Why these cannot be a note, if they cannot."""
    if not isinstance(title, str) or not 1 <= len(title) <= LONGEST_TITLE:
        return f"A title has 1 to {LONGEST_TITLE} characters."
    if not isinstance(body, str) or len(body) > LONGEST_BODY:
        return f"A note has at most {LONGEST_BODY} characters."
    if any("\ud800" <= character <= "\udfff" for character in title + body):
        return "That is not text."
    return None


def _digest(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**10, r=8, p=1)


def _run(query: str, *values: object) -> sqlite3.Cursor:
    if "connection" not in g:
        g.connection = sqlite3.connect(current_app.config["DATABASE"], isolation_level=None)
        g.connection.row_factory = sqlite3.Row
    return g.connection.execute(query, values)
