"""Deletes workspaces with nobody waiting for it, and finds those that a killed command left."""

import os
from contextlib import suppress
from pathlib import Path

from ...sandbox import files
from .. import folders
from . import locks
from .store import TRASH, RunFolder

_MOST_SWEPT = 1000


def discard_workspace(folder: RunFolder) -> None:
    """For a run that has ended for good. Its result is saved, so nothing here may fail the command."""
    with suppress(OSError):
        _discard_work(folder)
        _sweep(folder)


def discard(path: Path) -> None:
    """For any other folder among redfirst's state. Its name is free at once."""
    files.discard(path, _shared_trash())


def _discard_work(folder: RunFolder) -> None:
    if folder.work.exists():
        discard(folder.trash)
        folder.work.replace(folder.trash)
    files.remove_in_background(folder.trash)


def _sweep(own: RunFolder) -> None:
    """A command may be killed before it discards its workspace, and so may the process that deletes it."""
    for path in _shared_trash().glob("*"):
        files.remove_in_background(path)
    runs = folders.runs()
    for name in sorted(os.listdir(runs))[-_MOST_SWEPT:]:  # noqa: PTH208
        folder = RunFolder(runs / name)
        if name != own.id and any(os.path.lexists(f"{folder.path}/{part}") for part in ("work", TRASH)):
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
    elif folder.never_began and not folder.live:
        discard(folder.path)


def _shared_trash() -> Path:
    return folders.runs().parent / "trash"
