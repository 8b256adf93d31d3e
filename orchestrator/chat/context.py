"""What every step of a conversation works with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...sandbox.git.command import git
from ...sandbox.git.repository import Repository
from ..runs.context import Listener
from ..settings import Settings
from .conversation import Conversation

_LONGEST_DIFF = 200_000  # bytes


@dataclass(frozen=True)
class RemoteUser:
    """Someone who chats from another machine. This one's files and its git identity are not theirs."""

    name: str
    may_approve: bool


@dataclass(frozen=True, kw_only=True)
class ChatContext:
    repository: Repository
    flags: Mapping[str, object]
    settings: Settings
    conversation: Conversation
    listener: Listener | None
    say: Callable[[str], None]  # what is about to be done
    remote_user: RemoteUser | None = None

    @property
    def tip(self) -> str | None:
        """The last run's branch as it is now. None once it is merged or deleted: the user's own commit is newer."""
        tip = self.repository.branch_tip(self.conversation.steps[-1].branch) if self.conversation.steps else None
        return None if tip is None or self.repository.contains(self.repository.resolve(), tip) else tip

    def diff(self, old: str, new: str) -> str:
        found = git(self.repository.path, "diff-tree", "-p", "--no-ext-diff", "--no-textconv", old, new)
        return found[:_LONGEST_DIFF].decode(errors="replace")
