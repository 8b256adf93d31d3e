"""`strengthen` as a user meets it: a change to pin, a slow suite, and targets that cannot be tested."""

from pathlib import Path

import pytest
from repos import commit, git, write
from shop import cli, cli_json, make_shop

from redfirst import orchestrator
from redfirst.agents.executor import deadline

pytestmark = pytest.mark.slow
FEES = """
def postage(grams: int) -> int:
    if grams < 750:
        return 1
    return 3


def untouched(count: int) -> int:
    return 1 if count else 0


def ask(question: str) -> str:
    return input(question)


class Cart:
    def __init__(self):
        self.items = [50]

    def total(self, discount):
        return max(sum(self.items) - discount, 0)
"""
TESTS = """
from shop.fees import Cart, postage


def test_postage():
    assert (postage(5), postage(900)) == (1, 3)


class TestCart:
    def test_total(self):
        assert Cart().total(10) == 40
"""
SLOW = """
import time

import pytest


@pytest.mark.parametrize("day", range(1000))
def test_waits(day):
    time.sleep(0.5)
"""


def test_the_unpinned_edits_of_a_change_get_tests_that_fail_without_it_and_what_is_left_is_listed(tmp_path):
    repo = make_shop(tmp_path, {"shop/fees.py": FEES, "tests/test_fees.py": TESTS})
    changed = (
        FEES.replace("< 750", "<= 750").replace("discount, 0", "discount, 5").replace("(question)", "(question * 2)")
    )
    write(repo, {"shop/fees.py": changed})
    git(repo, "commit", "-am", "Change the fees")
    result = orchestrator.strengthen(repo, diff="HEAD~1", budget=90)

    assert (result.outcome, result.test_files) == ("improved", ("tests/test_fees.py",)), result.reason
    added = git(repo, "show", result.branch)
    assert "750) == 1" in added and ") == 5" in added and "untouched" not in added
    assert "pin today's behaviour" in " ".join(git(repo, "log", "-1", "--format=%B", result.branch).split())
    assert [each.function for each in result.untested] == ["ask"] and "input" in result.untested[0].reason
    assert any(each.function == "ask" and each.diff.startswith("-    return input(") for each in result.survivors)
    assert "untouched" not in {each.function for each in result.survivors}
    assert "Functions that got no test" in Path(result.strength.report).read_text()
    git(repo, "checkout", result.branch)
    edits = orchestrator.check(repo, base="HEAD~2").edits
    assert {edit.function for edit in edits if edit.status == "pinned"} == {"postage", "Cart.total"}


def test_a_covered_target_gets_tests_for_its_surviving_mutants(tmp_path):
    code = FEES[: FEES.index("def untouched")]
    tests = TESTS[: TESTS.index("class TestCart")].replace("Cart, ", "")
    repo = make_shop(tmp_path, {"shop/fees.py": code, "tests/test_fees.py": tests})
    result = orchestrator.strengthen(repo, target="shop/fees.py", budget=90)
    assert result.outcome == "improved", result.reason
    before, after = result.strength.before, result.strength.after
    assert before.branches_covered == before.branches and after.killed > before.killed


@pytest.mark.parametrize("reaches", [False, True])
def test_a_slow_suite_is_narrowed_to_the_tests_that_can_reach_the_target_or_else_to_the_nearest(tmp_path, reaches):
    slow = f"import shop.sizes\n{SLOW}" if reaches else SLOW
    size = "def double(count: int):\n    return count * 2\n"
    repo = make_shop(tmp_path, {"shop/sizes.py": size, "tests/test_slow.py": slow})
    result = orchestrator.strengthen(repo, target="shop/sizes.py", budget=40)
    if reaches:
        assert result.outcome == "improved", result.reason
        assert "tests; the others may check the same" in result.reason
    else:
        assert result.outcome == "improved", result.reason
        assert any("whose imports can reach the target" in note for note in result.notes)
        assert "Branches" not in result.reason


def test_a_suite_of_which_no_test_ends_in_time_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(deadline, "crowding", lambda: 1)
    stuck = "import time\n\nimport shop.prices\nimport shop.sizes\n\n\ndef test_stuck():\n    time.sleep(18)\n"
    repo = make_shop(tmp_path, {"shop/sizes.py": "SIZE = 1\n"})
    commit(repo, dict.fromkeys(git(repo, "ls-files", "tests/test_*.py").split(), stuck))
    result = orchestrator.strengthen(repo, target="shop", budget=20)
    assert result.outcome == "not-improved" and "too slow" in result.reason and "Try --budget" in result.reason


def test_a_target_that_lacks_a_setting_is_told_before_any_measuring_and_the_remedy_works(tmp_path):
    code = 'import os\n\nSIZE = int(os.environ["SHOP_SIZE"])\n\n\ndef times(count: int):\n    return SIZE * count\n'
    repo = make_shop(tmp_path, {"shop/sizes.py": code})
    done = cli("strengthen", repo, "--target", "shop/sizes.py")
    assert done.returncode == 2 and "SHOP_SIZE=... pytest" in done.stdout
    assert "resume" not in done.stdout and "coverage:" not in done.stderr
    result = orchestrator.strengthen(repo, target="shop/sizes.py", budget=20, test_command="SHOP_SIZE=3 pytest")
    assert (result.outcome, result.test_files) == ("improved", ("tests/test_sizes.py",)), result.reason


def test_a_target_whose_tests_all_lack_a_server_names_the_service(tmp_path):
    code = 'def hits():\n    raise OSError("Error 111 connecting to localhost:6379. Connection refused.")\n'
    tests = "from shop.hits import hits\n\n\ndef test_hits():\n    assert hits() == 1\n"
    repo = make_shop(tmp_path, {"shop/hits.py": code, "tests/test_hits.py": tests})
    result = orchestrator.strengthen(repo, target="shop/hits.py")
    assert (result.exit_code, result.next_command) == (2, None) and 'services = ["redis"]' in result.reason


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--target", "web"], "holds no Python source"),
        (["--diff", "HEAD"], "Commit the change"),
        ([], "nothing to aim at"),
    ],
)
def test_what_cannot_be_a_target_is_refused_before_a_run_begins(tmp_path, words, says):
    code, result = cli_json("strengthen", make_shop(tmp_path, {"web/app.js": "export const a = 1;\n"}), *words)
    assert (code, result["run_id"]) == (2, None) and says in result["reason"]
