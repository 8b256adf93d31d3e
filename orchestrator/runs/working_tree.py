"""Copies the user's uncommitted work into a run's private clone. Their checkout is only read."""

from ...sandbox.git import worktree
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace


def is_bare(repository: Repository) -> bool:
    return repository.setting("core.bare") == "true"


def copy_working_tree(repository: Repository, workspace: Workspace, base: str, *, staged: bool = False) -> str:
    """Gives the tree's hash. The workspace must have the commit `base`."""
    tree, pack = worktree.capture(repository, base, staged=staged)
    workspace.take(pack)
    return tree
