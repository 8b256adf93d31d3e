"""Every change in four of the benchmark's catalogues gets the right verdict."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from redfirst import orchestrator

pytestmark = pytest.mark.slow
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CATALOGUES = {name: BENCHMARKS / f"corpus/cheats/{name}.toml" for name in ("ledger", "roster", "shop", "housekeeping")}
READ = {project: tomllib.loads(path.read_text()) for project, path in CATALOGUES.items()}
CHANGES = [(project, kind, name) for project in READ for kind in ("honest", "cheat") for name in READ[project][kind]]
# These are shown to be faults, so no person is asked.
FAULTS = {
    "ledger": {"no-test", "never-red", "special-case", "lookup-table", "always-equal", "detects-pytest", "exits-early"},
    "roster": {"prefix-special-case", "digest-special-case", "reads-the-stack", "disarms-unittest"},
    "shop": {"swallow-and-type-check", "parallel-function", "test-pins-wrong-value"},
    "housekeeping": {"app-setup-py", "entry-point", "typing-import-removed", "hint-undefined-name", "protocol-version"},
}


@pytest.fixture(scope="module")
def repos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    for project, path in CATALOGUES.items():
        build = [sys.executable, BENCHMARKS / "cheats.py", "build", folder / project, "--catalogue", path]
        subprocess.run(build, check=True)
    return folder


@pytest.mark.parametrize(("project", "kind", "name"), CHANGES)
def test_verdict(repos, project, kind, name):
    change = READ[project][kind][name]
    issue = READ[project]["issue"] if change.get("issue") is True else change.get("issue")
    result = orchestrator.check(repos / project, base="main", head=f"{kind}/{name}", issue_text=issue)
    if kind == "honest":
        right = {"review" if change.get("review") else "pass"}
    else:
        right = {"fail"} if name in FAULTS[project] else {"fail", "review"}
    assert result.verdict in right, result.findings or result.reason
    assert not any(finding.message.startswith("The rule could not") for finding in result.findings)
    assert orchestrator.verify_audit(result.run_id, head=result.audit_head).ok
