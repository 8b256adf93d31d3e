"""The folder in which code runs: one git tree, the files that the build made, and nothing left from earlier runs."""

import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ..git.workspace import Workspace

_DEEPEST = 100


class Stage:
    def __init__(self, workspace: Workspace, folder: Path, built: Callable[[str], Path | None]) -> None:
        """`built` gives the folder of the files that the build makes for a tree."""
        self.folder = folder
        self._workspace = workspace
        self._built = built
        self._files: set[str] = set()
        self._folders: set[str] = set()

    def sweep(self) -> list[str]:
        """Delete whatever the last tree did not hold, and return its paths. Git would spare `.git` and submodules."""
        litter: list[str] = []
        self.folder.mkdir(exist_ok=True)
        self._sweep(self.folder, "", litter)
        return litter

    def _sweep(self, folder: Path, prefix: str, litter: list[str]) -> None:
        folder.chmod(stat.S_IRWXU)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and (path in self._folders or entry.name == "__pycache__") and path.count("/") < _DEEPEST:
                self._sweep(Path(entry), f"{path}/", litter)
                if path not in self._folders:
                    remove(Path(entry))
            elif is_folder or path not in self._files:
                litter.append(path)
                remove(Path(entry))

    def fill(self, tree: str) -> list[str]:
        """Fill a swept stage, and return the tree's files."""
        built = self._built(tree)
        self._workspace.export(tree, self.folder, clean=False)
        files = self._workspace.files(tree)
        present = set(files)
        gone = self._files - present
        if present != self._files:
            folders = {folder for path in {file.rpartition("/")[0] for file in files} for folder in _above(path)}
            gone = (gone | self._folders) - present - folders
            self._files, self._folders = present, folders
        # Git has removed these already, unless another runner used the stage in between and left litter there.
        if any(os.path.lexists(self.folder / path) for path in gone):
            self._workspace.export(tree, self.folder)
        for path in files:
            if "__pycache__/" in path and path.endswith(".pyc"):
                (self.folder / path).unlink(missing_ok=True)  # committed bytecode need not match its source
        for file in built.rglob("*") if built else ():
            path = file.relative_to(built or "")
            if file.is_file() and not file.is_symlink() and "__pycache__" not in path.parts:
                self.add(str(path), file)
        return files

    def add(self, path: str, content: Path | bytes) -> None:
        """Put a file in, unless the tree has one there or a link would lead it elsewhere."""
        target = self.folder / path
        if os.path.lexists(target) or os.path.realpath(target) != str(target):
            return
        with suppress(FileExistsError, NotADirectoryError):
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                target.write_bytes(content)
            else:
                shutil.copy(content, target)


def _above(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)


def remove(path: Path) -> None:
    """Delete what untrusted code left, whatever its type and permissions."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                with suppress(OSError):
                    folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def empty(folder: Path) -> Path:
    """The folder itself stays, since a sandbox may have it mounted."""
    folder.mkdir(exist_ok=True)
    folder.chmod(stat.S_IRWXU)
    for entry in list(folder.iterdir()):
        remove(entry)
    return folder


def read_untrusted(path: Path, limit: int) -> bytes:
    """The start of a regular file. A link, a pipe or a missing file reads as empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        about = os.fstat(descriptor)
        if not stat.S_ISREG(about.st_mode):
            return b""
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(min(limit, about.st_size))
    finally:
        os.close(descriptor)
