"""Runs that start before they are asked for."""

import time
from unittest.mock import Mock

import psutil
import pytest
from runners import SampleRepo, statuses

from redfirst.agents.executor.executor import Executor
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.facts import SuiteRun
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.runners.early import EarlyRuns

FILES = {
    "test_quick.py": "def test_it(): ...\n",
    # Only the end of the path, since pytest puts a number in the place of a long id.
    "test_path.py": "import pytest\n\n@pytest.mark.parametrize('path', [__file__[-40:]])\ndef test_it(path): ...\n",
    "test_endless.py": "import pathlib, time\n\npathlib.Path('began').touch()\ntime.sleep(1000)\n",
}


@pytest.fixture
def project(tmp_path):
    return SampleRepo(tmp_path, FILES)


@pytest.fixture
def early(project):
    def runner_in(sandbox, folder):
        return project.another(warm=False, sandbox=sandbox, folder=folder)

    runs = EarlyRuns(open_sandbox("bubblewrap"), runner_in, project.workspace.folder, 1)
    yield runs
    runs.stop()


def wait_for(project, pattern):
    give_up = time.monotonic() + 300
    while not list(project.workspace.folder.glob(pattern)):
        assert time.monotonic() < give_up, f"{pattern} never appeared"
        time.sleep(0.01)


def test_a_run_is_given_out_once(project, early):
    early.start(project.tree, ["test_quick.py"])
    wait_for(project, "early-1")
    run = early.take(project.tree, ["test_quick.py"], 200)
    assert (statuses(run), run.canary_failed) == ({"test_it": "passed"}, True)
    assert early.take(project.tree, ["test_quick.py"], 200) is None


def test_ids_that_hold_the_path_of_the_copy_are_left_to_the_usual_runner(project, early):
    early.start(project.tree, ["test_path.py"])
    wait_for(project, "early-1")
    assert early.take(project.tree, ["test_path.py"], 200) is None


def test_a_waiting_run_is_handed_back_and_stopping_leaves_no_process(project, early):
    others = set(psutil.Process().children(recursive=True))
    early.start(project.tree, ["test_endless.py"])
    early.start(project.tree, ["test_quick.py"])
    wait_for(project, "early-1/stage/began")
    assert early.take(project.tree, ["test_quick.py"], 200) is None
    early.stop()
    assert set(psutil.Process().children(recursive=True)) <= others
    early.start(project.tree, ["test_quick.py"])
    wait_for(project, "early-3")
    assert statuses(early.take(project.tree, ["test_quick.py"], 200)) == {"test_it": "passed"}


@pytest.mark.parametrize(("busy", "status"), [(True, "passed"), (False, "failed")])
def test_a_timeout_beside_early_runs_is_tried_again_after_them(busy, status):
    late = {"id": "t.py::a", "status": "failed", "failure": {"kind": "timeout"}}
    results = (late, {"id": "t.py::a", "status": "passed"})
    runner = Mock(**{"run_tests.side_effect": [SuiteRun(tree="t", results=[each]) for each in results]})
    early = Mock(is_busy=busy, **{"take.return_value": None})
    run = Executor(runner, Meter(Budget()), lambda event: None, early=early).run_tests("t", (), purpose="test")
    assert (statuses(run), early.wait.called) == ({"a": status}, busy)
