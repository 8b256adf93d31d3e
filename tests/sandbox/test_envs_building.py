"""Real builds. pytest and the build tools come from the configured index; the rest from one that the test makes."""

import subprocess
import sys
import zipfile

import pytest
from repos import commit, make_repo

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends import open_sandbox
from redfirst.sandbox.envs import prepare_environment
from redfirst.sandbox.isolation import Command
from redfirst.sandbox.repository import Repository
from redfirst.sandbox.workspace import Workspace

pytestmark = pytest.mark.slow


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.sandbox = open_sandbox("bubblewrap")
        self.said = []

    def release(self, name, version, year, code, entry_points=""):
        page = self.folder / "index" / name / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        wheel, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
        with zipfile.ZipFile(page.with_name(wheel), "w") as archive:
            archive.writestr(f"{name}.py", code)
            archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr(f"{info}/entry_points.txt", entry_points)
            archive.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/RECORD,,\n")
        with page.open("a") as file:
            file.write(f'<a href="{wheel}" data-upload-time="{year}-06-01T00:00:00Z">{wheel}</a>\n')

    def prepare(self, files, python=None):
        repo = self.folder / "repo"
        commit(repo, files) if repo.exists() else make_repo(repo, files)
        repository = Repository(repo)
        head = repository.resolve()
        self.workspace = workspace = Workspace.create(repository, head, self.folder / head)
        self.said.clear()
        cache = self.folder / "cache"
        return prepare_environment(
            workspace, workspace.base_tree, self.sandbox, cache, python=python, progress=self.said.append
        )

    def run(self, environment, code):
        root = self.workspace.root
        if environment.built:
            subprocess.run(["cp", "-r", f"{environment.built}/.", root], check=True)
        paths = [*(str(root / each) for each in environment.import_roots), environment.variables.get("PYTHONPATH", "")]
        command = Command(
            argv=[str(environment.python), "-c", code],
            cwd=root,
            env={**environment.variables, "PYTHONPATH": ":".join(paths)},
            readable=[root, *environment.readable],
        )
        result = self.sandbox.run(command)
        return (result.stdout + result.stderr).strip()


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("UV_INDEX", (tmp_path / "index").as_uri())
    monkeypatch.setenv("UV_INDEX_STRATEGY", "first-index")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")  # under that strategy, a partial mirror would hide older releases
    return Site(tmp_path)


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
    site.release("rfforgotten", "1.0", 2020, "")
    setup = (
        "import setuptools; setuptools.setup(name='thing', py_modules=['thing'], extras_require={'test': ['pytest']})"
    )
    environment = site.prepare({"setup.py": setup, "requirements.txt": "rfforgotten", "thing.py": "import rfforgotten"})
    assert site.run(environment, "import thing; print('imported')") == "imported"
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
    before = sorted(venv.rglob("*"))
    environment = site.prepare({"src/thing.py": "import private\norigin = 'tree'"}, str(venv / "bin/python"))
    assert site.run(environment, "import pytest, thing; print(thing.origin)") == "tree"
    assert sorted(venv.rglob("*")) == before


@pytest.mark.parametrize(("python", "message"), [("/no/python", "no Python at"), ("/bin/false", "does not start")])
def test_a_path_that_is_no_python(site, python, message):
    with pytest.raises(BadInput, match=message):
        site.prepare({"thing.py": ""}, python)
