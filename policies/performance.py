"""Facts about a test of cost: what it says that it measured, and how it fares on earlier revisions."""

import re

from .facts import Fact, Failure, SuiteRun

_VERDICT = re.compile(r"^(?:AssertionError: )?(.*?: (\d+(?:\.\d+)?), over the limit of (\d+(?:\.\d+)?))", re.MULTILINE)


class Earlier(Fact):
    """The tests on an earlier revision's source."""

    name: str
    runs: tuple[SuiteRun, ...]


class Costs(Fact):
    tree: str
    named: bool = False  # the user named a faster revision
    earlier: tuple[Earlier, ...] = ()


class Excess(Fact):
    text: str
    cost: float
    limit: float


def excess_in(failure: Failure | None) -> Excess | None:
    """A test of cost fails on an assertion whose message reads `WHAT: COST, over the limit of LIMIT`."""
    found = _VERDICT.search(failure.message[:2000]) if failure and failure.kind == "assertion" else None
    return Excess(text=found[1], cost=float(found[2]), limit=float(found[3])) if found else None


def is_green(run: SuiteRun, tests: tuple[str, ...]) -> bool:
    return run.trusted and all((result := run.result(test)) and result.status == "passed" for test in tests)
