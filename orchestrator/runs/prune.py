"""`prune`: frees the space of old workspaces and caches. What a live run uses is never touched."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...sandbox.files import remove
from .. import folders
from . import ages, locks
from .results import Pruned, Removal
from .store import TRASH, RunFolder
from .summaries import status_at_rest

# Only what redfirst is known to have made: REDFIRST_CACHE may name a folder that holds other things too.
_CACHES = (
    "environments",
    "environments/trees",
    "environments/choices",
    "environments/trash",
    "index",
    "results",
    "verdicts",
    "bytecode",
)
_ENTRY = re.compile(r"[0-9a-f]{20}|v\d+-python\d+\.\d+\.sqlite(?:-wal|-shm|-journal)?")
_DOWNLOADS = "environments/downloads"
_DOWNLOAD = re.compile(r"[0-9a-f]{64}(\.\w+)*")


def prune(*, older_than: str = "30d", logs: bool = False, dry_run: bool = False) -> Pruned:
    limit = ages.bound("--older-than", older_than)
    before = limit.timestamp() if limit else 0.0
    removed: list[Removal] = []
    notes: list[str] = []
    for folder in RunFolder.every():
        with suppress(FileNotFoundError):  # another prune was faster
            if _of_run(folder, before, logs):
                removed += _prune_run(folder, before, logs, dry_run, notes)
    if folders.cache().is_dir():
        removed += _prune_cache(before, dry_run, notes)
    return Pruned(dry_run=dry_run, removed=tuple(removed), bytes=sum(x.bytes for x in removed), notes=tuple(notes))


def _prune_run(folder: RunFolder, before: float, logs: bool, dry_run: bool, notes: list[str]) -> list[Removal]:
    with locks.attempt(folder.path / "lock", seconds=0.1) as held:
        if not held:
            notes.append(f"Run {folder.id} is running, so it is left alone.")
        if not held or not (found := _of_run(folder, before, logs)):  # it may have gone on before we had the lock
            return []
        paths, what = found
        removals = [Removal(path=str(paths[0]), what=what, bytes=sum(map(_size, paths)))]
        if not dry_run:
            if folder.work.exists():
                remove(folder.trash)
                folder.work.replace(folder.trash)
            for path in paths:
                remove(path)
        return removals


def _of_run(folder: RunFolder, before: float, logs: bool) -> tuple[list[Path], str] | None:
    stamps = [file.stat().st_mtime for file in folder.path.iterdir() if file.suffix in (".json", ".jsonl")]
    if not folder.begun:
        return ([folder.path], "a run that never began") if folder.never_began else None
    old = max(stamps) < before
    status = status_at_rest(folder)
    if old and logs:
        return [folder.path], f"{status} run, with its audit log"
    if (folder.work.exists() or folder.trash.exists()) and (old or status in ("finished", "abandoned")):
        lost = ", which can then not go on" if status in ("waiting", "interrupted", "cancelled") else ""
        return [folder.work, folder.trash], f"workspace of {status} run{lost}"
    return None


def _prune_cache(before: float, dry_run: bool, notes: list[str]) -> list[Removal]:
    trash = folders.cache() / "users" / TRASH
    old = {entry: _size(entry) for entry in _cache_entries() if _last_use(entry) < before}
    with locks.cache_users(tidy=not dry_run) as users:
        if users and old:
            notes.append(f"The cache is left alone while a run uses it: {', '.join(users)}.")
            return []
        if dry_run:
            return _removals(old)
        for entry in old:
            trash.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                entry.replace(trash / f"{os.urandom(4).hex()}-{entry.name}")
            entry.with_suffix(".lock").unlink(missing_ok=True)
    remove(trash)  # slow, so runs do not wait for it
    return _removals(old)


def _removals(sizes: dict[Path, int]) -> list[Removal]:
    """Downloads are many and small, so they are listed as one."""
    downloads = folders.cache() / _DOWNLOADS
    removals: list[Removal] = []
    downloaded: list[int] = []
    for entry, size in sizes.items():
        if entry.parent == downloads:
            downloaded.append(size)
        else:
            removals.append(Removal(path=str(entry), what="cache", bytes=size))
    if downloaded:
        removals.append(Removal(path=str(downloads), what="old downloads", bytes=sum(downloaded)))
    return removals


def _cache_entries() -> Iterator[Path]:
    for name in _CACHES:
        yield from (entry for entry in sorted((folders.cache() / name).glob("*")) if _ENTRY.fullmatch(entry.name))
    yield from (entry for entry in (folders.cache() / _DOWNLOADS).glob("*") if _DOWNLOAD.fullmatch(entry.name))


def _last_use(entry: Path) -> float:
    """Using an entry reads the record at its top. Listing a folder, as we do, says nothing of use."""
    with suppress(FileNotFoundError):
        files = [file for file in entry.iterdir() if file.is_file()] if entry.is_dir() else [entry]
        return max(entry.lstat().st_mtime, 0, *(file.stat().st_atime for file in files))
    return time.time()


def _size(path: Path) -> int:
    total = 0
    below = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    for file in below if path.is_dir() else [path]:
        with suppress(OSError):
            total += file.lstat().st_size
    return total
