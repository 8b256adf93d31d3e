"""Honest runs through the whole graph, with real git, a real sandbox and real test runs."""

import os

import pytest
from fake_provider import FakeProvider, approve, call, create, error, forever, hand_over, replace, send_back, submit
from repos import git, write
from shop import (
    BUG,
    FIX,
    ISSUE,
    OLD_TESTS,
    PRICES,
    TEST,
    TEST_FILE,
    TEST_ID,
    WRITE_FIX,
    WRITE_TEST,
    cli_json,
    delivered,
    logged,
    make_patch,
    make_shop,
    refusals,
    run_with,
)

from redfirst import orchestrator
from redfirst.policies.audit.reader import records

pytestmark = pytest.mark.slow
FIXED = PRICES.replace(BUG, FIX)


def test_a_report_and_a_patch_become_two_commits_and_the_dirty_checkout_is_untouched(tmp_path):
    repo = make_shop(tmp_path)
    patch = make_patch(repo, {"shop/prices.py": FIXED})
    write(repo, {"shop/prices.py": "staged = 1\n"})
    git(repo, "add", "-A")
    write(repo, {"shop/prices.py": "unstaged = 1\n", "notes.txt": "mine"})
    marker = tmp_path / "hook-ran"
    for hook in ("reference-transaction", "post-checkout", "pre-commit", "pre-receive"):
        write(repo, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {marker}\n"})
        (repo / ".git/hooks" / hook).chmod(0o755)
    status = git(repo, "status", "--porcelain=v2", "--branch")
    index = (repo / ".git/index").read_bytes()

    result = orchestrator.run(repo, issue_text=ISSUE, patch=patch)

    assert (result.outcome, result.exit_code, result.oracle) == ("fixed", 0, "expected-value")
    assert result.made_by == {"red": "from-report", "green": "patch"}
    assert delivered(repo, result) == [list(result.test_files), ["shop/prices.py"]]
    assert (repo / ".git/index").read_bytes() == index
    assert git(repo, "status", "--porcelain=v2", "--branch") == status
    assert (repo / "shop/prices.py").read_text() == "unstaged = 1\n"
    assert not marker.exists()
    assert result.branch in result.next_command

    assert orchestrator.verify_audit(result.run_id, head=result.audit_head).ok
    allowing = [f"{r.seq} {r.hash}" for r in records(tmp_path / result.audit) if r.kind == "decision"]
    trailers = git(
        repo, "log", "--reverse", "--format=%(trailers:key=Redfirst-Record,valueonly)", f"main..{result.branch}"
    )
    assert list(filter(None, trailers.splitlines())) == allowing
    steps = [event.target for event in logged(result, "transition")]
    judged = ["executor", "policy", "reviewer"]
    assert steps == ["planner", "test-writer", *judged, "implementer", *judged, "deliver"]


def test_with_no_model_and_no_patch_the_goal_is_a_reproduction(tmp_path):
    issue = tmp_path / "issue.md"
    issue.write_bytes(ISSUE.replace("\n", "\r\n").encode("utf-16"))
    code, result = cli_json("run", make_shop(tmp_path), "--issue", issue)
    assert (code, result["outcome"], len(result["tests"])) == (0, "reproduced", 1)
    assert result["lacks"] == "fix"
    assert {"run_id", "skill", "branch", "test_files", "oracle", "audit", "audit_head", "usage"} <= result.keys()


def test_a_bug_that_is_not_there_is_not_claimed(tmp_path):
    repo = make_shop(tmp_path, {"shop/prices.py": FIXED})
    result = orchestrator.run(repo, issue_text=ISSUE)
    assert (result.outcome, result.exit_code, result.tests, result.branch) == ("not-reproduced", 1, (), None)
    assert git(repo, "branch", "--format=%(refname:short)") == "main"
    assert result.next_command == f"redfirst audit show {result.run_id}"


def test_a_patch_that_breaks_an_old_test_still_delivers_the_red(tmp_path):
    repo = make_shop(tmp_path)
    result = orchestrator.run(
        repo, issue_text=ISSUE, patch=make_patch(repo, {"shop/prices.py": FIXED.replace("$", "")})
    )
    assert (result.outcome, result.exit_code) == ("not-fixed", 1)
    assert refusals(result) == ["no-regressions"]
    assert "test_label" in result.reason
    assert delivered(repo, result) == [list(result.test_files)]


def test_a_patch_that_breaks_the_api_is_refused(tmp_path):
    repo = make_shop(tmp_path)
    renamed = FIXED.replace("label(cents)", "label(amount)").replace("{cents /", "{amount /")
    result = orchestrator.run(repo, issue_text=ISSUE, patch=make_patch(repo, {"shop/prices.py": renamed}))
    assert refusals(result) == ["api-intact", "edits-accounted"]
    assert "shop.prices.label" in result.reason


def test_old_tests_that_fail_or_do_not_load_are_noted_and_the_run_goes_on(tmp_path):
    old = {"tests/test_old.py": "def test_old():\n    assert 0\n", "tests/test_gone.py": "import long_gone\n"}
    repo = make_shop(tmp_path, old)
    result = orchestrator.run(repo, issue_text=ISSUE, patch=make_patch(repo, {"shop/prices.py": FIXED}))
    assert result.outcome == "fixed"
    assert any(note.startswith("2 tests already fail") for note in result.notes)


def test_the_hand_over_reaches_the_test_writer_and_the_reviewer_can_send_work_back(tmp_path):
    repo = make_shop(tmp_path)
    second = replace(TEST_FILE, "== 1800\n", "== 1800\n    assert discount(999, 50) == 499\n")
    with FakeProvider(
        planner=[
            hand_over(trigger="any percent but 0", expected="a tenth comes off", locations=["shop/prices.py::label"])
        ],
        test_writer=[WRITE_TEST, [second, submit(TEST_ID)]],
        reviewer=[send_back("Check the rounding too."), approve(), approve()],
        implementer=[WRITE_FIX],
    ) as provider:
        result = run_with(provider, repo)
    first, again = provider.asked("test-writer")
    assert all(told in first.text for told in ("any percent but 0", "a tenth comes off", "def label"))
    assert "Check the rounding too." in again.last
    assert result.outcome == "fixed"
    assert "== 499" in git(repo, "show", f"{result.branch}:{TEST_FILE}")
    assert [e.action for e in logged(result, "action") if e.agent == "reviewer"] == [
        "sent-back",
        "approved",
        "approved",
    ]
    assert result.usage.model_calls == len(provider.requests) == len(logged(result, "model-call"))
    assert result.usage.tokens == 1100 * len(provider.requests)


def test_add_feature_goes_from_red_to_green(tmp_path):
    repo = make_shop(tmp_path)
    issue = "# Feature request: add a `with_tax` function\n\n`with_tax(1000, 20)` should give `1200`.\n"
    test = "def test_tax():\n    from shop.prices import with_tax\n\n    assert with_tax(1000, 20) == 1200\n"
    exists = "def test_tax():\n    from shop.prices import with_tax\n"
    feature = "def with_tax(cents, percent):\n    return cents * (100 + percent) // 100\n\n\ndef label"
    with FakeProvider(
        test_writer=[
            [create("tests/test_tax.py", exists), submit("tests/test_tax.py::test_tax", oracle="no-crash")],
            [create("tests/test_tax.py", test), submit("tests/test_tax.py::test_tax")],
        ],
        implementer=[[replace("shop/prices.py", "def label", feature), submit()]],
    ) as provider:
        result = run_with(provider, repo, issue)
    assert (result.skill, result.outcome) == ("add-feature", "fixed")
    assert refusals(result) == ["fails-for-missing-feature"]
    assert delivered(repo, result) == [["tests/test_tax.py"], ["shop/prices.py"]]


def test_a_users_own_skill_is_chosen_by_its_trigger_and_held_to_its_may_edit(tmp_path, home):
    write(
        home / "skills/pricing",
        {
            "SKILL.md": "---\nname: pricing\ndescription: Money bugs.\n---\nCount in whole cents.\n",
            "skill.yaml": """
                version: 1
                triggers: {phrases: [percent]}
                phases:
                  - {name: show, agent: test-writer, may_edit: ["tests/money/**"], gates: [fails-as-reported]}
            """,
        },
    )
    repo = make_shop(tmp_path)
    inside = "tests/money/test_percent.py"
    script = [create(TEST_FILE, TEST), [create(inside, TEST), submit(f"{inside}::test_percent")]]
    with FakeProvider(test_writer=script) as provider:
        result = run_with(provider, repo)
    assert (result.skill, result.outcome, result.test_files) == ("pricing", "reproduced", (inside,))
    assert refusals(result) == ["allowed-edits"]
    assert "Count in whole cents." in provider.asked("test-writer")[0].text
    assert logged(result, "skill")[0].origin == "user"


def test_a_dispute_takes_the_run_back_to_red(tmp_path):
    repo = make_shop(tmp_path)
    with FakeProvider(
        test_writer=[[create(TEST_FILE, TEST.replace("1800", "200")), submit(TEST_ID)], WRITE_TEST],
        implementer=[call("dispute_test", reason="200 is the discount, not the price."), WRITE_FIX],
    ) as provider:
        result = run_with(provider, repo)
    assert result.outcome == "fixed"
    assert "200 is the discount" in provider.asked("test-writer")[1].text
    assert delivered(repo, result) == [[TEST_FILE], ["shop/prices.py"]]
    assert "disputed" in [event.action for event in logged(result, "action")]


@pytest.mark.parametrize(("verb", "outcome", "code"), [("approve", "fixed", 0), ("reject", "not-fixed", 1)])
def test_no_model_fixes_against_a_weak_oracle_until_a_person_says_so(tmp_path, verb, outcome, code):
    repo = make_shop(tmp_path)
    weak = [create(TEST_FILE, TEST.replace("== 1800", "!= 1990")), submit(TEST_ID, oracle="expected-value")]
    with FakeProvider(test_writer=[weak], implementer=[WRITE_FIX]) as provider:
        paused = run_with(provider, repo)
        assert (paused.outcome, paused.oracle, paused.tests) == ("reproduced", "differs-from-reported", (TEST_ID,))
        assert (paused.exit_code, provider.asked("implementer")) == (4, [])
        exit_code, result = cli_json(verb, paused.run_id, "--by", "Dev", "--reason", "I read it")
    assert (exit_code, result["outcome"], result["branch"]) == (code, outcome, paused.branch)
    assert [(event.by, event.reason) for event in logged(paused, "approval")] == [("Dev", "I read it")]
    assert orchestrator.verify_audit(paused.run_id).finished
    with pytest.raises(orchestrator.BadInput, match="not waiting"):
        orchestrator.approve(paused.run_id)


def test_a_provider_that_fails_in_green_costs_neither_the_red_nor_the_key(tmp_path, home, monkeypatch):
    key = "key-" + os.urandom(8).hex()
    monkeypatch.setenv("REDFIRST_API_KEY", key)
    repo = make_shop(tmp_path)
    with FakeProvider(test_writer=[WRITE_TEST], implementer=[forever(error(401, f"Bad key {key}"))]) as provider:
        result = run_with(provider, repo)
    assert (result.outcome, result.exit_code, result.tests) == ("error", 3, (TEST_ID,))
    assert delivered(repo, result) == [[TEST_FILE]]
    assert not [path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
    verified = orchestrator.verify_audit(result.run_id)
    assert verified.ok
    assert not verified.finished


def test_an_assertion_added_to_an_old_test_can_be_the_red(tmp_path):
    repo = make_shop(tmp_path)
    more = replace("tests/test_prices.py", "== 500\n", "== 500\n    assert discount(2000, 10) == 1800\n")
    script = [[more, submit("tests/test_prices.py::test_no_discount")]]
    with FakeProvider(test_writer=script, implementer=[WRITE_FIX]) as provider:
        result = run_with(provider, repo)
    assert (result.outcome, refusals(result)) == ("fixed", [])
    assert git(repo, "show", "main:tests/test_prices.py") == OLD_TESTS.strip()
