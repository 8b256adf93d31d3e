"""What an environment is asked to be, and one build of it."""

import sys
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..backends.protocol import Sandbox, image_of
from ..git.workspace import Workspace
from . import cache as store
from . import declared, given, interpreters, managed, monorepo, needs, steps, toolchains
from .amendment import Amendment
from .build_folders import BuildContext, BuildFailed, ending
from .environment import Environment
from .health import Health
from .project import Project
from .trial import Trial


@dataclass(frozen=True)
class Build:
    context: BuildContext
    environment: Environment
    health: Health | None  # None if it came from the cache


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec:
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    home: Path
    project: Project
    python: str | None
    setup: tuple[str, ...]
    services: tuple[str, ...]
    variables: Mapping[str, str]
    trial: Trial
    base: Environment | None  # the one from before the change on trial
    progress: Callable[[str], None]

    @property
    def as_it_is(self) -> bool:
        return self.python is not None and not interpreters.is_version(self.python)

    @property
    def source(self) -> toolchains.Source:
        return toolchains.Image(self.sandbox, self.home) if image_of(self.sandbox) else toolchains.Host()

    def pythons(self, amendment: Amendment) -> list[str]:
        """The installed versions that redfirst may choose from, the nearest to its own first."""
        if self.python or amendment.python:
            return []
        fitting = [each for each in self.source.versions() if f"{each}.99" in self.project.requires_python]
        return sorted(fitting, key=lambda version: abs(int(version.split(".")[1]) - sys.version_info.minor))

    def key(self, amendment: Amendment) -> str:
        """The same for all trees that can share an environment."""
        toolchain, _ = self.source.toolchain(self.project, self.python or amendment.python)
        scripts = store.scripts_identity(self.project, self.setup)
        commands = [str(candidate.command) for candidate in self.trial.candidates]
        tested = bool(self.trial.test_files)  # with no test, nothing was learned of the command
        parts = (self._identity, toolchain.identity, self.setup, scripts, commands, tested, self.services)
        if self.setup:
            parts = (*parts, steps.FORMAT)
        # What was built without isolation is not offered to a run that asks for isolation.
        return store.digest(*parts, amendment.changes(), self.sandbox.name)

    def build(self, amendment: Amendment, first_tree: str, other_pythons: Callable[[], Sequence[str]] = tuple) -> Build:
        """From the cache if it is there. `first_tree` is the one that it was first built for. Raises OtherPython."""
        toolchain, notes = self.source.toolchain(self.project, self.python or amendment.python)
        context = BuildContext(
            folder=self.home / store.digest(self.key(amendment), first_tree),
            workspace=self.workspace,
            tree=self.tree,
            sandbox=self.sandbox,
            toolchain=toolchain,
            progress=self.progress,
            setup=self.setup,
            amendment=amendment,
            variables={**declared.variables(self.project), **amendment.variables, **self.variables},
        )
        health: Health | None = None

        def build() -> Environment:
            nonlocal health
            environment, health = self._build(context, other_pythons, fits=not notes)
            if notes and (health.fault or not health.imports):
                said = health.fault or next(iter(health.failures.values()))
                remedy = "Install that version, for example with `uv python install`, or name an image that has it."
                raise BuildFailed(f"{notes[0]} With {context.python}, the tests cannot run:\n{ending(said)}\n", remedy)
            return replace(environment, notes=(*notes, *environment.notes))

        environment = store.once(context.folder, self.progress, build)
        return Build(context, environment, health)

    def _build(
        self, context: BuildContext, other_pythons: Callable[[], Sequence[str]], *, fits: bool
    ) -> tuple[Environment, Health]:
        with self._exported() as project:
            start = Environment(
                python=context.python,
                readable=(context.packages, *context.toolchain.folders),
                folder=monorepo.test_folder(project, self.workspace.classes),
                services=self.services,
                as_of=str(context.amendment.as_of or ""),
                python_version=context.amendment.python or "",
            )
            if self.as_it_is:
                built = given.adopt(context, project, start, self.trial)
            else:
                sound_base = self.base if self.base and not self.base.fault else None
                built = managed.Builder(context, project, start, self.trial).build(other_pythons, sound_base, fits=fits)
        context.discard(context.temporary)
        return built

    @cached_property
    def _identity(self) -> str:
        def compute() -> str:
            with self._exported() as project:
                used = needs.usage(project, self.workspace.classes)
                wanted = needs.for_tests(project.name, declared.groups(project), used, packaged=False)
                tests = monorepo.test_folder(project, self.workspace.classes)
                variables = declared.variables(project)
                return store.digest(store.project_identity(project), wanted, used.needs_pytest_7, tests, variables)

        name = store.digest(self.tree, self.project.folder, store.IDENTITY_FORMAT)
        return store.remembered(self.home / "trees" / name, compute)

    @contextmanager
    def _exported(self) -> Generator[Project]:
        """Reading every file is much faster from a folder than through git."""
        with tempfile.TemporaryDirectory(prefix="redfirst-") as folder:
            self.workspace.export(self.tree, Path(folder))
            yield Project(self.project.repo.blobs, lambda path: Path(folder, path).read_bytes(), self.project.folder)
