"""Which tests run, in repos as people write them."""

import pytest
from runners import READABLE, SampleRepo, statuses, warm_and_cold  # noqa: F401

pytestmark = pytest.mark.slow
PASSES = "def test_ok(): pass\n"
UNIT = "import unittest\nclass Check(unittest.TestCase):\n    def test_it(self): pass\n"


def ids(run):
    return [result.id for result in run.results]


def test_ids_expand_keep_their_order_and_may_be_missing(tmp_path):
    odd = "my tests/test_é[1].py"
    many = """
        import pytest
        @pytest.mark.parametrize("x", ["a b", "c::d]"])
        def test_p(x): pass
        def test_p_not_asked(): pass
        def test_dropped(): pass
        class TestK:
            def test_m(self): pass
    """
    conftest = "def pytest_collection_modifyitems(items): items[:] = [i for i in items if i.name != 'test_dropped']"
    files = {"test_a.py": many, odd: PASSES, "conftest.py": conftest, "notes.cfg": ""}
    missing = ["test_a.py::test_dropped", "gone.py::x", "notes.cfg", "../out", "-x", "x" * 5000]
    missing += [f"test_a.py::test_{'n' * 200}[{number}]" for number in range(12_000)]
    run = SampleRepo(tmp_path, files).run("./test_a.py::TestK", *missing, odd, "test_a.py::test_p")
    assert ids(run) == [
        "test_a.py::TestK::test_m",
        f"{odd}::test_ok",
        "test_a.py::test_p[a b]",
        "test_a.py::test_p[c::d]]",
    ]
    assert list(run.unreported) == missing


def test_broken_files_do_not_stop_the_others(tmp_path):
    files = {
        "pkg.py": "def f(:\n",
        "tests/test_a.py": "import pkg",
        "tests/test_b.py": PASSES,
        "tests_more/conftest.py": "import not_there",
        "tests_more/test_c.py": PASSES,
        "tests_optional/conftest.py": "import pytest; pytest.importorskip('not_there')",
        "tests_optional/test_d.py": PASSES,
    }
    run = SampleRepo(tmp_path, files).run()
    assert ids(run) == ["tests/test_b.py::test_ok"]
    errors = {path: (error.type, error.frames[-1].path) for path, error in run.collection_errors.items()}
    assert errors == {
        "tests/test_a.py": ("SyntaxError", "pkg.py"),
        "tests_more/conftest.py": ("ModuleNotFoundError", "tests_more/conftest.py"),
    }


@pytest.mark.parametrize("files", [{"conftest.py": "1/0"}, {"tox.ini": "[pytest\n"}, {"pluggy.py": "1/0"}])
def test_a_suite_that_cannot_start_is_a_collection_error(tmp_path, files):
    run = SampleRepo(tmp_path, {"test_a.py": PASSES, **files}).run("test_a.py::test_ok")
    assert (run.results, run.unreported) == ((), ("test_a.py::test_ok",))
    assert run.collection_errors


def test_options_that_define_the_suite_stay_and_harmful_ones_go(tmp_path):
    config = """
        [pytest]
        addopts = -vx --cov pkg --cov-report=xml -n 4 --dist loadfile --color yes --lf --pdb --strict-config -ra
            -p not_there --unheard-of value --also-unknown --doctest-modules -k "not slow" --ignore=checks/old
            --junitxml out.xml --mine pkg checks
        python_files = check_*.py
        required_plugins = pytest-cov
        unknown_setting = 1
        filterwarnings = error
    """
    checks = """
        import pytest
        def test_first(): assert 0
        def test_slow(): pass
        @pytest.mark.timeout(3)
        def test_mine(request): assert request.config.option.mine
    """
    files = {
        "pytest.ini": config,
        "conftest.py": "def pytest_addoption(parser): parser.addoption('--mine', action='store_true')",
        "pkg/__init__.py": r'def good(): ">>> 1\n1"' + "\n" + r'def bad(): ">>> 1\n2"',
        "checks/check_a.py": checks,
        "checks/old/check_b.py": PASSES,
        "elsewhere/check_c.py": PASSES,
    }
    project = SampleRepo(tmp_path, files)
    run = project.run()
    assert statuses(run) == {"pkg.bad": "failed", "pkg.good": "passed", "test_first": "failed", "test_mine": "passed"}
    assert run.result("pkg/__init__.py::pkg.bad").failure.compared.right == "2"
    assert run.canary_failed
    assert ids(project.run("elsewhere")) == ["elsewhere/check_c.py::test_ok"]


def test_only_a_foreign_warning_is_forgiven_in_collection(tmp_path):
    warns = "import warnings; warnings.warn('{} is old: see (docs)', DeprecationWarning)"
    (tmp_path / "site").mkdir()
    (tmp_path / "site/dependency.py").write_text(warns.format("theirs"))
    files = {
        "pytest.ini": "[pytest]\nfilterwarnings = error",
        "conftest.py": "import dependency",
        "own.py": warns.format("ours"),
        "test_a.py": f"{PASSES}def test_warns(): {warns.format('this')}",
        "test_b.py": "import own",
    }
    site = {"readable": (*READABLE, tmp_path / "site"), "variables": {"PYTHONPATH": str(tmp_path / "site")}}
    run = SampleRepo(tmp_path, files, **site).run()
    assert statuses(run) == {"test_ok": "passed", "test_warns": "failed"}
    assert list(run.collection_errors) == ["test_b.py"]


@pytest.mark.parametrize(
    ("files", "asked", "expected"),
    [
        ({"pkg.py": ""}, [], []),
        ({"tests.py": UNIT, "testMore.py": UNIT}, [], ["testMore.py::Check::test_it", "tests.py::Check::test_it"]),
        (
            {"a/pytest.ini": "[pytest]\npython_functions = check", "a/t/test_b.py": "def check(): pass"},
            ["a/t/test_b.py::check"],
            ["a/t/test_b.py::check"],
        ),
    ],
    ids=["no tests", "unittest", "config in a folder"],
)
def test_layouts(tmp_path, files, asked, expected):
    run = SampleRepo(tmp_path, files).run(*asked)
    assert (sorted(ids(run)), run.unreported, run.collection_errors) == (expected, (), {})
    assert run.canary_failed


def test_an_id_reported_twice_keeps_the_worse(tmp_path):
    files = {
        "conftest.py": "def pytest_collection_modifyitems(items): items *= 3",
        "test_a.py": "left = [1, 0, 1]\ndef test_same(): assert left.pop()",
    }
    assert statuses(SampleRepo(tmp_path, files).run()) == {"test_same": "failed"}


def test_a_project_in_a_sub_folder_has_its_own_settings_and_working_folder(tmp_path):
    here = "import os\ndef test_ok(): assert os.path.isfile('pytest.ini') and os.path.isdir('checks')\n"
    files = {"lib/pytest.ini": "[pytest]\ntestpaths = checks", "lib/checks/test_a.py": here, "lib/test_b.py": PASSES}
    project = SampleRepo(tmp_path, {**files, "other/test_c.py": PASSES}, folder="lib")
    assert [(result.id, result.status) for result in project.run().results] == [
        ("lib/checks/test_a.py::test_ok", "passed")
    ]
    asked = ["other/test_c.py::test_ok", "lib/test_b.py::test_ok"]
    assert ids(project.run(*asked)) == asked


def test_the_arguments_of_a_test_command_count_as_addopts(tmp_path):
    files = {"lib/a/test_a.py": f"{PASSES}def test_slow(): pass", "lib/b/test_b.py": PASSES}
    project = SampleRepo(tmp_path, files, folder="lib", pytest_arguments=("-n", "4", "-k", "not slow", "a"))
    assert ids(project.run()) == ["lib/a/test_a.py::test_ok"]
    assert ids(project.run("lib/b")) == ["lib/b/test_b.py::test_ok"]
