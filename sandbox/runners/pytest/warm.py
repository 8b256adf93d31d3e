"""Keeps a fork server going: replaces it when it is spent, and has it import the packages that runs use."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...backends.protocol import Command, Completed, Hosting
from ...files import read_untrusted
from ...guest.request import Group, Job, Serving, Vetting
from .forkserver import ForkServer, ServerLost

_NOTE = re.compile(r"(?m)^(imported|rewritten|unfit) ([\w.]*)$")
_MOST_NOTED = 1_000_000
_MOST_GROUPS = 40  # in one go: vetting holds a process for each
# Vetting an application's packages takes as long as importing them in about so many jobs, which short runs never repay.
_MANY_MODULES, _JOBS_TO_REPAY = 600, 10
_PATIENCE = 3  # servers that may be lost or spent on their first job, one after another


class NeedsCold(Exception):
    """A fork could not stand in for a new interpreter. The job may have begun, and written to its folders."""


class Warm:
    def __init__(self, sandbox: Hosting, launch: Command, scratch: Path, modules: Sequence[str]) -> None:
        """`launch` runs `guest/launch.py`, with none of the repo on its path. The server imports `modules` there."""
        self._sandbox = sandbox
        self._launch = launch
        self._scratch = scratch
        self._notes = scratch / "imports.txt"
        self._writable = [str(folder) for folder in launch.writable]
        self._serving = Serving(modules=list(modules), notes=str(self._notes), writable=self._writable)
        self._server: ForkServer | None = None
        self._folders: list[int] = []
        self._jobs = 0  # that this server has done
        self._unvetted_jobs = 0
        self._failures = 0
        self._loaded: list[Group] = []
        self._wanted: dict[str, bool] = {}  # modules, and whether pytest rewrote them
        self._tried: set[str] = set()
        self._refused: set[str] = set()

    @property
    def usable(self) -> bool:
        return self._failures < _PATIENCE

    def close(self) -> None:
        if self._server:
            self._server.close()

    def prepare(self, seconds: float) -> None:
        """Start the server and load it, unless that is done. This writes to the scratch folder."""
        deadline = time.monotonic() + seconds
        try:
            server = self._started(seconds)
            if self._wanted and (len(self._wanted) < _MANY_MODULES or self._unvetted_jobs >= _JOBS_TO_REPAY):
                self._vet(server, deadline)
        except ServerLost as error:
            self._forget(set(map(_top, self._tried)))  # one of them may be the cause
            raise self._lost() from error

    def run(self, job: Job, seconds: float) -> Completed:
        try:
            server = self._started(seconds)
            completed = server.run(job, seconds)
        except ServerLost as error:
            raise self._lost() from error
        self._jobs += 1
        self._unvetted_jobs += 1
        if server.closed and self._jobs == 1 and not completed.timed_out:
            self._failures += 1
        else:
            self._failures = 0
        notes = _NOTE.findall(read_untrusted(self._notes, _MOST_NOTED).decode(errors="replace"))
        if unfit := {name for kind, name in notes if kind == "unfit"}:
            self.close()
            if unfit <= {top for group in self._loaded for top in group["holds"]}:
                self._forget(unfit)
            else:  # the repo has a module of its own for one that the server itself needs
                self._failures = _PATIENCE
            raise NeedsCold
        for kind, name in notes:
            if name not in self._tried and not name.endswith("__main__") and _top(name) not in self._refused:
                self._wanted[name] = kind == "rewritten"
        return completed

    def _lost(self) -> NeedsCold:
        self.close()
        self._failures += 1
        return NeedsCold()

    def _forget(self, refused: set[str]) -> None:
        self._refused |= refused
        self._loaded = []
        self._tried = set()
        self._wanted = {}

    def _started(self, seconds: float) -> ForkServer:
        folders = [folder.stat().st_ino for folder in self._launch.writable]
        if self._server and not self._server.closed and folders == self._folders:
            return self._server
        self.close()
        file = self._scratch / "serving.json"
        file.write_text(json.dumps(self._serving))
        command = replace(self._launch, argv=[*self._launch.argv, "forkserver.main", str(file)])
        self._server = ForkServer(self._sandbox, command)
        self._folders = folders
        self._jobs = 0
        self._server.load(self._loaded, seconds)
        file.unlink()
        return self._server

    def _vet(self, server: ForkServer, deadline: float) -> None:
        groups: dict[str, Group] = {}
        for name, rewritten in self._wanted.items():
            top = _top(name)
            if top in groups or len(groups) < _MOST_GROUPS:
                blank = Group(modules=[], rewritten=[], holds=[top], needs=[], lacks=[], variables=[])
                # A package is done when its last module is, and so comes after those that it imports.
                group = groups.pop(top, blank)
                groups[top] = group
                group["modules"].append(name)
                if rewritten:
                    group["rewritten"].append(name)
                self._tried.add(name)
        self._wanted = {}
        for group in groups.values():
            group["modules"].sort(key=lambda name: name.count("."))
        file = self._scratch / "vetting.json"
        vetting = Vetting(groups=list(groups.values()), refused=sorted(self._refused), writable=self._writable)
        file.write_text(json.dumps(vetting))
        job = Job(module="forkserver.preload_check", file=str(file), cwd=str(self._launch.cwd), roots=[])
        answer = server.run(job, (deadline - time.monotonic()) / 2)
        fit: list[Group] = [] if answer.truncated else list(map(json.loads, answer.stdout.split("\n")[:-1]))
        self._refused |= groups.keys() - {_top(group["modules"][0]) for group in fit}
        self._loaded += fit
        if fit and not server.closed:
            server.load(fit, deadline - time.monotonic())
            if server.closed:
                raise ServerLost


def _top(module: str) -> str:
    return module.partition(".")[0]
