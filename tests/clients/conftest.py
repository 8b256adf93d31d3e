import json
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def node_modules():
    """Where `.ci/setup clients` has put the clients that package.json pins."""
    folder = Path(sys.prefix) / "clients" / "node_modules"
    pinned = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    for name, version in pinned.items():
        manifest = folder / name / "package.json"
        if not manifest.exists() or json.loads(manifest.read_text())["version"] != version:
            remedy = "Run `make test-clients`, or `.ci/setup clients`."
            pytest.fail(f"{name} {version} is not in {folder}. {remedy}", pytrace=False)
    return folder
