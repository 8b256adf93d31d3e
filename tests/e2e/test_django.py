"""Whole commands on a Django application."""

import pytest
from notes import BUG, FIX, ISSUE, MODELS, NEW_TEST, ON_POSTGRES, PATCH, SETTINGS, TESTS, App, make_notes
from repos import commit, git, make_repo, write

from redfirst import orchestrator

pytestmark = pytest.mark.slow
FIXED = {"notes/models.py": MODELS.replace(BUG, FIX)}
POSTGRES = {
    "requirements.txt": "django\npsycopg[binary]\n",
    "settings.py": ON_POSTGRES,
    "redfirst.toml": 'services = ["postgres"]\n',
}


def test_from_an_issue_to_a_fix_and_manage_py_agrees(tmp_path):
    repo = make_notes(tmp_path)
    write(tmp_path, {"issue.md": ISSUE, "fix.patch": PATCH.encode()})
    result = orchestrator.run(repo, issue=tmp_path / "issue.md", patch=tmp_path / "fix.patch")
    assert (result.outcome, result.oracle) == ("fixed", "expected-value"), result.reason
    app = App(repo)
    git(repo, "checkout", f"{result.branch}~")
    red = app.own_command("manage.py", "test")
    assert red.returncode == 1 and "['milk the cow'] != ['buy milk', 'milk the cow']" in red.stderr
    git(repo, "checkout", result.branch)
    green = app.own_command("manage.py", "test")
    assert green.returncode == 0 and "Ran 2 tests" in green.stderr


def test_a_command_that_lists_its_files_gets_the_test_in_one_of_them(tmp_path):
    old = "import unittest\nfrom thing import double\n\n\nclass Old(unittest.TestCase):\n"
    files = {
        "Makefile": "test:\n\tpython -m unittest tests.test_thing\n",
        "thing.py": "def double(number):\n    return number + 2\n",
        "tests/__init__.py": "",
        "tests/test_thing.py": f"{old}    def test_two(self):\n        self.assertEqual(double(2), 4)\n",
    }
    write(
        tmp_path, {"issue.md": "# double is wrong\n```python\nfrom thing import double\ndouble(5)  # expected 10\n```"}
    )
    result = orchestrator.run(make_repo(tmp_path / "repo", files), issue=tmp_path / "issue.md")
    assert (result.outcome, result.test_files) == ("reproduced", ("tests/test_thing.py",)), result.reason


def test_check_judges_a_test_in_an_existing_class_on_postgres(tmp_path):
    repo = make_notes(tmp_path, POSTGRES)
    head = commit(repo, {**FIXED, "notes/tests.py": TESTS + NEW_TEST})
    result = orchestrator.check(repo, base="HEAD~", head=head)
    assert (result.verdict, result.tests) == ("pass", ("notes/tests.py::NoteTests::test_inside",)), result.reason


def test_a_change_cannot_choose_the_command_that_judges_it(tmp_path):
    repo = make_notes(tmp_path)
    broken = {"notes/models.py": MODELS.replace(BUG, "False"), "requirements.txt": "django\nsix\n"}
    hiding = {"tox.ini": "[testenv]\ncommands = python manage.py test --tag=none\n"}
    result = orchestrator.check(repo, base="HEAD~", head=commit(repo, {**broken, **hiding}))
    assert result.verdict == "fail"
    assert any("test_create passed on the base, and is now failed" in each.message for each in result.findings)


def test_check_takes_no_red_that_manage_py_would_not_run(tmp_path):
    repo = make_notes(tmp_path)
    head = commit(repo, {**FIXED, "notes/more_tests.py": TESTS + NEW_TEST})
    result = orchestrator.check(repo, base="HEAD~", head=head)
    assert result.verdict != "pass" and result.tests == ()
    assert [edit.holds for edit in result.edits] == [False], result.edits


def test_settings_that_do_not_load_are_an_error_until_a_commit_mends_them(tmp_path):
    repo = make_notes(tmp_path, {"settings.py": f"{SETTINGS}1 / 0\n", "requirements.txt": "django>=4\n"})
    result = orchestrator.check(repo, base="HEAD~", head=commit(repo, FIXED))
    assert (result.verdict, result.exit_code) == ("error", 3) and result.reason.startswith("ZeroDivisionError")
    commit(repo, {"settings.py": SETTINGS, "notes/models.py": MODELS})
    result = orchestrator.check(repo, base="HEAD~", head=commit(repo, {**FIXED, "notes/tests.py": TESTS + NEW_TEST}))
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("more", [{}, POSTGRES], ids=["sqlite", "postgres"])
def test_mutants_meet_the_database(tmp_path, more):
    models = f"{MODELS}\n\nLIMIT = 10\n\n\ndef is_long(note):\n    return len(note.text) > LIMIT\n"
    tests = f"{TESTS}        from notes.models import is_long\n        is_long(Note(text='a'))\n"
    result = orchestrator.mutate(
        make_notes(tmp_path, {**more, "notes/models.py": models, "notes/tests.py": tests}), target="notes/models.py"
    )
    survived = {each.function for each in result.survivors if each.status == "survived"}
    assert result.outcome == "measured" and result.killed and not result.untried, result.reason
    assert "is_long" in survived and all("not word" not in each.diff for each in result.survivors)


def test_strengthening_gives_tests_that_manage_py_runs(tmp_path):
    helper = "from notes.models import Note\n\n\ndef title(size: int) -> str:\n"
    helper += "    return Note.__name__ if size == 1 else f'{Note.__name__}s'\n"
    repo = make_notes(tmp_path, {"notes/titles.py": helper})
    result = orchestrator.strengthen(repo, target="notes/titles.py", search_seconds=5)
    assert result.outcome == "improved", result.reason
    app = App(repo)
    git(repo, "checkout", result.branch)
    done = app.own_command("manage.py", "test")
    assert done.returncode == 0 and f"Ran {1 + len(result.tests)} tests" in done.stderr
