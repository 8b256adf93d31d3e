"""The Python environment in which a repo's tests run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..environment import Environment
from ..isolation import Sandbox
from ..workspace import Workspace
from . import command_line, monorepo, recipes
from .managed import UNBUILT
from .order import Order
from .project import Project
from .recipes import Repair


def prepare_environment(
    workspace: Workspace,
    tree: str,
    sandbox: Sandbox,
    cache: Path,
    *,
    python: str | None = None,
    project: str | None = None,
    setup: Sequence[str] = (),
    extra: Sequence[str] = (),
    test_command: str | None = None,
    repair: Repair | None = None,
    base: Environment | None = None,
    progress: Callable[[str], None],
) -> Environment:
    """`python` is a version to build with, or the path of an environment to use as it is.

    `extra` names packages that a skill needs beside the repo's own.
    `base` is the environment from before a change on trial. What the change broke is neither mended nor passed over.
    """
    if base and not _note(base, recipes.AMENDED):
        repair = None
    repo = Project(workspace.blobs(tree), partial(workspace.read, tree))
    line = command_line.parse(test_command, repo) if test_command else command_line.Pytest()
    located = monorepo.locate(repo, project, workspace.classes, near=line.folder)
    order = Order(
        workspace=workspace,
        tree=tree,
        sandbox=sandbox,
        home=cache.resolve() / "environments",
        project=located,
        python=python,
        setup=tuple(setup),
        extra=tuple(sorted(extra)),
        variables=line.variables,
        progress=progress,
    )
    try:
        environment = recipes.fulfil(order, cache.resolve() / "recipes", repair)
    except OSError as error:
        raise DependencyFailed(
            f"The environment cannot be built: {error}.", f"Check that {cache} is writable and its disk is not full."
        ) from error
    if base and (failure := _note(environment, UNBUILT)) and not _note(base, UNBUILT):
        raise DependencyFailed(f"{failure}\n", "It did before the change: mend the change.")
    return replace(environment, folder=line.folder or environment.folder, pytest_arguments=line.arguments)


def _note(environment: Environment, start: str) -> str:
    return next((note for note in environment.notes if note.startswith(start)), "")
