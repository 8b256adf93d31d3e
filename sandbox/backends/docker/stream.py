"""A process's standard streams, over the engine's connection. The SDK's own readers have no time-out."""

import socket
from contextlib import suppress
from typing import Any

_HEADER = 8  # the stream's number, three zeros, and the length


class Stream:
    """The process must say nothing until it is spoken to: the SDK loses what arrives with the HTTP headers."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._socket: socket.socket = getattr(connection, "_sock", connection)
        self._pending = bytearray()
        self.ended = False

    def send(self, line: str) -> None:
        try:
            self._socket.sendall(f"{line}\n".encode())
        except OSError:
            self.ended = True

    def receive(self, seconds: float) -> list[tuple[int, bytes]]:
        """What has come within that time: 1 for standard output, 2 for standard error."""
        try:
            self._socket.settimeout(max(seconds, 0.001))
            data = self._socket.recv(2**18)
        except TimeoutError:
            return []
        except OSError:
            data = b""
        self.ended = not data
        self._pending += data
        frames: list[tuple[int, bytes]] = []
        while True:
            end = _HEADER + int.from_bytes(self._pending[4:_HEADER], "big")
            if len(self._pending) < end:
                return frames
            frames.append((self._pending[0], bytes(self._pending[_HEADER:end])))
            del self._pending[:end]

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        for part in (getattr(self._connection, "_response", None), self._connection, self._socket):
            with suppress(OSError, ValueError, AttributeError):
                part.close()  # pyright: ignore[reportOptionalMemberAccess]
