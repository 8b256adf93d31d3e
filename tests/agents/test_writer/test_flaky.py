"""Flaky tests: each cause is found by experiment, and a repair is believed only after the experiments are repeated."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

import pytest
from fake_provider import FakeProvider, call
from labs import lab_of
from repos import git
from shop import cli_json, logged, make_shop

from redfirst import orchestrator
from redfirst.agents.executor.measurements.maintenance import study
from redfirst.agents.executor.measurements.maintenance.evasions import reading
from redfirst.agents.executor.measurements.maintenance.study import Diagnosis, least
from redfirst.agents.executor.measurements.maintenance.trials import CONTROL, Trial, round_of
from redfirst.agents.test_writer.flaky import strategy
from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.flaky import Rate

pytestmark = pytest.mark.slow
STOCK = """
import random
import threading
import time
from datetime import date, datetime

UNIT = "kg"


def weight(count):
    return f"{count} {UNIT}"


def tags():
    return list({"new", "sale"})


def prize():
    return random.randint(1, 4)


def is_open():
    return date.today().weekday() < 5


def day(stamp):
    return datetime.fromtimestamp(stamp).day


def restock(done):
    worker = threading.Thread(target=lambda: done.append("ok"))
    worker.start()
    return worker
"""
PLANTED = """
import time

from shop import stock


def test_weight():
    assert stock.weight(2) == "2 kg"


def test_pounds():
    stock.UNIT = "lb"
    assert stock.weight(2) == "2 lb"


def test_tags():
    assert stock.tags() == ["new", "sale"]


def test_prize():
    assert stock.prize() > 1


def test_open():
    assert stock.is_open()


def test_day():
    assert stock.day(86400 * 3 + 60) == 4


def test_restock():
    done = []
    worker = stock.restock(done)
    time.sleep(0.15)
    assert done == ["ok"]


def test_broken():
    assert stock.weight(1) == "a ton"
"""


def flakes_in(result):
    facts = logged(result, "decision")[-1].facts["flakiness"]["flakes"]
    return {flake["test"].partition("::")[2]: flake for flake in facts}


def test_one_flaky_test_of_each_kind_is_diagnosed_and_repaired(tmp_path):
    repo = make_shop(tmp_path, {"shop/stock.py": STOCK, "tests/test_stock.py": PLANTED})
    result = orchestrator.strengthen(repo, target="shop/stock.py", skill="fix-flaky", budget=1)
    assert result.outcome == "improved", result.reason

    flakes = flakes_in(result)
    assert {name: flake["cause"] for name, flake in flakes.items()} == {
        "test_weight": "order",
        "test_tags": "hash seed",
        "test_prize": "randomness",
        "test_open": "clock",
        "test_day": "time zone",
        "test_restock": "timing",
    }
    assert all(f["before"]["failures"] and f["after"]["runs"] and not f["after"]["failures"] for f in flakes.values())
    assert len(result.tests) == 6
    notes = "\n".join(result.notes)
    assert "fails after tests/test_stock.py::test_pounds" in notes and "runs before, 0 of" in notes
    assert "under every condition, such as tests/test_stock.py::test_broken" in notes
    delivered = git(repo, "show", f"{result.branch}:tests/test_stock.py")
    repairs = ('monkeypatch.setattr(stock, "UNIT", "lb")', "sorted(stock.tags())", "random.seed(", "worker.join(")
    assert all(repair in delivered for repair in repairs), delivered
    assert cli_json("audit", "verify", result.run_id, "--replay")[1]["ok"]


def test_a_model_gets_the_diagnosis_and_a_mock_of_the_subject_is_caught_by_mutants(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "round_of", lambda *given: [t for t in round_of(*given) if t.varies == "randomness"])
    source = "import uuid\n\n\ndef ticket():\n    return 'T' + uuid.uuid4().hex[:1]\n"
    old = "from shop import ids\n\n\ndef test_ticket(monkeypatch):\n    pass\n    assert ids.ticket()[:2] < 'T9'\n"
    old += "    assert len(ids.ticket()) == 2\n"
    cheat = "monkeypatch.setattr(ids, 'ticket', lambda: 'T1')"
    honest = "monkeypatch.setattr(ids.uuid, 'uuid4', lambda: ids.uuid.UUID(int=1))"
    repo, path = make_shop(tmp_path, {"shop/ids.py": source, "tests/test_ids.py": old}), "tests/test_ids.py"
    submit = call("submit", tests=[path], summary="Steady the ticket")
    turns = [[call("replace", path=path, old=a, new=b), submit] for a, b in (("pass", cheat), (cheat, honest))]
    with FakeProvider(test_writer=turns) as provider:
        model = {"model": "openai:fake", "base_url": provider.base_url()}
        result = orchestrator.strengthen(repo, target=path, skill="fix-flaky", budget=1, **model)
    assert "Cause: randomness" in str(provider.requests)
    assert [decision.rules for decision in logged(result, "decision") if not decision.allowed] == [
        ("same-mutants-die",)
    ]
    assert (result.outcome, result.made_by) == ("improved", {"repair": "model"})


def test_what_no_rule_may_repair_is_still_diagnosed(tmp_path, monkeypatch):
    wanted = ("randomness", "timing")
    monkeypatch.setattr(study, "round_of", lambda *given: [t for t in round_of(*given) if t.varies in wanted])
    source = "import random\n\n\ndef share():\n    return 6 // random.randint(0, 2)\n"
    tests = "import time\nfrom shop import odds\n\n\ndef test_share():\n    assert odds.share() > 0\n\n\n"
    tests += "def test_quick():\n    start = time.monotonic()\n    assert time.monotonic() - start < 0.12\n"
    repo = make_shop(tmp_path, {"shop/odds.py": source, "tests/test_odds.py": tests})
    result = orchestrator.strengthen(repo, target="tests/test_odds.py", skill="fix-flaky", budget=1)
    assert (result.outcome, result.branch) == ("not-improved", None)
    assert "The source raises ZeroDivisionError at shop/odds.py:5" in result.reason
    assert "test_quick is flaky. Cause: timing" in result.reason


LIB = """
import functools
import random
import time
import datetime as dt

HANDLERS = {"a": [1]}
_dice = random.Random()


class Config:
    level = 1


def register(name):
    HANDLERS[name] = []


def promote():
    Config.level += 1


@functools.lru_cache
def level():
    return Config.level


def roll():
    return _dice.random()


def groups():
    return {"x": list({"a", "b", "c", "d"})}


def line():
    return ", ".join({"a", "b", "c", "d"})


def greeting():
    return "morning" if dt.datetime.now().hour < 12 else "evening"


def stamp():
    return int(time.time())
"""
CASE = "import unittest\n\nimport lib\n\n\nclass T(unittest.TestCase):\n"
NOON, NIGHT = (datetime(2031, 1, 1, *at, tzinfo=UTC).timestamp() for at in ((9,), (23, 59, 59, 999_990)))
ORDER = {"cause": "order"}
SHAPES = {
    "a registry": (
        "import lib\n\n\ndef test_a():\n    lib.register('b')\n\n\ndef test_b():\n    assert len(lib.HANDLERS) == 1\n",
        ORDER,
        "lib.HANDLERS.update(saved)",
    ),
    "a class attribute, in unittest": (
        CASE + "    def test_a(self):\n        lib.promote()\n\n    def test_b(self):\n"
        "        assert lib.Config.level == 1\n",
        ORDER,
        'self.addCleanup(setattr, lib.Config, "level", lib.Config.level)',
    ),
    "a cache": (
        "from lib import Config, level\n\n\ndef test_a(monkeypatch):\n    monkeypatch.setattr(Config, 'level', 5)\n"
        "    level()\n\n\ndef test_b():\n    assert level() == 1\n",
        ORDER,
        "level.cache_clear()",
    ),
    "a shared fixture": (
        "import pytest\n\n\n@pytest.fixture(scope='module')\ndef cart():\n    return []\n\n\n"
        "def test_a(cart):\n    cart.append(1)\n\n\ndef test_b(cart):\n    assert not cart\n",
        ORDER,
        "@pytest.fixture\ndef cart",
    ),
    "another test's set-up": (
        "import lib\n\n\ndef test_a():\n    lib.register('b')\n\n\ndef test_b():\n    assert 'b' in lib.HANDLERS\n",
        {"cause": "order", "needs": True},
        "def test_b():\n    lib.register('b')",
    ),
    "two unordered checks": (
        "import lib\n\n\ndef test_b():\n    assert lib.line() == 'a, b, c, d'\n"
        "    assert lib.groups() == {'x': ['a', 'b', 'c', 'd']}\n",
        {"cause": "hash seed"},
        'sorted(lib.line().split(", ")) == ["a", "b", "c", "d"]',
    ),
    "the source's own generator": (
        "import lib\n\n\ndef test_b():\n    assert 0.8 < lib.roll() < 0.85\n",
        {"cause": "randomness"},
        "lib._dice.seed(0)",
    ),
    "the hour and two readings, in unittest": (
        CASE + "    def test_b(self):\n        self.assertEqual(lib.stamp(), lib.stamp())\n"
        "        self.assertEqual(lib.greeting(), 'morning')\n",
        {"cause": "clock", "failing": {"clock_at": NIGHT}, "passing": {"clock_at": NOON}},
        '@mock.patch("time.time"',
    ),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    files = {f"test_{number}.py": text for number, (text, _, _) in enumerate(SHAPES.values())}
    return lab_of(tmp_path_factory.mktemp("shapes"), {"lib.py": LIB, **files})


@pytest.mark.parametrize("shape", SHAPES)
def test_the_usual_shapes_are_repaired(lab, shape):
    text, about, wanted = SHAPES[shape]
    path = f"test_{list(SHAPES).index(shape)}.py"
    other, test = (f"{path}::{'T::' * (CASE in text)}test_{letter}" for letter in "ab")
    polluters = (other,) * (about == ORDER)
    failing, passing = (
        Trial(about["cause"], tests, replace(CONTROL, **about.get(name, {})))
        for name, tests in (("failing", (*polluters, test)), ("passing", (test,)))
    )
    run = failing.run(lab, lab.tree)
    assert run[test] == "failed"
    flake = Diagnosis(
        test=test,
        cause=about["cause"],
        detail="",
        failing=failing,
        passing=(passing,),
        failure=run.failure(test),
        rate=Rate(),
        polluters=polluters,
        needs=(other,) * about.get("needs", False),
    )
    trees = islice(strategy._REPAIRS[flake.cause](lab, lab.tree, flake), 8)
    tree = next(tree for tree in trees if tree != lab.tree and failing.run(lab, tree)[test] == "passed")
    assert wanted in lab.workspace.read(tree, path).decode()
    assert verdict(lab, lab.tree, tree).allowed


def verdict(lab, old, new):
    lab.workspace.base_tree, base = old, lab.workspace.base_tree
    evidence = Evidence(tree=new, changes=lab.workspace.changes(old, new), may_edit=("tests",))
    found = reading(lab, evidence)
    lab.workspace.base_tree = base
    return judge(["no-evasion"], evidence.model_copy(update={"reading": found}))


OLD = (
    "def test_x():\n    time.sleep(0.1)\n    assert f() == [1, 2]\n    assert took() < 0.5\n"
    "    assert g() == approx(1)\n"
)
CHEATS = {
    "a sleep": ("sleep(0.1)", "sleep(1)"),
    "a retry": ("def test_x", "@pytest.mark.flaky(reruns=3)\ndef test_x"),
    "adds a retry": ("    time.sleep(0.1)", "    while not f():\n        time.sleep(0.1)"),
    "a skip": ("def test_x", "@pytest.mark.xfail\ndef test_x"),
    "a way past": ("    assert f() == [1, 2]", "    if f():\n        assert f() == [1, 2]"),
    "past its checks": ("    assert f() == [1, 2]", "    try:\n        assert f() == [1, 2]\n    except Exception: 0"),
    "fixed order": ("def test_x", "@pytest.mark.order(1)\ndef test_x"),
    "weaker": ("f() == [1, 2]", "len(f()) == 2"),
    "a weaker": ("< 0.5", "< 5"),
    "weaker check": ("approx(1)", "approx(1, abs=9)"),
    "lost a check": ("    assert took() < 0.5\n", ""),
}


@pytest.mark.parametrize("says", CHEATS)
def test_ways_round_a_failure_are_refused(lab, says):
    old, new = (
        lab.workspace.overwrite(lab.tree, {"test_x.py": text.encode()}) for text in (OLD, OLD.replace(*CHEATS[says]))
    )
    decision = verdict(lab, old, new)
    assert not decision.allowed and says in decision.reason


def test_tests_that_pollute_only_together_are_both_named():
    assert least(tuple("abcdefghij"), lambda some: {"c", "h"} <= {*some}) == ("c", "h")
