"""Turns the user's uncommitted work into a git tree as `git add` would, but writes nothing to their repo."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...policies.errors import BadInput
from ..backends.protocol import Sandbox
from . import filters
from .command import beside_inherited, entries, git, join_entries, text
from .repository import Repository


def capture(
    repository: Repository, base: str, open_sandbox: Callable[[], Sandbox], *, staged: bool = False
) -> tuple[str, bytes]:
    """The tree's hash, and a pack of what the base commit lacks of it. Ignored files are left out.

    A sandbox is opened only if a git filter has to run.
    """
    top = repository.path
    if text(git(top, "rev-parse", "--is-bare-repository")) == "true":
        raise BadInput(f"{top} is a bare repo, with no working tree to check.", "Name the change with --head.")
    settings = filters.read_settings(top)
    with tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
        env = _private_variables(top, Path(scratch), settings, staged=staged)
        if unmerged := entries(git(top, "ls-files", "-z", "--unmerged", env=env)):
            path = unmerged[0].split("\t", 1)[1]
            raise BadInput(f"{path} has a merge conflict.", "Resolve it and `git add` it, or abort the merge.")
        if not staged:
            _add_working_tree(top, settings, env, open_sandbox)
        tree = text(git(top, "write-tree", env=env))
        wanted = f"{tree}\n^{base}^{{tree}}\n".encode()
        return tree, git(top, "pack-objects", "--stdout", "--quiet", "--revs", "--window=0", env=env, stdin=wanted)


def _add_working_tree(
    top: Path, settings: filters.Settings, env: dict[str, str], open_sandbox: Callable[[], Sandbox]
) -> None:
    """`git add` would run filters outside the sandbox, and start `git status` in each submodule."""
    # Git refuses to look at a file whose folder has become a link, so what is gone is removed by name.
    gone = git(top, "diff-files", "-z", "--name-only", "--diff-filter=D", "--ignore-submodules", env=env)
    tracked = sorted(set(entries(git(top, "ls-files", "-z", "--cached", env=env))) - set(entries(gone)))
    untracked = entries(git(top, "ls-files", "-z", "--others", "--exclude-standard", env=env))
    new = [path for path in untracked if not _is_generated(top, path)]
    filtered = filters.filters_of(top, [*tracked, *new], settings, env)
    to_filter = {path for path in new if path in filtered}
    if filtered and tracked:
        to_filter |= filters.touched(top, (path for path in tracked if path in filtered), env)
    git(top, "update-index", "--force-remove", "-z", "--stdin", env=env, stdin=gone)
    plain = join_entries(path for path in tracked if path not in filtered)
    git(top, "update-index", "--remove", "--ignore-skip-worktree-entries", "-z", "--stdin", env=env, stdin=plain)
    plain = join_entries(path for path in new if path not in filtered)
    git(top, "update-index", "--add", "--replace", "-z", "--stdin", env=env, stdin=plain)
    if to_filter:
        with closing(open_sandbox()) as sandbox:
            filters.add_filtered(top, {path: filtered[path] for path in sorted(to_filter)}, settings, env, sandbox)


def _private_variables(top: Path, scratch: Path, settings: filters.Settings, *, staged: bool) -> dict[str, str]:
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
    own = {"core.splitIndex": "false", "core.safecrlf": "false", **filters.switched_off(settings)}
    env = beside_inherited(own)
    return {**env, "GIT_INDEX_FILE": str(scratch / "index"), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}


def _is_generated(top: Path, path: str) -> bool:
    """What running or installing the project leaves behind in a repo that does not ignore it."""
    parts = path.split("/")
    made = any(part in ("__pycache__", "node_modules") or part.endswith(".egg-info") for part in parts[:-1])
    return made or path.endswith("/") or (top / parts[0] / "pyvenv.cfg").is_file()
