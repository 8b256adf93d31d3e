"""Runs the searches of an app outside the graph, and then the tests that they write."""

import json
import re
import subprocess
import sys
from pathlib import Path

from repos import write

from redfirst.agents.executor.app import Support
from redfirst.agents.test_writer.api.delivery import Findings, files_of
from redfirst.policies.app import App
from redfirst.sandbox import GUEST

APPS = Path(__file__).parent / "http_apps"
STOCK = {
    "start": "uvicorn stock:app --port {port}",
    "reset": "touch {data}/reset",
    "openapi": "/openapi.json",
    "users": [{"name": name, "headers": {"Authorization": f"Bearer key-{name}"}} for name in ("ann", "ben")],
}
BOARD = {
    "start": "flask --app board run --port {port}",
    "reset": "touch {data}/reset",
    "sign_in": {"path": "/login", "form": {"name": "{name}", "password": "{password}"}},
    "users": [{"name": name, "password": "pw"} for name in ("ann", "ben")],
}

# This Python has every tool already, and plugins that would take most of each test run to load.
IN_THIS_PYTHON = {"python": sys.executable, "test_command": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest"}


def support_for(settings, faults=""):
    return Support(app=App(**{"env": {"FAULTS": faults}, **settings}), folder="tests/app_under_test")


def lay_apps(folder):
    write(folder, {file.name: file.read_bytes() for file in APPS.glob("*.py")})


def search(folder, module, settings, faults="", **request):
    """It ends on a count of requests, and never on the clock."""
    usual = {"search_seconds": 3000, "grace": 60, "most": 10, "most_requests": 60, "rules": [], "modules": {}}
    places = {"stage": str(folder), "folder": str(folder), "app": support_for(settings, faults).settings(".")}
    (folder / "request.json").write_text(json.dumps({**usual, **places, **request}))
    subprocess.run([sys.executable, GUEST / "launch.py", module, "request.json"], cwd=folder, check=True, timeout=900)
    answer = json.loads((folder / "answer").read_text())
    return answer.get("found", answer)


def outcomes(folder, found, settings, faults=""):
    """How each delivered test ends under plain pytest."""
    findings = Findings(path="tests/app_under_test/test_it.py", heading="x", findings=found["findings"], tried="")
    write(folder, {**support_for(settings, faults).files(), **files_of(findings, findings.findings)})
    command = [sys.executable, "-m", "pytest", "-v", "--disable-plugin-autoload", findings.path]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900).stdout
    return dict(re.findall(r"::(test_\w+) ([A-Z]+) ", output))
