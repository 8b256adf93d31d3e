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
from ...policies.approvals import Actor
from ...policies.audit.log import AuditLog
from ...policies.audit.records import Record
from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Event, Noted
from ...policies.paths import PathClasses
from ...sandbox.backends.protocol import Sandbox
from ...sandbox.backends.unused import Unused
from ...sandbox.environments.amendment import Amendment
from ...sandbox.environments.environment import Environment
from ...sandbox.environments.rebuilds import MOST_REBUILDS, Rebuild
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...sandbox.runners.harnesses.suite import Suite
from ...sandbox.runners.protocol import Runner
from ...sandbox.runners.stored import StoredRuns
from ...skills.schema import BudgetCaps
from .. import acting, folders
from ..settings import Settings
from . import environments, runners
from .announcements import Announced, Warned, about_to_run
from .environments import Needs
from .money import check_price
from .store import RunFolder

if TYPE_CHECKING:
    from ...agents.llm.client import Model

Listener = Callable[[Event, Usage], None]


class Context:
    def __init__(
        self,
        folder: RunFolder,
        repo: str,
        settings: Settings,
        listener: Listener | None = None,
        needs: Needs | None = None,
        *,
        limits_dollars: bool = False,
    ) -> None:
        self.folder = folder
        self.repo = repo
        self.settings = settings
        self.redactor = Redactor(os.environ)
        self.log = AuditLog(folder.audit, self.redactor)
        self.meter = Meter(settings.budget(BudgetCaps(), frozenset()))
        self.needs = needs or Needs()
        self.head_notes: tuple[str, ...] = ()  # on the environment of a finished change, where it is not the base's
        self.rebuilds: tuple[Rebuild, ...] = ()
        self.cancelled_by: Actor | None = None
        self._listener = listener
        self._limits_dollars = limits_dollars
        self._held = ExitStack()
        if on_run := acting.current().on_run:
            on_run(folder.id)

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
            self._listener(Announced(text=about_to_run(purpose, tests)), self.meter.usage)

    @cached_property
    def repository(self) -> Repository:
        return Repository(Path(self.repo))

    def copy_repo(self, base: str, *, also: Sequence[str] = (), checkout: bool = False) -> Workspace:
        """Makes the private clone, with the commit `base` and any in `also`."""
        classes = PathClasses(self.settings.paths)
        return Workspace.create(self.repository, base, self.folder.work, classes, also=also, checkout=checkout)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.work, PathClasses(self.settings.paths))

    @cached_property
    def sandbox(self) -> Sandbox:
        sandbox = environments.sandbox_for(self.settings) if self.needs.runs_code else Unused()
        self._held.callback(sandbox.close)
        return sandbox

    @cached_property
    def environment(self) -> Environment:
        return self.environment_of(self.workspace.base_tree)

    def environment_of(self, tree: str) -> Environment:
        if not self.needs.runs_code:
            return Environment(python=Path("python"), readable=(), import_roots=("src", "."))
        serving = self._test_sandbox()  # a missing server should show before the wait for an environment
        if (suite := self._suite()) is not None:
            from ...sandbox.runners.harnesses.install import install

            return install(suite, self.workspace, tree, self.sandbox, folders.cache(), self.note)
        return environments.python_environment(
            self.workspace,
            tree,
            self.settings,
            self.needs,
            sandbox=self.sandbox,
            serving=serving,
            model=self.model,
            base=None if tree == self.workspace.base_tree else self.environment,
            progress=self.note,
        )

    def rebuild(self, asked: Amendment) -> str:
        """Gives the rest of the run the versions that its model asks for. Returns why not, if it does not."""
        if len(self.rebuilds) >= MOST_REBUILDS:
            return f"A run may ask for at most {MOST_REBUILDS} repairs."
        rebuild = Rebuild(asked=asked)
        try:
            self.go_on((*self.rebuilds, rebuild))
        except (BadInput, DependencyFailed) as error:
            rebuild = Rebuild(asked=asked, failure=self.redactor.text(error.cause.strip()[:1000]))
            self.go_on((*self.rebuilds, rebuild))
        else:
            self.folder.forget("work/shared-runs")
        self.note(rebuild.note)
        return rebuild.failure

    def go_on(self, rebuilds: tuple[Rebuild, ...]) -> None:
        """In the environment that these lead to. The project is changed in place, since an agent may be holding it."""
        before = self.needs
        self.needs = replace(before, requests=tuple(each.asked for each in rebuilds if not each.failure))
        if self.needs != before:
            try:
                self.environment = self.environment_of(self.workspace.base_tree)
            except BaseException:
                self.needs = before
                raise
            self.project.move_to(self.executor_in(self.environment), self._stored_runs())
        self.rebuilds = rebuilds

    def runner_in(self, environment: Environment) -> Runner:
        runner = runners.runner_for(self._suite(), self.workspace, environment, self._test_sandbox(), self.settings)
        self._held.callback(runner.close)
        return runner

    def executor_in(self, environment: Environment) -> Executor:
        early = None
        if self._suite() is None:
            early = runners.early_runs_for(self.workspace, environment, self._test_sandbox(), self.settings)
        if early:
            self._held.callback(early.stop)
        return Executor(self.runner_in(environment), self.meter, self.record, self.announce, early)

    def _stored_runs(self) -> StoredRuns | None:
        return runners.stored_runs_for(self.environment, self.sandbox, self.settings)

    def _suite(self) -> Suite | None:
        return runners.detect_suite(self.workspace, self.settings) if self.needs.runs_code else None

    def _test_sandbox(self) -> Sandbox:
        if not self.needs.runs_code:
            return self.sandbox
        return environments.sandbox_with_services(self.sandbox, self.workspace, self.settings)

    @cached_property
    def project(self) -> Project:
        codebase = runners.codebase_for(self._suite(), self.workspace, self.environment)
        executor = self.executor_in(self.environment)
        return Project(
            workspace=self.workspace,
            executor=executor,
            codebase=codebase,
            all_tests=self.settings.all_tests,
            test_command=self.settings.test_command or self.environment.command,
            suite_seconds=self.settings.suite_seconds,
            search_seconds=self.settings.search_seconds,
            since=self.needs.since,
            packages=self.needs.packages,
            stored=self._stored_runs() if codebase.language == "python" else None,
            verdicts=runners.stored_verdicts_for(self.repo, self.environment, self.sandbox, self.settings),
            folder=self.environment.project_folder,
        )

    def project_for(self, head: str) -> Project:
        """For a finished change, which may need another environment than its base."""
        changes = self.workspace.changes(self.workspace.base_tree, head)
        changed = tuple(change.path for change in changes if change.kind != "docs")
        self.needs = replace(self.needs, focus=Focus(paths=changed))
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
        return replace(
            base,
            executor=self.executor_in(environment),
            base_executor=base.executor,
            verdicts=runners.stored_verdicts_for(self.repo, environment, self.sandbox, self.settings),
            compiled=compiled,
            releases=(self.environment.release.partition("==")[2], environment.release.partition("==")[2]),
            ship=environment.ship,
        )

    @cached_property
    def model(self) -> "Model | None":
        if (settings := self.settings.model_settings) is None:
            return None
        from ...agents.llm.client import Model

        model = Model(settings, self.meter, self.record)
        if (text := check_price(model, limited=self._limits_dollars)) and self._listener:
            self._listener(Warned(text=text), self.meter.usage)
        return model
