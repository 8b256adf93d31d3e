"""Deletes workspaces with nobody waiting for it, and finds those that a killed command left."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ...sandbox import trash
from .. import folders
from . import ages, locks
from .store import RunFolder

_MOST_SWEPT = 1000
_BEGINNING = 3600  # seconds in which a folder with no run in it may be one that is being set up
_TRASH = "pruned"  # in a run's folder, where `prune` looks too


def discard_workspace(folder: RunFolder) -> None:
    """For a run that has ended for good. Its result is saved, so nothing here may fail the command."""
    with suppress(OSError):
        _discard_work(folder)
        _sweep(folder)


def discard(path: Path) -> None:
    """For any other folder among redfirst's state. Its name is free at once."""
    trash.discard(path, _shared_trash())


def _discard_work(folder: RunFolder) -> None:
    pruned = folder.path / _TRASH
    if folder.work.exists():  # in one move, so that half a workspace is never taken for a whole one
        discard(pruned)
        folder.work.replace(pruned)
    trash.delete(pruned)


def _sweep(own: RunFolder) -> None:
    """A command may be killed before it discards its workspace, and so may the process that deletes it."""
    for path in _shared_trash().glob("*"):
        trash.delete(path)
    for name in sorted(os.listdir(folders.runs()))[-_MOST_SWEPT:]:  # noqa: PTH208
        folder = RunFolder(folders.runs() / name)
        if name != own.id and any(os.path.lexists(f"{folder.path}/{part}") for part in ("work", _TRASH)):
            with suppress(OSError):
                _sweep_run(folder)


def _sweep_run(folder: RunFolder) -> None:
    from .summaries import status_at_rest

    def has_ended() -> bool:
        return folder.audit.exists() and status_at_rest(folder) in ("finished", "abandoned")

    if has_ended():
        with locks.attempt(folder.path / "lock", seconds=0) as held:
            if held and has_ended():
                _discard_work(folder)
    elif not folder.begun and _is_stale(folder):
        discard(folder.path)


def _is_stale(folder: RunFolder) -> bool:
    """A folder is made a moment before its lock is taken."""
    began = ages.moment(ages.of_id(folder.id))
    return began is not None and began.timestamp() < time.time() - _BEGINNING and not folder.live


def _shared_trash() -> Path:
    return folders.runs().parent / "trash"
