"""Opens the store and the port, and serves until it is told to stop."""

import ipaddress
import logging
import os
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import uvicorn

from ...policies.errors import BadInput
from ..diagnostics import json_logger
from ..settings import resolve
from . import app
from .jobs import Jobs
from .local_store import LocalStore
from .repos import Repos
from .service import Service
from .stores import Store
from .tokens import Tokens

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MOST_CONNECTIONS = 1000
_SHORTEST_SECRET = 16


@dataclass(frozen=True, kw_only=True)
class Options:
    repos: Sequence[str] = ()
    host: str = "127.0.0.1"
    allowed_hosts: Sequence[str] = ()
    redis: str | None = None
    jobs: int = 2
    rate: float = 50
    label: str = "redfirst"
    pr: bool = False


def open_service(options: Options, flags: Mapping[str, object]) -> Service:
    settings = resolve(flags).settings  # bad settings end the server before it begins
    secret = os.environ.get("REDFIRST_WEBHOOK_SECRET", "").strip()
    if 0 < len(secret) < _SHORTEST_SECRET:
        cause = f"REDFIRST_WEBHOOK_SECRET is shorter than {_SHORTEST_SECRET} characters."
        raise BadInput(cause, "Make one with `openssl rand -hex 32`.")
    repos = Repos(options.repos)
    jobs = Jobs(flags, options.jobs)
    store: Store = LocalStore(jobs)
    if options.redis:
        from ..queue.client import Team
        from .queue_store import TeamStore

        store = TeamStore(Team(options.redis), store)
    store.ping()
    return Service(
        store=store,
        jobs=jobs,
        tokens=Tokens(store.table),
        repos=repos,
        hosts=_hosts(options),
        rate=options.rate,
        pr=options.pr,
        has_model=bool(settings.model),
        label=options.label,
        webhook_secret=secret or None,
    )


def _hosts(options: Options) -> frozenset[str]:
    """The names by which the server may be reached."""
    hosts = set[str](_LOOPBACK)
    if not _is_anywhere(options.host):
        hosts.add(options.host.lower().strip("[]"))
    for given in options.allowed_hosts:
        hosts.update(_host(name) for name in given.split(",") if name)
    return frozenset(hosts)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and the address at which a browser on this machine finds it."""
    host = host.strip("[]")
    try:
        found = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        why = str(getattr(error, "strerror", None) or "no such address").partition(" (")[0]
        raise BadInput(f"Cannot listen on {host}:{port}: {why}.", "Give another --port or --host.") from error
    found.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    name = f"[{host}]" if ":" in host else host
    if _is_anywhere(host):
        name = "localhost"
    return found, f"http://{name}:{found.getsockname()[1]}"


def is_exposed(listener: socket.socket) -> bool:
    return not ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def serve(service: Service, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app.create(service),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=10,
    )
    logging.getLogger().addHandler(_AsJson(logging.WARNING))
    server = uvicorn.Server(config)
    service.stopping = lambda: server.should_exit
    # Uvicorn raises the signal again once it has stopped.
    with listener, service.jobs.working(), suppress(KeyboardInterrupt):
        server.run([listener])
    json_logger().info("stopped")


class _AsJson(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        json_logger().warning(record.getMessage().strip()[:500], logger=record.name)


def _is_anywhere(host: str) -> bool:
    return host.strip("[]") in ("", "0.0.0.0", "::")


def _host(given: str) -> str:
    """A whole address is taken too, since that is what people have at hand."""
    found = re.fullmatch(r"(?:https?://)?(?:\[([0-9a-f:]+)\]|([\w.-]+))(?::[0-9]+)?/?", given.strip().lower())
    if found is None:
        raise BadInput(f"{given!r} is not a host's name.", "Give --allow-host each name in full, with no wildcard.")
    return found[1] or found[2]
