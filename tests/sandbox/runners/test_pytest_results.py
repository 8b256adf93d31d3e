"""What a run says of each test."""

import pytest
from runners import SampleRepo, statuses

SOURCE = """
import threading

def at_import():
    return 1

def add(a, b):
    return a + b

def guarded():
    assert False, "inner"

def chained():
    try:
        {}["key"]
    except KeyError as error:
        raise ValueError("outer") from error

class Box:
    def open(self):
        def inner():
            return [x for x in (1, 2)]
        return inner()

    def __repr__(self):
        return "Box"

def threaded():
    thread = threading.Thread(target=add, args=(1, 2))
    thread.start()
    thread.join()

BOX = Box()
"""
TESTS = """
import unittest
import pytest
import calc

@pytest.fixture
def opened():
    return calc.Box().open()

@pytest.fixture
def bad_setup():
    raise OSError("no")

@pytest.fixture
def bad_teardown():
    yield
    raise OSError("no")

@pytest.fixture(scope="module")
def bad_wide_teardown():
    yield
    raise OSError("late")

def test_equal(): assert calc.add(1, 2) == 4
def test_in(): assert "x" in "abc"
def test_is(): assert calc.BOX is None
def test_negated(): assert not 1 == 1
def test_inner_assert(): calc.guarded()
def test_chained(): calc.chained()
def test_raises():
    with pytest.raises(ValueError): pass
def test_warns():
    with pytest.warns(UserWarning): pass
def test_fail(): pytest.fail("said so")
def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
def test_both(bad_teardown): assert 0
def test_skip(): pytest.skip()
@pytest.mark.xfail
def test_xfail(): assert 0
@pytest.mark.xfail
def test_xpass(): pass
@pytest.mark.xfail(strict=True)
def test_strict_xpass(): pass
def test_fixture(opened): pass
def test_thread(): calc.threaded()
def test_import(): import lazy
def test_surrogate(): raise ValueError("a\\udc80b")
def test_exit(): raise SystemExit(2)

class Unit(unittest.TestCase):
    def test_equal(self): self.assertEqual([calc.add(1, 2)], [4])
    def test_in(self): self.assertIn(1, [2])
    def test_none(self): self.assertIsNone(5, "why")
    def test_raises(self): self.assertRaises(ValueError, calc.add, 1, 2)
    def test_sub(self):
        for n in (1, 2, 1):
            with self.subTest(n=n):
                self.assertEqual(n, 1)
    @unittest.skip("no")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
    @unittest.expectedFailure
    def test_xpass(self): pass

class Unready(unittest.TestCase):
    def setUp(self): raise OSError("no")
    def test_it(self): pass

def test_last(bad_wide_teardown): pass
"""


@pytest.fixture(scope="module", params=[False, True], ids=["warm", "cold"])
def run(tmp_path_factory, request):
    files = {"src/calc.py": SOURCE, "src/lazy.py": "import calc\ncalc.at_import()\n", "tests/test_calc.py": TESTS}
    return SampleRepo(tmp_path_factory.mktemp("results"), files, import_roots=("src",)).run(
        trace=True, cold=request.param
    )


def result(run, name):
    return run.result(f"tests/test_calc.py::{name}")


@pytest.mark.parametrize(
    ("name", "kind", "exception", "compared"),
    [
        ("test_equal", "assertion", "AssertionError", ("3", "==", "4")),
        ("test_in", "assertion", "AssertionError", ("'x'", "in", "'abc'")),
        ("test_is", "assertion", "AssertionError", ("Box", "is", "None")),
        ("test_negated", "assertion", "AssertionError", None),
        ("test_inner_assert", "exception", "AssertionError", None),
        ("test_raises", "did-not-raise", "Failed", None),
        ("test_warns", "did-not-raise", "Failed", None),
        ("test_fail", "assertion", "Failed", None),
        ("test_both", "assertion", "AssertionError", None),
        ("test_surrogate", "exception", "ValueError", None),
        ("test_exit", "exception", "SystemExit", None),
        ("Unit::test_equal", "assertion", "AssertionError", ("[3]", "==", "[4]")),
        ("Unit::test_in", "assertion", "AssertionError", ("1", "in", "[2]")),
        ("Unit::test_none", "assertion", "AssertionError", ("5", "is", "None")),
        ("Unit::test_raises", "did-not-raise", "AssertionError", None),
        ("Unit::test_sub", "assertion", "AssertionError", ("2", "==", "1")),
    ],
)
def test_failures_are_told_apart(run, name, kind, exception, compared):
    failed = result(run, name)
    sides = failed.failure.compared
    assert (failed.status, failed.failure.kind, failed.failure.type) == ("failed", kind, exception)
    assert (sides and (sides.left, sides.operator, sides.right)) == compared


def test_other_statuses(run):
    assert {name: status for name, status in statuses(run).items() if status != "failed"} == {
        **dict.fromkeys(["test_setup", "test_teardown", "Unready::test_it", "test_last"], "error"),
        **dict.fromkeys(["test_skip", "Unit::test_skip"], "skipped"),
        **dict.fromkeys(["test_xfail", "Unit::test_xfail"], "xfailed"),
        **dict.fromkeys(["test_xpass", "test_strict_xpass", "Unit::test_xpass"], "xpassed"),
        **dict.fromkeys(["test_fixture", "test_thread", "test_import"], "passed"),
    }
    assert run.canary_failed
    assert not run.unreported
    assert run.model_dump_json()


def test_frames_and_causes(run):
    failure = result(run, "test_chained").failure
    assert [(frame.path, frame.function, frame.origin) for frame in failure.frames] == [
        ("tests/test_calc.py", "test_chained", "tests"),
        ("src/calc.py", "chained", "source"),
    ]
    assert (failure.frames[-1].line, failure.message, failure.causes) == (16, "outer", ("KeyError: 'key'",))
    assert [frame.origin for frame in result(run, "Unit::test_equal").failure.frames] == ["tests"]


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("test_fixture", ["Box.open", "Box.open.<locals>.inner"]),
        ("test_thread", ["add", "threaded"]),
        ("Unit::test_equal", ["add"]),
        ("test_import", []),
        ("test_is", []),  # explaining the assert calls Box.__repr__
    ],
)
def test_calls(run, name, calls):
    assert list(result(run, name).calls) == [f"src/calc.py::{call}" for call in calls]


def test_lines(run):
    assert result(run, "test_equal").lines == {"src/calc.py": (7,)}
    assert result(run, "test_import").lines == {}
