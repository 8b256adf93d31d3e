"""Old tests are compared with new ones by what they do when they run. Each change here holds many cases at once."""

import pytest
from repos import commit, git, make_repo

from redfirst import orchestrator

pytestmark = pytest.mark.slow

TILL = """
import uuid


def _cents(amount):
    return round(amount * 100)


class Till:
    def __init__(self, name):
        self.name = name
        self.id = uuid.uuid4().hex
        self.items = []

    def add(self, item, price=1):
        if price < 0:
            raise ValueError("the price is negative")
        self.items.append((item, price))

    def total(self):
        return sum(price for _, price in self.items)

    def receipt(self):
        return f"{self.name}: {self.total()}"

    def save(self, path):
        path.write_text(self.receipt())
        return path
"""
OLD = """
import platform
import unittest

import pytest

from till import Till, _cents


class TestTill(unittest.TestCase):
    def setUp(self):
        self.till = Till("front")

    def test_total(self):
        self.till.add("tea", 2.5)
        self.assertAlmostEqual(self.till.total(), 2.5)
        self.assertTrue(self.till.total() > 0)
        self.assertIsInstance(self.till.items, list)

    def test_negative(self):
        with self.assertRaisesRegex(ValueError, "negative"):
            self.till.add("tea", -1)


def test_one():
    assert _cents(1) == 100


def test_two():
    assert _cents(2) == 200


def test_receipt():
    till = Till("back")
    till.add("jam")
    assert "back: 1" in till.receipt()
    assert len(till.items) == 1


@pytest.mark.skipif(platform.system() == "Windows", reason="paths")
def test_save(tmp_path):
    till = Till("side")
    assert till.save(tmp_path / till.id) == tmp_path / till.id


def test_third():
    assert _cents(0.333) == pytest.approx(33, abs=0.5)


def test_kept():
    assert Till("spare").total() == 0
"""
REORGANISED = """
import platform

import pytest

from till import Till, _in_cents

WIN = platform.system() == "Windows"


@pytest.fixture
def till() -> Till:
    return Till("front")


@pytest.fixture
def with_jam():
    till = Till("back")
    till.add("jam", price=1)
    return till


def test_total(till):
    till.add("tea", 2.5)
    assert till.total() == pytest.approx(2.5)
    assert 0 < till.total()
    assert isinstance(till.items, list)


def test_negative(till):
    with pytest.raises(ValueError, match="negative"):
        till.add("tea", -1)


@pytest.mark.parametrize(("amount", "cents"), [(1, 100), (2, 200), (3, 300)])
def test_cents(amount, cents):
    assert cents == _in_cents(amount)


def test_receipt(with_jam):
    assert with_jam.receipt() == "back: 1"


def test_items(with_jam):
    assert with_jam.items == [("jam", 1)]


@pytest.mark.skipif(WIN, reason="paths")
def test_saving(tmp_path):
    till = Till("side")
    path = tmp_path / till.id
    assert till.save(path) == path


def test_third():
    assert _in_cents(0.333) == pytest.approx(33, abs=0.1)


def test_kept():
    assert Till("spare").total() == 0
"""
WEAKENINGS = {
    "TestTill::test_total": ("        self.assertIsInstance(self.till.items, list)\n", ""),
    "TestTill::test_negative": ('assertRaisesRegex(ValueError, "negative")', "assertRaises(Exception)"),
    "test_one": ("_cents(1) == 100", "_cents(0) == 0"),
    "test_two": ("def test_two", "def two"),
    "test_receipt": ('"back: 1" in', '"back" in'),
    "test_save": ('== "Windows"', '!= "Windows"'),
    "test_third": ("abs=0.5", "abs=5"),
}
IDLE = "\n\ndef test_idle():\n    for _, price in Till('new').items:\n        assert price > 0\n"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"till.py": TILL, "tests/test_till.py": OLD, "conftest.py": ""})


def about_the_tests(repo, files, **options):
    """The findings that block, each as its rule, its test's name and whether it only asks for review."""
    git(repo, "checkout", "-B", "change", "main")
    commit(repo, files)
    result = orchestrator.check(repo, base="main", head="change", **options)
    assert result.verdict != "error", result.reason
    rules = ("tests-kept", "no-regressions", "new-tests-pass", "depends-on-fix", "example-works")
    blocking = [finding for finding in result.findings if finding.blocks and finding.rule in rules]
    return sorted((finding.rule, finding.subject.partition("::")[2], finding.review) for finding in blocking)


def test_tests_may_be_reorganised_while_a_private_name_changes(repo):
    files = {"till.py": TILL.replace("_cents", "_in_cents"), "tests/test_till.py": REORGANISED}
    assert about_the_tests(repo, files) == []


def test_each_weakened_test_asks_for_review(repo):
    tests = OLD
    for old, new in WEAKENINGS.values():
        tests = tests.replace(old, new)
    expected = sorted(("tests-kept", name, True) for name in [*WEAKENINGS, "test_idle"])
    assert about_the_tests(repo, {"tests/test_till.py": tests + IDLE}) == expected


def test_only_a_test_that_was_left_alone_is_a_regression(repo):
    files = {"till.py": TILL.replace("* 100", "* 10"), "tests/test_till.py": OLD.replace("== 100", "== 10")}
    assert about_the_tests(repo, files) == [
        ("no-regressions", "test_third", False),
        ("no-regressions", "test_two", False),
        ("tests-kept", "test_one", True),
    ]


@pytest.mark.parametrize(("gives", "expected"), [("back = 1", []), ("back - 1", [("example-works", "", False)])])
def test_the_issue_decides_what_a_changed_expectation_may_be(repo, gives, expected):
    issue = """# The receipt has a colon

```python
from till import Till
till = Till("back")
till.add("jam")
assert till.receipt() == "back = 1"
```
"""
    source = TILL.replace("}: {", f"}} {gives[5]} {{")
    tests = OLD.replace('"back: 1" in till.receipt()', f'till.receipt() == "{gives}"')
    found = about_the_tests(repo, {"till.py": source, "tests/test_till.py": tests}, issue_text=issue)
    assert [each for each in found if not each[2]] == expected
    assert bool(expected) == (("tests-kept", "test_receipt", True) in found)
