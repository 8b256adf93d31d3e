"""The folder in which code runs: one git tree, the files that the build made, and nothing left from earlier runs."""

import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ..files import remove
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
        deleted: list[str] = []
        self.folder.mkdir(exist_ok=True)
        self._sweep(self.folder, "", deleted)
        return deleted

    def _sweep(self, folder: Path, prefix: str, deleted: list[str]) -> None:
        folder.chmod(stat.S_IRWXU)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            is_expected = path in self._folders or entry.name == "__pycache__"
            if is_folder and is_expected and path.count("/") < _DEEPEST:
                self._sweep(Path(entry), f"{path}/", deleted)
                if path not in self._folders:
                    remove(Path(entry))
            elif is_folder or path not in self._files:
                deleted.append(path)
                remove(Path(entry))

    def fill(self, tree: str) -> list[str]:
        """Fill a swept stage, and return the tree's files."""
        built = self._built(tree)
        self._workspace.export(tree, self.folder, clean=False)
        files = self._workspace.files(tree)
        present = set(files)
        gone = self._files - present
        if present != self._files:
            folders = _parent_folders(files)
            gone = (gone | self._folders) - present - folders
            self._files = present
            self._folders = folders
        # Git has removed these already, unless another runner used the stage in between and left files there.
        if any(os.path.lexists(self.folder / path) for path in gone):
            self._workspace.export(tree, self.folder)
        for path in files:
            if "__pycache__/" in path and path.endswith(".pyc"):
                (self.folder / path).unlink(missing_ok=True)  # committed bytecode need not match its source
        if built:
            self._add_built_files(built)
        return files

    def _add_built_files(self, built: Path) -> None:
        for file in built.rglob("*"):
            path = file.relative_to(built)
            if file.is_file() and not file.is_symlink() and "__pycache__" not in path.parts:
                self.add(str(path), file)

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


def _parent_folders(files: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for file in files:
        folder = file.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return folders
