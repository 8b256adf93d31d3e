"""Limits on a whole process tree. The kernel's own count memory per process, and do not count root's forks."""

from collections.abc import Callable
from contextlib import suppress

import psutil

from .protocol import Limits

_LAUNCHERS = 2  # the back end's own processes are not charged to the command


class Watchdog:
    """Watches the descendants of a launcher. The launcher adopts orphans, so no process can leave its tree."""

    def __init__(self, launcher: int, limits: Limits) -> None:
        self._launcher = launcher
        self._limits = limits
        self._parents: dict[int, int] = {}
        self._descendants: dict[int, psutil.Process] = {}

    def exceeded(self) -> str | None:
        """The limit that the processes are over, in words."""
        self._refresh()
        if self._total(psutil.Process.num_threads) > self._limits.processes + _LAUNCHERS:
            return f"{self._limits.processes} processes and threads"
        allowed = self._limits.memory_mb * 2**20
        # Resident size is cheap to read, but counts a page once for each fork that shares it.
        if self._total(_resident) > allowed and self._total(_proportional) > allowed:
            return f"{self._limits.memory_mb} MB of memory"
        return None

    def _refresh(self) -> None:
        """Only processes that are new since the last look are read."""
        alive = set(psutil.pids())
        self._descendants = {pid: process for pid, process in self._descendants.items() if pid in alive}
        self._parents = {
            pid: parent for pid, parent in self._parents.items() if pid in alive and (parent in alive or parent == 0)
        }
        new: dict[int, psutil.Process] = {}
        for pid in alive - self._parents.keys():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                self._parents[pid] = process.ppid()
                new[pid] = process
        self._descendants |= {pid: process for pid, process in new.items() if self._descends(pid)}

    def _descends(self, pid: int) -> bool:
        seen: set[int] = set()
        while pid != self._launcher and pid not in self._descendants:
            if pid in seen or pid not in self._parents:
                return False
            seen.add(pid)
            pid = self._parents[pid]
        return True

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for process in self._descendants.values():
            with suppress(psutil.Error):
                total += measure(process)
        return total


def _resident(process: psutil.Process) -> int:
    return process.memory_info().rss


def _proportional(process: psutil.Process) -> int:
    try:
        return getattr(process.memory_full_info(), "pss", 0) or _resident(process)
    except psutil.AccessDenied:
        return _resident(process)
