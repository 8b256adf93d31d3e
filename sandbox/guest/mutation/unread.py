"""Asks the kernel which of the repo's files nothing has read. It also knows of C code and of other processes."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Iterator


class Unread:
    """Of the files other than Python source."""

    def __init__(self, stage: Path, scratch: Path) -> None:
        self._stage = stage
        self._before: dict[Path, tuple[int, int]] = {}
        probe = scratch / "probe"
        probe.write_text("read me")
        _mark_unread(probe)
        before = _times(probe)
        probe.read_text()
        if _times(probe) == before:  # this file system does not record reading
            return
        for file in _data_files(stage):
            with suppress(OSError):
                _mark_unread(file)
                self._before[file] = _times(file)

    def paths(self) -> list[str]:
        unread: list[str] = []
        for file, before in self._before.items():
            with suppress(OSError):
                if _times(file) == before:
                    unread.append(str(file.relative_to(self._stage)))
        return unread


def _data_files(stage: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(stage):
        files = (Path(folder, name) for name in names if not name.endswith((".py", ".pyc")))
        yield from (file for file in files if not file.is_symlink())


def _mark_unread(file: Path) -> None:
    """Linux records only the first reading after a change, and git may have been first."""
    about = file.stat()
    if about.st_atime_ns >= about.st_mtime_ns:
        os.utime(file, ns=(0, about.st_mtime_ns))


def _times(file: Path) -> tuple[int, int]:
    about = file.stat()
    return about.st_atime_ns, about.st_ctime_ns
