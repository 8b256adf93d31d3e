"""The climb through sizes, on a machine whose speed varies."""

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
# Quick at every size, but the count of its lines explodes at the last.
EXPLOSIVE = """
from contextlib import contextmanager
from project import spin

@contextmanager
def workload(n):
    yield lambda: spin(1_000_000 if n == 32 else n)
"""
START = "import json, sys; from guest.performance.main import main; main(json.loads(sys.argv[1]))"


def climb(folder, workload):
    request = {
        "order": "climb",
        "workloads": [workload],
        "sizes": [8, 16, 32],
        "counting": None,
        "packages": ["project"],
        "folder": str(folder),
    }
    command = [sys.executable, "-c", START, json.dumps(request)]
    subprocess.run(command, cwd=folder, env={"PYTHONPATH": str(GUEST.parent)}, check=True)
    return json.loads((folder / "answer").read_text())["rungs"]


@pytest.mark.parametrize(("in_call", "in_set_up"), [(0.2, 0), (0, 1.7)])
def test_one_slow_reading_does_not_end_the_climb(tmp_path, in_call, in_set_up):
    rungs = climb(tmp_path, WORKLOAD.format(in_call=in_call, in_set_up=in_set_up))
    assert (tmp_path / "stalled").exists()
    assert [rung["n"] for rung in rungs] == [8, 16, 32]


def test_a_count_too_large_to_profile_is_not_kept_however_quick_the_call(tmp_path):
    (tmp_path / "project.py").write_text("def spin(times):\n    for _ in range(times):\n        pass\n")
    rungs = climb(tmp_path, EXPLOSIVE)
    assert {rung["n"]: "lines" in rung["counts"] for rung in rungs} == {8: True, 16: True, 32: False}
