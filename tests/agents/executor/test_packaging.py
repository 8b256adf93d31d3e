"""Edits to packaging files. The slow tests build real wheels."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from labs import lab_of
from repos import git, make_repo

from redfirst.agents.executor.measurements.accounts.packaging import packaging
from redfirst.orchestrator.runs.lifecycle import open_run
from redfirst.orchestrator.settings import Settings
from redfirst.policies.errors import DependencyFailed

PYPROJECT = """\
[build-system]
requires = ["setuptools>=61"]
build-backend = "setuptools.build_meta"
[project]
name = "app"
version = "1.0"
dependencies = []
[project.scripts]
app = "app.core:main"
[tool.setuptools]
packages = ["app", "app.extra", "tests"]
[tool.ruff]
line-length = 100
"""
APP = {
    "pyproject.toml": PYPROJECT,
    "app/__init__.py": "",
    "app/core.py": "def main():\n    pass\n\ndef other():\n    pass\n",
    "app/extra/__init__.py": "",
    "tests/test_core.py": "import app.core\n\ndef test_main():\n    assert app.core.main() is None\n",
}
FILES = {
    **APP,
    "setup.py": "from setuptools import setup\nsetup(install_requires=['six>=1'], packages=['app'])\n",
    "setup.cfg": "[metadata]\nauthor = Ann\n[options]\nzip_safe = 0\n[flake8]\nselect = E\n",
    "MANIFEST.in": "include a\n",
    "requirements/dev.txt": "six==1\n",
    "uv.lock": "version = 1\n",
    "package.json": '{\n"version": "2.0.0",\n"main": "a.js",\n"dependencies": {"b": "^1"}\n}\n',
    "pom.xml": "<version>1</version>\n",
    "libs/b/pyproject.toml": PYPROJECT,
    "app/setup.py": "ADMIN = 0\n",
    "app/template/pyproject.toml": PYPROJECT,
    "tests/data/package.json": '{"main": "a.js"}',
    "scripts/setup.py": "ADMIN = 0\n",
}


def edited(project, path, old, new):
    workspace = project.workspace
    text = workspace.read(workspace.base_tree, path).decode()
    assert old in text
    return workspace.overwrite(workspace.base_tree, {path: text.replace(old, new).encode()})


@pytest.fixture(scope="module")
def unbuilt(tmp_path_factory):
    """It has no means to build, so whatever would need a build is `not-run`."""
    return lab_of(tmp_path_factory.mktemp("packaging"), FILES)


@pytest.mark.parametrize(
    ("path", "old", "new", "status"),
    [
        ("pyproject.toml", '"1.0"', '"1.1"', "no-difference"),
        ("pyproject.toml", "dependencies = []", 'dependencies = ["six"]\nkeywords = ["a"]', "no-difference"),
        ("pyproject.toml", ">=61", ">=77", "no-difference"),
        ("pyproject.toml", "100", "120\n[tool.hatch.envs.a]\nb = 1", "no-difference"),
        ("pyproject.toml", "core:main", "core:nope", "not-run"),
        ("pyproject.toml", '"app.extra", ', "", "not-run"),
        ("pyproject.toml", "[project]", "[project", "not-run"),
        ("setup.py", "six>=1", "six>=2", "no-difference"),
        ("setup.py", "['six>=1']", "exec('1')", "not-run"),
        ("setup.py", "['app']", "[]", "not-run"),
        ("setup.cfg", "Ann", "Bob", "no-difference"),
        ("setup.cfg", "= E", "= F", "no-difference"),
        ("setup.cfg", "zip_safe = 0", "packages = b", "not-run"),
        ("MANIFEST.in", "include", "exclude", "not-run"),
        ("requirements/dev.txt", "1", "2", "no-difference"),
        ("uv.lock", "1", "2", "no-difference"),
        ("package.json", "^1", "^2", "no-difference"),
        ("package.json", "a.js", "b.js", "not-run"),
        ("pom.xml", "1", "2", "no-difference"),
        ("libs/b/pyproject.toml", "100", "120", "no-difference"),
        ("libs/b/pyproject.toml", "core:main", "core:nope", "not-run"),
    ],
)
def test_only_an_edit_that_may_alter_what_is_shipped_needs_a_build(unbuilt, path, old, new, status):
    found = packaging(unbuilt, edited(unbuilt, path, old, new))
    assert found.paths == {path}
    assert [(account.path, account.status) for account in found.accounts] == [(path, status)]


@pytest.mark.parametrize(
    "path", ["app/setup.py", "app/template/pyproject.toml", "tests/data/package.json", "scripts/setup.py"]
)
def test_a_module_or_a_data_file_is_not_packaging(unbuilt, path):
    found = packaging(unbuilt, unbuilt.workspace.overwrite(unbuilt.tree, {path: b"1"}))
    assert (found.paths, found.accounts, found.releases) == (set(), (), None)


def test_a_release_is_given_with_its_line(unbuilt):
    found = packaging(unbuilt, edited(unbuilt, "pyproject.toml", '"1.0"', '"1.1"'))
    (account,) = found.accounts
    assert (account.line, account.old, account.new) == (6, 'version = "1.0"', 'version = "1.1"')
    assert found.releases == ("1.0", "1.1")
    assert packaging(unbuilt, edited(unbuilt, "package.json", "2.0.0", "2.1.0")).releases == ("2.0.0", "2.1.0")


def test_an_outage_is_not_blamed_on_the_change(unbuilt):
    def ship(tree):
        raise DependencyFailed("The index is down.", "Wait.")

    (account,) = packaging(replace(unbuilt, ship=ship), edited(unbuilt, "MANIFEST.in", "a", "b")).accounts
    assert account.status == "not-run"
    assert "The index is down." in account.evidence


@contextmanager
def opened(folder, files):
    repo = make_repo(folder / "repo", files)
    with open_run(repo, Settings(), None) as context:
        context.copy_repo(git(repo, "rev-parse", "HEAD"))
        yield context


@pytest.mark.slow
def test_both_sides_are_built_and_their_entry_points_loaded(tmp_path):
    with opened(tmp_path, APP) as context:
        broken = edited(context, "pyproject.toml", "core:main", "core:nope")
        project = context.project_for(broken)

        def account(old, new):
            (only,) = packaging(project, edited(project, "pyproject.toml", old, new)).accounts
            return only

        difference = account("core:main", "core:nope").difference
        assert (difference.old, difference.certain) == ("app.core:main loads", True)
        assert difference.new.startswith("app.core:nope raises AttributeError")

        difference = account("core:main", "core:other").difference
        assert (difference.new, difference.certain) == ("app.core:other loads", False)

        difference = account('"app.extra", ', "").difference
        assert (difference.input, difference.certain) == ("looking in the wheel for app/extra/__init__.py", False)

        difference = account('"app.extra"', '"absent"').difference
        assert (difference.input, difference.certain) == ("building the wheel", True)

        without_tests = account(', "tests"', "")
        assert without_tests.status == "no-difference"
        assert without_tests.evidence.endswith("Every entry point loads.")


@pytest.mark.slow
def test_an_application_with_no_build_holds(tmp_path):
    files = {**APP, "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n[tool.uv]\npackage = false\n'}
    with opened(tmp_path, files) as context:
        tree = edited(context, "pyproject.toml", '"app"', '"site"')
        (account,) = packaging(context.project_for(tree), tree).accounts
    assert account.status == "no-difference"
    assert account.evidence == "Neither side gives a wheel, so there are none to compare."
