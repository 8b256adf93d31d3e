"""The sandbox and the Python environment that the settings ask for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..agents.repair import Repairer
from ..sandbox.backends import open_sandbox
from ..sandbox.envs import prepare_environment
from ..sandbox.envs.interpreters import is_version
from . import browsers, folders

if TYPE_CHECKING:
    from ..sandbox.environment import Environment
    from ..sandbox.isolation import Sandbox
    from .context import Context
    from .settings import Settings


def sandbox_for(settings: Settings) -> Sandbox:
    version = settings.python if settings.python and is_version(settings.python) else None
    return open_sandbox(settings.sandbox, image=settings.image, python=version, cache=folders.cache())


def python_environment(context: Context, tree: str) -> Environment:
    """It also serves the tests of the app that earlier runs delivered, so that they count in every comparison."""
    settings = context.settings
    asked = browsers.PLAYWRIGHT in context.packages
    browsing = asked or browsers.has_tests(context.workspace.files(tree))
    browser = browsers.choose(settings, context.sandbox, required=asked) if browsing else None
    packages = {*context.packages, *(settings.app.packages if settings.app else ())}
    environment = prepare_environment(
        context.workspace,
        tree,
        context.sandbox,
        folders.cache(),
        python=settings.python,
        project=settings.project,
        setup=settings.setup,
        extra=sorted(packages | set(browsers.TEST_PACKAGES if browser else ())),
        test_command=settings.test_command,
        repair=Repairer(context.model, settings.max_attempts) if context.model else None,
        base=None if tree == context.workspace.base_tree else context.environment,
        progress=context.note,
    )
    return browsers.equipped(environment, browser, context.sandbox) if browser else environment
