import os
from pathlib import Path

import pytest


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
        if name.startswith(("REDFIRST_", "OPENAI_", "ANTHROPIC_", "OLLAMA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REDFIRST_HOME", str(folder))
    monkeypatch.setenv("REDFIRST_CACHE", str(shared_cache))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "xdg"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/no-engine")
    return folder
