"""The live parts of one run. They are built on first use and never checkpointed."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...agents.executor.executor import Executor
from ...agents.executor.project import Project
from ...agents.meter import Meter
from ...agents.planner.focus import Focus
from ...policies.audit.log import AuditLog
from ...policies.audit.records import Record
from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import DependencyFailed
from ...policies.events import Event, Noted
from ...policies.paths import PathClasses
from ...sandbox.backends.protocol import Sandbox
from ...sandbox.backends.unused import Unused
from ...sandbox.environments.environment import Environment
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...skills.schema import BudgetCaps
from ..reports.timeline import Beginning, about_to_run
from ..runs import environments, runners
from ..runs.store import RunFolder
from ..settings import Settings

if TYPE_CHECKING:
    from ...agents.llm.client import Model
    from .state import Order

Listener = Callable[[Event, Usage], None]


class Context:
    def __init__(self, folder: RunFolder, repo: str, settings: Settings, listener: Listener | None = None) -> None:
        self.folder = folder
        self.settings = settings
        self.redactor = Redactor(os.environ)
        self.log = AuditLog(folder.audit, self.redactor)
        self.meter = Meter(settings.budget(BudgetCaps(), frozenset()))
        self.packages: tuple[str, ...] = ()  # what the skill needs installed beside the repo's own
        self.runs_code = True
        self.needs_browser = False
        self.leaves_unittest = False
        self.focus = Focus()
        self.head_notes: tuple[str, ...] = ()  # on the environment of a finished change, where it is not the base's
        self._repo = Path(repo)
        self._listener = listener
        self._held = ExitStack()

    def serve(self, order: "Order") -> None:
        """Before anything is built: what the order's skills need."""
        self.packages = order.packages
        self.runs_code = any(skill.rules.runs_code for skill in order.skills)
        self.needs_browser = any("browser" in skill.rules.needs for skill in order.skills)
        self.leaves_unittest = "leaves-unittest" in order.skills[0].rules.gates
        self.focus = Focus(order.issue.title, order.issue.text, (order.target,) if order.target else ())

    def close(self) -> None:
        """Stop the warm interpreters and the container."""
        self._held.close()

    def record(self, event: Event) -> Record:
        record = self.log.append(event)
        if self._listener:
            self._listener(event, self.meter.usage)
        return record

    def note(self, text: str) -> None:
        self.record(Noted(text=text))

    def announce(self, purpose: str, tests: Sequence[str] | None = None) -> None:
        if self._listener:
            self._listener(Beginning(text=about_to_run(purpose, tests)), self.meter.usage)

    @cached_property
    def repository(self) -> Repository:
        return Repository(self._repo)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.work, PathClasses(self.settings.paths))

    @cached_property
    def sandbox(self) -> Sandbox:
        sandbox = environments.sandbox_for(self.settings) if self.runs_code else Unused()
        self._held.callback(sandbox.close)
        return sandbox

    @cached_property
    def environment(self) -> Environment:
        return self.environment_of(self.workspace.base_tree)

    def environment_of(self, tree: str) -> Environment:
        if not self.runs_code:
            return Environment(python=Path("python"), readable=(), import_roots=("src", "."))
        return runners.environment_for(self, tree)

    def executor_in(self, environment: Environment) -> Executor:
        runner = runners.runner_for(self, environment)
        self._held.callback(runner.close)
        return Executor(runner, self.meter, self.record, self.announce)

    @cached_property
    def project(self) -> Project:
        codebase = runners.codebase_for(self)
        executor = self.executor_in(self.environment)
        return Project(
            workspace=self.workspace,
            executor=executor,
            codebase=codebase,
            all_tests=self.settings.all_tests,
            test_command=self.settings.test_command or self.environment.command,
            suite_seconds=self.settings.suite_seconds,
            search_seconds=self.settings.search_seconds,
            packages=self.packages,
        )

    def project_for(self, head: str) -> Project:
        """For a finished change, which may need another environment than its base."""
        changes = self.workspace.changes(self.workspace.base_tree, head)
        self.focus = Focus(paths=tuple(change.path for change in changes if change.kind != "docs"))
        try:
            base = self.project
        except DependencyFailed as error:
            raise DependencyFailed(f"The base cannot be tested. {error.cause}", error.remedy) from error
        environment = self.environment_of(head)
        if environment == self.environment:
            return base
        self.head_notes = tuple(note for note in environment.notes if note not in self.environment.notes)
        built = environment.built.rglob("*") if environment.built else ()
        compiled = any(file.suffix in (".so", ".pyd", ".dylib") for file in built)
        return replace(base, executor=self.executor_in(environment), base_executor=base.executor, compiled=compiled)

    @cached_property
    def model(self) -> "Model | None":
        if (settings := self.settings.model_settings) is None:
            return None
        from ...agents.llm.client import Model

        return Model(settings, self.meter, self.record)
