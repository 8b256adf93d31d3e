"""The test runner that a repo needs. A `suite` of None means that its tests are Python's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...agents.code.codebase import Codebase
from ...sandbox.runners.harnesses.suite import Asked, Suite, detect
from ...sandbox.runners.pytest.runner import PytestRunner
from .. import folders
from .environments import limits_in

if TYPE_CHECKING:
    from ...sandbox.backends.protocol import Sandbox
    from ...sandbox.environments.environment import Environment
    from ...sandbox.git.workspace import Workspace
    from ...sandbox.runners.protocol import Runner
    from ..settings import Settings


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
        limits = limits_in(environment, settings)
        return PytestRunner(
            workspace, environment, sandbox, limits, test_seconds=settings.test_seconds, warm=settings.warm
        )
    from ...sandbox.runners.harnesses.install import Installed
    from ...sandbox.runners.harnesses.runner import ForeignRunner

    assert isinstance(environment, Installed)
    return ForeignRunner(workspace, environment, sandbox, settings.limits, test_seconds=settings.test_seconds)
