"""Takes up a run that had stopped: says why it cannot go on, or clears away what its end left behind."""

from collections.abc import Mapping

from ...policies.errors import BadInput
from ..settings import Settings, own_limits, resolve
from .order import Order
from .results import RunResult
from .store import RunFolder
from .summaries import status_at_rest

# What an outage or a slow provider can call for. The rest decides what the run is, and its log has named it.
ADJUSTABLE = ("base_url", "model_timeout", "max_seconds", "max_tokens", "max_dollars")


def resumable_order(folder: RunFolder) -> Order:
    if not folder.has("order"):
        raise BadInput(f"{folder.id} is a check, and a check cannot be taken up again.", "Run `redfirst check` anew.")
    status = status_at_rest(folder)
    if status == "finished":
        result = folder.load("result", RunResult)
        branch = f", on the branch {result.branch}" if result.branch else ""
        cause = f"Run {folder.id} has finished: {result.outcome}{branch}. It is not waiting for anything."
        raise BadInput(cause, f"See `redfirst audit show {folder.id}`.")
    if not folder.can_go_on:
        raise BadInput(f"The workspace of run {folder.id} was pruned or deleted.", "Start the run again.")
    return folder.load("order", Order)


def adjusted(order: Order, flags: Mapping[str, object]) -> tuple[Order, tuple[str, ...]]:
    given = {name: value for name, value in flags.items() if value is not None}
    if fixed := sorted(given.keys() - ADJUSTABLE):
        raise BadInput(f"`{fixed[0]}` cannot change once a run has begun.", f"These can: {', '.join(ADJUSTABLE)}.")
    for name, limit in own_limits({}).items():  # a limit that was lowered since the run began
        if isinstance(limit, int | float) and limit < getattr(order.settings, name) and name not in order.explicit:
            given.setdefault(name, limit)
    if not given:
        return order, ()
    if "base_url" in given and not order.settings.model:
        raise BadInput(f"Run {order.run_id} has no model.", "Leave --base-url out.")
    checked = resolve({**given, "model": order.settings.model}).settings
    settings: Settings = order.settings.model_copy(update={name: getattr(checked, name) for name in given})
    changed = tuple(f"{name}={getattr(settings, name)}" for name in given)
    return order.model_copy(update={"settings": settings, "explicit": order.explicit.union(given)}), changed


def clear_git_locks(folder: RunFolder) -> None:
    """Only the holder of the run's lease uses its clone, so any lock there is a dead process's."""
    for lock in (folder.work / "git").rglob("*.lock"):
        lock.unlink(missing_ok=True)
