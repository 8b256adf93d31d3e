"""Deletes large folders with nobody waiting for it."""

import os
import secrets
import subprocess
from pathlib import Path

from .runners.stage import remove

_FEW_FILES = 500  # these are gone before anyone notices
# Tests can leave folders behind that their owner may not enter. The `&` leaves no child for us to wait for.
_DELETE = '{ rm -rf -- "$1" || { find "$1" -type d -exec chmod u+rwx {} \\; ; rm -rf -- "$1"; }; } &'


def discard(path: Path, trash: Path) -> None:
    """Its name is free at once. `trash` is a folder on the same file system."""
    if _is_small(path):
        remove(path)
        return
    target = trash / secrets.token_hex(10)
    try:
        trash.mkdir(exist_ok=True)
        path.replace(target)
    except OSError:
        remove(path)
    else:
        delete(target)


def delete(path: Path) -> None:
    if _is_small(path):
        remove(path)
        return
    # It outlives the command, so it must hold neither the caller's pipes nor its secrets.
    nothing = subprocess.DEVNULL
    command = ["/bin/sh", "-c", _DELETE, "sh", str(path)]
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    subprocess.run(
        command, stdin=nothing, stdout=nothing, stderr=nothing, cwd="/", env=env, start_new_session=True, check=False
    )


def _is_small(path: Path) -> bool:
    if path.is_symlink():
        return True
    count = 0
    for _, inner, files in os.walk(path):
        count += len(inner) + len(files)
        if count > _FEW_FILES:
            return False
    return True
