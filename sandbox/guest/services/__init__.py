"""Servers that a repo's tests need, and the supervisor that runs a command beside them. Standard library only."""

from __future__ import annotations

from .postgres import Postgres
from .redis import Redis
from .server import Server

SERVERS: dict[str, type[Server]] = {
    "postgres": Postgres,
    "redis": Redis,
}
