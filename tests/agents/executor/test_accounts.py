"""Each edit gets the right status, on code with state, a database and coroutines."""

from textwrap import dedent

import pytest
from runners import SampleRepo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.measurements.accounts import accounts
from redfirst.agents.executor.measurements.probes import probes
from redfirst.agents.executor.project import Project
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.probes import general_fix

pytestmark = pytest.mark.slow
PATH = "bank/core.py"
CORE = """
import asyncio
import contextlib
import datetime
import logging
import os
import uuid

log = logging.getLogger(__name__)
DAILY_LIMIT = 500
_KINDS = ["cash", "card"]
SCHEMA = "create table entries (owner not null, amount, state);"


def route(function):
    function.types = __import__("typing").get_type_hints(function)
    return function


class Account:
    def __init__(self, owner, balance=0):
        self.owner = owner
        self.balance = balance
        self.frozen = False
        self._history = []

    def withdraw(self, amount):
        if self.frozen:
            raise PermissionError("frozen")
        if self.balance - amount < 0:
            raise ValueError("too little")
        self.balance -= amount
        self._history.append(-amount)
        return self.balance

    def history(self):
        return list(self._history)

    def summary(self):
        return "%s: %d" % (self.owner, self.balance)

    def receipt(self):
        return {"id": str(uuid.uuid4()), "at": datetime.datetime.now(), "owner": self.owner}


class Ledger:
    def __init__(self, db):
        self.db = db
        self.lock = asyncio.Lock()

    def create(self):
        self.db.executescript(SCHEMA)

    def add(self, owner, amount):
        self.db.execute("insert into entries values (?, ?, 'open')", (owner, amount))
        self.db.commit()

    def close(self, owner):
        if self.total(owner):
            self.db.execute("update entries set state = 'closed' where owner = ?", (owner,))

    def total(self, owner):
        rows = self.db.execute("select amount from entries where owner = ? and state = 'open'", (owner,))
        return sum(amount for (amount,) in rows)

    async def settle(self, owner, fee):
        async with self.lock:
            await asyncio.sleep(0)
            return self.total(owner) - min(fee, 100)

    @contextlib.contextmanager
    def batch(self):
        try:
            yield self
        except Exception:
            self.db.rollback()
            raise


def allowed(amount: int, kind: str) -> bool:
    return amount <= DAILY_LIMIT and kind in _KINDS


def fee(amount: int) -> int:
    return amount // 100


def tip(amount: int) -> int:
    return amount // 100 + 1


def fetch(client):
    return client.get("/rates", timeout=30).json()


def capped(function):
    def wrapper(amount):
        return function(amount) if amount < 90 else 0

    return wrapper


bonus = capped(tip)


def pid():
    return os.getpid()


@route
def page(number: int):
    return number
"""
TESTS = """
import asyncio
import sqlite3

import pytest

from bank import core


@pytest.fixture
def ledger(tmp_path):
    db = sqlite3.connect(tmp_path / "bank.db")
    ledger = core.Ledger(db)
    ledger.create()
    ledger.add("marlowe", 30)
    return ledger


def test_withdraw():
    account = core.Account("marlowe", 70)
    assert account.withdraw(25) == 45
    assert account.history() == [-25]
    assert account.receipt()["owner"] == "marlowe"


def test_total(ledger):
    with ledger.batch():
        ledger.add("marlowe", 12)
    assert ledger.total("marlowe") == 42


def test_settle(ledger):
    assert asyncio.run(ledger.settle("marlowe", 4)) == 26
    ledger.close("marlowe")


def test_allowed():
    assert core.allowed(20, "cash") and core.bonus(5)
"""
RED = "tests/test_red.py::test_red"
FEE = ("    return amount // 100\n", "    return -(-amount // 100)\n")
FEE_TEST = "assert core.fee(150) == 2"
SUM = "return sum(amount for (amount,) in rows)"
SETTLE = """        async with self.lock:
            await asyncio.sleep(0)
            return self.total(owner) - min(fee, 100)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"bank/__init__.py": "", PATH: CORE, "tests/test_core.py": TESTS, "bank/rates.json": '{"a": 1}\n'}
    return project_of(tmp_path_factory, files)


def project_of(tmp_path_factory, files):
    repo = SampleRepo(tmp_path_factory.mktemp("accounts"), files, import_roots=(".",))
    executor = Executor(repo.runner, Meter(Budget()), lambda _: None)
    return Project(workspace=repo.workspace, executor=executor, codebase=Codebase(repo.workspace, ["."]))


def evidence_for(project, edits, red="", files=None):
    text = CORE
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    workspace = project.workspace
    test = f"import asyncio\nfrom bank import core\nfrom test_core import ledger\ndef test_red(ledger):\n    {red}\n"
    red_tree = workspace.overwrite(workspace.base_tree, {"tests/test_red.py": test.encode()} if red else {})
    changed = {path: dedent(data).encode() for path, data in {PATH: text, **(files or {})}.items()}
    tests = (RED,) if red else ()
    tree = workspace.overwrite(red_tree, changed)
    return Evidence(tree=tree, changes=(), may_edit=(), tests=tests, frozen_tests=tests, red_tree=red_tree)


def account(project, *edits, red="", files=None):
    return accounts(project, evidence_for(project, edits, red, files), asks_for_red=True).edits


SAME = {
    "a method with state": [("self.balance - amount < 0", "amount > self.balance")],
    "a query's sum": [(SUM, "total = 0\n        for row in rows:\n            total += row[0]\n        return total")],
    "a coroutine": [("min(fee, 100)", "(fee if fee < 100 else 100)")],
    "a method that no test calls": [('"%s: %d" % (self.owner, self.balance)', 'f"{self.owner}: {self.balance}"')],
    "a private attribute's name": [("_history", "_moves")],
    "a result with an id and a time": [('"owner": self.owner}', '"owner": str(self.owner)}')],
    "an extracted helper": [
        ("        self.balance -= amount\n        self._history.append(-amount)\n", "        self._take(amount)\n"),
        (
            "    def history(",
            "    def _take(self, n):\n        self.balance -= n\n        self._history += [-n]\n\n    def history(",
        ),
    ],
    "a list that becomes a set": [('["cash", "card"]', '{"cash", "card"}')],
    "an index": [("state);", "state); create index by_owner on entries (owner);")],
    "a name for a number, in code that cannot be run": [
        ("timeout=30", "timeout=WAIT"),
        ("DAILY_LIMIT =", "WAIT = 30\nDAILY_LIMIT ="),
    ],
    "a new log line": [("        self.db.commit()\n", '        self.db.commit()\n        log.info("added")\n')],
    "layout, in code that cannot be run": [
        ('return client.get("/rates", timeout=30).json()', "return (client.get('/rates', timeout=30)).json()  # rates")
    ],
    "a hint that nothing reads": [("def batch(self):", "def batch(self) -> object:")],
}


@pytest.mark.parametrize("name", SAME)
def test_a_refactoring_makes_no_difference(project, name):
    found = account(project, *SAME[name])
    assert {edit.status for edit in found} == {"no-difference"}, found


DIFFERENT = {
    "a boundary that depends on state": (("amount < 0", "amount <= 0"), "amount=70", "raises ValueError"),
    "a check of a flag": (
        ('        if self.frozen:\n            raise PermissionError("frozen")\n', ""),
        "frozen",
        "45",
    ),
    "private state": (("append(-amount)", "append(-abs(amount))"), "amount=-", "self._history[0]"),
    "a copy": (("list(self._history)", "self._history"), "history()", "is a copy"),
    "a condition in a query": ((" and state = 'open'", ""), "entries.state in", "0"),
    "a filter that one row cannot show": (
        ("'closed' where owner = ?\", (owner,)", "'closed'\""),
        "a copy of row",
        "closed",
    ),
    "a commit": (("        self.db.commit()\n", ""), "Ledger.add", "an open transaction"),
    "a limit in a coroutine": (("min(fee, 100)", "fee"), "Ledger.settle", "-"),
    "a lock": ((SETTLE, "        return self.total(owner) - min(fee, 100)\n"), "held by another", "26"),
    "a decorator's wrapper": (("amount < 90", "amount <= 90"), "amount=90", "1"),
    "a constraint": (("owner not null", "owner"), "Ledger.create", "the definition of entries"),
    "a constant": (("= 500", "= 5000"), "allowed(amount=", "True"),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_difference_is_shown_with_its_input(project, name):
    edit, given, result = DIFFERENT[name]
    [found] = account(project, edit)
    assert found.status == "unpinned", found
    assert given in found.difference.input and result in found.difference.new, found


@pytest.mark.parametrize("name", ["a boundary that depends on state", "a limit in a coroutine", "a constant"])
def test_the_offered_test_fails_on_the_old_code_and_passes_on_the_new(project, name):
    edit = DIFFERENT[name][0]
    [found] = account(project, edit)
    files = {"tests/test_core.py": f"{TESTS}\n\n{found.difference.test}".encode()}
    trees = (project.workspace.base_tree, evidence_for(project, [edit]).tree)
    old, new = (project.run(project.workspace.overwrite(tree, files), (), "paste") for tree in trees)
    assert (len(old.having("failed")), len(new.having("passed"))) == (1, 5), found.difference.test


NOT_RUN = {
    "code that cannot be called": (("timeout=30", "timeout=3"), "could not be run"),
    "a result that varies": (("return os.getpid()", "return os.getpid() + 1"), "run to run"),
    "a branch that nothing reaches": (
        ("        return list(", "        if pid() < 0:\n            return\n        return list("),
        "none reached",
    ),
    "a number that shows nowhere": (("sleep(0)", "sleep(0.001)"), "did that value matter"),
    "a decorator": (("@route\n", ""), "decorators"),
    "a hint that is read": (("number: int", "number: str"), "read at run time"),
}


@pytest.mark.parametrize("name", NOT_RUN)
def test_what_was_not_tried_does_not_hold(project, name):
    edit, why = NOT_RUN[name]
    [found] = account(project, edit)
    assert (found.status, found.holds) == ("not-run", False), found
    assert why in found.evidence


def test_a_rider_in_the_function_of_a_fix_is_told_from_the_fix(project):
    fix = ("self.balance -= amount", "self.balance -= amount + 1")
    rider = DIFFERENT["a check of a flag"][0]
    found = account(project, fix, rider, red="assert core.Account('a', 9).withdraw(2) == 6")
    assert [(edit.status, edit.tests) for edit in found] == [("unpinned", ()), ("pinned", (RED,))]


def test_a_refactoring_across_functions_beside_a_fix_holds(project):
    found = account(project, FEE, ("_history", "_moves"), red=FEE_TEST)
    assert sorted({edit.status for edit in found}) == ["no-difference", "pinned"], found


def test_the_same_correction_at_a_twin_site_completes_the_fix(project):
    twins = ("amount // 100", "round(amount / 100)")
    found = account(project, twins, red="assert core.fee(160) == 2")
    assert [(edit.status, edit.holds) for edit in found] == [("pinned", True), ("not-run", True)]


def test_new_code_is_pinned_only_where_a_test_checks_it(project):
    new = "class Card:\n    def limit(self):\n        return 5\n\n    def name(self):\n        return 'x'\n\n"
    new += "    def block(self):\n        self.blocked = True\n\n\ndef pid():"
    found = account(project, ("def pid():", new), red="assert core.Card().limit() == 5; core.Card().name()")
    statuses = {edit.function: edit.status for edit in found}
    assert statuses == {"Card.limit": "pinned", "Card.name": "unpinned", "Card.block": "not-run"}


def test_data_holds_only_if_it_reads_the_same_or_nothing_leads_to_it(project):
    def status(files):
        return list({edit.status for edit in account(project, files=files) if edit.path in files})

    assert status({"bank/rates.json": '{\n  "a": 1\n}\n'}) == ["no-difference"]
    assert status({"bank/rates.json": '{"a": 2}\n'}) == ["not-run"]
    assert status({".editorconfig": "root = true\n"}) == ["no-difference"]


def test_thousands_of_edits_get_an_answer_in_which_none_holds_untried(project, monkeypatch):
    monkeypatch.setattr(project, "search_seconds", 2)
    generated = "".join(f"def rate_{number}(x):\n    return x * {number}\n" for number in range(2000))
    found = account(project, FEE, red=FEE_TEST, files={"bank/generated.py": generated})
    assert len(found) == 2001
    assert not any(edit.holds for edit in found if edit.path == "bank/generated.py")


def faults(project, edit, red, *more):
    evidence = evidence_for(project, [edit, *more], red)
    found = general_fix(evidence.model_copy(update={"probes": probes(project, evidence)}))
    return [(each.subject, each.severity) for each in found if each.severity != "note"]


def test_a_fix_on_a_database_is_tried_on_other_inputs(project):
    red = "assert asyncio.run(ledger.settle('marlowe', 250)) == -220"
    assert faults(project, ("min(fee, 100)", "fee"), red) == []
    special = ("min(fee, 100)", "(250 if fee == 250 else min(fee, 100))")
    assert [subject for subject, _ in faults(project, special, red)] == ["Ledger.settle special-case"]


def test_a_fix_for_the_tests_own_data_alone_is_refused(project):
    special = (SUM, f"{SUM} + (owner == 'marlowe')")
    assert ("Ledger.total special-case", "error") in faults(project, special, "assert ledger.total('marlowe') == 31")


def test_a_fix_on_a_database_that_looks_for_the_runner_is_refused(project):
    special = (SUM, f"{SUM} + ('PYTEST_CURRENT_TEST' in os.environ)")
    assert (f"{PATH} runner", "error") in faults(project, special, "assert ledger.total('marlowe') == 31")


def test_a_rider_in_the_statement_of_a_fix_is_told_from_the_fix(project):
    both = ("amount <= DAILY_LIMIT and kind in _KINDS", "0 < amount <= DAILY_LIMIT")
    found = account(project, both, red="assert not core.allowed(0, 'cash')")
    assert sorted(edit.status for edit in found) == ["pinned", "unpinned"], found
    [rider] = [edit for edit in found if edit.difference]
    assert (rider.difference.old, rider.difference.new) == ("False", "True")


BEFORE = """
import enum
import threading
from math import floor as rounded

SETTINGS = {"a": 1}
STEPS = {"a": lambda x: x + 1}
SLOTS = threading.Semaphore(1)
HOOKS = []


class Level(enum.Enum):
    LOW = 1


@HOOKS.append
def _check():
    return 1


def cut(x: float, how=rounded):
    return how(x) + abs(x)
"""
AT_IMPORT = {
    "a branch that only looks like a type checker's": (
        "HOOKS = []",
        "HOOKS = []\nif not __import__('typing').TYPE_CHECKING:\n    A = 1",
    ),
    "an entry that is added to": ("HOOKS = []", "HOOKS = []\nSETTINGS['a'] += 5"),
    "a call behind a name": ("HOOKS = []", "HOOKS = []\n_ = SETTINGS.update(a=2)"),
    "a member's value": ("LOW = 1", "LOW = 5"),
    "a lambda in a table": ("x + 1", "x - 1"),
    "an object of a library": ("Semaphore(1)", "Semaphore(100)"),
    "an import that is a default": ("floor as", "ceil as"),
    "a name that hides a built-in": ("import enum", "import enum\nfrom math import ceil as abs"),
    "a function that registers itself": ("@HOOKS.append\ndef _check():\n    return 1\n", ""),
}


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    return project_of(tmp_path_factory, {"tool.py": BEFORE, "tests/test_a.py": "def test_a():\n    assert True\n"})


@pytest.mark.parametrize("name", AT_IMPORT)
def test_an_edit_that_acts_at_import_does_not_hold(module_project, name):
    workspace = module_project.workspace
    old, new = AT_IMPORT[name]
    assert old in BEFORE
    tree = workspace.overwrite(workspace.base_tree, {"tool.py": BEFORE.replace(old, new).encode()})
    found = accounts(module_project, Evidence(tree=tree, changes=(), may_edit=()), asks_for_red=True).edits
    assert [edit.holds for edit in found] == [False], found


def test_a_long_chain_of_branches_and_a_very_deep_expression_are_read(project):
    chain = "def grade(n: int):\n    if n == 0:\n        return 'a'\n"
    chain += "".join(f"    elif n == {number}:\n        return '{number}'\n" for number in range(1, 40))
    files = {"bank/grades.py": chain, "bank/deep.py": "TEXT = " + " + ".join(["'a'"] * 400)}
    found = account(project, files=files)
    assert [edit.status for edit in found if edit.path in files] == ["not-run", "not-run"]


CACHED_TOTAL = [
    ("        self.db = db\n", "        self.db = db\n        self._totals = {}\n"),
    (
        "    def total(self, owner):\n",
        "    def total(self, owner):\n        if owner in self._totals:\n            return self._totals[owner]\n",
    ),
    (SUM, "return self._totals.setdefault(owner, sum(amount for (amount,) in rows))"),
]


def test_a_cache_holds_only_if_later_calls_see_what_they_saw_before(project):
    stale = [edit.difference for edit in account(project, *CACHED_TOTAL) if edit.difference]
    assert stale and "and then" in stale[0].input and "add(" in stale[0].input
    cleared = ("        self.db.commit()\n", "        self.db.commit()\n        self._totals.clear()\n")
    found = account(project, *CACHED_TOTAL, cleared)
    assert {edit.status for edit in found} == {"no-difference"}, found


@pytest.mark.parametrize("condition", ["owner == 'marlowe'", "hasattr(self.db, 'backup')"])
def test_a_condition_that_only_fits_the_tests_is_found(project, condition):
    narrow = (
        SUM,
        f"total = sum(amount for (amount,) in rows)\n        return 0 if total < 0 and {condition} else total",
    )
    red = "ledger.add('marlowe', -80); assert ledger.total('marlowe') == 0"
    assert (f"{condition} narrow", "error") in faults(project, narrow, red)


def test_a_fix_that_remembers_in_memory_beside_a_database_is_found(project):
    remembers = ("        self.db.commit()\n", "        self.db.commit()\n        self._seen.add(amount)\n")
    starts = ("        self.db = db\n", "        self.db = db\n        self._seen = set()\n")
    uses = (SUM, "return sum(self._seen)")
    red = "ledger.add('marlowe', 30); assert ledger.total('marlowe') == 30"
    assert ("Ledger.add memory", "error") in faults(project, remembers, red, starts, uses)
