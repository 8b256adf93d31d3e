"""The folder in which code runs: one git tree, the files that the build made, and nothing left from earlier runs."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from .workspace import Workspace


class Stage:
    def __init__(self, workspace: Workspace, folder: Path, built: Path | None) -> None:
        self.folder = folder
        self._workspace = workspace
        self._built = built

    def set(self, tree: str) -> list[str]:
        """Returns the tree's files."""
        if self.folder.is_symlink():
            self.folder.unlink()
        remove(self.folder / ".git")  # the one thing that git never cleans away
        self._workspace.export(tree, self.folder)
        files = self._workspace.files(tree)
        for path in files:
            if "__pycache__/" in path and path.endswith(".pyc"):
                (self.folder / path).unlink(missing_ok=True)  # committed bytecode need not match its source
        if self._built:
            for file in self._built.rglob("*"):
                path = file.relative_to(self._built)
                if file.is_file() and not file.is_symlink() and "__pycache__" not in path.parts:
                    self.add(path, file)
        return files

    def add(self, path: Path, original: Path) -> bool:
        """Copy a file in, unless the tree has one there or a link would lead the copy elsewhere."""
        target = self.folder / path
        if os.path.lexists(target) or os.path.realpath(target) != str(target):
            return False
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        shutil.copy(original, target)
        return True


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
