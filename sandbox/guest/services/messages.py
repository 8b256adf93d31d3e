"""What redfirst and the supervisor tell each other."""

from __future__ import annotations

from typing import Literal, TypedDict


class Wanted(TypedDict):
    name: str
    program: str
    template: str
    ports: list[int]


class Request(TypedDict):
    mark: str  # starts each report, on standard error
    servers: list[Wanted]
    seconds: float


class Report(TypedDict, total=False):
    event: Literal["started", "ended", "late", "not-started", "died"]
    seconds: float  # that the command ran
    server: str
    reason: str
    log: str
