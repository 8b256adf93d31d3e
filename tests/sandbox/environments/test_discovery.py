"""Finding the project in a repo, and reading its tools' files and the test command."""

from textwrap import dedent

import pytest
from packaging.requirements import Requirement

from redfirst.policies.errors import BadInput
from redfirst.policies.paths import PathClasses
from redfirst.sandbox.environments import command_line, declared, locks, monorepo
from redfirst.sandbox.environments.project import Project


def repo(files):
    return Project({path: str(hash(text)) for path, text in files.items()}, lambda path: dedent(files[path]).encode())


def named(name):
    return f"[project]\nname = '{name}'"


SUB = {"py/pyproject.toml": named("a"), "py/a/__init__.py": ""}


@pytest.mark.parametrize(
    ("more", "folder"),
    [
        ({}, "py"),
        ({"pyproject.toml": "[tool.ruff]", "release.py": ""}, "py"),
        ({"examples/b/pyproject.toml": named("b"), "py/plugin/pyproject.toml": named("c")}, "py"),
        ({"tests/test_a.py": ""}, "py"),
        ({"pyproject.toml": named("root")}, "."),
        ({"app/__init__.py": "", "app/setup.py": "def setup(): ..."}, "."),
        ({"app.py": "", "requirements.txt": ""}, "."),
    ],
)
def test_the_project_is_found(more, folder):
    assert monorepo.locate(repo({**SUB, **more}), None, PathClasses()).folder == folder


def test_an_application_beside_its_front_end_is_found():
    files = dict.fromkeys(["api/manage.py", "api/requirements.txt", "api/shop/__init__.py", "web/package.json"], "")
    assert monorepo.locate(repo(files), None, PathClasses()).folder == "api"


@pytest.mark.parametrize("name", ["pyy", "../py", "/py", "py/pyproject.toml"])
def test_a_project_that_is_not_there(name):
    with pytest.raises(BadInput, match="no committed folder"):
        monorepo.locate(repo(SUB), name, PathClasses())


def test_tests_beside_the_project_are_its_suite():
    folders = [
        monorepo.test_folder(repo({**SUB, path: ""}).at("py"), PathClasses())
        for path in ("tests/test_a.py", "py/test_a.py")
    ]
    assert folders == [".", "py"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements-dev.txt", "-e ../vendor/b"),
        ("requirements/dev.txt", "../../vendor/b  # ours"),
        ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\nb = {path = '../vendor/b', develop = true}"),
        ("pyproject.toml", "[tool.pdm.dev-dependencies]\ndev = ['-e b @ file:///${PROJECT_ROOT}/../vendor/b']"),
    ],
)
def test_a_path_means_a_sibling_and_a_bare_name_does_not_mean_a_vendored_copy(path, text):
    project = repo({f"py/{path}": text, "vendor/b/pyproject.toml": named("b")}).at("py")
    [requirement] = [each for group in declared.groups(project).values() for each in group]
    siblings = monorepo.Siblings(project.repo)
    assert siblings.meant_by(requirement, project).folder == "vendor/b"
    assert siblings.meant_by(Requirement("b"), project) is None


def test_nox_sessions():
    noxfile = """
        NEEDS = ["a", "b>1"]
        def lint(session):
            session.install("c")
        def tests(session):
            session.install(*NEEDS, "-c", "pins", "-r", "ci/list", "-e", ".[more]", f"d=={version}", "--no-deps")
            session.run("python", "-m", "pytest")
    """
    project = repo({"noxfile.py": noxfile, "ci/list": "e", "pyproject.toml": named("own")})
    assert list(map(str, declared.groups(project)["nox tests"])) == ["a", "b>1", "e", "own[more]"]


def test_only_plain_constants_are_taken_from_tox():
    tox = "[testenv]\nsetenv =\n  A = 1\n  B = {envdir}\n  PYTHONPATH = x\n  py27: C = 1\n  file|.env"
    assert declared.variables(repo({"tox.ini": tox})) == {"A": "1"}


def test_pins_of_lock_files():
    entries = [
        ("a", 1, "registry"),
        ("b", 1, "registry"),
        ("b", 2, "registry"),
        ("c", 1, "editable"),
        ("pytest", 3, "registry"),
    ]
    text = "".join(f"[[package]]\nname='{n}'\nversion='{v}'\nsource={{{kind}='x'}}\n" for n, v, kind in entries)
    assert locks.pins(repo({"uv.lock": text, **SUB}).at("py")) == ["a==1", "pytest==3"]
    assert locks.pins(repo({"Pipfile.lock": '{"default": {"a": {"version": "==2"}, "b": {"git": "x"}}}'})) == ["a==2"]
    for name in locks.NAMES:
        assert [locks.pins(repo({name: text})) for text in ("<<<<<<<", "package = [1]", "[]")] == [[], [], []]


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("pytest", "pytest"),
        ("uv run --with pytest pytest -m 'not slow' -k 'a$'", "pytest -m 'not slow' -k 'a$'"),
        ("cd py && A='b c' coverage run -m pytest tests", "cd py && A='b c' python -m pytest tests"),
        ("env PYTHONPATH=a:b .venv/bin/pytest", "PYTHONPATH=a:b pytest"),
        ("PYTEST_ADDOPTS=-x python3 -Im coverage run --source a -m pytest", "python -m pytest -x"),
        ("cd py && uv run alembic upgrade head && A=1 pytest", "cd py && alembic upgrade head && A=1 pytest"),
        ("./manage.py test --parallel 4", "python ./manage.py test --parallel 4"),
        ("poetry run django-admin test --settings=a", "python -m django test --settings=a"),
        ("python -X dev -W error -m unittest discover -s t", "python -Werror -m unittest discover -s t"),
    ],
)
def test_test_commands(command, read):
    line = command_line.parse(command, repo(SUB))
    assert str(line) == read and command_line.parse(read, repo(SUB)) == line


@pytest.mark.parametrize(
    "command",
    [
        " ",
        "make test",
        "echo pytest",
        "pytest 'a",
        "a > b && pytest",
        "export A=1 && pytest",
        "pytest|tee",
        "pytest $X",
        "cd x && pytest",
    ],
)
def test_commands_that_redfirst_cannot_watch(command):
    with pytest.raises(BadInput, match="test_command"):
        command_line.parse(command, repo(SUB))
