"""Real builds. pytest and the build tools come from the configured index; the rest from one that the test makes."""

import subprocess
import sys

import pytest
from sites import Site

from redfirst.policies.errors import BadInput, DependencyFailed

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, monkeypatch):
    return Site(tmp_path, monkeypatch)


def test_a_packaged_project_gets_all_but_an_installed_copy_of_its_code(site):
    site.release("rfneeded", "1.0", 2020, "")
    site.release("rfpinned", "2.0", 2020, "")
    site.release("rfplugin", "1.0", 2020, "raise ValueError", "[pytest11]\nrfplugin = rfplugin\n")
    neighbour = site.folder / "cache/environments/neighbour"
    neighbour.mkdir(parents=True)
    environment = site.prepare(
        {
            "PKG-INFO": "Metadata-Version: 2.1\nName: thing\nVersion: 4.2\n",
            "pyproject.toml": """
                [build-system]
                requires = ["setuptools", "setuptools-scm"]
                [project]
                name = "thing"
                dynamic = ["version"]
                dependencies = ["rfneeded"]
                scripts = {thing = "thing:main"}
                optional-dependencies = {test = ["rfpinned==1.0", "rfplugin"]}
                [tool.setuptools_scm]
                write_to = "src/thing/_version.py"
            """,
            "setup.py": f"""
                import contextlib, setuptools
                with contextlib.suppress(OSError):
                    open("{neighbour}/poison", "w")
                setuptools.setup(ext_modules=[setuptools.Extension("thing.fast", ["fast.c"])])
            """,
            "fast.c": """
                #include <Python.h>
                static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
                PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
            """,
            "src/thing/__init__.py": """
                import importlib.metadata, rfneeded
                from . import _version, fast
                def main():
                    print(importlib.metadata.version("thing"), _version.version, fast.__doc__)
            """,
        }
    )
    assert environment.import_roots == ("src",)
    assert site.run(environment, "import os, rfpinned; os.system('thing')") == "4.2 4.2 compiled"
    assert not list(environment.python.parent.parent.glob("lib/*/site-packages/thing"))
    assert [note.split()[0] for note in environment.notes] == ["rfpinned==1.0", "rfplugin"]
    assert not (neighbour / "poison").exists()


def test_dependencies_are_resolved_as_of_the_projects_era(site):
    for version, year, code in (("1.0", 2015, ""), ("2.0", 2019, "name = 2"), ("3.0", 2021, "")):
        site.release("rfdrifted", version, year, code)
    files = {"requirements.txt": "rfdrifted", "CHANGES": "1.0 (2019-08-01)", "thing.py": "from rfdrifted import name"}
    environment = site.prepare(files)
    assert site.run(environment, "import thing; print(thing.name)") == "2"
    assert "2019-12-31" in environment.notes[0]


def test_the_requirements_file_supplies_what_a_package_forgot(site):
    site.release("rfskill", "1.0", 2020, "")
    site.release("rfforgotten", "1.0", 2020, "")
    setup = (
        "import setuptools; setuptools.setup(name='thing', py_modules=['thing'], extras_require={'test': ['pytest']})"
    )
    environment = site.prepare(
        {"setup.py": setup, "requirements.txt": "rfforgotten", "thing.py": "import rfforgotten"}, extra=["rfskill"]
    )
    assert site.run(environment, "import rfskill, thing; print('imported')") == "imported"
    assert "requirements file" in environment.notes[0]


def test_no_packaging_and_the_cache(site):
    first = site.prepare({"thing.py": "import pkg_resources\nx = 1"})
    assert site.said and site.run(first, "import thing, pytest; print(pytest.version_tuple >= (7,))") == "True"
    assert site.prepare({"thing.py": "import pkg_resources\nx = 2"}) == first and not site.said

    folder = first.python.parents[2]
    (folder / "environment.json").unlink()  # as if the build had been killed
    (folder / "packages/half-built").touch()
    assert site.prepare({}) == first and site.said
    assert not (folder / "packages/half-built").exists()


def test_a_functions_body_matters_only_if_the_build_compiled_its_file(site):
    files = {
        "setup.py": """
            import setuptools
            exec(open("thing/about.py").read())
            setuptools.setup(name="thing", version=number(), packages=["thing"])
        """,
        "thing/__init__.py": "",
        "thing/about.py": "def number():\n    return '1.0'",
        "thing/version.py": "def parse(text):\n    return text",
    }
    first = site.prepare(files)
    assert site.prepare({"thing/version.py": "def parse(text):\n    return text.strip()"}) == first
    assert site.prepare({"thing/about.py": "def number():\n    return '2.0'"}).release == "thing==2.0"
    assert site.prepare(files) == first and not site.said


def test_a_script_that_the_build_runs_counts_as_compiled(site):
    script = "def number():\n    return '{}'\n\nprint(number())"
    setup = """
        import setuptools, subprocess, sys
        version = subprocess.check_output([sys.executable, "build_number.py"], text=True).strip()
        setuptools.setup(name="thing", version=version, packages=["thing"])
    """
    site.prepare({"setup.py": setup, "thing/__init__.py": "", "build_number.py": script.format("1.0")})
    assert site.prepare({"build_number.py": script.format("2.0")}).release == "thing==2.0"


def test_a_project_that_does_not_import_is_reported_and_not_cached(site):
    with pytest.raises(DependencyFailed) as caught:
        site.prepare({"thing/__init__.py": "import undeclared_stranger"})
    assert "No module named 'undeclared_stranger'" in caught.value.cause and "--python" in caught.value.remedy
    assert not list((site.folder / "cache").glob("*/*/packages"))


def test_a_given_environment_is_used_and_left_as_it_is(site):
    venv = site.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "private.py").write_text("")
    (packages / "thing.py").write_text("origin = 'installed'")
    site.release("rfskill", "1.0", 2020, "")
    before = sorted(venv.rglob("*"))
    environment = site.prepare(
        {"src/thing.py": "import private\norigin = 'tree'"}, str(venv / "bin/python"), extra=["rfskill"]
    )
    assert site.run(environment, "import pytest, rfskill, thing; print(thing.origin)") == "tree"
    assert sorted(venv.rglob("*")) == before


@pytest.mark.parametrize(("python", "message"), [("/no/python", "no Python at"), ("/bin/false", "does not start")])
def test_a_path_that_is_no_python(site, python, message):
    with pytest.raises(BadInput, match=message):
        site.prepare({"thing.py": ""}, python)
