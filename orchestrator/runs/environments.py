"""The sandbox and the Python environment that the settings ask for."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...agents.executor.repair import Repairer
from ...agents.planner.focus import Focus, nearest_tests
from ...policies.app import drives_a_browser
from ...policies.errors import DependencyFailed
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...sandbox.backends.registry import open_sandbox
from ...sandbox.environments.environment import Environment
from ...sandbox.environments.interpreters import is_version
from ...sandbox.environments.prepare import prepare_environment
from ...sandbox.runners import browser
from ...sandbox.services import with_services
from .. import folders

if TYPE_CHECKING:
    from collections.abc import Callable

    from ...agents.llm.client import Model
    from ...sandbox.backends.protocol import Limits, Sandbox
    from ...sandbox.environments.amendment import Amendment
    from ...sandbox.git.workspace import Workspace
    from ..settings import Settings
    from .order import Order


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What the work asks of its environment, beyond the settings."""

    packages: tuple[str, ...] = ()  # to install beside the repo's own
    runs_code: bool = True
    browser: bool = False
    pytest: bool = False  # to run the tests, whatever the project uses now
    focus: Focus = field(default_factory=Focus)
    requests: tuple[Amendment, ...] = ()  # of the run's model, for other versions
    since: str | None = None  # see `Order`

    @classmethod
    def of(cls, order: Order) -> Needs:
        return cls(
            packages=order.packages,
            runs_code=any(skill.rules.runs_code for skill in order.skills),
            browser=any("browser" in skill.rules.needs for skill in order.skills),
            pytest=has_trait(order.skills[0].rules.gates, Trait.NEEDS_PYTEST),
            focus=Focus(order.issue.title, order.issue.text, (order.target,) if order.target else ()),
            since=order.since,
        )


def sandbox_for(settings: Settings) -> Sandbox:
    version = settings.python if settings.python and is_version(settings.python) else None
    return open_sandbox(settings.sandbox, image=settings.image, python=version, cache=folders.cache())


def sandbox_with_services(sandbox: Sandbox, workspace: Workspace, settings: Settings) -> Sandbox:
    """Where the repo's tests run. The base commit says where they expect their servers."""
    if not settings.services:
        return sandbox
    blobs = workspace.blobs(workspace.base_tree)
    read = partial(workspace.read, workspace.base_tree)
    return with_services(sandbox, settings.services, blobs, read, cache=folders.cache())


def python_environment(
    workspace: Workspace,
    tree: str,
    settings: Settings,
    needs: Needs,
    *,
    sandbox: Sandbox,
    serving: Sandbox,
    model: Model | None,
    base: Environment | None,
    progress: Callable[[str], None],
) -> Environment:
    """It also serves the tests of the app that earlier runs delivered, so that they count in every comparison."""
    browsing = needs.browser or any(map(drives_a_browser, workspace.files(tree)))
    packages = {*needs.packages, *(settings.app.packages if settings.app else ())}
    environment = prepare_environment(
        workspace,
        tree,
        sandbox,
        folders.cache(),
        python=settings.python,
        project=settings.project,
        setup=settings.setup,
        extra=sorted(packages | set(browser.PACKAGES if browsing else ())),
        test_command=settings.test_command,
        only_pytest=settings.runner == "pytest",
        services=settings.services,
        serving=serving,
        near=lambda: nearest_tests(workspace, needs.focus, folders.cache()),
        limits=settings.limits,
        repair=Repairer(model, settings.max_attempts) if model else None,
        requests=needs.requests,
        base=base,
        progress=progress,
    )
    if needs.pytest and environment.program and not environment.framework:
        environment = replace(environment, command="pytest", program=(), base_class="")
    try:
        return browser.equip(environment, sandbox) if browsing else environment
    except DependencyFailed as error:
        if needs.browser:
            raise
        return replace(environment, notes=(*environment.notes, f"The tests that need a browser cannot run. {error}"))


def require_browser(sandbox: Sandbox) -> str:
    """The program, seen to start. This needs no environment, so a lack shows before one is built."""
    return browser.equip(Environment(python=Path("python"), readable=()), sandbox).variables[browser.VARIABLE]


def limits_in(environment: Environment, settings: Settings) -> Limits:
    processes = settings.processes
    if browser.VARIABLE in environment.variables:
        processes = max(processes, browser.PROCESSES)
    return replace(settings.limits, processes=processes)
