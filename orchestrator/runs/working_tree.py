"""Copies the user's uncommitted work into a run's private clone. Their checkout is only read."""

from ...sandbox.backends.protocol import Sandbox
from ...sandbox.git import worktree
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ..settings import Settings


def is_bare(repository: Repository) -> bool:
    return repository.setting("core.bare") == "true"


def pack_working_tree(
    repository: Repository, base: str, settings: Settings, *, staged: bool = False
) -> tuple[str, bytes]:
    """The tree's hash, and a pack of what the commit `base` lacks of it."""

    def open_sandbox() -> Sandbox:
        from .environments import sandbox_for  # slow to import, and the hook seldom needs it

        return sandbox_for(settings)

    return worktree.capture(repository, base, open_sandbox, staged=staged)


def copy_working_tree(
    repository: Repository, workspace: Workspace, base: str, settings: Settings, *, staged: bool = False
) -> str:
    """Gives the tree's hash. The workspace must have the commit `base`."""
    tree, pack = pack_working_tree(repository, base, settings, staged=staged)
    workspace.take(pack)
    return tree
