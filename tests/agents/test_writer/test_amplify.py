"""`strengthen` on applications, whose code only the suite's own fixtures can reach."""

import sys

import pytest
from notes import FILES as NOTES
from repos import git, make_repo

from redfirst import orchestrator
from redfirst.agents.test_writer.unit import strategy
from redfirst.agents.test_writer.unit.rounds import Search

pytestmark = pytest.mark.slow
PROJECT = '[project]\nname = "library"\nversion = "1"\n\n[tool.setuptools]\npy-modules = ["library"]\n'
APP = """
import os
import time

from flask import Flask, abort, current_app, request


def create_app():
    app = Flask(__name__)
    app.config["CLOSED"] = False
    books = {1: "Emma"}

    @app.post("/loans")
    def borrow():
        if current_app.config["CLOSED"]:
            return {"error": "The library is closed"}, 503
        days = request.json.get("days", 7)
        if days > 28:
            return {"error": "That loan is too long"}, 400
        if request.json.get("purge"):
            os.remove("/var/loans.db")
        if request.json.get("stamp"):
            return {"days": days, "year": time.gmtime().tm_year}
        return {"days": days}, 201

    @app.get("/books/<int:book_id>")
    def show(book_id):
        if book_id not in books:
            abort(404)
        return {"title": books[book_id]}

    return app
"""
APP_TESTS = """
import pytest

from library import create_app


@pytest.fixture
def app():
    return create_app()


@pytest.fixture
def client(app):
    return app.test_client()


def test_borrow(app, client):
    response = client.post("/loans", json={"days": 14})
    assert response.status_code == 201
"""
COMMANDS = """
import click


@click.group()
def main():
    pass


@main.command()
@click.argument("title")
@click.option("--quiet", is_flag=True)
def add(title, quiet):
    if quiet:
        click.echo("Done")
    else:
        click.echo(f"Added {title}")


@main.command()
def clear():
    raise click.ClickException("There is nothing to clear")
"""
COMMAND_TESTS = """
import unittest

from click.testing import CliRunner

from library import main


class CommandTests(unittest.TestCase):
    def setUp(self):
        self.runner = CliRunner()

    def test_add(self):
        result = self.runner.invoke(main, ["add", "Emma"])
        self.assertEqual(result.output, "Added Emma\\n")
"""


@pytest.fixture(autouse=True)
def only_this_search(monkeypatch):
    monkeypatch.setattr(Search, "advance", lambda *_: False)
    monkeypatch.setattr(strategy, "_go_on_to_mutants", lambda *_: None)


def strengthened(repo, target, test_file, **settings):
    result = orchestrator.strengthen(repo, target=target, search_seconds=300, **settings)
    assert (result.outcome, result.test_files) == ("improved", (test_file,)), result.reason
    return result, git(repo, "show", f"{result.branch}:{test_file}")


def library(folder, source, tests):
    return make_repo(folder / "repo", {"pyproject.toml": PROJECT, "library.py": source, "tests/test_it.py": tests})


def test_views_are_reached_through_the_suites_client(tmp_path):
    _, code = strengthened(library(tmp_path, APP, APP_TESTS), "library.py", "tests/test_it.py", python=sys.executable)
    assert 'client.post("/loans", json={"days": 29})' in code and "That loan is too long" in code
    assert "patch.dict(app.config, CLOSED=True)" in code and "== 503" in code
    assert 'client.get("/books/1")' in code and '{"title": "Emma"}' in code
    assert "def test_borrow_returns_400_when_days_is_above_28(client):" in code  # and no fixture that it does not need
    assert "purge" not in code  # it would delete a file of whoever ran it
    assert "stamp" in code and "year" not in code


def test_commands_are_reached_through_the_suites_runner_and_in_its_style(tmp_path):
    repo = library(tmp_path, COMMANDS, COMMAND_TESTS)
    _, code = strengthened(repo, "library.py", "tests/test_it.py", python=sys.executable)
    assert '        result = self.runner.invoke(main, ["add", "Emma", "--quiet"])' in code
    assert 'self.assertEqual(result.output, "Error: There is nothing to clear\\n")' in code


def test_a_model_is_tested_on_the_rows_that_the_suite_makes(tmp_path):
    tests = NOTES["notes/tests.py"].replace('Note.containing("a"), ["a"]', "Note.objects.count(), 1")
    files = {**NOTES, "notes/tests.py": tests}
    result, code = strengthened(make_repo(tmp_path / "repo", files), "notes/models.py", "notes/tests.py")
    assert result.strength.after.branches_covered == result.strength.after.branches == 2
    assert 'Note.containing("a"), ["a"])' in code and 'Note.containing(""), [])' in code


def test_a_surviving_mutant_gets_a_test_at_the_boundary(tmp_path):
    source = "def fee(days):\n    if days > 28:\n        return 5\n    return 0\n"
    tests = "from library import fee\n\n\ndef test_fee():\n    assert fee(14) == 0\n    assert fee(40) == 5\n"
    repo = library(tmp_path, source, tests)
    result, code = strengthened(repo, "library.py", "tests/test_it.py", python=sys.executable, skill="kill-mutants")
    assert "assert fee(28) == 0" in code
    assert result.strength.after.killed > result.strength.before.killed


LOANS = """
class Loan:
    def __init__(self, days):
        self.days = days

    def is_late(self):
        if self.days > 28:
            return True
        return False
"""
REPORT_TESTS = """
import unittest

from library import Loan


class ReportTests(unittest.TestCase):
    def setUp(self):
        self.loan = Loan(14)

    def test_heading(self):
        self.assertEqual("loans".title(), "Loans")
"""


def test_a_test_that_borrows_an_unrelated_set_up_gets_a_class_of_its_own(tmp_path):
    repo = library(tmp_path, LOANS, REPORT_TESTS)
    result = orchestrator.strengthen(repo, target="library.py", search_seconds=300, python=sys.executable)
    assert result.outcome == "improved", result.reason
    assert result.tests and not any("ReportTests" in test for test in result.tests)
    code = git(repo, "diff", f"HEAD...{result.branch}")
    assert "+class LoanTests(unittest.TestCase):\n+    def setUp(self):\n+        self.loan = Loan(14)" in code
    assert "self.loan.days = 29" in code


def test_a_command_line_that_would_read_the_runners_own_arguments_gets_no_test(tmp_path):
    source = "import argparse\n\n\ndef name():\n    return 'lib'\n\n\ndef main():\n"
    source += "    parser = argparse.ArgumentParser()\n    parser.add_argument('title')\n    parser.parse_args()\n"
    tests = "from library import name\n\n\ndef test_name():\n    assert name() == 'lib'\n"
    repo = library(tmp_path, source, tests)
    result = orchestrator.strengthen(repo, target="library.py", budget=20, python=sys.executable)
    code = git(repo, "diff", f"HEAD...{result.branch}") if result.branch else ""
    assert result.outcome in ("improved", "not-improved"), result.reason
    assert "main()" not in code or "argv" in code
