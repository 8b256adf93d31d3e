"""The user's repo. redfirst reads objects from it and adds a branch; its tree, index and HEAD are left alone."""

import time
from collections.abc import Sequence
from pathlib import Path

from ...policies.errors import BadInput
from .command import GitFailed, entries, git, text


class Repository:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise BadInput(f"{path} is not a folder.", "Give the path of a git repository.")
        try:
            bare = text(git(path, "rev-parse", "--is-bare-repository")) == "true"
            option = "--absolute-git-dir" if bare else "--show-toplevel"
            self.path = Path(text(git(path, "rev-parse", option)))
        except GitFailed as error:
            if "dubious ownership" in error.stderr:
                remedy = "If you trust it, add it to git's `safe.directory` setting."
                raise BadInput(f"{path} belongs to another user, so git will not read it.", remedy) from error
            remedy = "Give the path of one, or run `git init` there and commit the project."
            raise BadInput(f"{path} is not a git repository.", remedy) from error

    def resolve(self, revision: str = "HEAD") -> str:
        """The commit that a revision names."""
        try:
            return text(git(self.path, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"))
        except GitFailed as error:
            if revision == "HEAD":
                raise BadInput(f"{self.path} has no commits.", "Commit the project first.") from error
            remedy = "Check the spelling, or fetch it first; a shallow clone needs `git fetch --unshallow`."
            raise BadInput(f"{self.path} has no revision {revision!r}.", remedy) from error

    def descends_from(self, commit: str, ancestor: str) -> bool:
        """A commit descends from itself. False if either is unknown."""
        if commit != ancestor:
            try:
                git(self.path, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
            except GitFailed:
                return False
        return True

    def merge_base(self, base: str, head: str) -> str:
        """Where the head's history left the base's."""
        try:
            return text(git(self.path, "merge-base", base, head))
        except GitFailed as error:
            if text(git(self.path, "rev-parse", "--is-shallow-repository")) == "true":
                cause = "The clone is too shallow to show where the change began."
                raise BadInput(cause, "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`.") from error
            cause = f"{base[:12]} and {head[:12]} have no history in common."
            raise BadInput(cause, "Give as --base the branch that the change is meant for.") from error

    @property
    def object_format(self) -> str:
        return text(git(self.path, "rev-parse", "--show-object-format"))

    def identity(self) -> tuple[str, str]:
        """The user's name and address, as git knows them."""
        name = self.setting("user.name") or "redfirst"
        email = self.setting("user.email") or "redfirst@localhost"
        return name, email

    def files(self, commit: str, folder: str) -> list[str]:
        """The regular files under a folder of a commit."""
        listed = entries(git(self.path, "ls-tree", "-rz", "--full-tree", commit, "--", folder))
        return [entry.split("\t", 1)[1] for entry in listed if entry.startswith("100")]

    def changed(self, old: str, new: str) -> list[str]:
        """The paths that were added or edited between two commits."""
        options = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=AM")
        return entries(git(self.path, "diff-tree", *options, old, new))

    def read(self, commit: str, path: str) -> bytes | None:
        try:
            return git(self.path, "cat-file", "blob", f"{commit}:{path}")
        except GitFailed:
            return None

    def pack(self, commits: Sequence[str]) -> bytes:
        """The commits and their trees, with no history before or after."""
        objects = git(self.path, "rev-list", "--objects", "--no-object-names", "--no-walk", *commits)
        return self.pack_objects(objects)

    def pack_objects(self, objects: bytes) -> bytes:
        """`objects` has an id on each line."""
        # It stays on this machine, so compressing loose objects again would only take time.
        return git(self.path, "pack-objects", "--stdout", "--quiet", "--window=0", "--compression=0", stdin=objects)

    def branch_tip(self, branch: str) -> str | None:
        try:
            return text(git(self.path, "show-ref", "--verify", "--hash", f"refs/heads/{branch}"))
        except GitFailed:
            return None

    def is_checked_out(self, branch: str) -> bool:
        return f"branch refs/heads/{branch}" in text(git(self.path, "worktree", "list", "--porcelain")).splitlines()

    def receive(self, pack: bytes, branch: str, commit: str, *, replacing: str | None) -> None:
        """Store the objects, then point the branch at the commit unless someone has moved it."""
        git(self.path, "unpack-objects", "-q", stdin=pack)
        self._clear_stale_lock(branch)
        git(self.path, "update-ref", "-m", "redfirst", f"refs/heads/{branch}", commit, replacing or "")

    def _clear_stale_lock(self, branch: str) -> None:
        """The branch is one run's own. Git holds its lock for an instant, so one that stays was left by a kill."""
        lock = self.git_path(f"refs/heads/{branch}.lock")
        deadline = time.monotonic() + 2
        while lock.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        lock.unlink(missing_ok=True)

    def git_path(self, name: str) -> Path:
        return self.path / text(git(self.path, "rev-parse", "--git-path", name))

    def setting(self, key: str) -> str:
        return text(git(self.path, "config", "--default", "", "--get", key))

    @property
    def branch(self) -> str | None:
        """None when HEAD is detached."""
        return text(git(self.path, "branch", "--show-current")) or None

    def contains(self, tip: str, commit: str) -> bool:
        """False as well when the repo lacks the tip."""
        try:
            git(self.path, "merge-base", "--is-ancestor", commit, tip)
        except GitFailed:
            return False
        return True
