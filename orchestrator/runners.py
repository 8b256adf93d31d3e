"""The test runner that a repo needs, and an environment for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..sandbox.pytest_runner import PytestRunner
from .environments import python_environment

if TYPE_CHECKING:
    from ..sandbox.environment import Environment
    from ..sandbox.runner import Runner
    from .context import Context


def environment_for(context: Context, tree: str) -> Environment:
    return python_environment(context, tree)


def runner_for(context: Context, environment: Environment) -> Runner:
    settings = context.settings
    return PytestRunner(
        context.workspace,
        environment,
        context.sandbox,
        settings.limits,
        test_seconds=settings.test_seconds,
        warm=settings.warm,
    )
