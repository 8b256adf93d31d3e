"""The test runner that a repo needs, and an environment for it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...agents.code.codebase import Codebase
from ...sandbox.runners.harnesses.suite import Asked, Suite, detect
from ...sandbox.runners.pytest.runner import PytestRunner
from ...sandbox.services import with_services
from .. import folders
from .environments import limits_in, python_environment

if TYPE_CHECKING:
    from ...sandbox.backends.protocol import Sandbox
    from ...sandbox.environments.environment import Environment
    from ...sandbox.runners.protocol import Runner
    from ..graph.context import Context


def environment_for(context: Context, tree: str) -> Environment:
    serving = sandbox_with_services(context)  # a missing server should show before the wait for an environment
    if (suite := _foreign_suite(context)) is None:
        return python_environment(context, tree, serving)
    from ...sandbox.runners.harnesses.install import install

    return install(suite, context.workspace, tree, context.sandbox, folders.cache(), context.note)


def codebase_for(context: Context) -> Codebase:
    if (suite := _foreign_suite(context)) is None:
        environment = context.environment
        return Codebase(context.workspace, environment.import_roots, folders.cache(), environment.base_class)
    from ...agents.code.languages.codebase import ForeignCodebase

    return ForeignCodebase(context.workspace, suite)


def runner_for(context: Context, environment: Environment) -> Runner:
    workspace, settings = context.workspace, context.settings
    sandbox = sandbox_with_services(context)
    if _foreign_suite(context) is None:
        return PytestRunner(
            workspace,
            environment,
            sandbox,
            limits_in(environment, settings),
            test_seconds=settings.test_seconds,
            warm=settings.warm,
        )
    from ...sandbox.runners.harnesses.install import Installed
    from ...sandbox.runners.harnesses.runner import ForeignRunner

    assert isinstance(environment, Installed)
    return ForeignRunner(workspace, environment, sandbox, settings.limits, test_seconds=settings.test_seconds)


def sandbox_with_services(context: Context) -> Sandbox:
    """Where the repo's tests run. The base commit says where they expect their servers."""
    if not context.runs_code or not context.settings.services:
        return context.sandbox
    workspace = context.workspace
    blobs = workspace.blobs(workspace.base_tree)
    read = partial(workspace.read, workspace.base_tree)
    return with_services(context.sandbox, context.settings.services, blobs, read, cache=folders.cache())


def _foreign_suite(context: Context) -> Suite | None:
    if not context.runs_code:
        return None
    settings = context.settings
    asked = Asked(
        runner=settings.runner,
        project=settings.project,
        setup=settings.setup,
        test_command=settings.test_command,
        junit_xml=settings.junit_xml,
    )
    return detect(context.workspace, asked)
