"""A private clone. Agents edit `root`; tests run on exported copies, so `root` and its git folder stay out of reach."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from ...policies.facts import Change
from ...policies.paths import PathClasses
from .command import GitFailed, entries, git, join_entries, text
from .repository import Repository

_STATUS: dict[str, Literal["added", "modified", "deleted"]] = {"A": "added", "D": "deleted"}
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SYMLINK = "120000"
_SUBMODULE = "160000"
_PRIVATE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
# Overrides the repo's .gitattributes, so that a file's bytes are the blob's bytes.
_VERBATIM = "* -text -ident -filter -working-tree-encoding -export-ignore -export-subst !diff !eol\n"


class Workspace:
    def __init__(self, folder: Path, classes: PathClasses | None = None) -> None:
        """Open a workspace that `create` made."""
        self.folder = folder.resolve()
        self.root = self.folder / "tree"
        self.classes = classes or PathClasses()
        self._git_dir = self.folder / "git"
        self._cached_git = lru_cache(maxsize=32)(self._git)
        self._cached_blobs = lru_cache(maxsize=8)(self._blobs)
        self._cached_mix = lru_cache(maxsize=32)(self._mix)
        self.base = text(self._git("rev-parse", "refs/heads/base"))
        self.base_tree = self.tree_of(self.base)

    @classmethod
    def create(
        cls,
        repository: Repository,
        base: str,
        folder: Path,
        classes: PathClasses | None = None,
        *,
        also: Sequence[str] = (),
        checkout: bool = True,
    ) -> Self:
        """Copy the base commit, and any others named in `also`, without their history."""
        folder = folder.resolve()
        git_dir = folder / "git"
        (folder / "tree").mkdir(parents=True, exist_ok=True)
        options = ("--bare", "--quiet", "--template=", f"--object-format={repository.object_format}")
        git(folder, "init", *options, str(git_dir), env=_PRIVATE)
        (git_dir / "info").mkdir(exist_ok=True)
        (git_dir / "info/attributes").write_text(_VERBATIM)
        commits = sorted({base, *also})
        (git_dir / "shallow").write_text("".join(f"{commit}\n" for commit in commits))
        git(git_dir, "index-pack", "--stdin", stdin=repository.pack(commits), env=_PRIVATE)
        git(git_dir, "update-ref", "refs/heads/base", base, env=_PRIVATE)
        workspace = cls(folder, classes)
        if checkout:
            workspace.restore(workspace.base_tree)
        return workspace

    def take(self, pack: bytes) -> None:
        self._git("unpack-objects", "-q", stdin=pack)

    def tree_of(self, commit: str) -> str:
        return text(self._git("rev-parse", f"{commit}^{{tree}}"))

    def snapshot(self) -> str:
        """The hash of the tree that `root` holds now, ignored files included."""
        self._git("add", "--all", "--force", work=self.root)
        return text(self._git("write-tree", work=self.root))

    def restore(self, tree: str) -> None:
        """Make the files that agents edit hold exactly this tree."""
        self.export(tree, self.root)

    def export(self, tree: str, folder: Path, *, clean: bool = True) -> None:
        """Make a folder hold exactly this tree. Exporting to the same folder again writes only what differs.

        Without `clean`, files that no export put there stay.
        """
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._sync(tree, folder, clean)
        except GitFailed:
            _unlock(folder)
            self._sync(tree, folder, clean)

    def _sync(self, tree: str, folder: Path, clean: bool) -> None:
        self._git("read-tree", "--reset", "-u", tree, work=folder)
        if clean:
            self._git("clean", "-ffdxq", work=folder)

    def files(self, tree: str) -> list[str]:
        return list(self.blobs(tree))

    def blobs(self, tree: str) -> dict[str, str]:
        """The hash of each regular file, by path."""
        if _HASH.fullmatch(tree):
            return dict(self._cached_blobs(tree))
        return self._blobs(tree)

    def _blobs(self, tree: str) -> dict[str, str]:
        blobs: dict[str, str] = {}
        for entry in self._entries(tree):
            about, path = entry.split("\t", 1)
            if about.startswith("100"):  # the mode of a regular file
                blobs[path] = about.rpartition(" ")[2]
        return blobs

    def listing(self, tree: str) -> dict[str, str]:
        """The mode, kind and hash of each file, link and submodule, by path."""
        return {_path_of(entry): entry.partition("\t")[0] for entry in self._entries(tree)}

    def _entries(self, tree: str) -> list[str]:
        listing = self._git_cached([tree], "ls-tree", "-rz", tree)
        return os.fsdecode(listing).split("\0")[:-1]

    def part(self, tree: str, wanted: Callable[[str], bool]) -> str:
        """A tree of only some of its paths, which is quicker to export."""
        kept = [entry for entry in self._entries(tree) if wanted(_path_of(entry))]
        return self._edit("--empty", kept)

    def read(self, tree: str, path: str) -> bytes | None:
        try:
            return self._git_cached([tree], "cat-file", "blob", f"{tree}:{path}")
        except GitFailed:
            return None

    def grep(self, tree: str, word: str, among: Sequence[str] = ()) -> list[str]:
        """The text files that hold this word, among some paths or else all."""
        try:
            found = self._git("grep", "-lzIwF", "-e", word, tree, "--", *among)
        except GitFailed:  # which is also how git says that none does
            return []
        return [entry.removeprefix(f"{tree}:") for entry in entries(found)]

    def lines_with(self, tree: str, word: str, others: Sequence[str]) -> list[str]:
        """The lines that hold this word and any of the others."""
        any_other = [part for other in others for part in ("-e", other)]
        try:
            found = self._git("grep", "-hIwF", "-e", word, "--and", "(", *any_other, ")", tree)
        except GitFailed:
            return []
        return found.decode(errors="replace").splitlines()

    def changes(self, old: str, new: str) -> tuple[Change, ...]:
        fields = entries(self._git_cached([old, new], "diff-tree", "-r", "-z", "--no-renames", old, new))
        changes: list[Change] = []
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            _, new_mode, _, new_blob, _ = about.split()
            change = Change(
                path=path,
                status=_STATUS.get(about[-1], "modified"),
                kind=self.classes.of(path),
                link=new_mode in (_SYMLINK, _SUBMODULE),
                submodule=new_mode == _SUBMODULE,
                blob=new_blob,
            )
            changes.append(change)
        return tuple(changes)

    def diff(self, old: str, new: str, paths: Sequence[str] = (), *, context: int = 3) -> str:
        output = self._git("diff-tree", "-p", "--no-renames", f"-U{context}", old, new, "--", *paths)
        return output.decode(errors="replace")

    def mix(self, tree: str, other: str, paths: Iterable[str]) -> str:
        """`tree`, with the given paths as they are in `other`, absent ones included."""
        if _HASH.fullmatch(tree) and _HASH.fullmatch(other):
            return self._cached_mix(tree, other, tuple(paths))
        return self._mix(tree, other, tuple(paths))

    def _mix(self, tree: str, other: str, paths: tuple[str, ...]) -> str:
        listed = {_path_of(entry): entry for entry in self._entries(other)}
        no_object = "0" * len(self.base)
        removed = [f"0 {no_object}\t{path}" for path in paths if path not in listed]
        copied = [listed[path] for path in paths if path in listed]
        return self._edit(tree, removed + copied)  # removals come first, since a file may become a folder

    def overwrite(self, tree: str, files: Mapping[str, bytes]) -> str:
        """`tree`, with these contents."""
        index_lines: list[str] = []
        for path, data in files.items():
            blob = text(self._git("hash-object", "-w", "--stdin", stdin=data))
            index_lines.append(f"100644 {blob}\t{path}")
        return self._edit(tree, index_lines)

    def patched(self, tree: str, patch: bytes, *options: str) -> str:
        """`tree`, with a unified diff applied. Raises GitFailed when it does not apply."""
        self._git("read-tree", tree)
        self._git("apply", "--cached", "--whitespace=nowarn", *options, "-", stdin=patch)
        return text(self._git("write-tree"))

    def _edit(self, tree: str, index_lines: Sequence[str]) -> str:
        self._git("read-tree", tree)
        self._git("update-index", "-z", "--index-info", stdin=join_entries(index_lines))
        return text(self._git("write-tree"))

    def commit(self, tree: str, parent: str, message: str, author: tuple[str, str], date: str) -> str:
        """The same arguments give the same commit, so a step that is repeated adds nothing."""
        name, email = author
        env: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"] = name
            env[f"GIT_{role}_EMAIL"] = email
            env[f"GIT_{role}_DATE"] = date
        return text(self._git("commit-tree", tree, "-p", parent, stdin=message.encode(errors="replace"), env=env))

    def pack(self, commit: str) -> bytes:
        """What the user's repo lacks of this commit."""
        return self._git("pack-objects", "--stdout", "--quiet", "--revs", stdin=f"{commit}\n^{self.base}\n".encode())

    def _git_cached(self, names: Sequence[str], *arguments: str) -> bytes:
        """The answer about objects that are named by their hashes never changes."""
        if all(_HASH.fullmatch(name) for name in names):
            return self._cached_git(*arguments)
        return self._git(*arguments)

    def _git(
        self,
        *arguments: str,
        work: Path | None = None,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Each work folder has an index of its own; calls with none share a scratch index."""
        index = hashlib.sha256(os.fsencode(work)).hexdigest()[:12] if work else "scratch"
        variables = {"GIT_DIR": str(self._git_dir), "GIT_INDEX_FILE": str(self._git_dir / f"index-{index}")}
        if work:
            variables["GIT_WORK_TREE"] = str(work)
        return git(work or self._git_dir, *arguments, env={**_PRIVATE, **variables, **(env or {})}, stdin=stdin)


def _path_of(entry: str) -> str:
    """The path in a line of `git ls-tree`."""
    return entry.split("\t", 1)[1]


def _unlock(folder: Path) -> None:
    """Tests can leave folders behind that their owner may not enter."""
    folder.chmod(stat.S_IRWXU)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            _unlock(child)
