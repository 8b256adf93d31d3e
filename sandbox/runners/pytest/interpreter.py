"""The environment's Python in the sandbox: a fork of a warm one where that is allowed, or else a new one."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ... import GUEST
from ...backends.protocol import Command, Completed, Hosting, Limits, Sandbox
from ...environments.environment import Environment
from ...guest.request import Compilation, Job
from ..protocol import Start
from .warm import Warm

_STEADY = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONNOUSERSITE": "1"}
# Runs its first argument, shows what that printed only if it fails, and then becomes the rest.
_FIRST = """said=$(eval "$1" 2>&1) || { printf '`%s` failed:\\n%s\\n' "$1" "$said" >&2; exit 1; }; shift; exec "$@" """

_PRELOADED: Mapping[Start, Sequence[str]] = {"bare": (), "pytest": ("plugin.session", "plugin.warm_up")}


class Python:
    def __init__(
        self, environment: Environment, sandbox: Sandbox, limits: Limits, stage: Path, scratch: Path, *, warm: bool
    ) -> None:
        self._environment = environment
        self._sandbox = sandbox
        self._stage = stage
        self._scratch = scratch
        roots = (*environment.import_roots, *environment.paths)
        self._roots = list(dict.fromkeys(os.path.normpath(stage / root) for root in roots))
        self._launch = Command(
            argv=[str(environment.python), str(GUEST / "launch.py")],
            cwd=stage,
            env={**_STEADY, **environment.variables},
            readable=(*environment.readable, GUEST),
            writable=(stage, scratch),
            limits=limits,
        )
        self._warm: dict[Start, Warm] = {}
        if warm and not environment.before and isinstance(sandbox, Hosting):
            self._warm = {name: Warm(sandbox, self._launch, scratch, names) for name, names in _PRELOADED.items()}

    def close(self) -> None:
        for warm in self._warm.values():
            warm.close()

    def prepare(self, start: Start) -> None:
        """What a warm start takes once, so that no run's time is spent on it. Raises NeedsCold."""
        if (warm := self._warm.get(start)) and warm.usable:
            warm.prepare(self._launch.limits.seconds)

    def run(
        self, module: str, file: Path, seconds: float, start: Start, variables: Mapping[str, str] | None = None
    ) -> Completed:
        """Call a module of `guest` on a request, or with no module run the file. Raises NeedsCold."""
        cwd = Path(os.path.normpath(self._stage / self._environment.folder))
        if not cwd.is_dir() or cwd.resolve() != cwd:  # a tree need not have the project's folder
            cwd = self._stage
        if (warm := self._warm.get(start)) and warm.usable and not variables:
            return warm.run(Job(module=module, file=str(file), cwd=str(cwd), roots=self._roots), seconds)
        launch = self._launch
        path = os.pathsep.join(filter(None, [*self._roots, launch.env.get("PYTHONPATH")]))
        argv = [*launch.argv, module, str(file)] if module else [launch.argv[0], str(file)]
        if steps := self._environment.before:
            argv = ["/bin/sh", "-c", _FIRST, "sh", " && ".join(steps), *argv]
        command = replace(
            launch,
            argv=argv,
            cwd=cwd,
            env={**launch.env, **(variables or {}), "PYTHONPATH": path},
            limits=replace(launch.limits, seconds=seconds),
        )
        return self._sandbox.run(command)

    def compile(self, jobs: list[Compilation]) -> None:
        file = self._scratch / "request.json"
        file.write_text(json.dumps(jobs))
        argv = [*self._launch.argv, "precompile", str(file)]
        self._sandbox.run(replace(self._launch, argv=argv, cwd=self._scratch, writable=(self._scratch,)))
