"""Where a fix may belong. A traced run of the red test says more about that than the report did."""

from collections.abc import Sequence

from ...policies.facts import CaseResult
from ..job import Job, Location, Plan

_MOST_SHOWN = 7


def likeliest_first(job: Job, failing: Sequence[CaseResult]) -> list[tuple[str, str]]:
    """Where the exception came from, then what the planner names and the test enters, then the rest of each."""
    entered: list[tuple[str, str]] = []
    for result in failing:
        for call in result.calls:
            path, _, name = call.partition("::")
            entered.append((path, name))
    # A class is entered through any of its methods.
    owners = {(path, name.partition(".")[0]) for path, name in entered}
    planned = [(location.path, location.symbol) for location in job.plan.locations]
    planned_and_entered = [place for place in planned if place in entered or place in owners]
    planned_files = {path for path, _ in planned}
    entered.sort(key=lambda place: place[0] not in planned_files)
    return list(dict.fromkeys([*_in_tracebacks(job, failing)[:2], *planned_and_entered, *entered, *planned]))


def plan_from(job: Job, failing: Sequence[CaseResult]) -> Plan:
    """The job's plan, with the likeliest suspects for its locations."""
    locations: list[Location] = []
    for path, name in likeliest_first(job, failing):
        if len(locations) == _MOST_SHOWN:
            break
        if path not in job.codebase.files:
            continue
        if not name or any(symbol.qualname == name for symbol in job.codebase.symbols(path)):
            locations.append(Location(path=path, symbol=name))
    return job.plan.model_copy(update={"locations": tuple(locations)})


def _in_tracebacks(job: Job, failing: Sequence[CaseResult]) -> list[tuple[str, str]]:
    """The path and name of each source symbol that an exception passed through, innermost frame first."""
    places: list[tuple[str, str]] = []
    for result in failing:
        if not result.failure:
            continue
        for frame in reversed(result.failure.frames):
            if frame.origin != "source" or frame.path not in job.codebase.files:
                continue
            for symbol in job.codebase.symbols(frame.path):
                if symbol.line <= frame.line <= symbol.end_line:
                    places.append((frame.path, symbol.qualname))
    return places
