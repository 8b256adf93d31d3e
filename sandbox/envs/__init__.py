"""The Python environment in which a repo's tests run."""

import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..environment import Environment
from ..isolation import Sandbox
from ..workspace import Workspace
from . import cache as store
from . import declared, given, interpreters, managed, needs
from .project import Project
from .workshop import Workshop, remove


def prepare_environment(
    workspace: Workspace,
    tree: str,
    sandbox: Sandbox,
    cache: Path,
    *,
    python: str | None = None,
    progress: Callable[[str], None],
) -> Environment:
    """`python` is a version to build with, or the path of an environment to use as it is."""
    project = Project(workspace.blobs(tree), partial(workspace.read, tree))
    interpreter, notes = _interpreter(project, python)
    as_it_is = python is not None and not interpreters.is_version(python)
    try:
        home = cache.resolve() / "environments"
        identity = store.remembered(home / "trees" / store.digest(tree), partial(_identity, workspace, tree))
        # What was built without isolation is not offered to a run that asks for isolation.
        folder = home / store.digest(identity, store.python_identity(interpreter, with_packages=as_it_is), sandbox.name)
        shop = Workshop(
            folder=folder, workspace=workspace, tree=tree, sandbox=sandbox, python=interpreter, progress=progress
        )
        environment = store.load(folder) or _build(shop, as_it_is=as_it_is)
    except OSError as error:
        raise DependencyFailed(
            f"The environment cannot be built: {error}.", f"Check that {cache} is writable and its disk is not full."
        ) from error
    return replace(environment, notes=(*notes, *environment.notes))


def _interpreter(project: Project, python: str | None) -> tuple[Path, list[str]]:
    if python is not None:
        return (interpreters.by_version if interpreters.is_version(python) else interpreters.by_path)(python), []
    if found := interpreters.fitting(project.requires_python):
        return found, []
    return interpreters.own(), [f"The project asks for Python {project.requires_python}, which is not installed."]


@contextmanager
def _exported(workspace: Workspace, tree: str) -> Generator[Project]:
    """Reading every file is much faster from a folder than through git."""
    with tempfile.TemporaryDirectory(prefix="redfirst-") as folder:
        workspace.export(tree, Path(folder))
        yield Project(workspace.blobs(tree), lambda path: Path(folder, path).read_bytes())


def _identity(workspace: Workspace, tree: str) -> str:
    with _exported(workspace, tree) as project:
        used = needs.usage(project, workspace.classes)
        wanted = needs.for_tests(project.name, declared.groups(project), used, packaged=False)
        return store.digest(store.project_identity(project), wanted)


def _build(shop: Workshop, *, as_it_is: bool) -> Environment:
    """A virtual environment cannot be moved, so it is built in place and its record is written last."""
    from filelock import FileLock, Timeout

    lock = FileLock(shop.folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        shop.progress("Waiting for another run that builds the same environment")
        lock.acquire()
    try:
        return store.load(shop.folder) or _build_locked(shop, as_it_is=as_it_is)
    finally:
        lock.release()


def _build_locked(shop: Workshop, *, as_it_is: bool) -> Environment:
    remove(shop.folder)
    shop.folder.mkdir()
    try:
        with _exported(shop.workspace, shop.tree) as project:
            if as_it_is:
                environment = given.adopt(shop, project)
            else:
                environment = managed.build(shop, project, needs.usage(project, shop.workspace.classes))
        remove(shop.temporary)
    except BaseException:
        remove(shop.folder)
        raise
    store.publish(shop.folder, environment)
    return environment
