"""What a run can leave in a sandbox once its processes are gone."""

from __future__ import annotations

import os
import re
import resource
import stat
from contextlib import suppress
from pathlib import Path

_LIMITS = sorted({value for name, value in vars(resource).items() if name.startswith("RLIMIT_")})
# Files under /proc, each with the part of it that must not change.
_TABLES = {
    "sysvipc/shm": rb".+",
    "sysvipc/msg": rb".+",
    "sysvipc/sem": rb".+",
    "self/oom_score_adj": rb".+",
    "self/coredump_filter": rb".+",
    "keys": rb"(?m)^\w+",
    "net/unix": rb"\n",
    "net/sockstat": rb"TCP: inuse \d+|tw \d+",  # a closed connection keeps its port for a minute
}


def folders() -> list[str]:
    """The folders that a cold run finds empty, except for the paths to whatever is mounted below them."""
    return [os.environ["TMPDIR"], os.environ["HOME"], "/dev/shm", "/dev/mqueue"]


def _clear() -> list[object]:
    """Deletes what can be deleted, and describes the rest."""
    left: list[object] = []
    try:
        for folder in folders():
            left += _empty(folder, os.lstat(folder))
    except (OSError, RecursionError) as error:
        left.append(error)  # an error equals nothing else, so the snapshot counts as changed
    return left


def _empty(folder: str, status: os.stat_result) -> list[object]:
    left: list[object] = [(folder, status.st_ino, status.st_mode, _attributes(folder))]
    for entry in list(os.scandir(folder)):
        inner = entry.stat(follow_symlinks=False)
        if inner.st_dev != status.st_dev:  # a mount
            left.append(entry.path)
        elif not stat.S_ISDIR(inner.st_mode):
            Path(entry).unlink()
        else:
            Path(entry).chmod(inner.st_mode | stat.S_IRWXU)
            kept = _empty(entry.path, inner)
            if len(kept) > 1:
                left += kept
            else:
                Path(entry).rmdir()
    return left


def _attributes(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listxattr(folder)
    return []


def clear_and_describe() -> list[object]:
    """Clears the folders, and describes what cannot be put back. A server is replaced once this changes."""
    found = _clear()
    found.append(len(os.listdir("/proc/self/task")))  # noqa: PTH208
    for limit in _LIMITS:
        found.append(resource.getrlimit(limit))
    found.append(os.getpriority(os.PRIO_PROCESS, 0))
    found.append(os.sched_getaffinity(0))
    found.append(os.sched_getscheduler(0))
    for table, pattern in _TABLES.items():
        with suppress(OSError), open(f"/proc/{table}", "rb", buffering=0) as file:  # noqa: PTH123 (half the cost)
            found.append(re.findall(pattern, file.read()))
    return found
