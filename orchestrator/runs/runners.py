"""The test runner that a repo needs. A `suite` of None means that its tests are Python's."""

from __future__ import annotations

from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...agents.code.codebase import Codebase
from ...sandbox.backends.protocol import Concurrent, image_of
from ...sandbox.environments.cache import digest
from ...sandbox.guest.forks import cores
from ...sandbox.runners.early import EarlyRuns
from ...sandbox.runners.harnesses.suite import Asked, Suite, detect
from ...sandbox.runners.pytest.runner import PytestRunner
from ...sandbox.runners.pytest.stored_bytecode import StoredBytecode
from ...sandbox.runners.stored import StoredRuns, identity
from ...sandbox.runners.stored_verdicts import StoredVerdicts
from .. import folders
from .environments import limits_in

if TYPE_CHECKING:
    from pathlib import Path

    from ...sandbox.backends.protocol import Sandbox
    from ...sandbox.environments.environment import Environment
    from ...sandbox.git.workspace import Workspace
    from ...sandbox.runners.protocol import Runner
    from ..settings import Settings

_BYTECODE_FORMAT = 1
_MOST_AT_ONCE = 3  # each may use the whole limit of memory


def detect_suite(workspace: Workspace, settings: Settings) -> Suite | None:
    asked = Asked(
        runner=settings.runner,
        project=settings.project,
        setup=settings.setup,
        test_command=settings.test_command,
        junit_xml=settings.junit_xml,
    )
    return detect(workspace, asked)


def codebase_for(suite: Suite | None, workspace: Workspace, environment: Environment) -> Codebase:
    if suite is None:
        return Codebase(workspace, environment.import_roots, folders.cache(), environment.base_class)
    from ...agents.code.languages.codebase import ForeignCodebase

    return ForeignCodebase(workspace, suite)


def runner_for(
    suite: Suite | None, workspace: Workspace, environment: Environment, sandbox: Sandbox, settings: Settings
) -> Runner:
    if suite is None:
        return _pytest_runner(workspace, environment, sandbox, settings, warm=settings.warm)
    from ...sandbox.runners.harnesses.install import Installed
    from ...sandbox.runners.harnesses.runner import ForeignRunner

    assert isinstance(environment, Installed)
    return ForeignRunner(workspace, environment, sandbox, settings.limits, test_seconds=settings.test_seconds)


def early_runs_for(
    workspace: Workspace, environment: Environment, sandbox: Sandbox, settings: Settings
) -> EarlyRuns | None:
    """For a Python suite. None where runs would share something: one core, a service, or a build of extensions."""
    if cores() < 2 or not isinstance(sandbox, Concurrent) or environment.services or environment.rebuild:
        return None

    def runner_in(sandbox: Sandbox, folder: Path) -> Runner:
        return _pytest_runner(workspace, environment, sandbox, settings, warm=False, folder=folder)

    return EarlyRuns(sandbox, runner_in, workspace.folder, min(cores(), _MOST_AT_ONCE))


def stored_runs_for(environment: Environment, sandbox: Sandbox, settings: Settings) -> StoredRuns | None:
    """For a Python suite."""
    if not _hides_the_cache(sandbox):
        return None
    return StoredRuns(folders.cache() / "results", partial(_conditions, environment, sandbox, settings))


def stored_verdicts_for(
    repo: str, environment: Environment, sandbox: Sandbox, settings: Settings
) -> StoredVerdicts | None:
    """None where the source is compiled too, since no tracer sees what then runs."""
    if not _hides_the_cache(sandbox) or environment.rebuild:
        return None
    return StoredVerdicts(folders.cache() / "verdicts", repo, partial(_conditions, environment, sandbox, settings))


def _conditions(environment: Environment, sandbox: Sandbox, settings: Settings) -> object:
    limits = (limits_in(environment, settings), settings.test_seconds)
    place = (sandbox.name, image_of(sandbox), settings.services, settings.warm)
    return [version("redfirst"), identity(environment), limits, place, settings.paths]


def _pytest_runner(
    workspace: Workspace,
    environment: Environment,
    sandbox: Sandbox,
    settings: Settings,
    *,
    warm: bool,
    folder: Path | None = None,
) -> PytestRunner:
    bytecode = None
    if _hides_the_cache(sandbox):
        key = digest(_BYTECODE_FORMAT, identity(environment), image_of(sandbox))
        bytecode = StoredBytecode(folders.cache() / "bytecode" / key)
    return PytestRunner(
        workspace,
        environment,
        sandbox,
        limits_in(environment, settings),
        test_seconds=settings.test_seconds,
        warm=warm,
        folder=folder,
        bytecode=bytecode,
    )


def _hides_the_cache(sandbox: Sandbox) -> bool:
    """With no sandbox, the repo's code could write what a later run would believe."""
    return sandbox.name not in ("none", "unused")
