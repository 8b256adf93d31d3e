"""The commits behind a run's base. They are only read from the user's repo."""

from dataclasses import dataclass

from .command import entries, git, text
from .repository import Repository
from .workspace import Workspace


@dataclass(frozen=True)
class Ancestor:
    commit: str
    tree: str
    subject: str


def ancestors(repository: Repository, base: str, most: int) -> list[Ancestor]:
    """The base and its first parents, the newest first."""
    options = ("--first-parent", f"--max-count={most}", "--no-show-signature", "--encoding=UTF-8", "-z")
    found: list[Ancestor] = []
    for entry in entries(git(repository.path, "log", *options, "--format=%H %T %s", base, "--")):
        commit, tree, subject = entry.split(" ", 2)
        found.append(Ancestor(commit, tree, subject.encode(errors="replace").decode()))
    return found


def copy_tree(repository: Repository, workspace: Workspace, tree: str) -> bool:
    """Copy what the base lacks of a tree. False if a partial clone lacks some of it, since nothing is fetched."""
    options = ("--objects", "--no-object-names", "--missing=print")
    objects = git(repository.path, "rev-list", *options, tree, f"^{workspace.base_tree}")
    if "?" in text(objects):
        return False
    workspace.take(repository.pack_objects(objects))
    return True
