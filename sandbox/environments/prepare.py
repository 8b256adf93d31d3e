"""The Python environment in which a repo's tests run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...policies.errors import BadInput, DependencyFailed
from ...policies.paths import is_python_test
from ..backends.protocol import Limits, Sandbox
from ..git.workspace import Workspace
from . import command_line, monorepo, overlay, rebuilds, recipes
from .amendment import Amendment
from .candidates import GIVEN, Candidate, candidates
from .command_line import SuiteCommand
from .environment import Environment
from .managed import UNBUILT
from .project import Project
from .recipes import Repair
from .spec import EnvironmentSpec
from .trial import Trial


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
    only_pytest: bool = False,
    services: Sequence[str] = (),
    serving: Sandbox | None = None,
    near: Callable[[], Sequence[str]] = tuple,
    limits: Limits | None = None,
    repair: Repair | None = None,
    requests: Sequence[Amendment] = (),
    base: Environment | None = None,
    progress: Callable[[str], None],
) -> Environment:
    """`python` is a version to build with, or the path of an environment to use as it is.

    `extra` names packages that a skill needs beside the repo's own. `near` gives the test files nearest to the work.
    `serving` is the sandbox with its `services`. `requests` are those of a run's model for other versions.
    `base` is the environment from before a change on trial. What the change broke is neither mended nor passed over.
    """
    if base and not _note(base, recipes.AMENDED):
        repair = None
    repo = _repo(workspace, tree)
    old_repo = _repo(workspace, workspace.base_tree)
    given = command_line.parse(test_command, repo) if test_command else None
    located = monorepo.locate(repo, project, workspace.classes, near=given.folder if given else None)
    # A change cannot choose the command that judges it, unless the base has none that runs.
    was_tested = any(is_python_test(path, workspace.classes) for path in old_repo.blobs)
    holds = base is not None and not base.fault and was_tested
    commands = _commands(given, old_repo.at(located.folder) if holds else located, only_pytest)
    trial = Trial(
        workspace=workspace,
        tree=tree,
        sandbox=sandbox,
        serving=serving or sandbox,
        limits=limits or Limits(),
        candidates=commands,
        required=base.command if base and holds else None,
        find_near=near,
    )
    spec = EnvironmentSpec(
        workspace=workspace,
        tree=tree,
        sandbox=sandbox,
        home=cache.resolve() / "environments",
        project=located,
        python=python,
        setup=tuple(setup),
        services=tuple(sorted(services)),
        variables=given.variables if given else {},
        trial=trial,
        base=base,
        progress=progress,
    )
    try:
        build = recipes.fulfil(spec, cache.resolve() / "recipes", repair)
        build = rebuilds.rebuilt(spec, build, requests)
        environment = overlay.with_packages(build.context, build.environment, sorted(extra))
    except OSError as error:
        raise DependencyFailed(
            f"The environment cannot be built: {error}.", f"Check that {cache} is writable and its disk is not full."
        ) from error
    if base and (failure := _note(environment, UNBUILT)) and not _note(base, UNBUILT):
        raise DependencyFailed(f"{failure}\n", "It did before the change: mend the change.")
    if base and holds:  # a change that stops the set-up has still been made to a project that needs one
        environment = replace(environment, framework=base.framework, base_class=base.base_class)
    return environment


def _repo(workspace: Workspace, tree: str) -> Project:
    return Project(workspace.blobs(tree), partial(workspace.read, tree))


def _commands(given: SuiteCommand | None, project: Project, only_pytest: bool) -> list[Candidate]:
    if given is None:
        return candidates(project, only_pytest=only_pytest)
    start = project.repo.at(given.folder) if given.folder else project
    script = command_line.script_of(given)
    if script and not any(each.in_repo(script) in project.repo.blobs for each in (start, project.repo)):
        remedy = "Give its path from the project's folder, or start the command with `cd FOLDER &&`."
        raise BadInput(f"`test_command` runs {script}, which is no committed file of the repo.", remedy)
    return [Candidate(given, GIVEN)]


def _note(environment: Environment, start: str) -> str:
    return next((note for note in environment.notes if note.startswith(start)), "")
