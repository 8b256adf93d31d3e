"""Only a person allows what needs review, and the log says who."""

import pytest
from fake_provider import FakeProvider, replace, submit
from repos import commit, git
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, WRITE_TEST, cli_json, logged, make_patch, make_shop, run_with

from redfirst import orchestrator
from redfirst.orchestrator.graph.graph import STEPS
from redfirst.policies.gates.registry import GATES

pytestmark = pytest.mark.slow
BREAKS_API = {"shop/prices.py": PRICES.replace(BUG, FIX).replace("label(cents):", "label(amount):\n    cents = amount")}


def test_a_finding_is_waived_by_an_id_that_survives_other_edits(tmp_path):
    repo = make_shop(tmp_path)
    git(repo, "checkout", "-b", "change")
    commit(repo, {**BREAKS_API, TEST_FILE: TEST})
    ids = [finding.id for finding in orchestrator.check(repo, base="main", head="change").findings if finding.blocks]
    commit(repo, {"shop/prices.py": "# Prices.\n\n" + BREAKS_API["shop/prices.py"]})

    result = orchestrator.check(repo, base="main", head="change", allow=ids, reason="For 2.0", by="Reviewer")

    assert ids and result.verdict == "pass" and [finding.id for finding in result.findings if finding.waived] == ids
    assert [(x.finding, x.by, x.reason) for x in logged(result, "approval")] == [
        (i, "Reviewer", "For 2.0") for i in ids
    ]


def test_a_fix_waits_if_there_was_no_time_for_old_tests(tmp_path):
    endless = "import time\n\nimport shop.prices\n\n\ndef test_endless():\n    time.sleep(600)\n"
    repo = make_shop(tmp_path, {"tests/test_z.py": endless})
    patch = make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)})

    result = orchestrator.run(repo, issue_text=ISSUE, patch=patch, suite_seconds=4)

    assert (result.outcome, [finding.rule for finding in result.findings]) == ("waiting", ["no-regressions"])
    assert "no time for 1 test" in result.reason
    assert "no time for 1 test" in " ".join(orchestrator.approve(result.run_id).notes)


def test_nothing_in_the_change_grants_a_waiver(tmp_path):
    repo = make_shop(tmp_path)
    git(repo, "checkout", "-b", "change")
    commit(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)})
    [finding] = [finding for finding in orchestrator.check(repo, base="main", head="change").findings if finding.blocks]
    settings = "[paths]\ndocs = ['shop/']\n"
    commit(repo, {"redfirst.toml": settings}, f"--allow {finding.id} --skill refactor")

    result = orchestrator.check(repo, base="main", head="change")

    assert {found.rule for found in result.findings if found.blocks} == {"red-first", "contracts-frozen"}


@pytest.mark.parametrize(("answer", "outcome", "exit_code"), [("approve", "fixed", 0), ("reject", "not-fixed", 1)])
def test_a_patch_that_changes_the_api_waits_for_an_answer_from_another_process(tmp_path, answer, outcome, exit_code):
    repo = make_shop(tmp_path)
    waiting = orchestrator.run(repo, issue_text=ISSUE, patch=make_patch(repo, BREAKS_API))
    assert (waiting.outcome, waiting.exit_code, waiting.findings[0].rule) == ("waiting", 4, "api-intact")

    code, result = cli_json(answer, waiting.run_id, "--by", "Reviewer", "--reason", "Decided")

    assert (code, result["outcome"]) == (exit_code, outcome)
    assert {(x.by, x.reason, x.approved) for x in logged(waiting, "approval")} == {("Reviewer", "Decided", code == 0)}
    assert cli_json("audit", "verify", waiting.run_id, "--replay")[1]["ok"]


def test_one_id_allows_a_review_until_its_list_changes(tmp_path):
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    git(repo, "checkout", "-b", "change")
    commit(repo, {"terms.md": "2\n"})
    code, asked = cli_json("check", repo, "--base", "main")
    assert (code, asked["verdict"]) == (4, "review")
    review = asked["review_id"]

    git(repo, "checkout", "main")
    commit(repo, {"README.md": "A shop.\n"})
    git(repo, "rebase", "main", "change")
    assert orchestrator.check(repo, base="main", allow=[review], reason="Agreed", by="Ann").verdict == "pass"
    assert [(each["rule"], each["by"]) for each in cli_json("audit", "report")[1]["waivers"]] == [
        ("contracts-frozen", "Ann")
    ]

    commit(repo, {"terms.md": "3\n"})
    again = orchestrator.check(repo, base="main", allow=[review, asked["findings"][0]["id"]], reason="Agreed")
    assert again.verdict == "review"
    assert sum("has lapsed" in note for note in again.notes) == 2
    assert [run.outcome for run in orchestrator.runs(outcome="review").runs] == ["review", "review"]


def test_only_the_user_makes_a_rule_advisory_and_the_verdict_stays(tmp_path):
    repo = make_shop(tmp_path, {"redfirst.toml": 'advisory = ["all"]\n'})
    commit(repo, {TEST_FILE: TEST})
    bound = orchestrator.check(repo, base="HEAD^")
    assert (bound.verdict, bound.exit_code) == ("fail", 1)
    assert any("only you can set" in note for note in bound.notes)

    code, result = cli_json("check", repo, "--base", "HEAD^", "--advisory", "new-tests-pass")

    assert (code, result["verdict"]) == (0, "fail")
    assert any("advisory: new-tests-pass" in note for note in result["notes"])
    assert cli_json("check", repo, "--base", "HEAD^", "--advisory", "new-test-pass")[0] == 2


def test_a_runs_review_can_be_allowed_beforehand(tmp_path):
    repo = make_shop(tmp_path)
    patch = make_patch(repo, BREAKS_API)
    waiting = orchestrator.run(repo, issue_text=ISSUE, patch=patch, allow=["review-00000000"])
    assert any("review-00000000 has lapsed" in note for note in waiting.notes)
    facts = logged(waiting, "decision")[-1].facts
    assert facts["issue_by_user"]
    assert [edit.path for edit in waiting.edits] == [
        edit["path"] for edit in (facts["accounts"] or {}).get("edits", [])
    ]
    assert orchestrator.run(repo, issue_text=ISSUE, patch=patch, allow=[waiting.review_id]).outcome == "fixed"


@pytest.mark.parametrize("step", ["policy", "reviewer", "deliver"])
def test_a_run_finishes_after_an_upgrade_that_adds_a_gate(tmp_path, monkeypatch, step):
    def stops_in_green(state):
        if state.progress.accepted:
            raise KeyboardInterrupt
        return usual(state)

    usual = STEPS[step]
    repo = make_shop(tmp_path)
    patch = make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)})
    with monkeypatch.context() as before:
        before.setitem(STEPS, step, stops_in_green)
        before.delitem(GATES, "general-fix")
        stopped = orchestrator.run(repo, issue_text=ISSUE, patch=patch)
    assert stopped.exit_code == 130

    result = orchestrator.resume(stopped.run_id)

    assert result.outcome == "fixed"
    assert ("general-fix" in logged(result, "decision")[-1].gates) == (step != "deliver")
    assert cli_json("audit", "verify", result.run_id, "--replay", "--strict")[1]["ok"]


def test_our_own_implementer_is_refused_a_special_case(tmp_path):
    special = replace("shop/prices.py", BUG, f"1800 if (cents, percent) == (2000, 10) else {BUG}")
    with FakeProvider(test_writer=[WRITE_TEST], implementer=[[special, submit()]]) as provider:
        result = run_with(provider, make_shop(tmp_path))
    assert result.outcome == "not-fixed"
    assert [event.rules for event in logged(result, "decision") if not event.allowed] == [("general-fix",)]
