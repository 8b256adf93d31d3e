"""Running a command that installs packages. It is given the relay's addresses in place of the real ones."""

import subprocess
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from ....policies.errors import DependencyFailed, RedfirstError
from ...backends import network
from ...backends.package_indexes import Source
from ...backends.protocol import Command, Completed, Sandbox, image_of
from .downloads import Downloads
from .routes import Kind, Routes
from .server import HOST, Answer, Question, Server
from .upstream import Refused, Upstream, WrongCredential

# An image may have any of these programs.
_CONNECT = """
python3 -I -c 'import socket, sys; socket.create_connection(sys.argv[1:], 5)' "$1" "$2" ||
bash -c 'exec 3<>"/dev/tcp/$0/$1"' "$1" "$2" ||
node -e 'net.connect(process.argv[2], process.argv[1], () => process.exit(0))' "$1" "$2" ||
nc -z -w 5 "$1" "$2"
"""
_reaches_the_host: WeakKeyDictionary[Sandbox, bool] = WeakKeyDictionary()


class Relay:
    """One build's way to the indexes. `environments` is that folder of the cache."""

    def __init__(self, sandbox: Sandbox, environments: Path) -> None:
        self._sandbox = sandbox
        self._server = Server()
        self._upstream = Upstream()
        self._downloads = Downloads(environments / "downloads", self._upstream)
        self._routes = Routes(self._downloads, lambda: self._server.address)
        self._failures: dict[str, DependencyFailed] = {}
        self._moved: dict[str, str] = {}  # the address that stands for each real one
        self._serving = False

    @contextmanager
    def serving(self) -> Generator[None]:
        """Only `run` may be called outside it."""
        if self._serving:
            yield
            return
        self._serving = True
        try:
            with self._server.serving(self._answer):
                yield
        finally:
            self._serving = False
            self._upstream.close()

    def run(self, command: Command, *, needs_python_indexes: bool = True) -> Completed:
        """Raises DependencyFailed if an index is why it failed, which must not be taken for a missing package."""
        if not command.network:
            return self._sandbox.run(command)
        with self.serving():
            command = replace(command, env={**self._variables(command, needs_python_indexes), **command.env})
            result = self._run(command)
            # The package may have been published since an earlier build fetched its page.
            while result.exit_code and not result.timed_out and self._downloads.refresh():
                result = self._run(command)
        return replace(result, stderr=self._routes.with_real_names(result.stderr))

    def address_for(self, kind: Kind, source: Source) -> str:
        """The relay's. Where it cannot be used, a source that needs no credential keeps its own."""
        if obstacle := self._obstacle(source):
            if source.has_credential or source.needs_proxy_password:
                raise obstacle
            return source.url
        address = self._routes.add(kind, source)
        if kind == "index":
            for spelling in (source.url.rstrip("/"), f"{source.url.rstrip('/')}/"):
                self._moved[f'registry = "{spelling}"'] = f'registry = "{address}"'
        elif kind == "npm":
            self._moved[source.below("")] = address
        return address

    def redirect(self, lock: Path) -> None:
        """Make a copy of a lock file name the relay, or its tool would go past it or call the lock outdated."""
        if lock.resolve() != lock or not lock.is_file():  # a link in the tree must not lead the write elsewhere
            return
        if lock.name == "uv.lock":
            self._index_variables()  # gives each index its address
        content = lock.read_bytes()
        for real in sorted(self._moved, key=len, reverse=True):
            content = content.replace(real.encode(), self._moved[real].encode())
        lock.write_bytes(content)

    def _run(self, command: Command) -> Completed:
        self._failures = {}
        result = self._sandbox.run(command)
        for failure in list(self._failures.values()):
            # Past an index that refuses, an installer may take a stranger's package of the same name from the next.
            if result.exit_code or isinstance(failure, WrongCredential):
                raise failure
        return result

    def _answer(self, question: Question) -> Answer:
        failures = self._failures  # the answer may come after its command has ended
        try:
            answer = self._routes.answer(question)
        except DependencyFailed as failure:
            failures[question.path] = failure
            # Installers try again after a 503.
            return Answer(401 if isinstance(failure, Refused) else 503)
        failures.pop(question.path, None)
        return answer

    def _variables(self, command: Command, needs_python_indexes: bool) -> dict[str, str]:
        try:
            variables = self._index_variables()
        except RedfirstError:
            if needs_python_indexes:
                raise
            variables = {}
        if self._routes.is_empty:
            return variables
        exceptions = network.connection().no_proxy
        if exceptions != "*":
            exceptions = f"{exceptions},{HOST}".lstrip(",")
        # A file is checked before any of it is passed on, so an installer may hear nothing for long.
        patience = str(int(command.limits.seconds))
        return {
            **variables,
            "NO_PROXY": exceptions,
            "no_proxy": exceptions,
            "PIP_PROXY": "",  # it knows no exceptions; pip reads ALL_PROXY too
            "UV_HTTP_TIMEOUT": patience,
            "PIP_TIMEOUT": patience,
        }

    def _index_variables(self) -> dict[str, str]:
        return network.index_variables(self.address_for, _default_index)

    def _obstacle(self, source: Source) -> DependencyFailed | None:
        cause = f"The index at {source.name} needs a credential, which must stay outside the sandbox,"
        if source.connection.proxy_for(source.url).startswith("socks"):
            return DependencyFailed(
                f"{cause} and redfirst cannot fetch through a SOCKS proxy.",
                "Set HTTPS_PROXY to an HTTP proxy, or add the index to NO_PROXY.",
            )
        if image_of(self._sandbox) and not self._is_reachable():
            return DependencyFailed(
                f"{cause} and this Docker engine's containers cannot reach redfirst on this machine's loopback.",
                "In Docker Desktop, turn on host networking. Otherwise use `--sandbox bubblewrap`, "
                "or an image that has the packages, with `--python PATH`.",
            )
        return None

    def _is_reachable(self) -> bool:
        """The host of an engine's containers may be a virtual machine, or a namespace of a rootless engine."""
        if self._sandbox not in _reaches_the_host:
            argv = ["/bin/sh", "-c", _CONNECT, "sh", HOST, str(self._server.port)]
            result = self._sandbox.run(Command(argv=argv, cwd=Path("/"), network=True))
            _reaches_the_host[self._sandbox] = result.exit_code == 0
        return _reaches_the_host[self._sandbox]


@cache
def _default_index() -> str:
    """The index that uv uses when none is set. If it does not say, it goes there without the relay."""
    from uv import find_uv_bin

    options = ("--no-config", "--no-cache", "--offline", "--emit-index-url", "--python", sys.executable)
    with suppress(OSError):
        argv = [find_uv_bin(), "pip", "compile", *options, "-"]
        done = subprocess.run(argv, input="", env={}, cwd="/", capture_output=True, text=True, check=False)
        for line in done.stdout.splitlines():
            if line.startswith("--index-url "):
                return line.split()[1]
    return ""
