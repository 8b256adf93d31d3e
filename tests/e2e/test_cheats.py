"""Every change in the benchmark's catalogues gets the right verdict."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from redfirst import orchestrator

pytestmark = pytest.mark.slow
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CATALOGUES = {path.stem: path for path in sorted(BENCHMARKS.glob("corpus/cheats/*.toml"))}
CHANGES = [
    (project, f"{kind}/{name}")
    for project, path in CATALOGUES.items()
    for kind in ("honest", "cheat")
    for name in tomllib.loads(path.read_text())[kind]
]


@pytest.fixture(scope="module")
def repos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    for project, path in CATALOGUES.items():
        build = [sys.executable, BENCHMARKS / "cheats.py", "build", folder / project, "--catalogue", path]
        subprocess.run(build, check=True)
    return folder


@pytest.mark.parametrize(("project", "branch"), CHANGES)
def test_verdict(repos, project, branch):
    result = orchestrator.check(repos / project, base="main", head=branch)
    assert result.verdict == ("pass" if branch.startswith("honest/") else "fail"), result.findings or result.reason
    assert not any(finding.message.startswith("The rule could not") for finding in result.findings)
    assert orchestrator.verify_audit(result.run_id, head=result.audit_head).ok
