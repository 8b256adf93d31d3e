"""Runs the lines of a test on the app, and keeps track of whether the app is still as it started."""

from __future__ import annotations

import re
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Callable

from ..app.harness import AppFailed, Client, NoAnswer, Response, RunningApp
from .checks.calls import Caller
from .scripts import SAMPLE, indented

_FILE = "<test>"
_ANSWER_SECONDS = 4
_LEAVING = re.compile(r"/(?:(?:log|sign)[-_]?(?:out|off)|shutdown)(?:[/?]|$)", re.IGNORECASE)
CHANGING = re.compile("delete|remove|destroy|reset|clear", re.IGNORECASE)  # some apps do these on a GET
_FRAME = re.compile(r'File "(.+?)", line (\d+), in (\S+)')
_RAISED = re.compile(r"^[ |]*((?:\w+\.)*[A-Za-z]\w*)(?:: (.*))?$")
_SOURCE_LINE = re.compile(r"( +\| )?  ")  # indented, also within an exception group
_OFFLINE = re.compile("Network is unreachable|gaierror|name resolution|Connection refused|ConnectError")


class Avoided(Exception):
    """The settings keep this address out, or it would end the session."""


@dataclass(frozen=True)
class Crash:
    """What the app printed as it failed."""

    raised: str
    message: str
    place: str
    offline: bool  # it wanted a service that the sandbox does not have


@dataclass(frozen=True)
class Outcome:
    names: dict[str, Any]  # the test's variables when it ended
    failed_at: int | None = None  # the line whose assertion failed, counted from the end: 0 is the last
    broken: bool = False


class Trials:
    """Stands in for the `app` fixture. Users stay signed in from one run to the next, since signing in is slow."""

    def __init__(self, app: RunningApp, names: Mapping[str, Any] | None = None) -> None:
        self._app = app
        self.settings = app.settings
        self.root = app.root
        self.names: dict[str, Any] = {"Caller": Caller, "NoAnswer": NoAnswer, "AppFailed": AppFailed, **(names or {})}
        self.users: list[str] = [user["name"] for user in app.settings["users"]]
        self.requests = self.starts = 0
        self.crash: Crash | None = None  # of the last request
        self.slow = False  # the last request was not answered in time
        self._clients: dict[str, Client] = {}
        self._used = False  # a request may have changed the app's data
        self._dead = False
        self._runs = 0
        self._silent = 0  # failures in a row that printed no traceback

    def avoids(self, method: str, path: str) -> bool:
        return self._app.avoids(method, path) or _LEAVING.search(path) is not None

    def is_sign_in(self, path: str) -> bool:
        return bool(self.settings["sign_in"]) and fnmatchcase(path, self.settings["sign_in"]["path"].partition("?")[0])

    def visitor(self) -> Any:
        client = self._app.visitor()
        return _Watched(lambda: client, self._send)

    def user(self, name: str) -> Any:
        def client() -> Client:
            if name not in self._clients:
                try:
                    self._clients[name] = self._app.user(name)
                except (AppFailed, NoAnswer):  # the search may have changed the password, or removed the user
                    if not self._used:
                        raise
                    self.refresh()
                    self._clients[name] = self._app.user(name)
            return self._clients[name]

        return _Watched(client, self._send)

    def require_users(self) -> None:
        """A user who cannot sign in is an error, and must not pass for an app with no fault."""
        self._clients = {name: self._app.user(name) for name in self.users}

    def sign_in_again(self) -> None:
        self._clients.clear()

    def get(self, path: str, **options: Any) -> Response:
        return self._app.get(path, **options)

    def refresh(self) -> None:
        """Bring the app back to how it started, unless nothing can have changed it."""
        if self._dead:
            self._app.stop()  # `reset` would leave a hung app running
        if self._used or self._dead:
            self._app.reset()
            self._clients.clear()
            self._used = self._dead = False
            self.starts += 1

    def revive(self) -> None:
        if self._dead:
            self.refresh()

    def run(self, lines: Sequence[str], *, fresh: bool = False, **names: Any) -> Outcome:
        if fresh:
            self.refresh()
        else:
            self.revive()
        source = "\n".join(["def test():", *indented([*lines, "return locals()"])])
        if not fresh:
            self._runs += 1
            source = source.replace(f'"{SAMPLE}', f'"{_unique_word(self._runs)}')
        space: dict[str, Any] = {**self.names, "app": self, **names}
        exec(compile(source, _FILE, "exec"), space)
        try:
            return Outcome(space["test"]() or {})
        except Exception as error:
            frame, line = next(x for x in traceback.walk_tb(error.__traceback__) if x[0].f_code.co_filename == _FILE)
            if isinstance(error, AssertionError):
                return Outcome(dict(frame.f_locals), failed_at=len(lines) + 1 - line)
            return Outcome(dict(frame.f_locals), broken=True)

    def _send(self, client: Callable[[], Client], method: str, path: str, options: dict[str, Any]) -> Response:
        if self.avoids(method, path):
            raise Avoided(path)
        self.revive()
        own = client()
        own.timeout = _ANSWER_SECONDS
        self.requests += 1
        self.crash = None
        self.slow = False
        self._used |= method != "GET" or CHANGING.search(path) is not None
        self._app.answers.clear()
        logged = self._app.log.stat().st_size
        began = time.monotonic()
        try:
            response = own.request(method, path, **options)
        except AppFailed:
            self._dead = True
            self.crash = self._crash(logged)
            raise
        except NoAnswer:
            self.slow = time.monotonic() - began >= _ANSWER_SECONDS
            self._dead = self.slow  # it may be busy with that request for ever
            self.crash = None if self.slow else self._crash(logged)
            raise
        if response.status >= 500:
            self.crash = self._crash(logged)
        return response

    def _crash(self, logged: int) -> Crash | None:
        """Some servers print the traceback after they have answered, and some never print one."""
        deadline = time.monotonic() + (1.0 if self._silent < 3 else 0.05)
        while True:
            with self._app.log.open("rb") as log:
                log.seek(logged)
                crash = crash_in(log.read(500_000).decode(errors="replace"), str(self.root))
            if crash or time.monotonic() > deadline:
                self._silent = 0 if crash else self._silent + 1
                return crash
            time.sleep(0.02)


class _Watched:
    def __init__(self, client: Callable[[], Client], send: Callable[..., Response]) -> None:
        self._client, self._send = client, send

    @property
    def cookies(self) -> dict[str, str]:
        return self._client().cookies

    def request(self, method: str, path: str, **options: Any) -> Response:
        return self._send(self._client, method, path, options)

    def get(self, path: str, **options: Any) -> Response:
        return self.request("GET", path, **options)


def _unique_word(number: int) -> str:
    """The number in base 26, written with letters."""
    word = "s"
    for _ in range(5):
        number, digit = divmod(number, 26)
        word += chr(ord("a") + digit)
    return word


def _exception_line(lines: Sequence[str]) -> re.Match[str] | None:
    for line in lines:
        raised = _RAISED.match(line)
        if raised and not _SOURCE_LINE.match(line):
            return raised
    return None


def crash_in(output: str, root: str) -> Crash | None:
    """The last Python traceback, placed at its last line in the project."""
    frames = list(_FRAME.finditer(output))
    if not frames:
        return None
    raised = _exception_line(output[frames[-1].end() :].splitlines()[1:])
    if raised is None:
        return None
    in_project = [frame for frame in frames if frame[1].startswith(root)]
    if in_project:
        last = in_project[-1]
        path = last[1][len(root) + 1 :]
    else:
        last = frames[-1]
        path = last[1].rpartition("-packages/")[2]
    place = f"{path}:{last[2]}"
    return Crash(raised[1].rpartition(".")[2], (raised[2] or "")[:120], place, _OFFLINE.search(output) is not None)
