"""The fixture `app`, for tests of the running app. `app.json` says how to start it. redfirst rewrites both files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Generator, Iterator

import pytest

from .harness import RunningApp


@pytest.fixture(scope="session")
def app_process() -> Iterator[RunningApp]:
    here = Path(__file__).resolve().parent
    settings = json.loads((here / "app.json").read_text(encoding="utf-8"))
    process = RunningApp(settings, (here / settings["root"]).resolve())
    yield process
    process.stop()


@pytest.fixture
def app(app_process: RunningApp, request: Any) -> Iterator[RunningApp]:
    """The app in its first state. If it stops during a test, that is an error and not a result."""
    app_process.reset()
    app_process.answers = []
    yield app_process
    request.node.user_properties.append(("app_answers", "\n".join(app_process.answers)))
    app_process.check()


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem: Any) -> Generator[None, Any, None]:
    """Show the app's own output with a failure, since the cause is often there."""
    outcome = yield
    if outcome.excinfo and "app_process" in pyfuncitem.funcargs:
        print(pyfuncitem.funcargs["app_process"].output())
