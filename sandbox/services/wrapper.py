"""A sandbox that puts the supervisor, and so fresh servers, around each command."""

import hashlib
import json
import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from .. import GUEST
from ..backends.protocol import Command, Completed, Limits, Sandbox
from ..guest.services import SERVERS
from ..guest.services.messages import Request, Wanted
from ..guest.services.server import PATIENCE
from .addresses import Address, host_names, in_repo, in_variables, ports_by_service
from .outcome import outcome
from .programs import find_python, find_server

_LAUNCH = f"import sys; sys.path.append({str(GUEST)!r}); from services.supervisor import main; main()"
_TEMPLATE_FORMAT = 1
_TEMPLATE_LIMITS = Limits(seconds=120)
_LEAST_OUTPUT = 20_000  # room for the supervisor's reports


class Serving:
    def __init__(
        self,
        sandbox: Sandbox,
        names: Sequence[str],
        blobs: Mapping[str, str],
        read: Callable[[str], bytes | None],
        cache: Path | None,
    ) -> None:
        self.name = sandbox.name
        self._sandbox = sandbox
        self._blobs = blobs
        self._read = read
        self._programs = {name: find_server(SERVERS[name], sandbox) for name in names}
        self._python = find_python(sandbox)
        if cache is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="redfirst-")
            cache = Path(self._temporary.name)
        self._cache = cache.resolve() / "services"

    def close(self) -> None:
        self._sandbox.close()

    def run(self, command: Command) -> Completed:
        if command.network:  # it shares the host's loopback, where no server of ours belongs
            return self._sandbox.run(command)
        addresses = [*self._addresses, *in_variables(command.env)]
        names = list(self._programs)
        hosts = host_names(names, addresses)
        servers: list[Wanted] = []
        readable = list(command.readable)
        for name, ports in ports_by_service(names, addresses).items():
            template = ""
            if SERVERS[name].has_template:
                readable.append(self._template(name))
                template = str(readable[-1])
            servers.append(Wanted(name=name, program=str(self._programs[name].path), template=template, ports=ports))
        return self._supervise(replace(command, readable=readable, hosts=(*command.hosts, *hosts)), servers)

    @cached_property
    def _addresses(self) -> list[Address]:
        return in_repo(self._blobs, self._read)

    def _template(self, name: str) -> Path:
        """Made by a command that sees nothing of a repo, so that all repos can share it."""
        program = self._programs[name]
        identity = f"{_TEMPLATE_FORMAT} {self.name} {program.identity}"
        folder = self._cache / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        self._cache.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                wanted = Wanted(name=name, program=str(program.path), template=str(draft), ports=[])
                self._supervise(Command(argv=[], cwd=draft, writable=[draft], limits=_TEMPLATE_LIMITS), [wanted])
                draft.rename(folder)
        return folder

    def _supervise(self, command: Command, servers: list[Wanted]) -> Completed:
        limits = command.limits
        mark = f"redfirst-{secrets.token_hex(8)}"
        request = Request(mark=mark, servers=servers, seconds=limits.seconds)
        readable = [*command.readable, GUEST, *self._python.readable]
        for program in self._programs.values():
            readable += program.readable
        # The supervisor holds the command to its time. This limit is for the supervisor, with its start and stop.
        seconds = limits.seconds + 2 * PATIENCE
        supervised = replace(
            command,
            argv=[str(self._python.path), "-I", "-S", "-c", _LAUNCH, json.dumps(request), *command.argv],
            readable=readable,
            limits=replace(limits, seconds=seconds, output_bytes=max(limits.output_bytes, _LEAST_OUTPUT)),
            avoid_root=any(SERVERS[name].refuses_root for name in self._programs),
        )
        return outcome(self._sandbox.run(supervised), request)
