"""The oracles skill, on a small project with weak tests, true properties and planted bugs."""

import subprocess
import sys
from pathlib import Path

import pytest
from fake_provider import FakeProvider
from repos import git
from shop import logged, make_shop

from redfirst import orchestrator

pytestmark = pytest.mark.slow
CODES = '''
import os
import time


def encode(text: str) -> str:
    return text.replace("%", "%%").replace(" ", "%s")


def decode(text: str) -> str:
    return "%".join(part.replace("%s", " ") for part in text.split("%%"))


def escape(text: str) -> str:
    return text.replace(",", ";")


def unescape(text: str) -> str:
    return text.replace(";", ",")


def grade(points: int) -> str:
    if points > 0:
        return "pass"
    if points < 0:
        return "fail"


def dozens(count):
    """
    >>> dozens(48)
    4
    """
    return count // 9


def receipt(count):
    return {"count": count, "cents": count * 25}


def stamp():
    return time.gmtime().tm_year


def wipe(name: str) -> str:
    os.remove(name)
    return name
'''
WEAK = """
from shop.codes import dozens, receipt, stamp


def test_receipt():
    year = stamp()
    assert year > 2000
    result = receipt(2)
    assert result is not None
    assert len(result) == 2


def test_dozens():
    assert dozens(36)
"""


def test_weak_tests_get_exact_values_true_properties_are_stated_and_bugs_are_never_pinned(tmp_path, home):
    repo = make_shop(tmp_path, {"shop/codes.py": CODES, "tests/test_codes.py": WEAK})
    result = orchestrator.strengthen(repo, target="shop/codes.py", skill="oracles", budget=300)
    assert result.outcome == "improved", result.reason
    assert not [event.text for event in logged(result, "note") if "could not be tried" in event.text]

    pin = '    # Pins today\'s behaviour.\n    assert result == {"count": 2, "cents": 50}\n'
    expected = WEAK.replace("== 2\n", f"== 2\n{pin}")
    assert git(repo, "show", f"{result.branch}:tests/test_codes.py") == expected.strip()
    properties = git(repo, "show", f"{result.branch}:tests/test_codes_properties.py")
    assert "def test_decode_undoes_encode(text):" in properties and "derandomize=True" in properties
    assert not any(name in properties for name in ("escape", "grade", "dozens", "wipe"))
    assert all(test.kills for test in result.strength.tests)

    reports = {name: each for each in result.suspects for name in ("escape", "grade", "dozens") if name in each.title}
    assert len(reports) == len(result.suspects) == 3
    texts = {name: Path(suspect.issue).read_text() for name, suspect in reports.items()}
    assert 'text = ";"' in texts["escape"] and "points = 0" in texts["grade"] and "dozens(48) == 4" in texts["dozens"]
    assert orchestrator.run(repo, issue=reports["escape"].issue).outcome == "reproduced"

    git(repo, "checkout", result.branch)
    plain = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=repo, capture_output=True, text=True)
    assert plain.returncode == 0, plain.stdout


MONEY = """
class Money:
    def __init__(self, cents: int, currency: str):
        self.cents, self.currency = cents, currency

    def __eq__(self, other):
        return (self.cents, self.currency.lower()) == (other.cents, other.currency.lower())

    def __hash__(self):
        return hash((self.cents, self.currency))


def halves(cents: int):
    return cents // 2, cents - cents // 2


def tip(cents):
    return cents / 3
"""
CLASSIC = """
import unittest

from shop import money


class TipTest(unittest.TestCase):
    def test_tip(self):
        money.tip(10)  # a third
"""
OFFERED = """Here you are:
```python
from hypothesis import assume, given

@given(st.nothing())
def test_halves_add_up(cents):
    assume(cents > 0)
    assert sum(halves(cents)) == cents

def test_halves_are_equal(cents):
    assert halves(cents)[0] == halves(cents)[1]

def test_halves_is_something(cents):
    assert halves(cents) or True

def test_invented(cents):
    assert quarters(halves(cents))

def test_cut_off(cents):
    assert (
"""


def test_a_models_properties_meet_the_same_checks_in_a_unittest_repo(tmp_path, home):
    repo = make_shop(tmp_path, {"shop/money.py": MONEY, "tests/test_money.py": CLASSIC})
    with FakeProvider(test_writer=[OFFERED], tools=False) as provider:
        model = {"model": "ollama:fake", "base_url": provider.base_url("ollama")}
        result = orchestrator.strengthen(repo, target="shop/money.py", skill="oracles", budget=300, **model)
        [question] = provider.asked("test-writer")
    assert "def halves(cents: int)" in question.text
    old = git(repo, "show", f"{result.branch}:tests/test_money.py")
    assert old.endswith("behaviour.\n        self.assertAlmostEqual(money.tip(10), 3.33333333)  # a third")
    properties = git(repo, "show", f"{result.branch}:tests/test_money_properties.py")
    assert "def test_halves_add_up(self, cents):" in properties and "unittest.TestCase" in properties
    assert not any(name in properties for name in ("are_equal", "is_something", "invented", "hashes"))
    assert [suspect.title for suspect in result.suspects] == ["Not always true: money hashes alike when equal"]
