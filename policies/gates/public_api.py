"""Calls to the project's public functions and classes must keep working."""

from collections.abc import Iterator

from ..facts import Fact
from ..findings import Objection
from .gate import Gate
from .results import WAIVE
from .work import Unmeasured, Work


class ApiBreak(Fact):
    path: str
    line: int | None
    name: str
    change: str
    certain: bool  # callers stop working; otherwise they may only behave differently


class PublicApiEvidence(Work):
    api: tuple[ApiBreak, ...] | None = None


def api_intact(evidence: PublicApiEvidence) -> Iterator[Objection]:
    if evidence.api is None:
        raise Unmeasured("a comparison of the public API")
    for broken in evidence.api:
        yield Objection(
            f"{broken.name}: {broken.change}.",
            f"Keep existing calls working. {WAIVE}",
            broken.path,
            broken.line,
            f"{broken.name} {broken.change}",
            severity="error" if broken.certain else "warning",
            review=True,
        )


API_INTACT = Gate(
    "api-intact",
    api_intact,
    means="Calls to the public API keep working.",
    revision=2,
    needs="api",
    appeal="waive",
    in_check="if-named",
    python_only="the public API was not compared",
)
