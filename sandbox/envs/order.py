"""One tree's environment: from the cache, or else built."""

import tempfile
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ..environment import Environment
from ..images import image_of
from ..isolation import Sandbox
from ..workspace import Workspace
from . import cache as store
from . import declared, extensions, given, interpreters, managed, monorepo, needs, toolchains
from .amendment import Amendment
from .files import remove
from .project import Project
from .workshop import Workshop


@dataclass(frozen=True, kw_only=True)
class Order:
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    home: Path
    project: Project
    python: str | None
    setup: tuple[str, ...]
    extra: tuple[str, ...] = ()
    variables: Mapping[str, str]
    progress: Callable[[str], None]

    @property
    def as_it_is(self) -> bool:
        return self.python is not None and not interpreters.is_version(self.python)

    @property
    def source(self) -> toolchains.Source:
        return toolchains.Image(self.sandbox, self.home) if image_of(self.sandbox) else toolchains.Host()

    def environment(self, amendment: Amendment) -> Environment:
        python = self.python or amendment.python
        toolchain, notes = self.source.toolchain(self.project, python)
        scripts = store.scripts_identity(self.project, self.setup)
        parts = (self._identity, toolchain.identity, self.setup, scripts, self.variables, amendment.changes())
        shop = Workshop(
            # What was built without isolation is not offered to a run that asks for isolation.
            folder=self.home / store.digest(*parts, self.sandbox.name, *self.extra),
            workspace=self.workspace,
            tree=self.tree,
            sandbox=self.sandbox,
            toolchain=toolchain,
            progress=self.progress,
            setup=self.setup,
            extra=self.extra,
            amendment=amendment,
            variables={**declared.variables(self.project), **amendment.variables, **self.variables},
        )
        environment = store.once(shop.folder, self.progress, partial(self._build, shop))
        if self.project.folder != ".":
            notes.append(f"The project is in {self.project.folder}.")
        rebuild = extensions.rebuilder(shop, self.project, environment)
        return replace(environment, notes=(*notes, *environment.notes), rebuild=rebuild)

    def _build(self, shop: Workshop) -> Environment:
        with self._exported() as project:
            start = Environment(
                python=shop.python,
                readable=(shop.packages, *shop.toolchain.folders),
                folder=monorepo.test_folder(project, self.workspace.classes),
            )
            if self.as_it_is:
                environment = given.adopt(shop, project, start)
            else:
                environment = managed.build(shop, project, start, needs.usage(project, self.workspace.classes))
        remove(shop.temporary)
        return environment

    @cached_property
    def _identity(self) -> str:
        def compute() -> str:
            with self._exported() as project:
                used = needs.usage(project, self.workspace.classes)
                wanted = needs.for_tests(project.name, declared.groups(project), used, packaged=False)
                tests = monorepo.test_folder(project, self.workspace.classes)
                return store.digest(store.project_identity(project), wanted, tests, declared.variables(project))

        return store.remembered(self.home / "trees" / store.digest(self.tree, self.project.folder), compute)

    @contextmanager
    def _exported(self) -> Generator[Project]:
        """Reading every file is much faster from a folder than through git."""
        with tempfile.TemporaryDirectory(prefix="redfirst-") as folder:
            self.workspace.export(self.tree, Path(folder))
            yield Project(self.project.repo.blobs, lambda path: Path(folder, path).read_bytes(), self.project.folder)
