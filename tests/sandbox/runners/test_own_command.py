"""Tests and scripts run under the project's own command, with real Django and unittest."""

import re
from textwrap import dedent

import pytest
from notes import FILES, MANAGE, MODELS, SETTINGS, TESTS, App, make_notes
from repos import make_repo, write
from runners import statuses

pytestmark = pytest.mark.slow
COUNT = "from notes.models import Note\nNote.objects.create(text='a')\nprint(Note.objects.count())"
RUNTESTS = """
    import sys, django
    from django.conf import settings
    from django.test.utils import get_runner
    settings.configure(INSTALLED_APPS=["notes"], DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
    django.setup()
    sys.exit(get_runner(settings)(parallel=2).run_tests(["notes"]))
"""
PYTEST_DJANGO = {"requirements.txt": "django\npytest-django\n", "notes/tests.py": None, "notes/test_notes.py": TESTS}
WAYS = {
    "python manage.py test": {},
    "python runtests.py": {"manage.py": None, "settings.py": None, "runtests.py": RUNTESTS},
    "python -m django test --settings=settings": {
        "manage.py": None,
        "tox.ini": "[testenv]\ncommands = coverage run -m django test --settings=settings {posargs}",
    },
    "pytest": {**PYTEST_DJANGO, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings"},
    "DJANGO_SETTINGS_MODULE=settings python -m pytest": PYTEST_DJANGO,
    "cd site && python manage.py test": {
        **dict.fromkeys(FILES),
        **{f"site/{name}": text for name, text in FILES.items() if name != "requirements.txt"},
        "requirements.txt": "django\n",
    },
}


@pytest.mark.parametrize("command", WAYS)
def test_settings_are_found_however_they_are_given(tmp_path, command):
    app = App(make_notes(tmp_path, WAYS[command]))
    assert (app.environment.command, app.environment.base_class) == (command, "django.test.TestCase")
    run = app.run()
    assert statuses(run) == {"NoteTests::test_create": "passed"} and run.canary_failed
    done = app.script(COUNT)
    assert (done.stdout, done.stderr, done.exit_code) == ("1\n", "", 0)


@pytest.fixture
def app(tmp_path):
    return App(make_notes(tmp_path))


KINDS = """
    import doctest, unittest
    from django.test import TestCase, TransactionTestCase
    from notes.models import Note

    ready = []

    def setUpModule():
        ready.append(1)

    class AFlushes(TransactionTestCase):
        def test_last(self):
            self.assertEqual(ready[-1], "rows")

    class Rows(TestCase):
        @classmethod
        def setUpTestData(cls):
            Note.objects.create(text="a")
            ready.append("rows")

        def test_adds(self):
            Note.objects.create(text="b")

        def test_is_rolled_back(self):
            self.assertEqual((Note.objects.count(), ready[0]), (1, 1))

        def test_fails(self):
            self.assertEqual(Note.containing("a"), [])

        def test_a_subtest_fails(self):
            for number in (1, 2, 3):
                with self.subTest(number):
                    self.assertNotEqual(number, 2)

        @unittest.skip("no")
        def test_skipped(self): ...

        @unittest.expectedFailure
        def test_expected(self):
            self.fail()

    class Broken(TestCase):
        def setUp(self):
            raise KeyError

        def test_it(self): ...

    class Given(unittest.TestCase):
        value = 0
        __eq__, __hash__ = object.__eq__, object.__hash__

        def runTest(self):
            self.assertEqual(self.value, 0)

    def test_only_pytest_would_run(): ...

    def load_tests(loader, tests, pattern):
        other = Given()
        other.value = 1
        tests.addTest(other)
        return tests
"""


def test_each_test_ends_as_it_does_under_manage_py(app):
    files = {"notes/test_kinds.py": dedent(KINDS)}
    run = app.run("notes/test_kinds.py", edits=files)
    assert statuses(run) == {
        "AFlushes::test_last": "passed",
        "Broken::test_it": "error",
        "Given::runTest": "passed",
        "Given::runTest[2]": "failed",
        "Rows::test_a_subtest_fails": "failed",
        "Rows::test_adds": "passed",
        "Rows::test_expected": "xfailed",
        "Rows::test_fails": "failed",
        "Rows::test_is_rolled_back": "passed",
        "Rows::test_skipped": "skipped",
    }
    failure = run.result("notes/test_kinds.py::Rows::test_fails").failure
    assert (failure.kind, failure.compared.left, failure.frames[-1].origin) == ("assertion", "['a']", "tests")
    assert "redfirst" not in failure.text and "_pytest" not in failure.text

    write(app.repo, files)
    said = app.own_command("manage.py", "test", "notes.test_kinds").stderr
    assert f"Ran {len(run.results)} tests" in said
    theirs = sorted(re.findall(r"(?m)^(?:FAIL|ERROR): (\w+)", said))
    ours = [result.id for result in run.results if result.status in ("failed", "error")]
    assert theirs == sorted(test.rpartition("::")[2].partition("[")[0] for test in ours)


def test_a_test_that_the_command_would_not_run_is_marked(app):
    edits = {"notes/check_more.py": TESTS, "notes/test_plain.py": "def test_it(): ..."}
    assert list(statuses(app.run(edits=edits))) == ["NoteTests::test_create"]
    run = app.run("notes/tests.py", *edits, edits=edits)
    assert [result.unlisted for result in run.results] == [False, True, True]


def test_the_canary_the_trace_and_the_limits_hold(app):
    traced = app.run(trace=True).results[0]
    assert traced.calls == ("notes/models.py::Note.containing",)

    swallow = "\nfrom django.test import SimpleTestCase\nSimpleTestCase.run = lambda s, r=None: r.addSuccess(s)\n"
    tampered = app.run(edits={"notes/models.py": MODELS + swallow})
    assert set(statuses(tampered).values()) == {"passed"} and not tampered.canary_failed

    edits = {
        "notes/test_a.py": TESTS.replace("Note.objects.create", "while True: Note.containing").replace("text=", ""),
        "notes/test_b.py": "import os\nos._exit(3)",
        "notes/test_c.py": "import no_such_module",
    }
    run = app.run(edits=edits, test_seconds=1)
    assert [result.failure and result.failure.kind for result in run.results] == ["timeout", None]
    assert {path: why.type or why.kind for path, why in run.collection_errors.items()} == {
        "notes/test_b.py": "crash",
        "notes/test_c.py": "ModuleNotFoundError",
    }


MIGRATION = """
from django.db import migrations
class Migration(migrations.Migration):
    operations = [migrations.RunSQL("DROP TABLE absent")]
"""


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"settings.py": f"import os\n{SETTINGS}KEY = os.environ['API_KEY']"}, "KeyError: 'API_KEY'"),
        ({"notes/migrations/__init__.py": "", "notes/migrations/0001_a.py": MIGRATION}, "no such table: absent"),
        ({"notes/models.py": MODELS.replace("TextField()", "DecimalField()")}, "fields.E130"),
        ({"manage.py": MANAGE.replace("execute_from_command_line(sys.argv)", "")}, "had run no unittest suite"),
    ],
)
def test_a_set_up_that_fails_gives_its_cause(app, edits, cause):
    run = app.run(edits=edits)
    assert not run.results and cause in run.collection_errors["."].text
    assert "sandbox/guest" not in run.collection_errors["."].text
    done = app.script("print('reached')", edits)
    assert done.exit_code and not done.stdout and cause in done.stderr and "sandbox/guest" not in done.stderr


def test_a_suite_that_is_gathered_by_imports(tmp_path):
    case = "import unittest\nclass {}(unittest.TestCase):\n    def test_it(self): ...\n"
    files = {
        "thing/__init__.py": "",
        "thing/tests/__init__.py": "from .test_a import *",
        "thing/tests/__main__.py": "import unittest\nfrom thing.tests import *\nunittest.main()",
        "thing/tests/test_a.py": case.format("A"),
        "thing/tests/test_forgotten.py": case.format("B"),
    }
    app = App(make_repo(tmp_path / "repo", files))
    assert app.environment.command == "python -m thing.tests"
    found = {result.id: result.unlisted for result in app.run().results}
    assert found == {"thing/tests/test_a.py::A::test_it": False, "thing/tests/test_forgotten.py::B::test_it": True}


def test_old_idioms_of_unittest(tmp_path):
    runs_itself = """
        import unittest
        class A(unittest.TestCase):
            def test_it(self): ...
        unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(A))
    """
    inherits = """
        from tests.test_a import A
        ready = []
        def setUpModule(): ready.append(1)
        class B(A):
            def test_it(self): self.assertTrue(ready)
    """
    files = {"thing.py": "", "tests/__init__.py": "", "tests/test_a.py": runs_itself, "tests/test_b.py": inherits}
    run = App(make_repo(tmp_path / "repo", files), test_command="python -m unittest discover").run()
    assert [result.status for result in run.results] == ["passed"] * 3


@pytest.mark.parametrize("more", [{}, {"conftest.py": ""}])
def test_a_few_plain_tests_do_not_stand_for_a_django_suite_that_cannot_start(tmp_path, more):
    plain = "".join(f"def test_{number}(): ...\n" for number in range(9))
    files = {"settings.py": "1 / 0", "test_plain.py": plain, **more}
    files["requirements.txt"] = "django>=3"  # an environment of its own, so that it is tried on this tree
    environment = App(make_notes(tmp_path, files)).environment
    assert environment.program and environment.fault.startswith("ZeroDivisionError")


def test_alembic_makes_the_tables_before_each_run(tmp_path):
    files = {
        "requirements.txt": "alembic",
        "alembic.ini": "[alembic]\nscript_location = migrations",
        "migrations/env.py": """
            import sqlalchemy
            from alembic import context
            with sqlalchemy.create_engine("sqlite:///app.db").begin() as connection:
                context.configure(connection)
                context.run_migrations()
        """,
        "migrations/versions/a.py": """
            from alembic import op
            revision, down_revision = "a", None
            def upgrade(): op.execute("CREATE TABLE notes (text)")
        """,
        "thing.py": "from sqlite3 import *\ndef notes(): return list(connect('app.db').execute('select * from notes'))",
        "test_a.py": "import thing\ndef test_it(): assert thing.notes() == []",
    }
    app = App(make_repo(tmp_path / "repo", files))
    assert app.environment.command == "alembic upgrade head && pytest"
    assert (
        statuses(app.run()) == {"test_it": "passed"}
        and app.script("import thing; print(thing.notes())").stdout == "[]\n"
    )
    broken = app.run(edits={"migrations/env.py": "raise KeyError('a column')"})
    assert "`alembic upgrade head` failed" in broken.output and "a column" in broken.collection_errors["."].text
