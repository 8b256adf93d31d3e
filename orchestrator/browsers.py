"""Puts a browser into the sandbox, for a skill that needs one and for the tests that such a skill delivered."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..policies.app import FOLDER, IN_BROWSER
from ..policies.errors import DependencyFailed
from ..sandbox.browser import PROCESSES, VARIABLE, Browser, find_browser
from ..sandbox.environment import Environment
from ..sandbox.images import Imaged
from ..sandbox.isolation import Command, Limits, Sandbox
from .settings import Settings

PLAYWRIGHT = "playwright"
TEST_PACKAGES = (PLAYWRIGHT, "axe-playwright-python")  # what the delivered tests import
_IN_IMAGE = (
    'for b in "$1" /usr/lib/chromium/chromium /opt/google/chrome/chrome chromium chromium-browser google-chrome '
    '/ms-playwright/chromium-*/chrome-linux*/chrome; do command -v "$b" && exit; done'
)


def has_tests(files: Iterable[str]) -> bool:
    return any(f"/{path}".endswith(f"/{FOLDER}/{IN_BROWSER}/conftest.py") for path in files)


def choose(settings: Settings, sandbox: Sandbox, *, required: bool) -> Browser | None:
    try:
        return _of_image(settings, sandbox) if isinstance(sandbox, Imaged) else find_browser(settings.browser)
    except DependencyFailed:
        if required:
            raise
        return None


def _of_image(settings: Settings, sandbox: Sandbox) -> Browser:
    """The machine's own would lack its libraries there."""
    done = sandbox.run(Command(argv=["/bin/sh", "-c", _IN_IMAGE, "sh", settings.browser or "chrome"], cwd=Path(os.sep)))
    if not done.stdout.startswith("/"):
        remedy = f"Give --image one with Python and Chromium. If that is in an unusual place, name it in {VARIABLE}."
        raise DependencyFailed("The Docker image has no browser.", remedy)
    return Browser(Path(done.stdout.strip()))


def equipped(environment: Environment, browser: Browser, sandbox: Sandbox) -> Environment:
    readable = () if isinstance(sandbox, Imaged) else browser.readable
    variables = {**environment.variables, **browser.variables}
    return replace(environment, readable=(*environment.readable, *readable), variables=variables)


def limits_for(environment: Environment, limits: Limits) -> Limits:
    return replace(limits, processes=max(limits.processes, PROCESSES)) if VARIABLE in environment.variables else limits
