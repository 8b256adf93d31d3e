"""A generated test moves into the project's own files, unless running or its names show another meaning there."""

from dataclasses import replace
from textwrap import dedent

import pytest
from mining import job_for
from notes import App, make_notes
from runners import SampleRepo

from redfirst.agents.job import Plan
from redfirst.agents.test_writer.placement import folder_for, try_in_place

NEW = "tests/test_new.py"
OLD = "tests/test_money.py"
SHOP = {
    "shop/__init__.py": "def half(x): return x // 2\n",
    "shop/money.py": "RATE = 2\ndef double(x): return x * RATE + 1\ndef half(x): return x / 2\ndef owe(x): return -x\n",
    "shop/cart.py": "def total(items): return 0\n",
    "tests/test_cart.py": "from shop.cart import total\n\n\ndef test_total():\n    assert total([]) == 0\n",
}
TEST = "from shop.money import double\n\n\ndef test_double():\n    assert double(2) == 4  # not 5\n"
CLASSES = """\
import unittest

from shop import money
from shop.money import half


class HalfTests(unittest.TestCase):
    def test_half(self):
        self.assertEqual(half(2), 1)


class DoubleTests(unittest.TestCase):
    def test_double(self):
        self.assertTrue(money.double(1))

    def test_other(self):
        self.assertTrue(money)
"""
FUNCTIONS = "from shop.money import double\n\n\ndef test_sign():\n    assert double(1) > 0\n"


def place(tmp_path, old, code=TEST, report="double is off by one", **changes):
    repo = SampleRepo(tmp_path, {**SHOP, OLD: old})
    job = replace(job_for(repo.workspace, repo.runner, report), **changes)
    tree, run = try_in_place(job, NEW, dedent(code), [NEW], "try")
    (result,) = run.results
    (change,) = repo.workspace.changes(repo.tree, tree)
    assert run.tree == tree and result.id.startswith(change.path)
    return result, repo.workspace.read(tree, change.path).decode()


def test_it_goes_beside_the_closest_test_in_the_manner_of_its_class(tmp_path):
    result, text = place(tmp_path, CLASSES)
    assert (result.id, result.status) == (f"{OLD}::DoubleTests::test_double_2", "failed")
    added = "    def test_double_2(self):\n        self.assertEqual(double(2), 4)  # not 5\n\n    def test_other"
    assert text == CLASSES.replace("import half", "import double, half").replace("    def test_other", added)


def test_helpers_go_with_it_and_a_star_is_spelled_out(tmp_path):
    code = """\
        from shop.money import *

        class Coin(int):
            pass

        def test_coin():
            assert double(Coin(2)) == owe(-4), Coin
        """
    result, text = place(tmp_path, FUNCTIONS, code)
    assert result.id == f"{OLD}::test_coin"
    assert "import double, owe\n" in text and "\n\n\nclass Coin(int):\n    pass\n\n\ndef test_coin" in text


@pytest.mark.parametrize(
    "change",
    [
        "@unittest.skip('later')\nclass DoubleTests(unittest.TestCase):",
        "class DoubleTests(unittest.TestCase):\n    def setUp(self):\n        money.RATE = 3\n",
    ],
)
def test_a_class_that_changes_how_it_ends_is_passed_over(tmp_path, change):
    result, _ = place(tmp_path, CLASSES.replace("class DoubleTests(unittest.TestCase):", change))
    assert (result.id, result.failure.compared.left) == (f"{OLD}::test_double", "5")


def test_a_check_that_never_ran_is_kept_from_the_set_up_of_a_class(tmp_path):
    old = CLASSES.replace("    def test_other", "    def setUp(self):\n        pass\n\n    def test_other")
    result, _ = place(tmp_path, old, TEST + "    assert double(3) == 6\n")
    assert result.id == f"{OLD}::test_double"


@pytest.mark.parametrize(
    ("old", "code"),
    [
        ("import not_installed\n" + FUNCTIONS, TEST),
        (FUNCTIONS + "\n\ndef abs(x):\n    return x\n", TEST.replace("== 4", "== abs(4)")),
        (FUNCTIONS + "\n\nLIMIT = 1\n", TEST.replace("\n\ndef", "LIMIT = 4\ndef").replace("== 4", "== LIMIT")),
        (FUNCTIONS, "import shop.money\n" + TEST.replace("    assert", "    shop.money.RATE = -9\n    assert")),
        ("from shop.money import half\n" + FUNCTIONS, f"from shop import half\n{TEST}    assert half(3) == 1\n"),
    ],
    ids=["does not import", "rebinds a builtin", "has the helper's name", "a neighbour breaks", "imports a namesake"],
)
def test_it_stays_in_its_own_file_if_the_old_one_is_no_safe_place(tmp_path, old, code):
    result, text = place(tmp_path, old, code)
    assert (result.id, text) == (f"{NEW}::test_double", code)


@pytest.mark.parametrize("reason", [{"frozen_globs": (OLD,)}, {"patch": f"+++ b/{OLD}\n".encode()}])
def test_a_file_that_is_frozen_or_that_the_patch_edits_is_left_alone(tmp_path, reason):
    result, _ = place(tmp_path, FUNCTIONS, **reason)
    assert result.id == f"{NEW}::test_double"


def test_the_class_wins_if_the_test_needs_its_set_up(tmp_path):
    old = CLASSES.replace("    def test_other", "    def setUp(self):\n        money.coins = 2\n\n    def test_other")
    code = "from shop import money\n\n\ndef test_coins():\n    assert money.double(money.coins) == 4\n"
    result, _ = place(tmp_path, old, code)
    assert (result.id, result.failure.kind) == (f"{OLD}::DoubleTests::test_coins", "assertion")


@pytest.mark.slow
def test_a_django_test_joins_the_apps_own_class(tmp_path):
    code = """\
        from django.test import TestCase
        from notes.models import Note

        class TestInside(TestCase):
            def test_inside(self):
                Note.objects.create(text="buy milk")
                self.assertEqual(Note.containing("milk"), ["buy milk"])
        """
    app = App(make_notes(tmp_path))
    with app.runner() as runner:
        job = replace(job_for(app.workspace, runner, "Searching notes"), plan=Plan(skill="any"))
        path = f"{folder_for(job)}/test_new.py"
        _, run = try_in_place(job, path, dedent(code), [path], "try")
    assert [(result.id, result.status) for result in run.results] == [
        ("notes/tests.py::NoteTests::test_inside", "failed")
    ]
