"""Learning a project's test command from its files."""

from textwrap import dedent

import pytest

from redfirst.sandbox.envs.candidates import candidates
from redfirst.sandbox.envs.project import Project

MANAGE = {"manage.py": "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'app.settings')"}
WORKFLOW = ".github/workflows/ci.yml"


def commands(files, **options):
    blobs = {path: str(hash(text)) for path, text in files.items()}
    project = Project(blobs, lambda path: dedent(files[path]).encode())
    return [str(candidate.command) for candidate in candidates(project, **options)]


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({}, "pytest"),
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
            {"tox.ini": "[testenv]\ncommands =\n  flake8\nXX"},
            "python -Werror -m unittest discover",
        ),
        (
            {"tox.ini": "[testenv]\nchangedir = tests\ncommands = ./runtests.py", "tests/runtests.py": "import django"},
            "cd tests && python ./runtests.py",
        ),
        ({"tox.ini": "[testenv]\ncommands = pytest --basetemp={envtmpdir} {posargs:tests}"}, "pytest tests"),
        ({"tox.ini": "[testenv]\ncommands = pytest --basetemp {envtmpdir} -m fast"}, "pytest -m fast"),
        ({"tox.ini": "[testenv]\ncommands =\n  pytest tests/unit\n  pytest tests/more"}, "pytest"),
        ({"tox.toml": "env_run_base.commands = [['pytest', '-m', 'a b', {replace = 'posargs'}]]"}, "pytest -m 'a b'"),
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


def test_the_user_can_insist_on_pytest():
    assert commands(MANAGE, only_pytest=True) == ["pytest"]
