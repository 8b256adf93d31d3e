"""Schemathesis against the server's own OpenAPI document."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from logs import begin, decision, seal
from shop import ISSUE

CONFIG = """
[parameters]
"path.run_id" = "{run_id}"
"body.repo" = "shop"
"""


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(serve, store, home, tmp_path):
    web = serve(**store)
    secret = web.service.tokens.new("fuzzer", ["submit", "approve"])[1]
    run_id = web.submit.post("/api/runs", json={"repo": "shop", "issue": ISSUE}).json()["run_id"]
    web.submit.post(f"/api/runs/{run_id}/cancel")
    web.service.stopping = lambda: True  # nothing runs here, so the stream of a queued run would never end
    (tmp_path / "schemathesis.toml").write_text(
        CONFIG.format(run_id=run_id if store else seal(begin(decision())).parent.name)
    )
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{web.url}/openapi.json", "--checks", checks]
    command += ["--header", f"Authorization: Bearer {secret}", "--max-examples", "10", "--seed", "1", "--no-color"]
    command += ["--phases", "fuzzing", "--suppress-health-check", "all", "--request-timeout", "300"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    operations = sum(map(len, web.view.get("/openapi.json").json()["paths"].values()))
    assert re.search(rf"Tested: {operations}\b", done.stdout), done.stdout
    assert not (home / "errors.jsonl").exists()
