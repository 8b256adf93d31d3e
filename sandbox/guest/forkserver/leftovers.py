"""What a run can leave in a sandbox once its processes are gone."""

from __future__ import annotations

import os
import re
import resource
import stat
from contextlib import suppress
from pathlib import Path

_LIMITS = sorted({value for name, value in vars(resource).items() if name.startswith("RLIMIT_")})
_TABLES = {
    **dict.fromkeys(("sysvipc/shm", "sysvipc/msg", "sysvipc/sem"), rb".+"),
    **dict.fromkeys(("self/oom_score_adj", "self/coredump_filter"), rb".+"),
    "keys": rb"(?m)^\w+",
    "net/unix": rb"\n",
    "net/sockstat": rb"TCP: inuse \d+|tw \d+",  # a closed connection keeps its port for a minute
}


def folders() -> list[str]:
    """Those that a cold run finds empty, but for the way to whatever is mounted below them."""
    return [os.environ["TMPDIR"], os.environ["HOME"], "/dev/shm", "/dev/mqueue"]


def _clear() -> list[object]:
    """Delete what can be, and describe the rest."""
    left: list[object] = []
    try:
        for folder in folders():
            left += _empty(folder, os.lstat(folder))
    except (OSError, RecursionError) as error:
        left.append(error)  # which equals nothing else
    return left


def _empty(folder: str, about: os.stat_result) -> list[object]:
    left: list[object] = [(folder, about.st_ino, about.st_mode, _attributes(folder))]
    for entry in list(os.scandir(folder)):
        inner = entry.stat(follow_symlinks=False)
        if inner.st_dev != about.st_dev:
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


def survey() -> list[object]:
    """Clear the folders, and describe what cannot be put back. A server that finds it changed gives way."""
    found: list[object] = [*_clear(), len(os.listdir("/proc/self/task"))]  # noqa: PTH208
    found += [resource.getrlimit(limit) for limit in _LIMITS]
    found += [os.getpriority(os.PRIO_PROCESS, 0), os.sched_getaffinity(0), os.sched_getscheduler(0)]
    for table, pattern in _TABLES.items():
        with suppress(OSError), open(f"/proc/{table}", "rb", buffering=0) as file:  # noqa: PTH123 (half the cost)
            found.append(re.findall(pattern, file.read()))
    return found
