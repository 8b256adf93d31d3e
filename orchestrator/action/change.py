"""Which two commits an event asks to compare."""

from dataclasses import dataclass

from ...policies.errors import BadInput, RedfirstError
from .event import Event, PullRequest
from .history import History


@dataclass(frozen=True)
class Change:
    base: str
    head: str


class NoChange(Exception):
    """The event brings nothing to judge. The text says why."""


def change_of(event: Event, history: History, *, base: str, head: str) -> Change:
    """`base` and `head` are the Action's inputs, and may be empty."""
    if event.payload.deleted:
        raise NoChange("The push deleted a branch or a tag.")
    tip = history.commit(head or _head_of(event))
    if _names_a_commit(base):
        return Change(history.commit(base), tip)
    target = _base_of(event, history, tip)
    start = history.merge_base(target, tip)
    if start is None and event.name == "push":
        raise NoChange("The push starts a history of its own, so there is no earlier code to compare it with.")
    if start and history.tree(start) == history.tree(tip):
        raise NoChange(f"{tip[:12]} adds nothing to {target[:12]}.")
    return Change(target, tip)


def _head_of(event: Event) -> str:
    if event.payload.pull_request:
        return event.payload.pull_request.head.sha
    if event.payload.merge_group:
        return event.payload.merge_group.head_sha
    return event.sha


def _base_of(event: Event, history: History, head: str) -> str:
    if event.payload.pull_request:
        return _base_of_pull_request(event.payload.pull_request, history, head)
    if event.payload.merge_group:
        return history.commit(event.payload.merge_group.base_sha)
    if event.name == "push":
        return _base_of_push(event, history, head)
    if event.name not in ("workflow_dispatch", "schedule"):
        # Such a job is on the default branch, and a pass of that would be read as a pass of something else.
        raise BadInput(f"The event `{event.name}` names no change.", "Give the Action the inputs `base` and `head`.")
    # The payload of a schedule may have no repository, and it only runs on the default branch.
    if event.name == "schedule" or _is_on_default_branch(event):
        return _parent(history, head)
    return _default_tip(event, history)


def _base_of_pull_request(request: PullRequest, history: History, head: str) -> str:
    """The payload's commit can lag behind the branch, whose own work would then count as part of the change."""
    tip = history.branch(request.base.ref)
    if tip and not history.repository.contains(tip, head):
        return tip
    return history.commit(request.base.sha)


def _base_of_push(event: Event, history: History, head: str) -> str:
    before = event.payload.before
    is_branch = event.ref.startswith("refs/heads/")
    if is_branch and _names_a_commit(before) and history.repository.contains(head, before):
        return before
    if not _is_on_default_branch(event):  # a new branch, a rewritten one, or a tag
        return _default_tip(event, history)
    if not _names_a_commit(before):
        raise NoChange("This is the default branch's first push, so there is no earlier code to compare it with.")
    try:
        return history.commit(before)
    except RedfirstError as error:
        if not event.payload.commits:
            cause = f"The push replaced {before[:12]}, which cannot be fetched, and GitHub lists no commit of it."
            raise BadInput(cause, "Run the workflow by hand, and give it a base.") from error
        return _parent(history, history.commit(event.payload.commits[0].id))


def _parent(history: History, commit: str) -> str:
    if parent := history.find(f"{commit}^"):
        return parent
    raise NoChange(f"{commit[:12]} is the repo's first commit, so there is no earlier code to compare it with.")


def _default_tip(event: Event, history: History) -> str:
    name = event.payload.repository.default_branch
    if tip := history.branch(name):
        return tip
    raise BadInput(f"The default branch, `{name}`, is not on GitHub.", "Push it, or give the Action the input `base`.")


def _is_on_default_branch(event: Event) -> bool:
    return event.ref == f"refs/heads/{event.payload.repository.default_branch}"


def _names_a_commit(revision: str) -> bool:
    """GitHub writes zeros for the commit before a new branch's first."""
    return bool(revision.strip("0"))
