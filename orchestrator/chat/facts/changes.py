"""Which change a question means, and what `check` says of it."""

from contextlib import suppress

from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....sandbox.git.command import GitFailed, git, text
from ....sandbox.git.repository import Repository
from ...commands import check as checking
from ...runs.results import CheckResult
from ...runs.working_tree import is_bare, pack_working_tree
from ..context import ChatContext

_TRUNKS = ("origin/HEAD", "main", "master", "trunk")


class Change(Fact):
    base: str  # a revision
    head: str | None  # None is the working tree
    name: str  # as a sentence calls it
    patch: bytes | None = None  # in place of a head; it is applied to the base


def change_of(chat: ChatContext, base: str | None = None, head: str | None = None, *, own: bool = False) -> Change:
    """A head alone is set against the main branch if it is ahead of that, and otherwise against its parent.

    With neither, it is the uncommitted work, or else the conversation's branch, or else the current branch.
    `own` says that the user's work is meant, and not the conversation's.
    """
    repository = chat.repository
    if head is None and _has_uncommitted_work(chat):
        return Change(base=base or "HEAD", head=None, name=f"your working tree against {base or 'your last commit'}")
    if head is None and chat.tip and not own:
        head, base = chat.conversation.steps[-1].branch, base or "HEAD"
    head = head or repository.branch or "HEAD"
    tip = repository.resolve(head)
    is_branch = head != "HEAD" and _full_name(repository, head).startswith(("refs/heads/", "refs/remotes/"))
    if base is None and is_branch:
        base = next((trunk for trunk in _TRUNKS if _is_ahead(repository, tip, trunk)), None)
    if base:
        return Change(base=base, head=head, name=f"{head} against {base}")
    if not is_revision(repository, f"{tip}^"):
        remedy = "Make a change first, or name two revisions, as in `check my-branch against main`."
        raise BadInput(f"The commit {tip[:10]} has no parent to compare it with.", remedy)
    subject = text(git(repository.path, "log", "-1", "--no-show-signature", "--format=%s", tip))
    return Change(base=f"{tip[:12]}^", head=tip[:12], name=f'the commit {tip[:10]} ("{subject[:60]}")')


def check(chat: ChatContext, change: Change) -> CheckResult:
    """A run of its own, with its own log."""
    return checking.check(
        chat.repository.path,
        base=change.base,
        head=change.head,
        patch=change.patch,
        flags=chat.flags,
        listener=chat.listener,
        command="chat",
    )


def commits(chat: ChatContext, change: Change) -> tuple[str, str | None]:
    """Where the change began, and its head, as `trees.of_change` takes them."""
    repository = chat.repository
    tip = repository.resolve(change.head or "HEAD")
    return repository.merge_base(repository.resolve(change.base), tip), tip if change.head else None


def is_revision(repository: Repository, word: str) -> bool:
    with suppress(BadInput):
        return bool(repository.resolve(word))
    return False


def _full_name(repository: Repository, revision: str) -> str:
    with suppress(GitFailed):
        options = ("--verify", "--symbolic-full-name", "--end-of-options")
        return text(git(repository.path, "rev-parse", *options, revision))
    return ""


def _is_ahead(repository: Repository, tip: str, trunk: str) -> bool:
    return is_revision(repository, trunk) and not repository.contains(repository.resolve(trunk), tip)


def _has_uncommitted_work(chat: ChatContext) -> bool:
    if is_bare(chat.repository):
        return False
    head = chat.repository.resolve()
    tree, _ = pack_working_tree(chat.repository, head, chat.settings)
    return tree != text(git(chat.repository.path, "rev-parse", f"{head}^{{tree}}"))
