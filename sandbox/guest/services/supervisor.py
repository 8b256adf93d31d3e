"""Starts the servers, runs one command beside them, and stops them. It loads none of the repo's code."""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from . import SERVERS
from .messages import Report, Request, Wanted
from .relay import Relay
from .server import PATIENCE, Server

_FOLDER = Path("/tmp/.redfirst-services")  # private to the sandbox, and short enough for the path of a socket


class ServerFailed(Exception):
    def __init__(self, server: Server, reason: str) -> None:
        self.server = server
        self.reason = reason


def main() -> None:
    """The arguments are the request, then the command. With no command, it makes the servers' templates."""
    request: Request = json.loads(sys.argv[1])
    argv = sys.argv[2:]
    servers = [_server_for(wanted) for wanted in request["servers"]]
    started = False
    with ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
        try:
            if argv:
                relay = _start(servers, request["servers"])
                started = True
                _report(request, Report(event="started"))
                code, report = _run(argv, request["seconds"], servers, relay)
            else:
                _make_templates(servers, request["servers"])
                code = 0
                report = Report(event="ended")
        except ServerFailed as failure:
            code = 1
            report = Report(server=failure.server.title, reason=failure.reason, log=failure.server.log_tail())
            report["event"] = "died" if started else "not-started"
    _report(request, report)
    os._exit(code)


def _server_for(wanted: Wanted) -> Server:
    kind = SERVERS[wanted["name"]]
    return kind(Path(wanted["program"]), _FOLDER / wanted["name"])


def _report(request: Request, report: Report) -> None:
    os.write(2, f"{request['mark']}{json.dumps(report)}\n".encode())


def _make_templates(servers: list[Server], requested: list[Wanted]) -> None:
    for server, wanted in zip(servers, requested):
        try:
            server.folder.mkdir(parents=True)
            server.make_template(Path(wanted["template"]))
        except OSError as error:
            raise ServerFailed(server, _explain(error)) from error
        if server.exit_code():
            _check_running(server)


def _start(servers: list[Server], requested: list[Wanted]) -> Relay:
    relay = Relay()
    for server, wanted in zip(servers, requested):
        try:
            server.folder.mkdir(parents=True)
            server.start(Path(wanted["template"]))
            for port in wanted["ports"]:
                relay.listen(port, server)
        except OSError as error:
            raise ServerFailed(server, _explain(error)) from error
    deadline = time.monotonic() + PATIENCE
    for server in servers:
        while not _answers(server):
            _check_running(server)
            if time.monotonic() > deadline:
                raise ServerFailed(server, f"it did not answer within {PATIENCE} seconds")
            time.sleep(0.003)
    return relay


def _run(argv: list[str], limit: float, servers: list[Server], relay: Relay) -> tuple[int, Report]:
    """The command's time is counted here, so that it does not pay for the servers' start."""
    variables = dict(os.environ)
    for server in servers:
        variables.update(server.variables(variables))
    began = time.monotonic()
    # The shell reports a missing program as it does without services.
    argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
    command = subprocess.Popen(argv, env=variables, start_new_session=True)
    _allow_many_files()
    try:
        in_time = _serve(command, servers, relay, began + limit)
    finally:
        command.kill()
        code = command.wait()
    seconds = time.monotonic() - began
    if not in_time:
        return 1, Report(event="late", seconds=seconds)
    # Tests can fail and end sooner than a dying server does.
    for server in servers:
        if not _answers(server):
            server.await_end()
            _check_running(server)
            raise ServerFailed(server, "it no longer answers")
    if code < 0:
        code = 128 - code  # as a shell reports a signal
    return code, Report(event="ended", seconds=seconds)


def _serve(command: subprocess.Popen[bytes], servers: list[Server], relay: Relay, deadline: float) -> bool:
    """Whether the command ended in time."""
    while True:
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        if relay.serve(min(left, 60)):
            for server in servers:
                _check_running(server)
            if command.poll() is not None:
                return True


def _answers(server: Server) -> bool:
    try:
        return server.answers()
    except OSError:
        return False


def _check_running(server: Server) -> None:
    code = server.exit_code()
    if code is None:
        return
    if code < 0:
        raise ServerFailed(server, f"it was killed by signal {-code}")
    raise ServerFailed(server, f"it ended with exit code {code}")


def _explain(error: OSError) -> str:
    """A failed copy lists every file."""
    return str(error)[:300]


def _allow_many_files() -> None:
    """The relay holds two sockets for each of the command's."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
