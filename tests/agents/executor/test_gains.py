"""One filter for every candidate: each test is judged alone, whoever wrote it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from fake_provider import FakeProvider, call, create
from labs import lab_of
from repos import git, write
from shop import cli_json, logged, make_shop

from redfirst import orchestrator
from redfirst.agents.executor.measurements.stability import not_seen_to_pass_alone
from redfirst.agents.job import GiveUp, Proposal, Review
from redfirst.agents.registry import STRATEGIES, Registered
from redfirst.agents.reviewer import reviewer
from redfirst.agents.test_writer import suspects

pytestmark = pytest.mark.slow
SUBMIT = call("submit", tests=["tests/test_more.py"], summary="Add tests")
SKILL = """
version: 1
inputs: [target]
packages: [coverage]
phases:
  - {name: add, agent: test-writer, prune: true, may_edit: [tests], gates: [earns-its-place, tests-kept]}
"""
STOCK = '''
import time

UNIT = "kg"


def level(count):
    """<b>Few</b> or many."""
    if count < 10:
        return "low"
    return "fine"


def weight(count):
    return f"{count * 2} {UNIT}"


def year():
    return time.gmtime().tm_year


def shelves():
    return list({"north", "south", "east", "west", "cellar"})


def restock(count):
    return count + 5


def audit():
    return "done"


def recount():
    return 3
'''
OLD = """
from shop import stock


def test_weight():
    assert stock.weight(1).endswith("kg")


def test_broken():
    assert stock.level(0) == "none"
"""
NEW = """
import time

import pytest

from shop import stock
from shop.stock import shelves

SEEN = []


@pytest.mark.parametrize(
    ("count", "word"),
    [
        (3, "low"),
        (4, "wrong"),
        (50, "fine"),
    ],
)
def test_level(count, word):
    assert stock.level(count) == word


def test_weight_doubles():
    SEEN.append(1)
    assert stock.weight(3) == "6 kg"


def test_adds_nothing():
    assert stock.weight(1)


def test_asserts_nothing():
    stock.restock(1)
    assert stock.restock(2) == stock.restock(2)


def test_pins_the_year():
    assert stock.year() == YEAR


# Sets have no order.
def test_pins_a_hash():
    assert shelves() == ORDER


def test_needs_another():
    assert SEEN and stock.audit() == "done"


def test_leaks():
    stock.UNIT = "lb"
    assert stock.recount() == 3
"""


@pytest.fixture
def repo(tmp_path, home):
    about = "---\nname: add\ndescription: Add tests.\n---\nAdd tests.\n"
    write(home, {"skills/add/skill.yaml": SKILL, "skills/add/SKILL.md": about})
    return make_shop(tmp_path, {"shop/stock.py": STOCK, "tests/test_stock.py": OLD})


def strengthen(repo, text):
    with FakeProvider(test_writer=[[create("tests/test_more.py", text), SUBMIT]]) as provider:
        model = {"model": "openai:fake", "base_url": provider.base_url()}
        return orchestrator.strengthen(repo, target="shop/stock.py", skill="add", **model)


def test_the_good_tests_of_a_batch_are_kept_and_each_other_is_refused_for_its_own_reason(repo):
    code = "import time; from shop.stock import *; print(year(), shelves())"
    seen = subprocess.check_output([sys.executable, "-Bc", code], cwd=repo, env={"PYTHONHASHSEED": "0"}, text=True)
    year, order = seen.strip().split(" ", 1)
    # In a shuffled run the leak would also sink this file's own test of the weight.
    result = strengthen(repo, NEW.replace("YEAR", year).replace("ORDER", order).replace(' == "6 kg"', '[0] == "6"'))

    refused = {f.subject.partition("::")[2]: f.message for f in logged(result, "decision")[0].findings if f.blocks}
    reasons = {
        "test_level": "[4-wrong] fails",
        "test_adds_nothing": "covers nothing new",
        "test_asserts_nothing": "asserts nothing",
        "test_pins_the_year": "400 days on",
        "test_pins_a_hash": "hash seed",
        "test_needs_another": "fails",
        "test_leaks": "makes tests/test_stock.py::test_weight fail",
    }
    assert refused.keys() == reasons.keys() and all(reasons[name] in refused[name] for name in refused), refused
    kept = ["test_level[3-low]", "test_level[50-fine]", "test_weight_doubles"]
    assert (result.outcome, result.tests) == ("improved", tuple(f"tests/test_more.py::{name}" for name in kept))
    delivered = git(repo, "show", f"{result.branch}:tests/test_more.py")
    assert not any(word in delivered for word in ("import time", "shelves", "Sets have", "wrong"))

    before, after, (level, doubles) = result.strength.before, result.strength.after, result.strength.tests
    assert (before.branches_covered, after.branches_covered, after.branches) == (0, 2, 2)
    assert after.killed > before.killed and level.covers and doubles.kills and not doubles.covers
    assert any("already fail" in note for note in result.notes)
    page = Path(result.strength.report).read_text()
    assert "&lt;b&gt;Few" in page and "never runs" in page and "survive" in page
    assert cli_json("audit", "verify", result.run_id, "--replay")[1]["ok"]


def test_nothing_is_delivered_when_no_test_earns_its_place(repo):
    result = strengthen(repo, "from shop import stock\n\n\ndef test_runs():\n    stock.level(1)\n")
    assert (result.outcome, result.exit_code, result.branch, result.tests) == ("not-improved", 1, None, ())
    assert "asserts nothing" in result.reason


def test_a_suspected_bug_is_reported_apart_in_a_form_that_fix_bug_takes(repo, monkeypatch):
    red = "from shop.prices import discount\n\n\ndef test_tenth():\n    assert discount(2000, 10) == 1800\n"

    def suspicious(job):
        for test in (red, red.replace("1800", "1990"), red.replace("discount(", "discont(")):
            suspects.report(job, title="discount contradicts its docstring", why="It takes off cents.", test=test)
        return GiveUp(reason="Nothing to add.")

    monkeypatch.setitem(STRATEGIES["test-writer"], "model", Registered(suspicious))
    result = orchestrator.strengthen(repo, target="shop/prices.py", skill="add")
    [suspect] = result.suspects
    assert result.branch is None
    assert orchestrator.run(repo, issue=suspect.issue).outcome == "reproduced"


@pytest.mark.parametrize(("target", "says"), [("shop/nothing.py", "has no shop/nothing.py"), ("tests", "no source")])
def test_a_bad_target_keeps_the_contract(repo, target, says):
    code, result = cli_json("strengthen", repo, "--target", target)
    assert (code, result["outcome"], result["tests"]) == (2, "error", []) and says in result["reason"]


def test_a_reviewer_can_have_one_row_taken_out_and_the_commit_tells_what_was_measured(repo, monkeypatch):
    table = NEW[NEW.index("@pytest.mark") : NEW.index("def test_weight")].replace('"wrong"', '"low"')

    def search(job):
        write(job.workspace.root, {"tests/test_more.py": f"import pytest\nfrom shop import stock\n{table}"})
        return Proposal(summary="Covers everything")

    monkeypatch.setitem(STRATEGIES["test-writer"], "model", Registered(search))
    reviews = iter([Review(approved=False, reason="Drop test_level[50-fine]."), Review(approved=True, reason="Fine.")])
    monkeypatch.setattr(reviewer, "review", lambda _: next(reviews))
    result = orchestrator.strengthen(repo, target="shop/stock.py", skill="add")
    assert [test.partition("[")[2] for test in result.tests] == ["3-low]", "4-low]"]
    message = git(repo, "log", "-1", "--format=%B", result.branch)
    assert "Branches: 0 → 1 of 2" in message and "everything" not in message


def test_a_test_that_needs_what_another_leaves_behind_fails_alone_though_they_share_one_collection(tmp_path):
    new = """
    import pathlib, tempfile

    SEEN = []
    KEPT, TEMPORARY = pathlib.Path("kept.txt"), lambda: pathlib.Path(tempfile.gettempdir(), "kept.txt")

    def test_leaves_memory_and_a_temporary_file():
        SEEN.append(TEMPORARY().write_text("1"))

    def test_needs_memory():
        assert SEEN

    def test_needs_the_temporary_file():
        assert TEMPORARY().exists()

    def test_leaves_a_file():
        KEPT.write_text("1")

    def test_needs_the_file():
        assert KEPT.exists()

    def test_needs_nothing():
        assert not SEEN

    def test_needs_nothing_either():
        assert not KEPT.exists()
    """
    lab = lab_of(tmp_path, {"test_new.py": new})
    groups = [[f"test_new.py::{name}"] for name in re.findall(r"def (test_\w+)", new)]
    doubted = [group[0].partition("_needs_")[2] for group in not_seen_to_pass_alone(lab, lab.tree, groups)]
    assert doubted == ["memory", "the_temporary_file", "the_file"]
