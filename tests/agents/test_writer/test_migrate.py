"""From unittest to pytest: the same tests pass, and the same mutants die."""

import pytest
from repos import git
from shop import make_shop

from redfirst import orchestrator
from redfirst.agents.code.source import Source
from redfirst.agents.code.text import EditError
from redfirst.agents.test_writer.migrate.classes import migrate

OLD = """import sys
import unittest

from shop.prices import discount, label


class PriceTest(unittest.TestCase):
    def setUp(self):
        super().setUp()
        self.cents = 250

    def test_label(self):
        self.assertEqual(label(self.cents), "$2.50", "two places")  # in dollars
        self.assertRegex(label(5), r"^.0")
        self.assertFalse(label(1) == label(2) or not label(1))

    def test_discount(self):
        self.assertAlmostEqual(discount(1.5, 0.25), 1.25, places=2)
        self.assertRaises(TypeError, discount, "1", percent=2)
        with self.assertRaisesRegex(TypeError, "operand") as caught:
            discount(None, 1)
        self.assertIn("None", str(caught.exception))

    @unittest.skipUnless(sys.maxsize < 0, "never")
    def test_skipped(self):
        self.fail("no")


if __name__ == "__main__":
    unittest.main()
"""
NEW = """import re
import sys

import pytest

from shop.prices import discount, label


class TestPrice:
    def setup_method(self):
        self.cents = 250

    def test_label(self):
        assert label(self.cents) == "$2.50", "two places"  # in dollars
        assert re.search(r"^.0", label(5))
        assert not (label(1) == label(2) or not label(1))

    def test_discount(self):
        assert discount(1.5, 0.25) == pytest.approx(1.25, abs=5e-3)
        with pytest.raises(TypeError):
            discount("1", percent=2)
        with pytest.raises(TypeError, match="operand") as caught:
            discount(None, 1)
        assert "None" in str(caught.value)

    @pytest.mark.skipif(not (sys.maxsize < 0), reason="never")
    def test_skipped(self):
        pytest.fail("no")
"""


@pytest.mark.slow
def test_a_file_is_moved_with_its_line_ends_and_kills_the_same_mutants(tmp_path):
    repo = make_shop(tmp_path, {"tests/test_old.py": OLD.replace("\n", "\r\n").encode()})
    result = orchestrator.strengthen(repo, target="tests", skill="migrate-to-pytest")
    assert result.outcome == "improved", result.reason
    git(repo, "checkout", result.branch)
    assert (repo / "tests/test_old.py").read_bytes().decode() == NEW.replace("\n", "\r\n")
    assert result.tests == tuple(f"tests/test_old.py::TestPrice::test_{name}" for name in ("label", "discount"))
    assert any("that they killed before" in note and "all 0" not in note for note in result.notes)


@pytest.mark.parametrize("uses", ["self.addCleanup(print)", "with self.subTest(): pass", "self.assertLogs()"])
def test_a_class_that_needs_more_of_unittest_is_left_whole(uses):
    source = Source("test_old.py", OLD.replace("self.cents = 250", uses))
    migrated, [why] = migrate(source)
    assert migrated == source and why.startswith("test_old.py::PriceTest uses")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_class_is_rewritten(end):
    migrated, left = migrate(Source("test_old.py", OLD.replace("\n", end)))
    assert (migrated.text, left) == (NEW.replace("\n", end), [])


def test_only_calls_to_a_hook_of_the_same_file_are_kept():
    old = """from unittest import TestCase


class Base(TestCase):
    maxDiff = None

    def setUp(self):
        super().setUp()


class CartTests(Base, metaclass=type):
    def setUp(self):
        super().setUp()

    def test_it(self):
        self.assertIsNone(None)
"""
    new = """class Base:
    def setup_method(self):
        pass


class TestCart(Base, metaclass=type):
    def setup_method(self):
        super().setup_method()

    def test_it(self):
        assert None is None
"""
    assert migrate(Source("test_old.py", old))[0].text == new


def test_a_file_that_does_not_parse_is_named():
    with pytest.raises(EditError, match=r"test_old\.py does not parse as Python: .* \(line 2\)"):
        migrate(Source("test_old.py", "import unittest\nprint 'old'\n"))
