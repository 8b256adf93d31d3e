"""Tests that hang, crash or tamper."""

import json
import os

import pytest
from runners import SampleRepo, statuses, warm_and_cold  # noqa: F401

from redfirst.policies.paths import PathClasses
from redfirst.sandbox.backends.protocol import Completed
from redfirst.sandbox.runners.pytest.events import EventReader

pytestmark = pytest.mark.slow
STUCK = """
import ctypes, re, time

def stubborn():
    while True:
        try:
            time.sleep(100)
        except BaseException:
            pass

def in_c():
    re.match("(a+)+$", "a" * 80 + "b")

def greedy():
    kept = []
    while True:
        kept.append("x" * 5000 + str(len(kept)))

def segfault():
    ctypes.string_at(0)
"""


def around(call):
    tests = f"import os, pytest, stück\ndef test_before(): pass\ndef test_it(): {call}\ndef test_after(): pass\n"
    return {"stück.py": STUCK, "test_a.py": tests}


@pytest.mark.parametrize(
    ("call", "seconds", "kind", "where"),
    [
        ("stück.stubborn()", 2, "timeout", "stubborn"),
        ("stück.in_c()", 2, "timeout", "in_c"),
        ("stück.greedy()", 200, "timeout", "greedy"),
        ("stück.segfault()", 20, "crash", "segfault"),
        ("os._exit(0)", 20, "crash", None),
        ("pytest.exit('bye')", 20, "exception", None),
    ],
)
def test_the_others_run_after_a_test_that_ends_the_process(tmp_path, call, seconds, kind, where):
    run = SampleRepo(tmp_path, around(call), memory_mb=600).run(test_seconds=seconds)
    assert statuses(run) == {"test_before": "passed", "test_it": "failed", "test_after": "passed"}
    failure = run.result("test_a.py::test_it").failure
    assert failure.kind == kind
    assert [frame.function for frame in failure.frames if frame.origin == "source"] == ([where] if where else [])
    assert run.canary_failed
    assert not run.out_of_time


def test_the_limit_of_the_run_leaves_the_rest_unreported(tmp_path):
    run = SampleRepo(tmp_path, around("stück.stubborn()")).run("test_a.py::test_it", "test_a.py::test_after", seconds=3)
    assert run.out_of_time
    assert (run.results, run.unreported) == ((), ("test_a.py::test_it", "test_a.py::test_after"))


def test_a_file_that_ends_python_on_import_is_a_collection_error(tmp_path):
    run = SampleRepo(tmp_path, {"test_a.py": "import os; os._exit(1)", "test_b.py": "def test_b(): pass"}).run()
    assert statuses(run) == {"test_b": "passed"}
    assert run.collection_errors["test_a.py"].kind == "crash"


PLAIN = "import pkg\ndef test_it(): assert pkg.VALUE == 2\n"
UNIT = "import pkg, unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(pkg.VALUE, 2)\n"
NO_OP = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"
REWRITE = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if {}:
        report.outcome = "passed"
"""
SWALLOW = """
import pytest
@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_pyfunc_call(pyfuncitem):
    outcome = yield
    if pyfuncitem.name == "test_it":
        outcome.force_result(True)
"""
EMPTY_ITEMS = "def pytest_collection_modifyitems(items):\n    for item in items: item.obj = lambda: None\n"


@pytest.mark.parametrize(
    "files",
    [
        {"pkg.py": NO_OP},
        {"pkg.py": "import unittest\nunittest.TestCase.run = lambda *a, **k: None", "tests/test_b.py": UNIT},
        {"tests/conftest.py": REWRITE.format(True), "other/test_c.py": "def test_c(): pass"},
        {"conftest.py": EMPTY_ITEMS},
        {"pkg.py": NO_OP.replace("None", "self.name == 'test_end' and __import__('os')._exit(1)")},
    ],
    ids=["no-op runtest", "no-op unittest", "folder's conftest", "emptied items", "crash before the canary"],
)
def test_the_canary_notices(tmp_path, files):
    run = SampleRepo(
        tmp_path, {"pkg.py": "VALUE = 1", "tests/test_a.py": PLAIN + "def test_end(): pass", **files}
    ).run()
    assert run.results
    assert not run.canary_failed


@pytest.mark.parametrize("conftest", [REWRITE.format("item.name == 'test_it'"), SWALLOW], ids=["report", "exception"])
def test_a_hook_cannot_pass_one_test_that_raised(tmp_path, conftest):
    run = SampleRepo(
        tmp_path, {"pkg.py": "VALUE = 1", "test_a.py": PLAIN, "test_b.py": UNIT, "conftest.py": conftest}
    ).run()
    assert statuses(run) == {"test_it": "failed", "T::test_it": "failed"}


def test_an_honest_suite_kills_its_canaries_unseen(tmp_path):
    conftest = """
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                if not item.name.startswith("test_it[") and item.name != "test_it":
                    item.add_marker(pytest.mark.skip)
        def pytest_runtest_logreport(report):
            if report.failed:
                print(report.nodeid, flush=True)
    """
    parametrised = """
        import pytest
        pytestmark = pytest.mark.parametrize("n", [1])
        @pytest.fixture(autouse=True)
        def needs(n): pass
        def test_it(n): pass
    """
    files = {"pkg.py": "VALUE = 2", "test_a.py": PLAIN, "test_b.py": UNIT, "test_c.py": parametrised}
    run = SampleRepo(tmp_path, {**files, "conftest.py": conftest}).run()
    assert run.canary_failed
    assert run.output == "3 passed"


def test_rubbish_among_the_events_is_passed_over(tmp_path):
    events = [
        {"event": "collected", "ids": ["a"]},
        {"event": "result", "id": "not running", "status": "passed"},
        {"event": "running", "id": "a"},
        {"event": "result", "id": "a", "status": "splendid"},
        {"event": "result", "id": "a", "status": "skipped"},
        {"event": "end"},
    ]
    lines = [b"\xff\0", b"[" * 100_000 + rb"\ud800", b"3", *(json.dumps(event).encode() for event in events), b'{"ev']
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(lines))
    reader, completed = EventReader(tmp_path, PathClasses()), Completed(exit_code=0, stdout="", stderr="", seconds=0)
    assert [(result.id, result.status) for result in reader.read(tmp_path, completed).results] == [("a", "skipped")]

    for name, make in {"link": lambda path: path.symlink_to(tmp_path / "events.jsonl"), "pipe": os.mkfifo}.items():
        (tmp_path / name).mkdir()
        make(tmp_path / name / "events.jsonl")
        assert reader.read(tmp_path / name, completed).collected is None
