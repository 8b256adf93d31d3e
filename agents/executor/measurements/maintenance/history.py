"""The base's recent commits. A workspace has none, so they are copied in for the skills that need them."""

from typing import Literal

from .....policies.facts import Fact
from .....sandbox.git.command import entries, git
from .....sandbox.git.repository import Repository
from .....sandbox.git.workspace import Workspace

_MOST_COMMITS = 50
_LONGEST_MESSAGE = 20_000


class Commit(Fact):
    name: str
    tree: str
    message: str


class _History(Fact):
    version: Literal[1] = 1
    commits: tuple[Commit, ...]


def remember(repository: Repository, workspace: Workspace) -> None:
    """Along first parents, and none later than the base. A merge speaks with the messages of what it merged."""
    options = ("-z", "--no-show-signature", "--encoding=UTF-8", f"--max-count={_MOST_COMMITS}")
    listed = git(repository.path, "log", *options, "--first-parent", "--format=%H %T %P%n%B", workspace.base, "--")
    commits: list[Commit] = []
    for entry in entries(listed):
        header, _, message = entry.partition("\n")
        name, tree, *parents = header.split()
        if len(parents) > 1:
            merged = git(repository.path, "log", *options, "--format=%B", f"{parents[0]}..{name}", "--")
            message = "\n\n".join(entries(merged))
        commits.append(
            Commit(name=name, tree=tree, message=message[:_LONGEST_MESSAGE].encode(errors="replace").decode())
        )
    workspace.take(repository.pack([commit.name for commit in commits]))
    history = _History(commits=tuple(commits))
    (workspace.folder / "history.json").write_text(history.model_dump_json(), encoding="utf-8")


def history(workspace: Workspace) -> tuple[Commit, ...]:
    """The base first."""
    file = workspace.folder / "history.json"
    return _History.model_validate_json(file.read_bytes()).commits if file.exists() else ()
