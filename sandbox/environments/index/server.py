"""An HTTP server on the host's loopback that answers GET and HEAD, and nothing else."""

import re
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import IO, Any

HOST = "127.0.0.1"
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


@dataclass(frozen=True, kw_only=True)
class Question:
    method: str
    path: str  # below the server's address
    range: str  # one valid range of bytes, or empty


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str] = field(default_factory=dict[str, str])
    body: bytes = b""
    file: IO[bytes] | None = None  # in place of `body`; the server closes it
    start: int = 0
    length: int = 0


class Server:
    """It keeps its address from one command to the next, because uv's cache of a build goes by address."""

    def __init__(self) -> None:
        self.port = 0
        self._prefix = f"/{secrets.token_hex(16)}/"  # other users of this machine can reach the port

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}{self._prefix}"

    @contextmanager
    def serving(self, answer: Callable[[Question], Answer]) -> Generator[None]:
        try:
            listener = _Listener(self.port, self._prefix, answer)
        except OSError:  # another program has taken the port
            listener = _Listener(0, self._prefix, answer)
        self.port = listener.server_address[1]
        with listener:
            threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield
            finally:
                listener.shutdown()
                listener.hang_up()


def span(header: str, size: int) -> range:
    """The bytes of a file that a Range header asks for."""
    first, _, last = header.removeprefix("bytes=").partition("-")
    if not first:
        return range(max(size - int(last or 0), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


class _Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256  # uv opens 50 connections at once

    def __init__(self, port: int, prefix: str, answer: Callable[[Question], Answer]) -> None:
        self.prefix = prefix
        self.answer = answer
        self.connections: set[socket.socket] = set()
        super().__init__((HOST, port), _Handler)

    def hang_up(self) -> None:
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Installers drop connections whenever they have seen enough."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def _listener(self) -> _Listener:
        assert isinstance(self.server, _Listener)
        return self.server

    def handle(self) -> None:
        self._listener.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self._listener.connections.discard(self.connection)

    def do_GET(self) -> None:
        prefix = self._listener.prefix
        if not secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
            self._send(Answer(404))
            return
        wanted = self.headers.get("Range", "")
        question = Question(
            method=self.command,
            path=self.path.removeprefix(prefix).partition("?")[0],
            range=wanted if _RANGE.fullmatch(wanted) else "",
        )
        answer = self._listener.answer(question)
        try:
            self._send(answer)
        finally:
            if answer.file:
                answer.file.close()

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is the user's."""

    def _send(self, answer: Answer) -> None:
        self.send_response(answer.status)
        headers = {"content-length": str(answer.length or len(answer.body)), **answer.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        if answer.file and answer.length:
            self.connection.sendfile(answer.file, answer.start, answer.length)
        else:
            self.wfile.write(answer.body)
