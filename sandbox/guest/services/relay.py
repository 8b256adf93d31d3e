"""Carries connections from ports on the loopback to the servers, which each see a client's first bytes first.

It has one thread, because the sandbox counts threads.
"""

from __future__ import annotations

import selectors
import signal
import socket
from contextlib import suppress
from functools import partial

from .server import Server

_CHUNK = 2**16


class Relay:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        # A child that ends interrupts `serve`.
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda _number, _frame: None)
        self._selector.register(self._woken, selectors.EVENT_READ, self._wake)
        self._child_ended = False

    def listen(self, port: int, server: Server) -> None:
        listeners = [socket.create_server(("127.0.0.1", port), backlog=1024)]
        with suppress(OSError):  # not every sandbox has IPv6
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6, backlog=1024))
        for listener in listeners:
            listener.setblocking(False)
            self._selector.register(listener, selectors.EVENT_READ, partial(self._accept, listener, server))

    def serve(self, seconds: float) -> bool:
        """Handle what is ready, or wait that long for it. Returns whether a child process has ended."""
        self._child_ended = False
        for key, events in self._selector.select(seconds):
            key.data(events)
        return self._child_ended

    def _wake(self, _events: int) -> None:
        self._woken.recv(_CHUNK)
        self._child_ended = True

    def _accept(self, listener: socket.socket, server: Server, _events: int) -> None:
        with suppress(OSError):
            client, _ = listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _Connection(self._selector, client, server)


class _End:
    """One of a connection's two sockets."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self.socket = connected
        self.unsent = b""
        self.ended = False  # it will send no more
        self.awaited = 0  # the events that the selector watches for


class _Connection:
    def __init__(self, selector: selectors.BaseSelector, client: socket.socket, server: Server) -> None:
        self._selector = selector
        self._server = server
        self._client = _End(client)
        self._backend = _End(server.connect())
        self._held: bytes | None = b""  # the client's first bytes, until the server admits them
        self._closed = False
        self._watch()

    def _on_ready(self, end: _End, other: _End, events: int) -> None:
        if self._closed:  # by an earlier event of the same batch
            return
        try:
            if events & selectors.EVENT_WRITE:
                self._send(end)
            if events & selectors.EVENT_READ:
                self._receive(end, other)
        except BlockingIOError:
            pass
        except OSError:
            self._closed = True
        self._watch()

    def _receive(self, end: _End, other: _End) -> None:
        data = end.socket.recv(_CHUNK)
        if not data:
            end.ended = True
            self._closed = end is self._backend
            other.socket.shutdown(socket.SHUT_WR)
            return
        if end is self._client and self._held is not None:
            data, admitted = self._server.admit(self._held + data, end.socket)
            if not admitted:
                self._held = data
                return
            self._held = None
        other.unsent += data
        self._send(other)

    def _send(self, end: _End) -> None:
        try:
            sent = end.socket.send(end.unsent)
        except BrokenPipeError:
            if end is self._client:
                raise
            sent = len(end.unsent)  # the server has hung up, and the client should still read why
        end.unsent = end.unsent[sent:]

    def _watch(self) -> None:
        """An end is read only when the other has taken all that came before, so that nothing piles up here."""
        for end, other in ((self._client, self._backend), (self._backend, self._client)):
            events = 0
            if not self._closed and end.unsent:
                events |= selectors.EVENT_WRITE
            if not self._closed and not end.ended and not other.unsent:
                events |= selectors.EVENT_READ
            if events != end.awaited:
                if end.awaited:
                    self._selector.unregister(end.socket)
                if events:
                    self._selector.register(end.socket, events, partial(self._on_ready, end, other))
                end.awaited = events
            if self._closed:
                end.socket.close()
