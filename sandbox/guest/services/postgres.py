"""PostgreSQL. It trusts any password, and makes each role and database when a client first names it."""

from __future__ import annotations

import shutil
import socket
import struct
from pathlib import Path
from typing import IO

from .server import Server

_OWNER = b"postgres"
_PROTOCOL = 3
_ENCRYPTION_REQUESTS = (struct.pack("!IHH", 8, 1234, 5679), struct.pack("!IHH", 8, 1234, 5680))  # TLS, GSSAPI
_LONGEST_STARTUP = 10_000
_NOT_SERVING = b"C57P03\0"  # the error while it starts or shuts down
# Tried in order. Most projects test on the `postgres` image, whose text sorts as in American English.
_LOCALES = (
    ("--locale=en_US.UTF-8",),
    ("--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"),
    ("--locale=C.UTF-8",),
    ("--locale=C",),
)
# The data lies in memory and is thrown away, so nothing is kept safe and the write-ahead log stays small.
_SETTINGS = (
    "listen_addresses=",
    "port=5432",
    "fsync=off",
    "synchronous_commit=off",
    "full_page_writes=off",
    "shared_buffers=32MB",
    "max_wal_size=64MB",
    "min_wal_size=2MB",
    "max_prepared_transactions=10",
    "autovacuum=off",
    "jit=off",
    "restart_after_crash=off",  # a crash must end the run, and not just fail the tests that meet it
    "log_min_messages=log",
    "log_min_error_statement=panic",
)


class Postgres(Server):
    title = "PostgreSQL"
    aliases = ("postgresql", "pg", "pgsql", "psql", "postgis", "pgvector", "timescaledb")
    setting_words = ("db", "database", "databases", "datasource", "sql", "psycopg", "psycopg2", "asyncpg")
    port = 5432
    symptom = (
        r"\.s\.PGSQL\.\d+|Is the server running (on|locally)|connection to server at .* failed"
        r"|could not translate host name|psycopg\S*OperationalError.*(resolve host|service not known|name resolution)"
        r"|(?s:asyncpg/connect_utils.{0,4000}?(gaierror|ConnectionRefusedError|Connect call failed))"
    )

    programs = ("initdb",)
    folders = ("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/local/pgsql/bin", "/usr/libexec/postgresql*")
    resources = (
        "bin",
        "share/postgres*",
        "share/timezone*",
        "share/zoneinfo",
        "share/extension",
        "share/tsearch_data",
        "share/*.sql",
        "share/*.sample",
        "share/sql_features.txt",
    )
    package = "postgresql"

    refuses_root = True
    has_template = True
    stop_signal = "SIGQUIT"  # it ends at once, but frees its shared memory, so that a container can be used again
    socket_name = ".s.PGSQL.5432"

    def __init__(self, program: Path, folder: Path) -> None:
        super().__init__(program.resolve(), folder)
        self._roles = {_OWNER}
        self._databases = {b"postgres", b"template0", b"template1"}

    def make_template(self, template: Path) -> None:
        argv = [str(self.program), "--pgdata", str(template / "data"), "--username", _OWNER.decode()]
        argv += ["--auth=trust", "--encoding=UTF8", "--no-sync", "--wal-segsize=1"]
        for locale in _LOCALES:
            if self.spawn([*argv, *locale], self.program).wait() == 0:
                return

    def start(self, template: Path) -> None:
        data = self.folder / "data"
        shutil.copytree(template / "data", data, copy_function=shutil.copyfile)
        program = self.program.with_name("postgres")
        argv = [str(program), "-D", str(data), "-k", str(self.folder)]
        for setting in _SETTINGS:
            argv += ["-c", setting]
        self.spawn(argv, program)

    def answers(self) -> bool:
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(_startup(b"postgres"))
            kind, body = _read_message(replies)
        if kind == b"E":  # any error but this one comes from a server that is up
            return _NOT_SERVING not in body
        return kind == b"R"

    def variables(self, given: dict[str, str]) -> dict[str, str]:
        # With PGHOSTADDR, libpq comes here whatever host or socket it was told.
        defaults = {"PGHOST": "localhost", "PGHOSTADDR": "127.0.0.1", "PGPORT": str(self.port)}
        added = {name: value for name, value in defaults.items() if name not in given}
        added["PATH"] = f"{given['PATH']}:{self.program.parent}"  # for psql, createdb and pg_dump
        return added

    def admit(self, received: bytes, client: socket.socket) -> tuple[bytes, bool]:
        while received.startswith(_ENCRYPTION_REQUESTS):
            client.sendall(b"N")
            received = received[8:]
        if len(received) < 8:
            return received, False
        length, version = struct.unpack("!IH", received[:6])
        if version != _PROTOCOL or length > _LONGEST_STARTUP:  # a request to cancel, or nonsense
            return received, True
        if len(received) < length:
            return received, False
        words = received[8:length].split(b"\0")
        parameters = dict(zip(words[::2], words[1::2]))
        role = parameters.get(b"user")
        if role:
            self._provide(role, parameters.get(b"database") or role)
        return received, True

    def _provide(self, role: bytes, database: bytes) -> None:
        """Once for each name, so that what a test drops stays dropped."""
        statements: list[bytes] = []
        if role not in self._roles:
            self._roles.add(role)
            statements.append(b"CREATE ROLE %s LOGIN SUPERUSER CREATEDB CREATEROLE" % _quoted(role))
        if database not in self._databases:
            self._databases.add(database)
            statements.append(b"CREATE DATABASE %s OWNER %s TEMPLATE template0" % (_quoted(database), _quoted(role)))
        if statements and not self._execute(b"postgres", statements):  # the tests may have dropped that database
            self._execute(b"template1", statements)

    def _execute(self, database: bytes, statements: list[bytes]) -> bool:
        """Whether it could connect. A statement fails when the tests have made the thing already, which is fine."""
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(_startup(database))
            if not _await_ready(replies):
                return False
            for statement in statements:
                connection.sendall(b"Q" + _sized(statement + b"\0"))
                _await_ready(replies)
            connection.sendall(b"X" + _sized(b""))
            replies.read()  # until its process has ended, and so has left the database
        return True


def _quoted(name: bytes) -> bytes:
    return b'"%s"' % name.replace(b'"', b'""')


def _sized(body: bytes) -> bytes:
    return struct.pack("!I", len(body) + 4) + body


def _startup(database: bytes) -> bytes:
    # The relay stands still meanwhile, so a lock that a client holds would never be released.
    words = (b"user", _OWNER, b"database", database, b"lock_timeout", b"2s", b"", b"")
    return _sized(struct.pack("!HH", _PROTOCOL, 0) + b"\0".join(words))


def _read_message(replies: IO[bytes]) -> tuple[bytes, bytes]:
    """Its kind and its body. Both are empty once the server has hung up."""
    header = replies.read(5)
    if len(header) < 5:
        return b"", b""
    kind, length = struct.unpack("!cI", header)
    return kind, replies.read(length - 4)


def _await_ready(replies: IO[bytes]) -> bool:
    while True:
        kind, _ = _read_message(replies)
        if kind in (b"Z", b""):
            return kind == b"Z"
