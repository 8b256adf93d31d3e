"""Deleting what a build left."""

import shutil
import stat
from pathlib import Path


def remove(path: Path) -> None:
    """Also folders that a build has made unreadable."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def empty(folder: Path) -> None:
    """The folder itself stays, so that a container which shows it can be used again."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(stat.S_IRWXU)
    for child in folder.iterdir():
        remove(child)
    folder.chmod(0o755)
