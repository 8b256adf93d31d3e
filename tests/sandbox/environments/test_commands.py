"""Learning a project's test command from its files."""

from textwrap import dedent

import pytest

from redfirst.sandbox.environments.candidates import candidates
from redfirst.sandbox.environments.project import Project

MANAGE = {"manage.py": "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'app.settings')"}
WORKFLOW = ".github/workflows/ci.yml"


def tox(*lines):
    return {"tox.ini": "\n  ".join(["[testenv]\ncommands =", *lines]), "tests/unit/test_a.py": ""}


def commands(files, **options):
    blobs = {path: str(hash(text)) for path, text in files.items()}
    project = Project(blobs, lambda path: dedent(files[path]).encode())
    return [str(candidate.command) for candidate in candidates(project, **options)]


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({}, "pytest"),
        (
            {
                "alembic.ini": "",
                "scripts/test": '#!/usr/bin/env bash\nset -e\npytest --ds=a "$@"',
                WORKFLOW: "jobs: {a: {env: {A: b}, steps: [{run: alembic upgrade head}, {run: sh scripts/test}]}}",
            },
            "alembic upgrade head && A=b pytest --ds=a",
        ),
        (MANAGE, "python manage.py test"),
        ({**MANAGE, "conftest.py": ""}, "pytest"),
        ({"example/manage.py": "import django"}, "pytest"),
        ({"tests/runtests.py": "import django"}, "python tests/runtests.py"),
        ({"runtests.py": "import django, pytest"}, "pytest"),
        (
            {"requirements.txt": "Django", "tests/settings.py": "INSTALLED_APPS = []"},
            "python -m django test --settings=tests.settings",
        ),
        (
            tox("flake8", "{envpython} -W error -m unittest \\", "discover {posargs}"),
            "python -Werror -m unittest discover",
        ),
        (
            {"tox.ini": "[testenv]\nchangedir = tests\ncommands = ./runtests.py", "tests/runtests.py": "import django"},
            "cd tests && python ./runtests.py",
        ),
        (tox("pytest --basetemp={envtmpdir} --ds site.ci {posargs:tests}"), "pytest --ds site.ci"),
        (tox("pytest --basetemp {envtmpdir} --nomigrations -m fast tests/{env:DB}"), "pytest --nomigrations"),
        (tox("pytest -v tests/unit", "pytest tests/more"), "pytest -v"),
        (tox("python -m unittest tests.a", "pytest tests/unit"), "pytest"),
        (tox("python -m unittest tests.a", "python -m unittest tests.b"), "python -m unittest tests.a tests.b"),
        (tox("python -m unittest discover -s a", "python -m unittest discover -s b"), "python -m unittest discover"),
        ({**MANAGE, **tox("./manage.py test --settings=ci a {env:APP}")}, "python ./manage.py test --settings=ci"),
        ({**MANAGE, **tox("uv pip install pytest", "uv run mypy manage.py", "python - <x")}, "python manage.py test"),
        (
            {**MANAGE, "Makefile": "test: unit\n\t./manage.py test b\nunit:\n\t./manage.py test a"},
            "python ./manage.py test b a",
        ),
        ({"tox.toml": "env_run_base.commands = [['pytest', '--ds=a', {replace = 'posargs'}]]"}, "pytest --ds=a"),
        (
            {"noxfile.py": "def tests(s):\n    s.run('django-admin', 'test', *s.posargs, env={'A': '1'})"},
            "A=1 python -m django test",
        ),
        (
            {**MANAGE, "Makefile": "RUN ?= poetry run python\nlint:\n\truff\ntest: lint\n\t@$(RUN) manage.py test app"},
            "python manage.py test app",
        ),
        (
            {
                "web/manage.py": "import django",
                WORKFLOW: """
                    env: {DEBUG: true, PYTHONWARNINGS: error}
                    jobs:
                      test:
                        defaults: {run: {working-directory: web}}
                        steps:
                          - run: pip install pytest && python manage.py migrate
                          - run: python manage.py test 2>&1 | tee log
                            env: {KEY: "${{ secrets.KEY }}", PORT: 5432}
                """,
            },
            "cd web && DEBUG=true PORT=5432 python manage.py test",
        ),
        (
            {".gitlab-ci.yml": "unit:\n  script:\n    - export A='b'\n    - python -m unittest"},
            "A=b python -m unittest",
        ),
        ({WORKFLOW: "jobs: [", "Makefile": "test:\n\t$(MAKE) -C x 'y", "tox.ini": "[testenv]\ncommands = {"}, "pytest"),
    ],
)
def test_the_likeliest_command_and_pytest_as_the_last_resort(files, first):
    found = commands(files)
    assert found[0] == first and "pytest" in found


def test_steps_that_make_files_for_the_tests_are_tried_second():
    steps = tox("mkdir data && cp .env.example .env", "cp .env.example tox.ini", "mkdir /opt/x", "pytest")
    assert commands({**steps, ".env.example": ""}) == ["pytest", "mkdir -p data && cp .env.example .env && pytest"]


def test_the_user_can_insist_on_pytest():
    assert commands(MANAGE, only_pytest=True) == ["pytest"]
