import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

NO_DOCKER = "The Docker sandbox is NOT TESTED"


def pytest_configure():
    # As in the `redfirst` command: imports make many objects, and no garbage.
    gc.set_threshold(100_000)
    # Each core has a worker already, so PyTorch's threads would only spin while they wait for each other.
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Environments are built once for all tests, and all xdist workers."""
    if kept := os.environ.get("TEST_ENVIRONMENT_CACHE"):
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "environments"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, shared_cache, monkeypatch):
    """No test sees the developer's settings, skills, keys, runs or Docker engine."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("REDFIRST_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "CLAUDE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REDFIRST_HOME", str(folder))
    monkeypatch.setenv("REDFIRST_CACHE", str(shared_cache))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "xdg"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / "claude"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/no-engine")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a pytest that a test starts needs none of ours
    return folder


@pytest.fixture(scope="session")
def _engine():
    from docker_engine import NoEngine, engine_with_image

    with ExitStack() as stack:
        try:
            yield stack.enter_context(engine_with_image())
        except NoEngine as error:
            pytest.skip(f"{NO_DOCKER}: {error}")


@pytest.fixture
def engine(_engine, home, monkeypatch):
    """A real Docker engine, with an image that has Python."""
    monkeypatch.setenv("DOCKER_HOST", _engine.host)
    return _engine


def pytest_terminal_summary(terminalreporter):
    reasons = [str(report.longrepr[-1]) for report in terminalreporter.stats.get("skipped", ())]
    if without := [reason.removeprefix("Skipped: ") for reason in reasons if NO_DOCKER in reason]:
        terminalreporter.write_line(
            f"{without[0]}. {len(without)} tests did not run; see docs/reference/sandbox.md.", red=True
        )


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_other_languages.py", "test_browser_runs.py"))
