"""The fixture `app`, for tests of the running app. `app.json` says how to start it. redfirst rewrites both files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Generator, Iterator

import pytest

from .harness import RunningApp

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="session")
def app_process() -> Iterator[RunningApp]:
    settings = json.loads((HERE / "app.json").read_text(encoding="utf-8"))
    process = RunningApp(settings, (HERE / settings["root"]).resolve())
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


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Leave out the suite's automatic fixtures. They prepare this process, and may mean another thing by `app`."""
    for item in items:
        if HERE in item.path.resolve().parents and hasattr(item, "_fixtureinfo"):
            used = {name: found[-1] for name, found in item._fixtureinfo.name2fixturedefs.items() if found}
            wanted = [name for name, fixture in used.items() if fixture.func.__module__.startswith(f"{__package__}.")]
            wanted += item._fixtureinfo.argnames
            wanted += [name for mark in item.iter_markers("usefixtures") for name in mark.args]
            for name in wanted:  # which grows, by what each asks for
                wanted += [more for more in getattr(used.get(name), "argnames", ()) if more not in wanted]
            item.fixturenames[:] = [name for name in item.fixturenames if name in wanted]


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem: Any) -> Generator[None, Any, None]:
    """Show the app's own output with a failure, since the cause is often there."""
    outcome = yield
    if outcome.excinfo and "app_process" in pyfuncitem.funcargs:
        print(pyfuncitem.funcargs["app_process"].output())
