"""Turns the user's uncommitted work into a git tree, writing nothing to their repo and running none of its filters."""

import os
import shutil
import tempfile
from pathlib import Path

from ...policies.errors import BadInput
from .command import entries, git, join_entries, text
from .repository import Repository


def capture(repository: Repository, base: str, *, staged: bool) -> tuple[str, bytes]:
    """The tree's hash, and a pack of what the base commit lacks of it. Ignored files are left out."""
    top = repository.path
    if text(git(top, "rev-parse", "--is-bare-repository")) == "true":
        raise BadInput(f"{top} is a bare repo, with no working tree to check.", "Name the change with --head.")
    with tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
        env = _private_variables(top, Path(scratch), staged=staged)
        if unmerged := entries(git(top, "ls-files", "-z", "--unmerged", env=env)):
            path = unmerged[0].split("\t", 1)[1]
            raise BadInput(f"{path} has a merge conflict.", "Resolve it and `git add` it, or abort the merge.")
        if not staged:
            _add_working_tree(top, env)
        tree = text(git(top, "write-tree", env=env))
        wanted = f"{tree}\n^{base}^{{tree}}\n".encode()
        return tree, git(top, "pack-objects", "--stdout", "--quiet", "--revs", "--window=0", env=env, stdin=wanted)


def _add_working_tree(top: Path, env: dict[str, str]) -> None:
    """`git add` would start `git status` in each submodule, with that one's filters."""
    tracked = git(top, "ls-files", "-z", "--cached", env=env)
    git(top, "update-index", "--remove", "--ignore-skip-worktree-entries", "-z", "--stdin", env=env, stdin=tracked)
    untracked = entries(git(top, "ls-files", "-z", "--others", "--exclude-standard", env=env))
    new = [path for path in untracked if not _is_generated(top, path)]
    git(top, "update-index", "--add", "--replace", "-z", "--stdin", env=env, stdin=join_entries(new))


def _private_variables(top: Path, scratch: Path, *, staged: bool) -> dict[str, str]:
    """Variables that give git a copy of the index, a folder of ours for new objects, and no filters."""
    index = top / text(git(top, "rev-parse", "--git-path", "index"))
    objects = top / text(git(top, "rev-parse", "--git-path", "objects"))
    # In a hook, `git commit -a` names the index that it is about to commit.
    if staged and (inherited := os.environ.get("GIT_INDEX_FILE")):
        index = Path(inherited).resolve()
    if index.exists():
        shutil.copy2(index, scratch / "index")
    (scratch / "objects/info").mkdir(parents=True)
    (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects.resolve()) + b"\n")
    keys = entries(git(top, "config", "-z", "--list", "--name-only"))
    filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    settings = [("core.splitIndex", "false"), ("core.safecrlf", "false")]
    for name in filters:
        settings += [(f"{name}.{key}", "") for key in ("clean", "process", "required")]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
    for number, (key, value) in enumerate(settings, start=first):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    env["GIT_CONFIG_COUNT"] = str(first + len(settings))
    return env


def _is_generated(top: Path, path: str) -> bool:
    """What running or installing the project leaves behind in a repo that does not ignore it."""
    parts = path.split("/")
    made = any(part in ("__pycache__", "node_modules") or part.endswith(".egg-info") for part in parts[:-1])
    return made or path.endswith("/") or (top / parts[0] / "pyvenv.cfg").is_file()
