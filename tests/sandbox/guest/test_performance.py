"""The climb through sizes, on a machine that is busy now and then."""

import json
import subprocess
import sys

import pytest

from redfirst.sandbox import GUEST

# The first reading of n=16 is charged CPU time that the workload does not need.
WORKLOAD = """
import os, time
from contextlib import contextmanager

def stall(n, seconds):
    if seconds and n == 16 and not os.path.exists("stalled"):
        open("stalled", "w").close()
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass

@contextmanager
def workload(n):
    stall(n, {in_set_up})
    yield lambda: stall(n, {in_call})
"""
START = "import json, sys; from guest.performance.main import main; main(json.loads(sys.argv[1]))"


@pytest.mark.parametrize(("in_call", "in_set_up"), [(0.2, 0), (0, 1.7)])
def test_one_slow_reading_does_not_end_the_climb(tmp_path, in_call, in_set_up):
    request = {
        "order": "climb",
        "workloads": [WORKLOAD.format(in_call=in_call, in_set_up=in_set_up)],
        "sizes": [8, 16, 32],
        "counting": None,
        "packages": [],
        "folder": str(tmp_path),
    }
    command = [sys.executable, "-c", START, json.dumps(request)]
    subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": str(GUEST.parent)}, check=True)
    rungs = json.loads((tmp_path / "answer").read_text())["rungs"]
    assert (tmp_path / "stalled").exists()
    assert [rung["n"] for rung in rungs] == [8, 16, 32]
