"""The sandbox and the Python environment that the settings ask for."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...agents.executor.repair import Repairer
from ...agents.planner.focus import nearest_tests
from ...policies.app import drives_a_browser
from ...policies.errors import DependencyFailed
from ...sandbox.backends.registry import open_sandbox
from ...sandbox.environments.environment import Environment
from ...sandbox.environments.interpreters import is_version
from ...sandbox.environments.prepare import prepare_environment
from ...sandbox.runners import browser
from .. import folders

if TYPE_CHECKING:
    from ...sandbox.backends.protocol import Limits, Sandbox
    from ..graph.context import Context
    from ..settings import Settings


def sandbox_for(settings: Settings) -> Sandbox:
    version = settings.python if settings.python and is_version(settings.python) else None
    return open_sandbox(settings.sandbox, image=settings.image, python=version, cache=folders.cache())


def python_environment(context: Context, tree: str, serving: Sandbox) -> Environment:
    """It also serves the tests of the app that earlier runs delivered, so that they count in every comparison."""
    settings = context.settings
    browsing = context.needs_browser or any(map(drives_a_browser, context.workspace.files(tree)))
    packages = {*context.packages, *(settings.app.packages if settings.app else ())}
    environment = prepare_environment(
        context.workspace,
        tree,
        context.sandbox,
        folders.cache(),
        python=settings.python,
        project=settings.project,
        setup=settings.setup,
        extra=sorted(packages | set(browser.PACKAGES if browsing else ())),
        test_command=settings.test_command,
        only_pytest=settings.runner == "pytest",
        services=settings.services,
        serving=serving,
        near=lambda: nearest_tests(context.workspace, context.focus, folders.cache()),
        limits=settings.limits,
        repair=Repairer(context.model, settings.max_attempts) if context.model else None,
        base=None if tree == context.workspace.base_tree else context.environment,
        progress=context.note,
    )
    if context.leaves_unittest and environment.program and not environment.framework:
        environment = replace(environment, command="pytest", program=(), base_class="")
    try:
        return browser.equip(environment, context.sandbox) if browsing else environment
    except DependencyFailed as error:
        if context.needs_browser:
            raise
        return replace(environment, notes=(*environment.notes, f"The tests that need a browser cannot run. {error}"))


def require_browser(sandbox: Sandbox) -> str:
    """The program, seen to start. This needs no environment, so a lack shows before one is built."""
    return browser.equip(Environment(python=Path("python"), readable=()), sandbox).variables[browser.VARIABLE]


def limits_in(environment: Environment, settings: Settings) -> Limits:
    processes = max(settings.processes, browser.PROCESSES * (browser.VARIABLE in environment.variables))
    return replace(settings.limits, processes=processes)
