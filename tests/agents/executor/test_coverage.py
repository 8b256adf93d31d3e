"""Targets, and coverage by test."""

import json
import subprocess
import sys

import pytest
from labs import lab_of

from redfirst.agents.executor import targets
from redfirst.agents.executor.coverage import coverage_of
from redfirst.agents.executor.strength import Spot, branches
from redfirst.policies.errors import BadInput
from redfirst.sandbox.runners.protocol import Conditions

pytestmark = pytest.mark.slow
CALC = """
    import contextlib

    def sign(n):
        if (n > 0 and
                n != 7):
            return 1
        for _ in range(2):  # pragma: no branch
            if n < 0:
                return -1
            with contextlib.suppress(KeyError):
                if n == 0:
                    return 0

    def odd(n):
        if n == 3:  # never mind
            return True
        if n:
            print(n)
"""
TESTS = """
    import pytest
    from calc import odd, sign

    @pytest.mark.parametrize("n", [1, 0])
    def test_sign(n):
        assert sign(n) == n

    def test_odd():
        assert odd(0) is None
"""


def test_totals_are_those_of_plain_coverage_whatever_the_repo_configures(tmp_path):
    files = {"calc.py": CALC, "test_calc.py": TESTS, ".coveragerc": "[report]\nexclude_also = never mind\n"}
    hostile = {
        ".coveragerc": files[".coveragerc"] + "[run]\nomit = calc.py\nparallel = true\ndynamic_context = test_function",
        "pytest.ini": "[pytest]\naddopts = --cov=calc --cov-fail-under=100\nfilterwarnings = error",
    }
    lab = lab_of(tmp_path, files)
    found = coverage_of(lab, lab.tree, ["calc.py"])
    for words in (["run", "--branch", "-m", "pytest", "--disable-plugin-autoload"], ["json"]):
        subprocess.run([sys.executable, "-m", "coverage", *words], cwd=tmp_path / "repo", check=True)
    plain = json.loads((tmp_path / "repo/coverage.json").read_text())["files"]["calc.py"]
    totals = plain["summary"]
    assert (branches(found.covered), branches(found.possible)) == (totals["covered_branches"], totals["num_branches"])
    missing = {*((line, None) for line in plain["missing_lines"]), *map(tuple, plain["missing_branches"])}
    assert {spot[1:] for spot in found.possible - found.covered} == missing != set()
    assert found.by_test["test_calc.py::test_sign[1]"] == {Spot("calc.py", *spot) for spot in [(4,), (6,), (4, 6)]}
    assert coverage_of(lab, lab.tree, ["calc.py"]) is found
    tree = lab.workspace.overwrite(lab.tree, {path: text.encode() for path, text in hostile.items()})
    assert coverage_of(lab, tree, ["calc.py"]) == found
    assert list(coverage_of(lab, tree, ["calc.py"], ["test_calc.py::test_odd"]).by_test) == ["test_calc.py::test_odd"]


def test_a_red_suite_counts_only_what_passes(tmp_path):
    red = "import os, calc\ndef test_red():\n    assert calc.sign(-1) == 5\ndef test_dies():\n    os._exit(1)\n"
    files = {"test_a.py": red, "test_b.py": "import nowhere", "test_bb.py": "import os\nos._exit(3)"}
    lab = lab_of(tmp_path, {"calc.py": CALC, "test_calc.py": TESTS, **files})
    found = coverage_of(lab, lab.tree, ["calc.py"])
    assert set(found.failing) == {"test_a.py::test_red", "test_a.py::test_dies", "test_b.py", "test_bb.py"}
    assert found.complete
    assert len(found.by_test) == 3
    assert Spot("calc.py", 9) in found.possible - found.covered


def test_no_tests_and_targets_that_do_not_import(tmp_path):
    lab = lab_of(tmp_path, {"calc.py": CALC, "bad.py": "import nowhere", "quits.py": "import os\nos._exit(0)"})
    found = coverage_of(lab, lab.tree, ["calc.py", "bad.py"])
    assert (branches(found.possible), found.by_test, found.failing) == (12, {}, ("bad.py",))
    with pytest.raises(BadInput, match=r"bad\.py does not import\. ModuleNotFoundError: No module named 'nowhere'"):
        coverage_of(lab, lab.tree, ["bad.py"])
    with pytest.raises(BadInput, match="ends the process"):
        coverage_of(lab, lab.tree, ["quits.py"])


def test_targets_and_the_tests_of_a_large_suite_that_reach_them(tmp_path):
    others = {f"tests/test_{number}.py": "import other\ndef test_it(): pass" for number in range(25)}
    files = {"pkg/__init__.py": "", "pkg/calc.py": CALC, "other.py": "", "README.md": "", "setup.py": ""}
    lab = lab_of(tmp_path, {**files, **others, "tests/test_calc.py": "import pkg.calc\ndef test_it(): pass"})
    assert targets.target_files(lab, "./pkg/") == ("pkg/__init__.py", "pkg/calc.py")
    assert targets.target_files(lab, "pkg.calc") == ("pkg/calc.py",)
    assert targets.target_files(lab, ".") == ("other.py", "pkg/__init__.py", "pkg/calc.py")
    for target, said in {"calc.py": "Did you mean pkg/calc.py", "tests": "no source", "README.md": "no Python"}.items():
        with pytest.raises(BadInput, match=said):
            targets.target_files(lab, target)
    tree = lab.workspace.overwrite(lab.tree, {"tests/test_0.py": b"def test_it(): pass"})
    ran = coverage_of(lab, tree, ["pkg/calc.py"]).by_test
    assert set(ran) == {"tests/test_calc.py::test_it", "tests/test_0.py::test_it"}


HASHES = """
    import hashlib

    def stored(password, salt):
        return hashlib.pbkdf2_hmac("sha1", password, salt, 4096).hex()

    def matches(password, salt, digest):
        if stored(password, salt) == digest:
            return True
        return False
"""
FRESH_HASH = """
    import os
    from accounts import matches, stored

    def test_a_fresh_hash():
        salt = os.urandom(8)
        assert not matches(b"wrong", salt, stored(b"password", salt))
"""
WRITTEN_HASH = """
    from accounts import matches

    def test_a_hash_that_is_written_down():
        assert matches(b"password", b"salt", "4b007901b765489abead49d926f721d065a429c1")
"""


@pytest.mark.parametrize(("tests", "stays_cheap"), [(FRESH_HASH, True), (WRITTEN_HASH, False)])
def test_hashing_is_cheap_only_for_a_suite_that_cannot_tell(tmp_path, tests, stays_cheap):
    lab = lab_of(tmp_path, {"accounts.py": HASHES, "test_accounts.py": tests})
    lab.conditions = Conditions(cheap_hashing=True)
    found = coverage_of(lab, lab.tree, ["accounts.py"])
    assert (len(found.by_test), found.failing) == (1, ())
    assert lab.conditions.cheap_hashing == stays_cheap
    assert lab.run(lab.tree, [], "suite").having("passed")
