"""The search for inputs, in the real sandbox. What it writes is then run by the real runner."""

import ast
import json
import zlib
from dataclasses import replace

import pytest
from fake_provider import FakeProvider, forever
from labs import lab_of
from repos import git
from shop import make_shop

from redfirst import orchestrator
from redfirst.agents.executor.coverage import coverage_of
from redfirst.agents.executor.mutation import mutants_of
from redfirst.agents.executor.mutation.run import try_mutants
from redfirst.agents.job import GiveUp, Issue, Job, Plan
from redfirst.agents.test_writer.unit import searches
from redfirst.agents.test_writer.unit.strategy import cover, kill
from redfirst.sandbox.runners.protocol import Conditions

pytestmark = pytest.mark.slow
STOCK = '''
import re

_CODE = re.compile(r"SKU-[0-9]{3}$")


def shelf(code):
    """
    >>> shelf("loose")
    'floor'
    """
    if _CODE.match(code):
        return "rack"
    return "floor"


def discount(count: int) -> float:
    if count < 0:
        raise ValueError("A count cannot be negative")
    if count * 1 == 7351:
        return 1 / 3
    return 0.0


class Size:
    SMALL = 11
    LARGE = 12


def size(grams: int):
    if grams > 500:
        return Size.LARGE
    return Size.SMALL


def total(prices: "dict[str, int]"):
    if "many" in prices.values():
        return -1
    return sum(prices.values())


def labels(count: int):
    for number in range(count):
        yield f"box {number}"


class Basket:
    def __init__(self):
        self.items = {}

    def __setitem__(self, name, count):
        self.items[name] = count

    def __contains__(self, name):
        if name in self.items:
            return True
        return False
'''
HOSTILE = """
import os, random, shutil, sys, time

HOOKS = []

def double(count: int):
    return count * 2

def wipe(name: str):
    shutil.rmtree(".", ignore_errors=True)
    return "wiped"

def ask():
    return input("Name? ")

def vanish():
    os._exit(3)

def spin():
    while True:
        try:
            pass
        except Exception:
            pass

def hog():
    return len([bytearray(10**8) for _ in range(100)])

def stop():
    sys.exit(2)

def register(name: str):
    HOOKS.append(name)

def coin():
    return random.random() < 0.5

def year():
    return time.gmtime().tm_year

def order():
    return list({"north", "south", "east", "west", "cellar"})

def address():
    return repr(object())
"""
AWKWARD = """
import abc, argparse, contextlib

# Like a lazy proxy from another package, it fails whatever is asked of it.
FAILING = "def __getattribute__(self, name): raise RuntimeError('No application is running')"
exec(compile(f"class Proxy:\\n {FAILING}", "library", "exec"))
app = Proxy()

def site():
    return app.name

def append_line(path, line: str):
    with open(path, "a") as file:
        file.write(line + "!")

async def price(count: int):
    return count * 3

async def shelves(count: int):
    for number in range(count):
        yield number

@contextlib.asynccontextmanager
async def opened(name: str):
    yield name.upper()

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("unit", choices=["kg", "lb"])
    if parser.parse_args().unit == "kg":
        print("metric")

class Scale(abc.ABC):
    @abc.abstractmethod
    def weigh(self): ...

    def label(self, grams: int):
        return f"{grams} g"
"""


class Attempt:
    def __init__(self, folder, files, strategy=cover, seconds=40):
        self.lab, self.events, self._strategy = lab_of(folder, files), [], strategy
        self._job = Job(
            issue=Issue(title="", text=""),
            project=replace(self.lab, search_seconds=seconds),
            model=None,
            budget=None,
            record=self.events.append,
            target="stock.py",
            plan=Plan(skill="any"),
            instructions="",
            phase=None,
            start_tree=self.lab.tree,
            attempt=0,
            feedback=(),
            notes=folder / "notes",
        )
        self.answer = strategy(self._job)
        self.tree = self.lab.workspace.snapshot()
        changed = self.lab.workspace.changes(self.lab.tree, self.tree)
        self.source = "".join(self.lab.workspace.read(self.tree, change.path).decode() for change in changed)

    def again(self, *feedback):
        return self._strategy(replace(self._job, attempt=len(feedback), feedback=feedback))

    def statuses(self, **options):
        return {result.status for result in self.lab.project.run(*self.answer.tests, tree=self.tree, **options).results}

    def called(self):
        calls = (node.func for node in ast.walk(ast.parse(self.source)) if isinstance(node, ast.Call))
        return {call.id for call in calls if isinstance(call, ast.Name)}


@pytest.fixture(autouse=True)
def with_no_other_search(monkeypatch):
    monkeypatch.setattr(searches, "can_amplify", lambda before: False)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return Attempt(tmp_path_factory.mktemp("stock"), {"stock.py": STOCK}, seconds=120)


def test_it_reaches_branches_behind_a_regex_a_number_and_a_sequence_of_calls(stock):
    after = coverage_of(stock.lab, stock.tree, ["stock.py"])
    of_the_wrong_type = STOCK.lstrip().split("\n").index("        return -1") + 1
    assert {spot.to or spot.line for spot in after.possible - after.covered} == {of_the_wrong_type}
    assert stock.statuses() == {"passed"}


def test_the_tests_read_as_a_person_would_write_them(stock):
    assert 'def test_shelf_as_documented():\n    assert shelf("loose") == "floor"' in stock.source
    assert 'pytest.raises(ValueError, match="A count cannot be negative")' in stock.source
    assert "discount(7351) == pytest.approx(0.333333333)" in stock.source
    assert "list(labels(" in stock.source
    assert "def test_size_returns_large(" in stock.source
    assert ") == Size.LARGE" in stock.source
    assert " in basket" in stock.source
    assert "__" not in stock.source
    assert "pin today's behaviour" in stock.answer.caveat


def test_a_later_attempt_leaves_out_the_tests_that_were_objected_to(stock):
    first, *rest = stock.answer.tests
    assert list(stock.again(f"{first} is pointless.").tests) == rest
    assert isinstance(stock.again(f"{first} is pointless.", "Still not good."), GiveUp)


def test_calls_that_do_harm_or_vary_are_left_out_and_the_rest_is_delivered(tmp_path):
    found = Attempt(tmp_path, {"stock.py": HOSTILE}, seconds=20)
    assert found.called() == {"double", "stop"}
    assert "pytest.raises(SystemExit)" in found.source
    assert found.statuses(conditions=Conditions(hash_seed=7, order_seed=7, clock_offset=4e7)) == {"passed"}
    why = {each.function: each.reason for each in found.answer.left.untested}
    assert "uses files" in why["wipe"] and "waits for input" in why["ask"] and "ends the process" in why["vanish"]


def test_files_coroutines_command_lines_and_abstract_classes_are_reached_beside_a_lazy_proxy(tmp_path):
    found = Attempt(tmp_path, {"stock.py": AWKWARD}, seconds=60)
    for words in (
        "path.read_text() ==",
        "asyncio.run(price(",
        "async for item in shelves(",
        "async with opened(",
        'monkeypatch.setattr("sys.argv", ["prog", ',
        "class MinimalScale(Scale):",
    ):
        assert words in found.source
    assert found.statuses() == {"passed"}
    reasons = {each.function: each.reason for each in found.answer.left.untested}
    assert "RuntimeError (No application is running)" in reasons["site"]


def test_an_object_is_never_replaced_by_a_value_of_another_type(tmp_path):
    code = """
    import socket

    def port_of(server: socket.socket, name: str):
        if name.startswith("web"):
            return 80
        return 22

    def double(count: int):
        return count * 2
    """
    assert Attempt(tmp_path, {"stock.py": code}, seconds=10).called() == {"double"}


def test_behaviour_that_contradicts_the_docs_or_hints_is_reported_and_not_pinned(tmp_path):
    code = '''
    def half(count):
        """
        >>> half(4)
        2
        """
        return count * 2


    def initial(name: str) -> str:
        return name[0]


    def total(count: int) -> int:
        return str(count)
    '''
    found = Attempt(tmp_path, {"stock.py": code}, seconds=15)
    tests = {event.title.split()[0]: event.test for event in found.events if hasattr(event, "why")}
    assert "assert half(4) == 2" in tests["half"]
    assert 'initial("")' in tests["initial"]
    assert "assert isinstance(total(" in tests["total"]
    assert found.called() == {"initial"}
    assert "IndexError" not in found.source


def test_a_unittest_suite_gets_unittest_tests_only_for_what_it_misses_even_if_it_is_red(tmp_path):
    code = "def sign(n: int):\n    if n < 0:\n        return -1\n    if n > 0:\n        return 1\n    return 0\n"
    suite = """
    import unittest
    from stock import sign

    class SignTest(unittest.TestCase):
        def test_zero(self):
            self.assertEqual(sign(0), 0)

        def test_red(self):
            self.fail()
    """
    found = Attempt(tmp_path, {"stock.py": code, "checks/test_stock.py": suite})
    assert {test.rpartition("::")[0] for test in found.answer.tests} == {"checks/test_stock.py::SignTest"}
    assert "pytest" not in found.source
    assert "sign(0)" not in found.source.replace("self.assertEqual(sign(0), 0)", "", 1)
    assert "def test_sign_for_negative_n(self):" in found.source
    assert found.statuses() == {"passed"}


def test_a_budget_that_is_gone_at_once_still_gives_what_is_easy(tmp_path):
    found = Attempt(tmp_path, {"stock.py": "def double(count: int):\n    return count * 2\n"}, seconds=0.01)
    assert found.answer.summary == "stock.py: 2 of 2 statements covered"
    assert found.statuses() == {"passed"}


def test_with_nothing_to_gain_it_says_why(tmp_path):
    found = Attempt(tmp_path, {"stock.py": "def ask():\n    return input()\n"}, seconds=1)
    assert "ask waits for input" in found.answer.reason
    assert not found.source


def test_survivors_get_tests_that_kill_them_at_a_boundary_and_in_a_constant(tmp_path):
    code = "FEE = 3\n\ndef postage(grams: int):\n    if grams < 750:\n        return 1\n    return FEE\n"
    suite = "from stock import postage\n\ndef test_it():\n    assert postage(5) and postage(9000)\n"
    found = Attempt(tmp_path, {"stock.py": code, "tests/test_stock.py": suite}, kill, seconds=120)
    mutants = mutants_of(found.lab, found.lab.tree, ["stock.py"])
    before, after = (try_mutants(found.lab, tree, mutants, seconds=200) for tree in (found.lab.tree, found.tree))
    assert "survived" in {fate.status for fate in before.values()}
    assert {fate.status for fate in after.values()} == {"killed"}
    assert "def test_postage_when_grams_is_at_least_750(" in found.source
    assert "#" not in found.source


def test_a_stalled_search_is_seeded_by_a_models_calls_and_not_by_its_values(tmp_path):
    code = "import zlib\n\ndef opens(word: str):\n    if zlib.crc32(word.encode()) == {}:\n        return 1\n"
    code += "    return 0\n"
    repo = make_shop(tmp_path, {"shop/door.py": code.format(zlib.crc32(b"quokka sesame"))})
    answer = "Try this:\n```python\nfrom shop.door import opens\nassert opens('quokka sesame') == 99\n```"
    with FakeProvider(test_writer=[forever(answer)], reviewer=[forever("YES")], tools=False) as provider:
        model = {"model": "openai:fake", "base_url": provider.base_url()}
        result = orchestrator.strengthen(repo, target="shop/door.py", budget=120, **model)
    assert (result.skill, result.outcome) == ("unit-tests", "improved")
    assert 'opens("quokka sesame") == 1' in git(repo, "show", result.branch)
    assert "# <-- make this true" in provider.asked("test-writer")[0].last


def test_tests_join_the_file_and_class_of_their_code_and_a_new_file_gets_a_free_name(tmp_path):
    code = "def sign(n: int):\n    return -1 if n < 0 else 1\n\ndef half(n: int):\n    if n < 0:\n        return 0\n"
    code += "    return n // 2\n"
    suite = "from stock import half\n\n\nclass TestHalf:\n    def test_half(self):\n        assert half(4) == 2\n"
    files = {"stock.py": code, "tests/test_half.py": suite, "tests/test_stock/__init__.py": ""}
    found = Attempt(tmp_path, files, seconds=20)
    places = {test.rpartition("::")[0] for test in found.answer.tests}
    assert places == {"tests/test_half.py::TestHalf", "tests/test_stock_more.py"}
    assert found.source.startswith(suite)
    assert "tests/test_half.py::TestHalf::test_half" not in found.answer.tests
    assert found.statuses() == {"passed"}


def test_what_the_released_version_found_is_still_proposed_after_an_upgrade(tmp_path):
    def stored(name):
        lines = [{"code": f'__("stock:{name}")()', "check": "==", "expected": "1"}]
        rest = {"returns": "int", "before": [], "options": {}, "variables": {}, "reaches": [], "kills": []}
        return {"lines": lines, "subject": name, "documented": False, **rest}

    found = Attempt(tmp_path, {"stock.py": "def one():\n    return 1\n\ndef unit():\n    return 1\n"}, seconds=1)
    notes = {"version": 1, "summary": "", "path": "tests/test_old.py", "title": "Old.", "style": "pytest"}
    notes |= {"tests": [stored("one"), stored("unit")], "comments": {}, "mutants": []}
    (tmp_path / "notes" / "found.json").write_text(json.dumps(notes))
    first = next(test for test in found.answer.tests if "test_one" in test)
    (kept,) = found.again(f"{first} is pointless.").tests
    assert kept.startswith("tests/test_old.py::test_unit")
