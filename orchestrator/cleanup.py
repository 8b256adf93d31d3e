"""Deletes workspaces with nobody waiting for it, and finds those that a killed command left."""

import os
import secrets
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from ..sandbox.stage import remove
from . import ages, folders, locks
from .store import RunFolder

_FEW_FILES = 500  # these are gone before anyone notices
_MOST_SWEPT = 1000
_BEGINNING = 3600  # seconds in which a folder with no run in it may be one that is being set up
_TRASH = "pruned"  # in a run's folder, where `prune` looks too
# Tests can leave folders behind that their owner may not enter. The `&` leaves no child for us to wait for.
_DELETE = '{ rm -rf -- "$1" || { find "$1" -type d -exec chmod u+rwx {} \\; ; rm -rf -- "$1"; }; } &'


def discard_workspace(folder: RunFolder) -> None:
    """For a run that has ended for good. Its result is saved, so nothing here may fail the command."""
    with suppress(OSError):
        _discard_work(folder)
        _sweep(folder)


def discard(path: Path) -> None:
    """For any other folder among redfirst's state. Its name is free at once."""
    if _is_small(path):
        remove(path)
        return
    target = _shared_trash() / secrets.token_hex(8)
    try:
        target.parent.mkdir(exist_ok=True)
        path.replace(target)
    except OSError:  # it lies on another file system
        remove(path)
    else:
        _delete(target)


def _discard_work(folder: RunFolder) -> None:
    trash = folder.path / _TRASH
    if folder.work.exists():  # in one move, so that half a workspace is never taken for a whole one
        discard(trash)
        folder.work.replace(trash)
    _delete(trash)


def _sweep(own: RunFolder) -> None:
    """A command may be killed before it discards its workspace, and so may the process that deletes it."""
    for path in _shared_trash().glob("*"):
        _delete(path)
    for name in sorted(os.listdir(folders.runs()))[-_MOST_SWEPT:]:  # noqa: PTH208
        folder = RunFolder(folders.runs() / name)
        if name != own.id and any(os.path.lexists(f"{folder.path}/{part}") for part in ("work", _TRASH)):
            with suppress(OSError):
                _sweep_run(folder)


def _sweep_run(folder: RunFolder) -> None:
    from .listing import status_at_rest

    def has_ended() -> bool:
        return folder.audit.exists() and status_at_rest(folder) in ("finished", "abandoned")

    if has_ended():
        with locks.attempt(folder.path / "lock", seconds=0) as held:
            if held and has_ended():
                _discard_work(folder)
    elif not folder.begun and _is_stale(folder):
        discard(folder.path)


def _is_stale(folder: RunFolder) -> bool:
    """A command copies the repo before its first record, and holds no lock until then."""
    began = ages.moment(ages.of_id(folder.id))
    return began is not None and began.timestamp() < time.time() - _BEGINNING and not folder.live


def _delete(path: Path) -> None:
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
    count = 0
    for _, inner, files in os.walk(path):
        count += len(inner) + len(files)
        if count > _FEW_FILES:
            return False
    return True


def _shared_trash() -> Path:
    return folders.runs().parent / "trash"
