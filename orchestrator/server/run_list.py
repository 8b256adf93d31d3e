"""The list of runs, by what the store knows of each and by what its log holds."""

from collections import Counter
from contextlib import suppress

from ...policies.audit.adherence import Grouping
from ...policies.errors import BadInput
from ...policies.text import suggestion
from ..commands.audit.selection import select
from ..commands.audit.tallies import Tallies
from . import trends
from .refusals import Refused
from .stores import Filters, Run, Runs, Store

_OFFERED: tuple[Grouping, ...] = ("rule", "agent", "model")
_NEWEST = 50
_GLANCE = 0.5  # seconds


def find(store: Store, tallies: Tallies, filters: Filters) -> Runs:
    if filters.status == "interrupted" and filters.status not in store.statuses:
        filters = filters.model_copy(update={"status": "set-aside"})  # the queue's name for it
    if filters.status not in ("", *store.statuses):
        raise BadInput(f"There is no status `{filters.status}`.", suggestion(filters.status, store.statuses))
    if not filters.wanted:
        return store.runs(filters)
    # The skill and the time are taken as the Adherence page takes them, so that its figures lead to the same runs.
    listed = store.matching(filters.model_copy(update={"skill": "", "since": ""}))
    narrow = filters.given("skill", "since")
    selection = select(tallies, store.log_source(), filters.wanted, **narrow, seconds=trends.SECONDS)
    statuses = {name: status for name, status in listed.items() if name in selection.matches}
    names = [name for name, status in statuses.items() if filters.status in ("", status)]
    runs: list[Run] = []
    for name in names[filters.offset : filters.offset + filters.limit]:
        with suppress(BadInput, Refused):  # pruned meanwhile
            runs.append(store.run(name))
    found = filters.page_of(runs, dict.fromkeys(store.statuses, 0) | Counter(statuses.values()))
    from_logs = {
        "matches": {run.run_id: selection.matches[run.run_id] for run in runs if filters.wanted.kinds},
        "matched": sum(len(selection.matches[name]) for name in names),
        "left_out": selection.left_out,
        "unread": selection.unread,
    }
    return found.model_copy(update=from_logs)


def choices(store: Store, tallies: Tallies) -> dict[Grouping, list[str]]:
    """For the page's menus. A plain list must not wait for every log, so it looks only at the newest."""
    tallies.read(store.log_source(), None, seconds=_GLANCE, newest=_NEWEST)
    return {grouping: tallies.choices(grouping) for grouping in _OFFERED}
