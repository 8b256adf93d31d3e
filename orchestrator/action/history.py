"""The repo's commits. What the job's checkout lacks is fetched into a clone beside it, so that it stays as it is."""

import re
from contextlib import suppress
from pathlib import Path

from ...policies.errors import BadInput, RedfirstError
from ...sandbox.git.command import GitFailed, git, text
from ...sandbox.git.repository import Repository
from ..trackers import clones

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_FETCH = ("fetch", "--quiet", "--no-auto-gc", "--no-recurse-submodules")
_REFSPECS = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")


class History:
    def __init__(self, workspace: Path, url: str, sha: str, folder: Path) -> None:
        """`sha` is the event's commit, and `folder` is where a clone may be made."""
        self._url = url
        self._sha = sha
        self._folder = folder
        self._checkout = _checkout_in(workspace)
        self._whole = self._checkout if self._checkout and _is_whole(self._checkout, url) else None
        self.repository = self._whole or self._clone()

    def commit(self, revision: str) -> str:
        """A branch may be named without `origin/`."""
        if found := self.find(revision) or self.find(f"origin/{revision}"):
            return found
        if self.repository is self._whole:
            self.repository = self._clone()
            return self.commit(revision)
        if not _COMMIT_ID.fullmatch(revision):
            raise BadInput(f"{self._url} has no revision {revision!r}.", "Check the Action's `base` and `head`.")
        self._fetch(revision)
        return self.repository.resolve(revision)

    def find(self, revision: str) -> str | None:
        """Fetches nothing."""
        try:
            return self.repository.resolve(revision)
        except BadInput:
            return None

    def branch(self, name: str) -> str | None:
        """Its tip on GitHub."""
        if not (tip := self.find(f"refs/remotes/origin/{name}")) and self.repository is self._whole:
            self.repository = self._clone()
            return self.branch(name)
        return tip

    def merge_base(self, base: str, head: str) -> str | None:
        try:
            return self.repository.merge_base(base, head)
        except BadInput:
            return None

    def tree(self, commit: str) -> str:
        return text(git(self.repository.path, "rev-parse", f"{commit}^{{tree}}"))

    def _clone(self) -> Repository:
        self._folder.mkdir()
        object_format = "sha256" if len(self._sha) == 64 else "sha1"
        git(self._folder, "init", "--bare", "--quiet", "--template=", f"--object-format={object_format}")
        if self._whole:
            (self._folder / "objects/info/alternates").write_text(f"{self._whole.git_path('objects')}\n")
        self._fetch(*_REFSPECS)
        # The inputs may count from HEAD. It is often on no branch, and an earlier step may have moved it.
        with suppress(RedfirstError):
            self._fetch(self._sha)
            git(self._folder, "update-ref", "--no-deref", "HEAD", self._sha)
        if self._checkout:
            with suppress(GitFailed):
                git(self._folder, *_FETCH, "--no-tags", str(self._checkout.path), "HEAD")
                git(self._folder, "update-ref", "--no-deref", "HEAD", "FETCH_HEAD")
        return Repository(self._folder)

    def _fetch(self, *refspecs: str) -> None:
        remote = f"{self._url}.git"
        clones.over_network(self._folder, remote, *_FETCH, remote, *refspecs)


def _checkout_in(workspace: Path) -> Repository | None:
    return Repository(workspace) if (workspace / ".git").exists() else None


def _is_whole(checkout: Repository, url: str) -> bool:
    """In a checkout of a fork, the fork's owner has chosen what `origin/main` is."""
    is_ours = checkout.setting("remote.origin.url").removesuffix(".git") == url
    is_partial = checkout.setting("remote.origin.promisor") == "true"
    return is_ours and not is_partial and not checkout.git_path("shallow").exists()
