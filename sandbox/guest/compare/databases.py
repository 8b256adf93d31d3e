"""The SQLite databases that tests open. Their rows are state like any other: they are observed, and varied."""

from __future__ import annotations

import importlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

from .state import Place, plain_text, shortened

_MOST_ROWS = 200
_VARIED_ROWS = 4
_SETTINGS = ("foreign_keys", "synchronous", "ignore_check_constraints")
_READ = 20  # SQLite's code for the reading of a column
_HARMLESS = (_READ, 21, 31, 33)  # and those for a query, a function and a recursion


class Databases:
    def __init__(self) -> None:
        self.read: dict[tuple[str, str], None] = {}  # tables and columns, since `begin`
        self.names: set[str] = set()  # of all that the queries touched
        self.written = False
        self._connections: list[tuple[Any, str]] = []
        self._watching = False
        self._sqlite: Any = None
        self._writes = 0
        self._version: object = None
        self._parts: dict[str, str] = {}

    def install(self) -> None:
        with suppress(ImportError):
            self._sqlite = importlib.import_module("sqlite3")
            self._connect = self._sqlite.connect
            self._sqlite.connect = self._sqlite.dbapi2.connect = self._connect_and_keep

    def begin(self) -> None:
        self.read = {}
        self.names = set()
        self.written = False
        self._watching = True
        for connection in self._open():
            connection.set_authorizer(self._authorize)  # this also expires the statements that were prepared

    def end(self) -> None:
        self._watching = False
        self._writes += self.written

    def parts(self) -> dict[str, str]:
        """They are read again only if some connection may have changed them."""
        counts = [(connection.total_changes, connection.in_transaction) for connection in self._open()]
        version = (self._writes, counts)
        if version != self._version:
            self._version = version
            self._parts = self._read_parts()
        return self._parts

    def _read_parts(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for number, connection in enumerate(self._each()):
            database = f"database {number + 1}" if number else "the database"
            with suppress(self._sqlite.Error):
                found[f"an open transaction in {database}"] = str(connection.in_transaction)
                found.update({f"{name} in {database}": text for name, text in self._rules(connection)})
                for table in self._tables(connection):
                    columns, rows = self._query(connection, f"select * from {_quoted(table)} limit {_MOST_ROWS}")
                    found[f"the rows of {table} in {database}"] = str(len(rows))
                    for position, row in enumerate(rows):
                        for column, value in zip(columns, row):
                            found[f"{table}[{position}].{column} in {database}"] = plain_text(value) or ""
        return found

    def places(self) -> list[Place]:
        """Cells of the columns that the last call read."""
        found: list[Place] = []
        for number, connection in enumerate(self._each()):
            for table, column in self.read:
                with suppress(self._sqlite.Error):
                    query = f"select rowid, +{_quoted(column)} from {_quoted(table)} limit {_VARIED_ROWS}"
                    for row, value in self._query(connection, query)[1]:
                        steps = [["cell", [number, table, column, row]]]
                        if not (value == row and column.lower().endswith("id")):  # an id is no value to vary
                            found.append(Place(f"{table}.{column} of row {row}", steps, value))
        return found

    def get(self, number: int, table: str, column: str, row: int) -> Any:
        query = f"select +{_quoted(column)} from {_quoted(table)} where rowid = ?"
        return self._query(list(self._each())[number], query, row)[1][0][0]

    def set(self, number: int, table: str, column: str, row: int, value: Any) -> None:
        self._write(number, f"update {_quoted(table)} set {_quoted(column)} = ? where rowid = ?", value, row)

    def add_copy(self, number: int, table: str, column: str, row: int, value: Any) -> None:
        """A row like this one, but for one column. A filter that is dropped shows only on a row that it kept out."""
        connection = list(self._each())[number]
        for _, _, parent, own, key, *_ in self._query(connection, f"pragma foreign_key_list({_quoted(table)})")[1]:
            if own == column and key:  # the row that it refers to must exist
                with suppress(self._sqlite.IntegrityError):
                    self._copy(number, parent, key, f"{_quoted(key)} = ?", value, self.get(number, table, column, row))
        self._copy(number, table, column, "rowid = ?", value, row)

    def _copy(self, number: int, table: str, column: str, where: str, *values: Any) -> None:
        columns = self._query(list(self._each())[number], f"pragma table_info({_quoted(table)})")[1]
        numbered = {name for _, name, kind, _, _, is_key in columns if is_key and kind.lower() == "integer"}
        names = [name for _, name, *_ in columns if name == column or name not in numbered]
        copied = ", ".join("?" if name == column else _quoted(name) for name in names)
        into = f"{_quoted(table)} ({', '.join(map(_quoted, names))})"
        self._write(number, f"insert into {into} select {copied} from {_quoted(table)} where {where}", *values)

    def _write(self, number: int, statement: str, *values: Any) -> None:
        connection = list(self._each())[number]
        was_open = connection.in_transaction
        self._writes += 1
        try:
            self._query(connection, statement, *values)
        finally:
            if not was_open:
                connection.commit()

    def _connect_and_keep(self, database: Any, *arguments: Any, **options: Any) -> Any:
        if len(arguments) < 4:
            options["check_same_thread"] = False  # calls are observed in whichever thread makes them
        connection = self._connect(database, *arguments, **options)
        self._connections.append((connection, str(database)))
        self._version = None
        if self._watching:
            connection.set_authorizer(self._authorize)
        return connection

    def forget_files(self) -> None:
        """Between tests. Connections that are still open may belong to a wider fixture."""
        self._connections = [(connection, name) for connection, name in self._connections if _is_open(connection)]
        self._version = None

    def _authorize(self, action: int, table: str | None, column: str | None, *_: object) -> int:
        if self._watching:
            self.names.update(filter(None, (table, column)))
            if action == _READ and table and column:
                self.read[table, column] = None
            elif action not in _HARMLESS:
                self.written = True
        return 0

    def _open(self) -> list[Any]:
        return [connection for connection, _ in self._connections if _is_open(connection)]

    def _each(self) -> Iterator[Any]:
        """One connection to each database, the newest first. A file that was closed is opened again."""
        seen: set[str] = set()
        for connection, name in reversed(self._connections):
            is_file = Path(name).is_file()
            if len(seen) < 3 and not (is_file and name in seen) and (is_file or _is_open(connection)):
                seen.add(name if is_file else str(id(connection)))
                yield connection if _is_open(connection) else self._connect(name)

    def _rules(self, connection: Any) -> Iterator[tuple[str, str]]:
        """The schema and the settings. An index that enforces nothing is only there for speed."""
        for name, definition in self._query(connection, "select name, sql from sqlite_master where sql not null")[1]:
            words = re.findall(r"'[^']*'|\w+|\S", definition)
            text = " ".join(word if word.startswith("'") else word.lower() for word in words)
            if not text.startswith("create index"):
                yield f"the definition of {name}", shortened(text)
        for setting in _SETTINGS:
            yield f"the setting {setting}", str(self._query(connection, f"pragma {setting}")[1][0][0])

    def _tables(self, connection: Any) -> list[str]:
        rows = self._query(connection, "select name from sqlite_master where type = 'table' order by name")[1]
        return [name for (name,) in rows if not name.startswith("sqlite_")]

    def _query(self, connection: Any, query: str, *values: Any) -> tuple[list[str], list[Any]]:
        cursor = self._sqlite.Cursor(connection)  # past the connection's own row factory
        cursor.execute(query, values)
        return [column[0] for column in cursor.description or ()], cursor.fetchall()


def _is_open(connection: Any) -> bool:
    try:
        return connection.total_changes >= 0
    except Exception:
        return False


def _quoted(name: str) -> str:
    escaped = name.replace('"', '""')
    return f'"{escaped}"'


databases = Databases()
