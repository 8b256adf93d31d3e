"""The engine's verdicts, on code and suites that tempt it to wrong ones."""

import pytest
from labs import lab_of

from redfirst.agents.executor.mutation import mutants_of, mutated_tree
from redfirst.agents.executor.mutation.run import trial_of, try_mutants

pytestmark = pytest.mark.slow


def fates_of(lab, *tests, only=lambda mutant: True):
    mutants = [mutant for mutant in mutants_of(lab, lab.tree, ["lib.py"]) if only(mutant)]
    fates = try_mutants(lab, lab.tree, mutants, tests, seconds=200)
    return {mutant: fates[mutant.id] for mutant in mutants}


def statuses(fates):
    return {(mutant.line, mutant.new): fate.status for mutant, fate in fates.items()}


def number(mutant):
    return mutant.operator == "number"


AWKWARD = """
    import functools

    LIMIT = 10
    UNUSED = 20

    def plus_one(function):
        def wrapper(n):
            return function(n) + 1
        return wrapper

    @plus_one
    def twice(n):
        return n * 2

    @functools.lru_cache
    def cached():
        return 30

    def default(n=40):
        return n

    def made():
        return 50

    class Base:
        size = 60

        def area(self):
            return 70

    class Box(Base):
        __side = 3

        @property
        def area(self):
            return super().area() + self.__side + 80

    def unchecked():
        return 90

    def never():
        return 100

    def names():
        return [110]
"""
AWKWARD_TESTS = {
    "test_a.py": """
        import lib
        from lib import twice

        def test_warms():
            assert lib.cached() and lib.unchecked()

        def test_cached():
            assert lib.cached() == 30

        def test_values():
            assert (lib.LIMIT, twice(3), lib.default(), lib.Box.size, lib.Box().area) == (10, 7, 40, 60, 153)
    """,
    "test_b.py": """
        import pytest, lib

        EARLY = lib.made()

        def test_agrees_with_itself():
            assert lib.made() == EARLY

        @pytest.mark.parametrize("n", lib.names())
        def test_named(n):
            assert n == 110
    """,
}


def test_verdicts_are_those_of_real_runs_wherever_the_code_is(tmp_path):
    lab = lab_of(tmp_path, {"lib.py": AWKWARD, **AWKWARD_TESTS})
    fates = fates_of(lab, only=number)
    alive = {mutant.old: fate.status for mutant, fate in fates.items() if fate.status != "killed"}
    assert alive == {"20": "survived", "50": "survived", "90": "survived", "100": "uncovered"}
    assert len(fates) == 14
    for mutant, fate in fates.items():
        run = lab.project.run(tree=mutated_tree(lab, lab.tree, mutant))
        failed = [result.id.partition("[")[0] for result in run.results if result.status != "passed"]
        assert failed == ([fate.by.partition("[")[0]] if fate.by else []), mutant
    named = fates_of(lab, "test_b.py::test_named[110]", only=lambda mutant: mutant.new in ("111", "31"))
    assert [fate.status for fate in named.values()] == ["uncovered", "killed"]


def test_hangs_hogs_exits_and_failed_imports_are_kills_and_harm_nothing_else(tmp_path):
    source = """
        import os, time

        assert_me = {1: "a"}[1]

        def spin(flag):
            while flag == 1:
                pass

        def wait(flag):
            time.sleep(flag == 1 and 9e9)

        def hog(flag, kept):
            while flag == 1:
                kept.append(b"x" * 9_000_000)

        def leave(flag):
            if flag == 1:
                os._exit(0)

        def harmless(flag):
            return flag == 1
    """
    tests = "from lib import *\ndef test_all():\n    spin(0), wait(0), hog(0, []), leave(0), harmless(0)\n"
    lab = lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests})
    fates = fates_of(lab, only=lambda mutant: mutant.new == "!=" or (mutant.line == 3 and number(mutant)))
    assert [fate.status for fate in fates.values()] == ["killed"] * 6 + ["survived"]


def test_no_kill_is_owed_to_a_test_that_fails_flakes_or_depends_on_another(tmp_path):
    source = "".join(f"def {name}():\n    return 1\n" for name in ("red", "flaky", "needy", "leaky", "sound"))
    tests = """
        import pathlib, lib

        STATE = []

        def test_red():
            assert lib.red() == 5

        def test_flaky():  # passes twice, and never again
            lib.flaky()
            tally = pathlib.Path("tally")
            tally.write_text(tally.read_text() + "." if tally.exists() else ".")
            assert len(tally.read_text()) <= 2

        def test_before():
            STATE.append(None)

        def test_needy():
            assert lib.needy() and STATE

        def test_after():
            STATE.append(None)

        def test_leaky():
            STATE.append(lib.leaky())

        def test_victim():
            assert lib.leaky() and 2 not in STATE

        def test_sound():
            assert lib.sound() == 1
    """
    lab = lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests})
    assert [fate.by for fate in fates_of(lab, only=number).values()] == [None] * 4 + ["test_lib.py::test_sound"]
    assert set(trial_of(lab, lab.tree).unsound) == {f"test_lib.py::test_{name}" for name in ("red", "flaky", "needy")}


def test_code_that_runs_only_in_another_process_or_is_imported_late(tmp_path):
    source = "def far():\n    return 1, 2\ndef late():\n    return 3\nSIZE = 4\n"
    tests = """
        import subprocess, sys

        def test_far():
            assert subprocess.check_output([sys.executable, "-c", "import lib; print(lib.far()[0])"]) == b"1\\n"

        def test_late():
            import lib
            assert (lib.late(), lib.SIZE) == (3, 4)
    """
    lab = lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests})
    expected = {(2, "2"): "killed", (2, "3"): "survived", (4, "4"): "killed", (5, "5"): "killed"}
    assert statuses(fates_of(lab, only=number)) == expected


def test_a_file_that_a_test_starts_as_a_script(tmp_path):
    source = (
        "import sys\ndef main():\n    print(1)\n    return 3, 5\nif __name__ == '__main__':\n    sys.exit(main()[0])\n"
    )
    tests = """
        import subprocess, sys

        def test_script():
            done = subprocess.run([sys.executable, "lib.py"], capture_output=True)
            assert (done.stdout, done.returncode) == (b"1\\n", 3)
    """
    lab = lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests})
    assert statuses(fates_of(lab, only=number)) == {(3, "2"): "killed", (4, "4"): "killed", (4, "6"): "survived"}


def test_without_time_nothing_is_claimed_and_what_is_decided_is_not_tried_again(tmp_path):
    lab = lab_of(tmp_path, {"lib.py": "def one():\n    return 1\n"})
    mutants = mutants_of(lab, lab.tree, ["lib.py"])
    found = [{fate.status for fate in try_mutants(lab, lab.tree, mutants, seconds=s).values()} for s in (0, 200, 0)]
    assert found == [{"untried"}, {"uncovered"}, {"uncovered"}]


def test_a_mutant_that_deletes_a_file_kills_no_other(tmp_path):
    source = """
        import os

        def load(flag):
            if flag == 1:
                os.remove("data.txt")
            unused = [10, 20, 30, 40, 50, 60, 70, 80]
            return open("data.txt").read()
    """
    tests = "import lib\ndef test_load():\n    assert lib.load(0) == 'data'\n"
    lab = lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests, "data.txt": "data"})
    fates = fates_of(lab, only=lambda mutant: mutant.new == "!=" or (mutant.line == 6 and number(mutant)))
    assert [fate.status for fate in fates.values()] == ["killed"] + ["survived"] * 8
    assert not trial_of(lab, lab.tree).unsound


def test_defaults_are_judged_as_after_a_fresh_import_however_they_are_read(tmp_path):
    source = """
        import inspect

        def called(a, b=10, *, c=20, d=30):
            return a + b + c

        def looked_at(n=40):
            pass

        def copied(n=50):
            pass

        COPY = inspect.signature(copied).parameters["n"].default
    """
    tests = """
        import lib

        def test_called():
            assert lib.called(0) == 30

        def test_looked_at():
            assert lib.looked_at.__defaults__ == (40,)

        def test_copied():
            assert lib.COPY == 50
    """
    fates = fates_of(lab_of(tmp_path, {"lib.py": source, "test_lib.py": tests}), only=number)
    assert [mutant.old for mutant, fate in fates.items() if fate.status != "killed"] == ["30"]


def test_what_only_pytest_would_call_a_failure_or_a_skip_is_judged_as_pytest_does(tmp_path):
    names = ("warns", "in_finalizer", "logs", "in_subtest", "in_teardown", "skips", "expected", "after_a_long_way")
    source = "".join(f"def {name}():\n    return 1\n" for name in names)
    tests = """
        import logging, time, unittest, warnings
        import pytest, lib

        def test_warns():
            if lib.warns() == 2:
                warnings.warn("two")

        def test_in_finalizer():
            class Brittle:
                def __del__(self):
                    assert lib.in_finalizer() == 1
            Brittle()

        def test_logs():
            logging.warning("%d" * lib.logs(), 1)

        class TestCase(unittest.TestCase):
            def test_in_subtest(self):
                with self.subTest():
                    self.assertEqual(lib.in_subtest(), 1)

        @pytest.fixture
        def checked_afterwards():
            yield
            assert lib.in_teardown() == 1

        def test_in_teardown(checked_afterwards):
            pass

        def test_skips():
            if lib.skips() == 2:
                pytest.skip()

        def test_expected(request):
            if lib.expected() == 2:
                request.applymarker(pytest.mark.xfail)
                assert False

        def test_far():  # long enough for the tracing of lines to be turned off
            until = time.process_time() + 0.15
            while time.process_time() < until:
                pass

        def test_after_a_long_way():
            assert lib.after_a_long_way() == 1
    """
    files = {"lib.py": source, "test_lib.py": tests, "pytest.ini": "[pytest]\nfilterwarnings = error\n"}
    fates = fates_of(lab_of(tmp_path, files), only=number)
    alive = {mutant.function: fate.status for mutant, fate in fates.items() if fate.status != "killed"}
    assert alive == {"skips": "survived", "expected": "survived"}


def test_a_test_that_fails_alone_does_not_hide_its_neighbours_kill_of_a_constant(tmp_path):
    prepares = "import lib\ndef test_prepares():\n    lib.ready = True\n"
    tests = """
        import lib

        def test_needs_another_file():
            assert lib.ready

        def test_limit():  # it runs more of lib.py, and so is tried first
            assert lib.limit() == 10
    """
    source = "LIMIT = 10\ndef limit():\n    return LIMIT\n"
    files = {"lib.py": source, "test_a.py": prepares, "test_m.py": tests, "test_z.py": prepares}
    [fate] = fates_of(lab_of(tmp_path, files), only=number).values()
    assert (fate.status, fate.by) == ("killed", "test_m.py::test_limit")
