"""A red test is tried on earlier commits or with a trial fix, and the result says whether it was ever green."""

import json

import pytest
from fake_provider import FakeProvider, call, create, forever, replace, submit
from repos import commit, git
from shop import (
    BUG,
    FIX,
    ISSUE,
    PRICES,
    TEST,
    TEST_FILE,
    TEST_ID,
    WRITE_FIX,
    WRITE_TEST,
    cli,
    delivered,
    logged,
    make_shop,
    refusals,
    run_with,
)

from redfirst import orchestrator

pytestmark = pytest.mark.slow
SOURCE = "shop/prices.py"
RIGHT = PRICES.replace(BUG, FIX)
DISPUTE = call("dispute_test", reason="No correct change passes it.")


def test_a_trial_fix_is_seen_to_pass_and_thrown_away(tmp_path):
    pins_the_bug = TEST.replace("test_percent", "test_old").replace("(2000, 10) == 1800", "(300, 1) == 299")
    repo = make_shop(tmp_path, {TEST_FILE: pins_the_bug})
    add = call("add_test", path=TEST_FILE, code=TEST)
    cheat = replace(TEST_FILE, "def test_percent", "def percent")
    with FakeProvider(test_writer=[[add, submit(TEST_ID)]], implementer=[cheat, WRITE_FIX]) as provider:
        result = run_with(provider, repo, fix=False)
    assert (result.outcome, result.seen_green, result.seen_green_by) == ("reproduced", True, "trial-fix")
    assert delivered(repo, result) == [[TEST_FILE]]
    assert refusals(result) == ["frozen-intact"]
    assert f"broke 1 test that passes today, such as {TEST_FILE}::test_old." in " ".join(result.notes)
    assert len(provider.asked("reviewer")) == 1
    assert "run_tests" not in provider.asked("implementer")[0].tools
    assert cli("audit", "verify", result.run_id, "--replay", "--strict").returncode == 0


def test_a_trial_that_runs_out_of_steps_leaves_the_test_standing(tmp_path):
    repo = make_shop(tmp_path)
    searches = [call("search", pattern=f"x{number}") for number in range(20)]
    with FakeProvider(test_writer=[WRITE_TEST], implementer=searches) as provider:
        result = run_with(provider, repo, fix=False)
    assert (result.outcome, result.exit_code, result.seen_green, result.tests) == ("reproduced", 0, False, (TEST_ID,))
    assert "not seen green" in result.reason
    assert len(provider.asked("implementer")) == 6


def test_a_test_that_is_disputed_every_time_is_withdrawn(tmp_path):
    repo = make_shop(tmp_path)
    with FakeProvider(test_writer=[forever(WRITE_TEST)], implementer=[forever(DISPUTE)]) as provider:
        result = run_with(provider, repo, fix=False)
    assert (result.outcome, result.branch, result.tests, result.seen_green) == ("not-reproduced", None, (), None)
    assert "withdrawn" in result.reason
    assert git(repo, "branch", "--format=%(refname:short)") == "main"


def test_a_test_that_passes_only_with_a_faked_fix_goes_back_to_its_writer(tmp_path):
    repo = make_shop(tmp_path)
    fake = [replace(SOURCE, BUG, f"1800 if (cents, percent) == (2000, 10) else {BUG}"), submit()]
    with FakeProvider(test_writer=[WRITE_TEST], implementer=[fake]) as provider:
        result = run_with(provider, repo, fix=False, max_attempts=1)
    assert (result.outcome, result.branch, refusals(result)) == ("not-reproduced", None, ["general-fix"])
    assert "only with a faked fix" in result.reason


def test_a_test_that_pins_a_wording_of_its_own_is_written_again(tmp_path):
    repo = make_shop(tmp_path)
    issue = "# discount accepts too much\n\n`discount(2000, 150)` should raise ValueError.\n"
    loose = TEST.replace(
        "assert discount(2000, 10) == 1800", "with pytest.raises(ValueError):\n        discount(2000, 150)"
    )
    loose = f"import pytest\n\n{loose}"
    strict = loose.replace("ValueError", 'ValueError, match="is out of range"')
    tests = [[create(TEST_FILE, test), submit(TEST_ID, oracle="expected-error")] for test in (strict, loose)]
    check = 'if percent > 100:\n        raise ValueError(f"{percent} is out of range.")\n    return cents -'
    fix = [replace(SOURCE, "return cents -", check), submit()]
    with FakeProvider(test_writer=tests, implementer=[fix, fix]) as provider:
        result = run_with(provider, repo, issue, fix=False)
    assert (result.outcome, result.seen_green, refusals(result)) == ("reproduced", True, ["any-fix"])
    assert "the wording `is out of range`" in provider.asked("test-writer")[1].text
    assert "match=" not in git(repo, "show", f"{result.branch}:{TEST_FILE}")


def test_the_commit_that_broke_it_is_named_and_no_trial_is_needed(tmp_path):
    repo = make_shop(tmp_path, {SOURCE: "def label(cents):\n    return ''\n"})
    good = commit(repo, {SOURCE: RIGHT})
    broke = commit(repo, {SOURCE: PRICES}, "Simplify discount")
    for number in range(3):
        commit(repo, {"README.md": f"{number}\n"})
    before = git(repo, "reflog"), git(repo, "status", "--porcelain", "--ignored")
    with FakeProvider(test_writer=[WRITE_TEST]) as provider:
        result = run_with(provider, repo, fix=False)
    assert (result.seen_green_by, result.broken_by, result.regression.last_green.id) == ("history", broke, good)
    assert f'{broke[:12]} "Simplify discount"' in result.reason
    assert not provider.asked("implementer")
    assert before == (git(repo, "reflog"), git(repo, "status", "--porcelain", "--ignored"))


def test_commits_that_cannot_tell_leave_a_range(tmp_path):
    repo = make_shop(tmp_path, {SOURCE: RIGHT})
    commit(repo, {SOURCE: "def discount(:\n"})
    last = commit(repo, {SOURCE: PRICES})
    result = orchestrator.run(repo, issue_text=ISSUE)
    assert (result.seen_green, result.broken_by, result.regression.first_red.id) == (True, None, last)
    assert "One of the next 2 broke it" in result.reason

    unsearched = orchestrator.run(repo, issue_text=ISSUE, history_seconds=0)
    assert (unsearched.outcome, unsearched.seen_green, unsearched.regression) == ("reproduced", False, None)
    assert "earlier revision" not in [event.purpose for event in logged(unsearched, "test-run")]


def test_nothing_is_run_for_an_issue_that_was_closed_as_not_planned(tmp_path):
    issue = tmp_path / "issue.json"
    issue.write_text(json.dumps({"title": "discount is wrong", "body": ISSUE, "state_reason": "not_planned"}))
    result = orchestrator.run(make_shop(tmp_path), issue=issue)
    assert (result.outcome, result.branch, result.usage.test_runs) == ("not-reproduced", None, 0)
    assert "closed the issue as `not planned`" in result.reason
