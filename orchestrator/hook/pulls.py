"""Other people's commits, which a pull or a checkout brings in mid-turn. They join the base, and are not judged."""

from dataclasses import dataclass
from pathlib import Path

from ...sandbox.git.command import git
from ...sandbox.git.repository import Repository
from . import baseline
from .conversation import Conversation

_MOST_ENTRIES = 500


@dataclass(frozen=True)
class _Move:
    """An entry in git's log of HEAD. Git does not translate its messages there."""

    commit: str
    committed_at: int
    moved_at: int
    message: str


def follow(conversation: Conversation) -> None:
    state = conversation.state
    followed = state.get("followed", 0)
    commits = [state["head"], *_arrivals(conversation.repo, state["head"], state["since"] // 10**9)]
    for old, new in zip(commits[followed:], commits[followed + 1 :], strict=False):
        _take_in(conversation, old, new)
        state["followed"] = followed = followed + 1
        conversation.save()


def _take_in(conversation: Conversation, old: str, new: str) -> None:
    state = conversation.state
    workspace = baseline.workspace_of(conversation)
    workspace.take(Repository(conversation.repo).pack([new]))
    before, after = workspace.tree_of(old), workspace.tree_of(new)
    uncommitted = {change.path for change in workspace.changes(before, state["base"])}
    arrived = [change.path for change in workspace.changes(before, after) if change.path not in uncommitted]
    state["base"] = workspace.mix(state["base"], after, arrived)
    state["tried"] = None
    state["judged"]["mark"] = state["judged"]["tree"] = ""
    conversation.log("note", text=f"A pull or a checkout brought in {new}. The base is now {state['base']}.")


def _arrivals(repo: Path, head: str, since: int) -> list[str]:
    """It ends at the first commit that is made here, since that may be pushed, and come back as anyone's."""
    commits = [head]
    for move in _moves_from(repo, head, since):
        if move.commit == commits[-1]:  # `git stash` logs a reset that goes nowhere
            continue
        if not (move.message.startswith("checkout:") or move.message.endswith("Fast-forward")):
            break
        if move.committed_at >= since and not git(repo, "branch", "--remotes", "--contains", move.commit):
            break
        commits.append(move.commit)
    return commits[1:]


def _moves_from(repo: Path, head: str, since: int) -> list[_Move]:
    """Those after the conversation began at `head`, the oldest first."""
    options = ("--walk-reflogs", "--no-show-signature", f"--max-count={_MOST_ENTRIES}", "--date=unix")
    log = git(repo, "log", *options, "--format=%H %ct %gd %gs", "HEAD", "--")
    moves: list[_Move] = []
    for line in log.decode(errors="replace").split("\n")[:-1]:
        commit, committed_at, selector, message = line.split(" ", 3)
        moved_at = int(selector.removeprefix("HEAD@{").removesuffix("}"))
        moves.insert(0, _Move(commit, int(committed_at), moved_at, message))
        if moved_at < since:
            break
    commits = [move.commit for move in moves]
    return moves[commits.index(head) + 1 :] if head in commits else []
