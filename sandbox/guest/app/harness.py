"""Starts the app on a free port of the loopback, and always stops it. redfirst rewrites this file."""

from __future__ import annotations

import http.client
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Mapping

from .client import HOST, AppFailed, Client, NoAnswer, Response, inputs

__all__ = ["AppFailed", "Client", "NoAnswer", "Response", "RunningApp"]

_SHOWN_BYTES = 3000
_STOP_SECONDS = 2
# The app shares its process group with a shell that ends the group once its input closes, as when we are killed.
_GUARDED = 'exec 3<&0 </dev/null; (trap "" TERM; read _ <&3; kill -s KILL 0) & exec /bin/sh -c "$1" 3<&-'


class RunningApp(Client):
    """Use it in a `with`. It is also a client, for a visitor who has not signed in."""

    def __init__(self, settings: Mapping[str, Any], root: Path) -> None:
        super().__init__(self)
        self.settings, self.root = settings, root
        self.port = 0
        self.answers: list[str] = []
        self._folder = Path()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> RunningApp:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def data(self) -> Path:
        """Empty at each start."""
        return self._folder / "data"

    @property
    def log(self) -> Path:
        """All that it has printed since it was started."""
        return self._folder / "output"

    def start(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="app-"))
        try:
            self.data.mkdir()
            with socket.socket() as free:
                free.bind((HOST, 0))
                self.port = free.getsockname()[1]
            if self.settings["seed"]:
                self._complete("seed")
            self._process = self._spawn("start")
            self._wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process:
            _end(self._process)
        if self._folder != Path():
            shutil.rmtree(self._folder, ignore_errors=True)
        self._process, self._folder = None, Path()

    def reset(self) -> None:
        """Bring back the first state. Users must sign in again, and the port may change."""
        self.cookies.clear()
        self.headers.clear()
        if self.settings["reset"] and self._process and self._process.poll() is None:
            self._complete("reset")
        else:
            self.stop()
            self.start()

    def check(self, patience: float = 0) -> None:
        """Raise AppFailed if the app has stopped."""
        if self._process is None:
            raise AppFailed("The app is not running.")
        with suppress(subprocess.TimeoutExpired):
            raise self._failed(f"The app stopped with exit code {self._process.wait(patience)}.")

    def output(self) -> str:
        """The end of what the app has printed."""
        with suppress(OSError), self.log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _SHOWN_BYTES))
            return file.read().decode(errors="replace").strip()
        return ""

    def heard(self, method: str, path: str, status: int) -> None:
        self.answers.append(f"{method} {path[:200]} {status}")

    def avoids(self, method: str, path: str) -> bool:
        path = path.partition("?")[0]
        names = (path, f"{method.upper()} {path}")
        return any(fnmatchcase(name, glob) for glob in self.settings["avoid"] for name in names)

    def visitor(self) -> Client:
        return Client(self)

    def user(self, name: str) -> Client:
        """A new client, signed in as one of the test users."""
        user = next((user for user in self.settings["users"] if user["name"] == name), None)
        if user is None:
            raise AppFailed(f"The settings have no test user {name!r}.")
        client = Client(self, user["headers"])
        known = len(self.answers)
        if self.settings["sign_in"] and (user["password"] or not user["headers"]):
            self._sign_in(client, self.settings["sign_in"], {"name": name, "password": user["password"]})
        del self.answers[known:]  # signing in is set-up, and no part of what a test shows
        return client

    def _sign_in(self, client: Client, how: Mapping[str, Any], user: Mapping[str, str]) -> None:
        path, token = how["path"], how["token"]
        if how["form"] is None:
            answer = client.post(path, json=_filled(how["json"], user))
        else:
            hidden = inputs(client.get(path, follow=True).text, "hidden")
            form = {**hidden, **_filled(how["form"], user)}
            answer = client.post(path, form=form, headers={"Referer": self.url + path}, follow=not token)
        asked_again = answer.path.partition("?")[0] == path and inputs(answer.text, "password")
        if answer.status >= 400 or asked_again or not (token or client.cookies):
            raise self._failed(f"{user['name']} could not sign in at {path}: {answer!r}.")
        if token:
            try:
                value = answer.json()
                for key in token.split("."):
                    value = value[key]
            except (ValueError, LookupError, TypeError):
                raise self._failed(f"The answer to signing in at {path} has no `{token}`: {answer!r}.") from None
            client.headers["Authorization"] = f"Bearer {value}"

    def _spawn(self, key: str) -> subprocess.Popen[bytes]:
        values = {"port": str(self.port), "data": str(self.data)}
        own = [entry for entry in sys.path if entry and self.root in Path(entry).parents]
        variables = {
            # The app must not be able to tell that a test runner started it.
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(self.root), *own])),
            "PYTHONUNBUFFERED": "1",
            "PORT": values["port"],
            "APP_DATA": values["data"],
            **_filled(self.settings["env"], values),
        }
        command = _filled(self.settings[key], {name: shlex.quote(value) for name, value in values.items()})
        with self.log.open("ab") as output:
            return subprocess.Popen(
                ["/bin/sh", "-c", _GUARDED, "sh", command],
                cwd=self.root,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _complete(self, key: str) -> None:
        process, seconds = self._spawn(key), self.settings["ready_seconds"]
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise self._failed(f"The app's `{key}` command did not end within {seconds:g} s.") from None
        finally:
            _end(process)
        if code:
            raise self._failed(f"The app's `{key}` command failed with exit code {code}.")

    def _wait_until_ready(self) -> None:
        path, seconds = self.settings["ready"], self.settings["ready_seconds"]
        deadline = time.monotonic() + seconds
        last = f"nothing listens on port {self.port}"
        while time.monotonic() < deadline:
            if self._process and self._process.poll() is not None:
                raise self._failed(f"The app ended with exit code {self._process.returncode} before it was ready.")
            left = max(deadline - time.monotonic(), 0.1)
            with closing(http.client.HTTPConnection(HOST, self.port, timeout=left)) as connection:
                try:
                    connection.request("GET", path or "/")
                    status = connection.getresponse().status
                except (OSError, http.client.HTTPException) as error:
                    if not isinstance(error, ConnectionRefusedError):
                        last = f"{path or '/'} gives no answer"
                else:
                    if status < (400 if path else 500):
                        return
                    last = f"{path or '/'} answers {status}"
                    time.sleep(0.2)
            time.sleep(0.03)
        raise self._failed(f"The app was not ready within {seconds:g} s: {last}.")

    def _failed(self, what: str) -> AppFailed:
        output = self.output()
        return AppFailed(f"{what} Its output:\n{output}" if output else f"{what} It printed nothing.")


def _filled(value: Any, values: Mapping[str, str]) -> Any:
    """Only these names are replaced, so other braces stay as they are."""
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), value)
    table: Any = value
    return {key: _filled(item, values) for key, item in table.items()} if isinstance(value, dict) else value


def _end(process: subprocess.Popen[bytes]) -> None:
    """The guard keeps the group alive until the last signal, so its number cannot have passed to another."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    process.wait()
