"""`runs`: a list of runs, narrowed by what their logs hold if that is asked."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from ...policies.errors import BadInput
from ...policies.facts import Fact
from ..runs.results import RunList
from ..runs.sources import LogSource
from .audit.selection import Wanted, select
from .audit.tallies import Tallies

Listed = TypeVar("Listed", bound=Fact)  # a `RunList`, or the team's list, which has its keys and more


def find_runs(
    list_runs: Callable[..., Listed],
    source: LogSource,
    wanted: Wanted,
    *,
    skill: str | None,
    since: str | None,
    limit: int | None,
    **others: Any,
) -> Listed:
    if not wanted:
        return list_runs(skill=skill, since=since, limit=limit, **others)
    if limit and limit < 0:
        raise BadInput("--limit cannot be negative.", "Give 0 for all runs.")
    listed = list_runs(since=since, limit=0, **others)
    selection = select(Tallies(), source, wanted, skill=skill, since=since)
    runs = [run for run in cast(RunList, listed).runs if run.run_id in selection.matches]
    shown = tuple(runs[: limit or None])
    matches = {run.run_id: selection.matches[run.run_id] for run in shown if wanted.kinds}
    fields = {"runs": shown, "total": len(runs), "matches": matches, "left_out": selection.left_out}
    if "more" in type(listed).model_fields:
        fields["more"] = len(shown) < len(runs)
    return listed.model_copy(update=fields)
