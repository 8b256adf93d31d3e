"""Pins are kept, an environment is judged by running tests, and commands share it."""

import sys
import tarfile

import pytest
from repos import write
from sites import Site

from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.environments import interpreters

pytestmark = pytest.mark.slow
OWN = "{}.{}".format(*sys.version_info)


@pytest.fixture
def site(tmp_path, monkeypatch):
    return Site(tmp_path, monkeypatch)


def checking(condition, count=3):
    return "import thing\n" + "".join(f"def test_{number}(): assert {condition}\n" for number in range(count))


def test_another_python_is_tried_before_a_pin_is_dropped(site):
    others = [version for version in interpreters.versions() if version != OWN]
    if not others:
        pytest.skip("another Python version is NOT TESTED: only one is installed")
    site.release("rfpinned", "1.0", 2020, "version = 1")
    site.release("rfpinned", "2.0", 2021, "version = 2", python=f"=={others[-1]}.*")
    files = {"requirements.txt": "rfpinned==2.0", "thing.py": "from rfpinned import version"}
    environment = site.prepare({**files, "test_a.py": checking("thing.version == 2", 1)})
    note = f"Python {others[-1]} is used, in order to keep rfpinned==2.0."
    assert site.tests(environment) == {"test_0": "passed"} and environment.notes == (note,)
    assert site.said.index(note) < site.said.index("Installing dependencies")


def test_a_pin_that_no_python_can_keep_is_reported_at_once(site):
    site.release("rfpinned", "1.0", 2020, "")
    site.release("rfpinned", "2.0", 2021, "", python=">=3.99")
    environment = site.prepare({"requirements.txt": "rfpinned==2.0", "thing.py": "import rfpinned"})
    [note] = environment.notes
    assert note.startswith("rfpinned==2.0 cannot be installed, so rfpinned==1.0 is used") and "3.99" in note
    assert note in site.said


def test_the_pins_of_pytest_and_its_plugins_are_kept(site):
    for version in (1, 2):
        site.release("pytest_rfplugin", f"{version}.0", 2020, f"version = {version}")
    environment = site.prepare({"requirements-test.txt": "pytest==8.3.3\npytest-rfplugin==1.0", "thing.py": ""})
    assert (
        site.run(environment, "import pytest, pytest_rfplugin as p; print(pytest.__version__, p.version)") == "8.3.3 1"
    )


@pytest.fixture
def drifted(site):
    """The project imports and its suite collects with either release of its dependency."""
    site.release("rfdrifted", "1.0", 2021, "def plot(): return 'drawn'")
    site.release("rfdrifted", "2.0", 2023, "def plot(): raise TypeError('gone')")
    return {"requirements.txt": "rfdrifted", "thing.py": "from rfdrifted import plot"}


def test_dependencies_follow_the_day_of_the_commit(site, drifted, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-09-01T12:00:00")
    environment = site.prepare({**drifted, "test_a.py": checking("thing.plot() == 'drawn'")})
    assert set(site.tests(environment).values()) == {"passed"} and "as of 2022-09-01" in environment.notes[0]
    assert len(list(site.folder.glob("cache/environments/*/packages"))) == 1


def test_dependencies_follow_the_day_of_an_imported_release(site, drifted):
    site.release("rfthing", "0.5", 2022, "")
    setup = "import setuptools; setuptools.setup(name='rfthing', version='0.5', py_modules=['thing'])"
    environment = site.prepare({**drifted, "setup.py": setup, "test_a.py": checking("thing.plot() == 'drawn'")})
    assert set(site.tests(environment).values()) == {"passed"} and "as of 2022-06-01" in environment.notes[0]


def test_tests_near_later_work_can_still_change_the_environment(site, drifted, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-09-01T12:00:00")
    files = {"test_a.py": checking("thing", 200), "test_plots.py": checking("thing.plot() == 'drawn'")}
    assert not site.prepare({**drifted, **files}).as_of
    older = site.prepare({}, near=lambda: ["test_plots.py"])
    assert set(site.tests(older).values()) == {"passed"}
    assert site.prepare({}) == older and not site.said


def test_an_older_python_does_not_hide_a_bug_that_shows_on_this_one(site, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-09-01T12:00:00")
    tests = checking(f"not __import__('sys').version.startswith('{OWN}.')") + "def test_fine(): ..."
    environment = site.prepare({"thing.py": "", "test_a.py": tests})
    assert (environment.python_version, site.tests(environment)["test_0"]) == ("", "failed")


def test_older_dependencies_do_not_mend_a_change(site, drifted, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-09-01T12:00:00")
    base = site.prepare({**drifted, "test_a.py": checking("thing")})
    change = {"requirements.txt": "rfdrifted>=1", "test_a.py": checking("thing.plot() == 'drawn'")}
    assert set(site.tests(site.prepare(change, base=base)).values()) == {"failed"}


def test_the_lowest_versions_do_not_mend_a_change_that_loosens_a_bound(site):
    site.release("rfdrifted", "1.0", 2021, "name = 1")
    site.release("rfdrifted", "2.0", 2023, "")
    setup = "import setuptools; setuptools.setup(name='thing', py_modules=['thing'], install_requires=['rfdrifted{}'])"
    base = site.prepare({"setup.py": setup.format(">=1,<2"), "thing.py": "from rfdrifted import name"})
    with pytest.raises(DependencyFailed, match="cannot import name"):
        site.prepare({"setup.py": setup.format(">=1")}, base=base)


def test_a_skills_packages_lie_beside_the_one_environment(site):
    site.release("rfskill", "1.0", 2020, "")
    plain = site.prepare({"thing.py": ""})
    with_skill = site.prepare({}, extra=["rfskill"])
    assert with_skill.python == plain.python and site.said == ["Installing rfskill"]
    assert site.run(with_skill, "import rfskill") == ""
    assert "No module named 'rfskill'" in site.run(plain, "import rfskill")


def test_an_optional_package_is_added_when_many_tests_are_skipped_without_it(site):
    site.release("rfoptional", "1.0", 2020, "")
    tests = "import pytest\n" + "".join(f"def test_{n}(): pytest.importorskip('rfoptional')\n" for n in range(3))
    environment = site.prepare({"requirements/extras.txt": "rfoptional", "thing.py": "", "test_a.py": tests})
    assert set(site.tests(environment).values()) == {"passed"}


def release_source(site, name):
    """A release with no wheel, which needs a compiler."""
    folder = site.folder / f"{name}-1.0"
    setup = f"from setuptools import *; setup(name='{name}', version='1.0', ext_modules=[Extension('{name}', ['a.c'])])"
    source = f'#include <Python.h>\nstatic PyModuleDef m = {{PyModuleDef_HEAD_INIT, "{name}"}};\n'
    source += f"PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&m); }}\n"
    write(folder, {"setup.py": setup, "a.c": source, "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0"})
    write(site.folder, {f"index/{name}/index.html": f'<a href="{folder.name}.tar.gz">{folder.name}.tar.gz</a>'})
    with tarfile.open(site.folder / f"index/{name}/{folder.name}.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)


@pytest.mark.parametrize("needed", [False, True])
def test_a_driver_is_compiled_only_when_a_test_needs_it(site, needed):
    release_source(site, "rfdriver")
    test = checking("__import__('rfdriver')" if needed else "thing", 1)
    environment = site.prepare({"tests/requirements/oracle.txt": "rfdriver", "thing.py": "", "test_a.py": test})
    assert site.tests(environment) == {"test_0": "passed"}
    assert (site.run(environment, "import rfdriver") == "") == needed
    assert any("no test was seen to need them: rfdriver" in note for note in environment.notes) != needed
