"""Only a person changes a contract, and the log says who."""

import pytest
from fake_provider import FakeProvider, replace, submit
from repos import commit, git
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, WRITE_TEST, cli_json, logged, make_patch, make_shop, run_with

from redfirst import orchestrator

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


def test_our_own_implementer_is_refused_a_special_case(tmp_path):
    special = replace("shop/prices.py", BUG, f"1800 if (cents, percent) == (2000, 10) else {BUG}")
    with FakeProvider(test_writer=[WRITE_TEST], implementer=[[special, submit()]]) as provider:
        result = run_with(provider, make_shop(tmp_path))
    assert result.outcome == "not-fixed"
    assert [event.rules for event in logged(result, "decision") if not event.allowed] == [("general-fix",)]
