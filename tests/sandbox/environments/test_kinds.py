"""One real project of each kind builds, and runs its tests."""

import sys
from contextlib import closing

import pytest
from sites import Site

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments import interpreters

pytestmark = pytest.mark.slow
CODE = "import rfneeded\nVALUE = rfneeded.version"
PASSED = {"test_it": "passed"}


def suite(check, imports="thing"):
    """It needs a package that only the tool's own file names, and that no import gives away."""
    return f"import os, sys, {imports}\ndef test_it():\n    __import__('rftesting')\n    assert {check}\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    (folder := tmp_path / "caf\u00e9 bar").mkdir()
    site = Site(folder, monkeypatch)
    site.release("rftesting", "1.0", 2020, "")
    for version in (1, 2):
        site.release("rfneeded", f"{version}.0", 2020, f"version = {version}")
    return site


KINDS = {
    "poetry, locked, found in a sub-folder": {
        "README.md": "",
        "release.py": "raise RuntimeError",
        "web/index.js": "",
        "back end/pyproject.toml": """
            [build-system]
            requires = ["poetry-core"]
            build-backend = "poetry.core.masonry.api"
            [tool.poetry]
            name = "thing"
            version = "1.0"
            dependencies = {python = "^3.8", rfneeded = ">=1"}
            group.test.dependencies = {rftesting = "^1"}
        """,
        "back end/poetry.lock": '[[package]]\nname = "rfneeded"\nversion = "1.0"',
        "back end/thing/__init__.py": CODE,
        "back end/tests/test_a.py": suite("thing.VALUE == 1 and os.path.exists('poetry.lock')"),
    },
    "pdm, src layout, a lock that cannot be met": {
        "pyproject.toml": """
            build-system = {requires = ["pdm-backend"], build-backend = "pdm.backend"}
            project = {name = "thing", dynamic = ["version"], dependencies = ["rfneeded"]}
            [tool.pdm]
            version = {source = "scm"}
            dev-dependencies = {test = ["rftesting"]}
        """,
        "pdm.lock": '[[package]]\nname = "rfneeded"\nversion = "0.5"',
        "src/thing/__init__.py": CODE,
        "tests/test_a.py": suite("thing.VALUE == 2"),
    },
    "hatch": {
        "pyproject.toml": """
            build-system = {requires = ["hatchling"], build-backend = "hatchling.build"}
            [project]
            name = "thing"
            version = "1.0"
            dependencies = ["rfneeded<2"]
            optional-dependencies = {more = ["rftesting"]}
        """,
        "hatch.toml": '[envs.hatch-test]\nfeatures = ["more"]\nenv-vars = {MODE = "quiet"}',
        "thing/__init__.py": CODE,
        "tests/test_a.py": suite("thing.VALUE == 1 and os.environ['MODE'] == 'quiet'"),
    },
    "nox": {
        "pyproject.toml": """
            build-system = {requires = ["flit-core"], build-backend = "flit_core.buildapi"}
            project = {name = "thing", version = "1.0", description = "A thing", dependencies = ["rfneeded"]}
        """,
        "noxfile.py": """
            import nox
            @nox.session
            def tests(session):
                session.install("-e", ".", "pytest", "rftesting")
                session.run("pytest")
        """,
        "thing.py": CODE,
        "test_a.py": suite("thing.VALUE == 2"),
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_builds_and_runs(site, kind):
    environment = site.prepare(KINDS[kind])
    assert site.tests(environment) == PASSED
    assert not any("does not build" in note for note in environment.notes)
    assert any("lock file" in note for note in environment.notes) == ("cannot be met" in kind)


def test_tox_and_another_python(site):
    own = "{}.{}".format(*sys.version_info)
    others = [version for version in interpreters.versions() if version != own]
    if not others:
        pytest.skip("another Python version is NOT TESTED: only one is installed")
    files = {
        "pyproject.toml": "[build-system]\nrequires = ['setuptools']",
        "setup.cfg": f"""
            [metadata]
            name = thing
            version = 1.0
            [options]
            py_modules = thing
            install_requires = rfneeded
            python_requires = =={others[-1]}.*
        """,
        "tox.ini": "[testenv]\ndeps = rftesting\nsetenv =\n  MODE = quiet\n  OTHER = {envdir}\ncommands = pytest",
        "thing.py": CODE,
        "test_a.py": suite(f"sys.version.startswith('{others[-1]}.') and os.environ['MODE'] == 'quiet'"),
    }
    assert site.tests(site.prepare(files)) == PASSED


def test_a_uv_workspace_of_namespace_packages(site):
    site.release("rfbase", "9.0", 2020, "raise RuntimeError('this is not the one in the repo')")

    def member(name, more):
        return f"""
            build-system = {{requires = ["hatchling"], build-backend = "hatchling.build"}}
            project = {{name = "rf{name}", version = "1.0", dependencies = ["{more}"]}}
            dependency-groups = {{dev = ["rftesting"]}}
            tool.hatch.build.targets.wheel.packages = ["src/acme"]
        """

    files = {
        "pyproject.toml": "[tool.uv]\nworkspace = {members = ['libs/*']}\nsources = {rfbase = {workspace = true}}",
        "uv.lock": '[[package]]\nname = "rfneeded"\nversion = "1.0"\nsource = {registry = "https://x.invalid"}',
        "libs/base/pyproject.toml": member("base", "rfneeded"),
        "libs/base/src/acme/base/__init__.py": CODE,
        "libs/base/tests/test_other.py": "def test_of_another_project(): ...",
        "libs/app/pyproject.toml": member("app", "rfbase"),
        "libs/app/src/acme/app/__init__.py": "from acme.base import VALUE",
        "libs/app/tests/test_a.py": suite("acme.app.VALUE == 1", "acme.app"),
    }
    with pytest.raises(BadInput, match=r"libs/app, libs/base.*--project"):
        site.prepare(files)
    environment = site.prepare({}, project="libs/app/")
    assert site.tests(environment) == PASSED
    assert [result.id for result in site.last.results] == ["libs/app/tests/test_a.py::test_it"]
    assert site.tests(environment, {"libs/base/src/acme/base/__init__.py": b"VALUE = 5"}) == {"test_it": "failed"}


def test_pip_with_set_up_and_test_commands(site):
    files = {
        "requirements.txt": "rfneeded==1.0",
        "generate.py": "import rfneeded\nopen('thing/made.py', 'w').write(f'VALUE = {rfneeded.version + 40}')",
        "thing/__init__.py": "from .made import VALUE",
        "tests/test_a.py": suite("thing.VALUE == 41 and os.environ['MODE'] == 'a b'") + "def test_live(): 1 / 0",
        "other/test_b.py": "def test_elsewhere(): ...",
    }
    setup = ["pip --version", "uv pip install rftesting", "python generate.py"]
    environment = site.prepare(files, setup=setup, test_command="MODE='a b' python -m pytest -xq -k 'not live' tests")
    assert site.tests(environment) == PASSED


def test_generated_files_follow_what_they_are_made_from(site):
    generate = (
        "import glob\nopen('made.py', 'w').write(f'VALUE = {sum(int(open(f).read()) for f in glob.glob(\"n/*\"))}')"
    )
    files = {"generate.py": generate, "n/a": "1", "thing.py": "from made import VALUE"}
    files["tests/test_a.py"] = "import thing\ndef test_it():\n    assert thing.VALUE == 1\n"
    environment = site.prepare(files, sys.executable, setup=["true", "python generate.py"])
    assert site.tests(environment, {"thing.py": b"from made import *"}) == PASSED
    assert not list(environment.built.parent.glob("regenerated/*"))
    assert site.tests(environment, {"n/a": b"2"}) == site.tests(environment, {"n/b": b"2"}) == {"test_it": "failed"}
    assert site.tests(environment, {"n/a": b"no number"}) != PASSED

    later = site.prepare({"n/a": "7"}, sys.executable, setup=["true", "python generate.py"])
    assert later == environment and site.tests(later) == {"test_it": "failed"}


def test_a_set_up_command_that_fails(site, tmp_path):
    with pytest.raises(DependencyFailed, match=r"(?s)`echo .*` ended with code 7.*oops.*`setup`"):
        site.prepare({"thing.py": ""}, sys.executable, setup=[f"echo oops; touch {tmp_path}/escaped; exit 7"])
    assert not (tmp_path / "escaped").exists()


C = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", %s};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


def test_bare_setup_py_and_an_edit_to_its_extension(site):
    files = {
        "setup.py": """
            from setuptools import Extension, setup
            setup(name="thing", packages=["thing"], tests_require=["rftesting"],
                  ext_modules=[Extension("thing.fast", ["fast.c"])])
        """,
        "fast.c": C % '"wrong"',
        "thing/__init__.py": "try:\n    from .fast import __doc__ as VALUE\nexcept ImportError:\n    VALUE = 'right'",
        "tests/test_a.py": suite("thing.VALUE == 'right'"),
    }
    environment = site.prepare(files)
    assert site.tests(environment, {"fast.c": (C % '"right"').encode()}) == PASSED
    site.said.clear()
    assert site.tests(environment, {"notes.txt": b""}) == {"test_it": "failed"} and not site.said
    assert site.tests(environment, {"fast.c": (C % "misspelt").encode()}) == {}
    assert "misspelt" in str(site.last.collection_errors)
    with pytest.raises(DependencyFailed, match=r"(?s)does not build.*misspelt.*before the change"):
        site.prepare({"fast.c": C % "misspelt"}, base=environment)


def test_in_docker_nothing_of_the_host_is_run(site, engine, monkeypatch):
    monkeypatch.setattr("uv.find_uv_bin", lambda: pytest.fail("the host's uv"))
    monkeypatch.setattr(interpreters, "_installed", lambda *_, **__: pytest.fail("the host's Pythons"))
    files = KINDS["poetry, locked, found in a sub-folder"]
    with closing(open_sandbox("docker", image=engine.image, cache=site.folder)) as site.sandbox:
        built = site.prepare(files)
        assert all(path.is_relative_to(site.folder) for path in built.readable)
        for python, complaint in (("3.99", "--image python:3.99"), (sys.executable, "a path within the image")):
            with pytest.raises(BadInput, match=complaint):
                site.prepare({}, python)
    with closing(open_sandbox("docker", image=engine.image, cache=site.folder)) as site.sandbox:
        assert site.prepare({}) == built and not site.said
        assert site.tests(built) == PASSED
        [container] = engine.containers()
        assert site.tests(built, {"back end/thing/__init__.py": b"VALUE = 0"}) == {"test_it": "failed"}
        assert engine.containers() == [container]
        plain = {**dict.fromkeys(files), "thing.py": "", "test_a.py": "def test_it(): import thing"}
        assert site.tests(site.prepare(plain, "python3")) == PASSED
