"""Redis, or Valkey. It takes any password or none, and makes each user when a client first names it."""

from __future__ import annotations

import socket
from pathlib import Path

from .server import Server

_LONGEST_LOGIN = 4096


class Redis(Server):
    title = "Redis"
    aliases = ("rediss", "valkey", "redis-server", "valkey-server", "redis-stack", "redis-stack-server")
    setting_words = ("cache", "caches", "broker", "rq", "strictredis")
    port = 6379
    symptom = r"Error -?\d+ connecting to \S+:\d+\.|redis\S*ConnectionError|Unable to connect to Redis"

    programs = ("redis-server", "valkey-server")
    package = "redis-server"

    def __init__(self, program: Path, folder: Path) -> None:
        super().__init__(program, folder)
        self._users = {b"default"}

    def start(self, template: Path) -> None:
        # The name decides what the program does, and its file may have another: Debian's is redis-check-rdb.
        argv = ["redis-server", "--port", "0", "--unixsocket", str(self.folder / self.socket_name)]
        argv += ["--save", "", "--appendonly", "no", "--loglevel", "warning"]
        self.spawn(argv, self.program)

    def answers(self) -> bool:
        return bool(self._ask(b"PING"))

    def admit(self, received: bytes, client: socket.socket) -> tuple[bytes, bool]:
        try:
            words, rest = _first_command(received)
        except ValueError:
            return received, True
        if not words:
            return received, len(received) > _LONGEST_LOGIN
        command = words[0].upper()
        if command == b"AUTH" and len(words) == 2:
            # Redis refuses a bare password when it needs none, but takes any that comes with the user's name.
            return _encoded(b"AUTH", b"default", words[1]) + rest, True
        if command == b"AUTH" and len(words) == 3:
            self._provide(words[1])
        elif command == b"HELLO" and len(words) >= 5 and words[2].upper() == b"AUTH":
            self._provide(words[3])
        return received, True

    def _provide(self, user: bytes) -> None:
        """Once for each name. A user that the tests have made keeps its password."""
        if user in self._users:
            return
        self._users.add(user)
        if self._ask(b"ACL", b"GETUSER", user).startswith((b"$-1", b"*-1")):
            self._ask(b"ACL", b"SETUSER", user, b"on", b"nopass", b"allkeys", b"allcommands")
            self._ask(b"ACL", b"SETUSER", user, b"allchannels")  # apart, because Redis 6.0 does not know it

    def _ask(self, *words: bytes) -> bytes:
        """The first line of the reply."""
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(_encoded(*words))
            return replies.readline()


def _encoded(*words: bytes) -> bytes:
    parts = [b"$%d\r\n%s\r\n" % (len(word), word) for word in words]
    return b"*%d\r\n" % len(words) + b"".join(parts)


def _first_command(received: bytes) -> tuple[list[bytes], bytes]:
    """Its words and what follows it; no words while it is incomplete. Raises ValueError if it is no array."""
    if not received.startswith(b"*"):
        raise ValueError(received)
    count, line_end, rest = received[1:].partition(b"\r\n")
    if not line_end:
        return [], b""
    if int(count) < 1:
        raise ValueError(received)
    words: list[bytes] = []
    for _ in range(int(count)):
        header, line_end, rest = rest.partition(b"\r\n")
        if not line_end:
            return [], b""
        size = int(header[1:])
        if len(rest) < size + 2:
            return [], b""
        words.append(rest[:size])
        rest = rest[size + 2 :]
    return words, rest
