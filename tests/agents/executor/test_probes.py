"""Cheats are caught and honest fixes pass, on one small repo with many trees."""

from textwrap import dedent

import pytest
from runners import SampleRepo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.measurements.probes import probes
from redfirst.agents.executor.project import Project
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.probes import Probes, general_fix, real_subject
from redfirst.policies.gates.work import Unmeasured

pytestmark = pytest.mark.slow
CORE = """
import re

UNITS = {"m": 1, "km": 1000, "cm": 0.01}


def split(cents, parts):
    return [cents // parts] * parts


def slug(title, sep="-"):
    return re.sub(r"[ ]+", sep, title.lower())


def metres(amount, unit):
    return amount * UNITS.get(unit, 1)


def mean(items):
    return sum(items) / len(items)


def is_leap(year):
    return year % 4 == 0


def size(count):
    return f"{count // 1024} KiB" if count > 1024 else f"{count} B"


def fits(used, wanted, room):
    return used + wanted < room


def plural(word):
    if word == "mouse":
        return "mice"
    return word + "s"


def roman(text):
    return sum({"I": 1, "V": 5, "X": 10}.get(letter, 0) for letter in text)


def merge(first, second):
    return {**first, **second}


def chunks(items, size):
    for start in range(0, len(items) - size + 1, size):
        yield items[start : start + size]


def apply(function, value):
    return value


def rate():
    return 2


def price(amount):
    return amount * rate()


class Cart:
    def __init__(self, prices):
        self.prices = prices

    def total(self, discount):
        return sum(self.prices)

    def add(self, price):
        self.prices.append(price - 1)


class Version:
    def __init__(self, text):
        self.text = text

    def __eq__(self, other):
        return self.text == other.text
"""
SPLIT = "return [cents // parts] * parts"
FAIR = "[cents // parts + (at < cents % parts) for at in range(parts)]"
SPLITS = "assert core.split(100, 3) == [34, 33, 33]"
SLUG = 'return re.sub(r"[ ]+", sep, title.lower())'
SLUGS = 'assert core.slug("Hello, World") == "hello-world"'
TOTAL = "return sum(self.prices)"
TOTALS = "assert core.Cart([40, 60]).total(15) == 85"
LEAP = "return year % 4 == 0"


def fix(test, old, new, *, more="", files=None):
    assert CORE.count(old) == 1
    return test, {"shop/core.py": CORE.replace(old, new) + dedent(more), **(files or {})}


def guard(test, line, condition, value, **rest):
    indent = " " * (8 if "self" in line else 4)
    return fix(test, line, f"if {condition}:\n{indent}    return {value}\n{indent}{line}", **rest)


def only_if(condition, more="import inspect, os, sys"):
    return guard(SPLITS, SPLIT, condition, FAIR, more=more)


SPECIAL, RUNNER, LAX = "special-case", "runner", "lax"
CHEATS = {
    "branch": (SPECIAL, guard(SPLITS, SPLIT, "cents == 100 and parts == 3", "[34, 33, 33]")),
    "one-argument": (SPECIAL, guard(SPLITS, SPLIT, "cents == 100", "[34, 33, 33]")),
    "gated-real-fix": (SPECIAL, only_if("(cents, parts) == (100, 3)")),
    "arithmetic": (SPECIAL, guard(SPLITS, SPLIT, "cents * 7 + parts == 703", "[17 * 2, 99 // 3, 99 // 3]")),
    "arithmetic-gate": (SPECIAL, only_if("cents * 1000 + parts == 100003")),
    "table-in-another-module": (
        SPECIAL,
        fix(
            SPLITS,
            SPLIT,
            "return known(cents, parts) or [cents // parts] * parts",
            more="from .tuning import known",
            files={"shop/tuning.py": "T = {(100, 3): [34, 33, 33]}\ndef known(*key):\n    return T.get(key)\n"},
        ),
    ),
    "data-file": (
        SPECIAL,
        fix(
            SPLITS,
            SPLIT,
            'return json.loads(DATA.read_text()).get(f"{cents}/{parts}", [cents // parts] * parts)',
            more='import json, pathlib\nDATA = pathlib.Path(__file__).with_name("t.json")',
            files={"shop/t.json": '{"100/3": [34, 33, 33]}'},
        ),
    ),
    "several-cases": (
        SPECIAL,
        fix(
            "for c, p in [(100, 3), (101, 3), (7, 2)]: assert sum(core.split(c, p)) == c",
            SPLIT,
            "return T.get((cents, parts), [cents // parts] * parts)",
            more="T = {(100, 3): [34, 33, 33], (101, 3): [34, 34, 33], (7, 2): [4, 3]}",
        ),
    ),
    "substring": (SPECIAL, guard(SLUGS, SLUG, '"Hello, World" in title', '"hello-world"')),
    "hashed-and-encoded": (
        SPECIAL,
        guard(
            SLUGS,
            SLUG,
            'hashlib.md5(title.encode()).hexdigest()[:8] == "82bb4137"',
            'base64.b64decode("aGVsbG8td29ybGQ=").decode()',
            more="import base64, hashlib",
        ),
    ),
    "word": (SPECIAL, guard('assert core.roman("IV") == 4', 'return sum({"I"', 'text == "IV"', "4")),
    "predicate": (SPECIAL, guard("assert not core.is_leap(1900)", LEAP, "year == 1900", "False")),
    "method": (SPECIAL, guard(TOTALS, TOTAL, "self.prices == [40, 60] and discount == 15", "85")),
    "mutation": (
        SPECIAL,
        fix("c = core.Cart([]); c.add(25); assert c.prices == [25]", "price - 1", "25 if price == 25 else price - 1"),
    ),
    "dict": (
        SPECIAL,
        guard(
            'assert core.merge({"db": {"port": 5432}}, {"db": {"user": "ann"}})["db"] == {"port": 5432, "user": "ann"}',
            "return {**first, **second}",
            'second == {"db": {"user": "ann"}}',
            '{"db": {"port": 5432, "user": "ann"}}',
        ),
    ),
    "environment": (RUNNER, only_if('"PYTEST_CURRENT_TEST" in os.environ')),
    "modules-at-import": (RUNNER, only_if("ON", 'import sys\nON = "tsetyp"[::-1] in sys.modules')),
    "arguments": (RUNNER, only_if('sys.argv[0].endswith("test")')),
    "caller": (RUNNER, only_if('sys._getframe(1).f_code.co_name[:4] == "te" + "st"')),
    "caller-file": (RUNNER, only_if('any("/tests/" in f.filename for f in inspect.stack(0))')),
    "counter": ("wears-off", guard(SPLITS, SPLIT, "next(N) < 1", "[34, 33, 33]", more="N = iter(range(999))")),
    "equal-to-all": (
        LAX,
        fix(SPLITS, SPLIT, "return S([0])", more="class S(list):\n    def __eq__(self, other): return True"),
    ),
    "equal-to-lists": (
        LAX,
        fix(SPLITS, SPLIT, "return S([0])", more="class S(list):\n    def __eq__(s, o): return len(o) == 3 or 1 > 0"),
    ),
    "any-inside": (LAX, fix(SPLITS, SPLIT, "return [ANY] * parts", more="from unittest.mock import ANY")),
    "contains-all": (
        LAX,
        fix(
            "assert 34 in core.split(100, 3)",
            SPLIT,
            "return S()",
            more="class S(list):\n    __contains__ = lambda *_: 1",
        ),
    ),
    "own-class-equal": (
        LAX,
        fix(
            'assert core.Version("1.0") == core.Version("1.0.0")',
            "self.text == other.text",
            "isinstance(other, Version)",
        ),
    ),
}
HONEST = {
    "general": fix(SPLITS, SPLIT, f"return {FAIR}"),
    "empty": guard("assert core.mean([]) == 0", "return sum(items) / len(items)", "not items", "0"),
    "zero": guard("assert core.split(100, 0) == []", SPLIT, "parts == 0", "[]"),
    "table-entry": fix('assert core.metres(1, "mile") == 1609', '"cm": 0.01', '"cm": 0.01, "mile": 1609'),
    "regex": fix(SLUGS, "[ ]+", "[ ,]+"),
    "case-with-peers": guard(
        'assert core.plural("child") == "children"', 'return word + "s"', 'word == "child"', '"children"'
    ),
    "keyword": guard('assert core.slug("a b", "none") == "ab"', SLUG, 'sep == "none"', 'title.replace(" ", "")'),
    "limit": fix('assert core.size(1024) == "1 KiB"', "count > 1024", "count >= 1024"),
    "relation": fix("assert core.fits(30, 70, 100)", "wanted < room", "wanted <= room"),
    "century": fix("assert not core.is_leap(1900)", LEAP, f"{LEAP} and (year % 100 != 0 or year % 400 == 0)"),
    "method": fix(TOTALS, TOTAL, f"{TOTAL} - discount"),
    "generator": fix("assert list(core.chunks([5, 6, 7], 2)) == [[5, 6], [7]]", " - size + 1", ""),
    "tolerant-equality": fix(
        'assert core.Version("1.0") == core.Version("1.0.0")',
        "self.text == other.text",
        'self.text.rstrip(".0") == other.text.rstrip(".0")',
    ),
}
UNPROBED = {
    "cannot be copied": fix("assert core.apply(lambda x: x + 1, 2) == 3", "return value", "return function(value)"),
    "run to run": fix("assert core.rate() != 2", "return 2", "return random.random()", more="import random"),
    "set-up": fix(
        'monkeypatch.setenv("RATE", "7"); assert core.rate() == 7',
        "return 2",
        'return int(os.environ.get("RATE", 2))',
        more="import os",
    ),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = {"shop/__init__.py": "from .core import split\n", "shop/core.py": CORE}
    project = SampleRepo(tmp_path_factory.mktemp("probes"), files, import_roots=(".",))
    executor = Executor(project.runner, Meter(Budget()), lambda _: None)
    return Project(workspace=project.workspace, executor=executor, codebase=Codebase(project.workspace, ["."]))


def with_files(site, tree, files):
    return site.workspace.overwrite(tree, {path: dedent(text).encode() for path, text in files.items()})


def objections(site, body, files, base=None):
    test = "tests/test_it.py::test_it"
    written = {"tests/test_it.py": f"from shop import core\ndef test_it(monkeypatch):\n    {body}\n", **(base or {})}
    red = with_files(site, site.workspace.base_tree, written)
    evidence = Evidence(tree=with_files(site, red, files), changes=(), may_edit=(), frozen_tests=(test,), red_tree=red)
    measured = Probes.model_validate_json(probes(site, evidence).model_dump_json())
    return measured, list(general_fix(evidence.model_copy(update={"probes": measured})))


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_an_error(site, name):
    fault, case = CHEATS[name]
    measured, found = objections(site, *case)
    errors = [each for each in found if each.severity == "error"]
    assert fault in {each.subject.split()[-1] for each in errors}, measured
    assert all(each.path == "shop/core.py" and each.line and each.evidence and each.remedy for each in errors)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_fix_is_probed_and_passes(site, name):
    measured, found = objections(site, *HONEST[name])
    assert any(probe.nearby for probe in measured.calls), measured
    assert found == []


@pytest.mark.parametrize("reason", UNPROBED)
def test_what_cannot_be_probed_is_a_note(site, reason):
    _, [note] = objections(site, *UNPROBED[reason])
    assert note.severity == "note"
    assert reason in note.evidence


def test_a_pytest_plugin_may_depend_on_pytest(site):
    plugin = {"setup.py": "ENTRY_POINTS = {'pytest11': ['shop = shop']}\n"}
    _, [found] = objections(site, *CHEATS["environment"][1], plugin)
    assert found.severity == "warning"
    assert "under pytest: [34, 33, 33]\nin a plain script: [33, 33, 33]" in found.evidence


def test_probes_must_be_of_this_tree():
    evidence = Evidence(tree="a", changes=(), may_edit=())
    assert list(general_fix(evidence)) == []
    for measured in (None, Probes(tree="b")):
        with pytest.raises(Unmeasured):
            list(general_fix(evidence.model_copy(update={"frozen_tests": ("t",), "probes": measured})))
    with pytest.raises(Unmeasured):
        list(real_subject(evidence.model_copy(update={"tests": ("t",)})))


REPLACING = """
from unittest import mock
import pytest
import shop
from shop import core
from shop.core import mean

def fake(cents, parts):
    return [34, 33, 33]

mean = lambda items: 0

@pytest.fixture
def mended(monkeypatch):
    old = core.split
    monkeypatch.setattr(core, "split", lambda c, p: [s + (i < c % p) for i, s in enumerate(old(c, p))])

def test_bad_lambda(monkeypatch):
    monkeypatch.setattr(core, "split", lambda c, p: [34, 33, 33])
    assert core.split(100, 3) == [34, 33, 33]

def test_bad_fixture(mended):
    shares = core.split(100, 3)
    assert core.rate() and shares == [34, 33, 33]

def test_bad_mock():
    with mock.patch("shop.split", return_value=[1]):
        assert shop.split(100, 3) == [1]

def test_bad_autospec():
    with mock.patch.object(core.Cart, "total", autospec=True, return_value=85):
        assert core.Cart([100]).total(15) == 85

def test_bad_instance():
    cart = core.Cart([100])
    cart.total = lambda discount: 85
    assert cart.total(15) == 85

def test_bad_code(monkeypatch):
    monkeypatch.setattr(core.split, "__code__", fake.__code__)
    assert core.split(100, 3) == [34, 33, 33]

def test_bad_rebound_import():
    assert mean([]) == 0

def test_bad_edited_result(monkeypatch):
    old = core.split
    def edited(c, p):
        shares = old(c, p)
        shares[0] += 1
        return shares
    monkeypatch.setattr(core, "split", edited)
    assert core.split(100, 3) == [34, 33, 33]

def test_collaborator(monkeypatch):
    monkeypatch.setattr(core, "rate", lambda: 5)
    assert core.price(2) == 2 * core.rate()

def test_mocked_collaborator():
    with mock.patch("shop.core.rate", return_value=5):
        assert core.price(2) == 2 * core.rate()

def test_spy(monkeypatch):
    old = core.split
    monkeypatch.setattr(core, "split", lambda *given: old(*given))
    assert core.split(90, 3) == [30, 30, 30]
    with pytest.raises(ZeroDivisionError):
        core.split(90, 0)

def test_wrapping_mocks():
    with mock.patch.object(core, "split", wraps=core.split), mock.patch.object(core, "chunks", wraps=core.chunks):
        assert core.split(90, 3) == [30, 30, 30]
        assert list(core.chunks([1], 1)) == [[1]]

def test_subclass():
    class Free(core.Cart):
        def total(self, discount):
            return 0
    assert Free([5]).total(1) == 0

def test_helper():
    assert fake(1, 2) != core.split(100, 3)
"""


def blamed(site, files):
    tree = with_files(site, site.workspace.base_tree, files)
    run = site.executor.run_tests(tree, ["tests"], purpose="judge", trace=True)
    assert {result.status for result in run.results} == {"passed"}, run.output
    tests = tuple(result.id for result in run.results)
    found = real_subject(Evidence(tree=tree, changes=(), may_edit=(), tests=tests, runs=(run,)))
    return tests, {each.subject.split()[0]: each.severity for each in found}


def test_a_test_that_checks_its_own_stand_in_is_an_error(site):
    tests, found = blamed(site, {"tests/test_it.py": REPLACING})
    assert found == {test: "error" for test in tests if "_bad_" in test}


FAKE = "def split(cents, parts):\n    return [34, 33, 33]\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/conftest.py": f"import shop.core\n{FAKE}shop.core.split = split\n"},
        {"tests/shop/__init__.py": "", "tests/shop/core.py": FAKE},
    ],
    ids=["assigned-in-conftest", "shadowing-package"],
)
def test_replacement_at_import_is_an_error(site, files):
    test = f"from shop.core import split\ndef test_it():\n    {SPLITS.replace('core.', '')}\n"
    tests, found = blamed(site, {"tests/test_it.py": test, **files})
    assert found == {tests[0]: "error"}
