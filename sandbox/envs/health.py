"""Trying an environment on a copy of the tree, with no network."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..environment import Environment
from ..isolation import Command, Limits
from .project import table
from .workshop import BuildFailed, Workshop, ending

_MOST_MODULES = 20
_NO_TESTS = ("--noconftest", "-c", os.devnull, "--rootdir=.", "--ignore-glob=*")


@dataclass(frozen=True, kw_only=True)
class Health:
    modules: Sequence[str]
    failures: Mapping[str, str]  # of imports, by module
    errors: Mapping[str, str] = field(default_factory=dict[str, str])  # of collection, by file
    stopped: str = ""  # why pytest did not get as far as collecting
    collected: int = 0

    @property
    def imports(self) -> bool:
        return not self.failures or len(self.failures) < len(self.modules)

    @property
    def faults(self) -> tuple[int, bool, int]:
        """Lower is better."""
        return len(self.failures), bool(self.stopped), len(self.errors)

    @property
    def messages(self) -> list[str]:
        return [*self.failures.values(), *self.errors.values(), *filter(None, [self.stopped])]

    @property
    def fault(self) -> str:
        """Why no test at all is collected, where the suite has some."""
        errors = [f"{path}: {error}" for path, error in list(self.errors.items())[:10]]
        return "" if self.collected else "\n".join(filter(None, [self.stopped, *errors]))

    def notes(self) -> list[str]:
        notes = [f"`import {name}` fails: {ending(error, 1)}" for name, error in self.failures.items()]
        if self.stopped:
            notes.append(f"pytest cannot collect the suite: {ending(self.stopped, 2)}")
        if self.errors:
            path, error = next(iter(self.errors.items()))
            notes.append(f"{len(self.errors)} test file(s) cannot be collected, such as {path}: {error}")
        return notes

    def require_imports(self, context: Sequence[str] = ()) -> None:
        if not self.imports:
            name, error = next(iter(self.failures.items()))
            raise BuildFailed(
                "\n".join([f"The project does not import (`import {name}`):", ending(error), *context, ""]),
                "Pass `--python` the path of an environment in which it works, or the Python version that it needs, "
                "or give the commands that it lacks in `setup`.",
            )


class Trial:
    def __init__(self, shop: Workshop, environment: Environment) -> None:
        self._shop = shop
        self._environment = environment
        self._copy = shop.staged()

    def imports(self, modules: Sequence[str]) -> Health:
        modules = modules[:_MOST_MODULES]
        facts, output = self.probe("imports", *modules)
        failures = table(facts, "failures") if "failures" in facts else dict.fromkeys(modules, output)
        return Health(modules=modules, failures=failures)

    def health(self, modules: Sequence[str]) -> Health:
        health = self.imports(modules)
        if not health.imports:
            return health
        facts, output = self.probe("collect")
        if "collected" not in facts and "slow" not in facts:
            facts, output = self.probe("collect", "-o", "addopts=")
        return Health(
            modules=health.modules,
            failures=health.failures,
            errors=table(facts, "errors"),
            stopped="" if "collected" in facts or "slow" in facts else output,
            collected=facts.get("collected", 0),
        )

    def pytest_failure(self, *, plugins: Sequence[str] | None = None) -> str:
        """Why pytest 7 or later does not start even without the repo's tests; empty if it does."""
        only = [word for plugin in plugins or () for word in ("-p", plugin)]
        env = {} if plugins is None else {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        facts, output = self.probe("collect", *_NO_TESTS, *only, env=env)
        return "" if "collected" in facts and "has_pytest" in facts else output

    def probe(self, *arguments: str, env: Mapping[str, str] | None = None) -> tuple[dict[str, Any], str]:
        environment = self._environment
        paths = [str(self._copy / root) for root in environment.import_roots]
        paths += filter(None, [environment.variables.get("PYTHONPATH")])
        command = Command(
            argv=[str(environment.python), "-c", Path(__file__).with_name("probe.py").read_text(), *arguments],
            cwd=self._copy / environment.folder,
            env={
                **environment.variables,
                "PYTHONPATH": ":".join(paths),
                "NO_COLOR": "1",
                "REDFIRST_TREE": str(self._copy),
                **(env or {}),
            },
            readable=environment.readable,
            writable=[self._copy],
            limits=Limits(seconds=30 if arguments[0] == "collect" else 120),
        )
        result = self._shop.sandbox.run(command)
        facts: dict[str, Any] = {"slow": True} if result.timed_out else {}
        for line in result.stdout.splitlines():
            if line.startswith("redfirst-probe "):
                with suppress(ValueError):
                    facts |= table(json.loads(line.partition(" ")[2]))
        return facts, ending(result.stderr) or f"Python ended with exit code {result.exit_code}."
