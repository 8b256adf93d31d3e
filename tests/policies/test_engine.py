"""Which gates apply, and what the engine makes of their objections. Each gate's own rows are in `gates/`."""

import pytest
from gate_rows import NEW_TEST, SOURCE_EDIT, TEST, passed, run

from redfirst.policies.advisory import enforced_verdict
from redfirst.policies.engine import gates_for, gates_for_change, judge, settles
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.gate import Gate
from redfirst.policies.gates.registry import GATES

CORE = "allowed-edits frozen-intact contracts-frozen"
BREAK = {"path": "a.py", "line": 1, "name": "f", "change": "was removed", "certain": True}


def evidence(**facts):
    return Evidence.model_validate({"tree": "t", "changes": [NEW_TEST], "may_edit": ["tests"], **facts})


@pytest.mark.parametrize(
    ("named", "after_red", "expected"),
    [
        ("", False, ""),
        ("", True, "passes depends-on-fix real-subject general-fix edits-accounted strong-oracle"),
        ("fails-as-reported", False, "fails-as-reported stable"),
        ("fails-on-cost", True, "fails-on-cost stable"),
        ("kills-a-mutant", False, "earns-its-place kills-a-mutant"),
        ("no-new-imports", False, "earns-its-place no-new-imports"),
        ("flake-repaired", False, "no-evasion flake-repaired still-pass"),
        ("leaves-unittest", False, "no-evasion leaves-unittest still-pass"),
        ("same-mutants-die", False, "no-evasion still-pass same-mutants-die"),
        ("only-obsolete", False, "no-evasion only-obsolete still-pass update-approved"),
    ],
)
def test_a_phase_has_the_gates_that_it_cannot_leave_out(named, after_red, expected):
    assert gates_for(named.split(), after_red=after_red) == tuple(f"{CORE} {expected}".split())


@pytest.mark.parametrize(
    ("named", "has_issue", "expected"),
    [
        (None, False, "red-first depends-on-fix general-fix strong-oracle api-intact"),
        (None, True, "red-first depends-on-fix general-fix strong-oracle api-intact about-the-issue example-works"),
        (["fails-as-reported"], False, "red-first depends-on-fix general-fix strong-oracle"),
        (["api-intact", "earns-its-place"], True, "api-intact"),
    ],
)
def test_the_gates_of_a_finished_change(named, has_issue, expected):
    always = f"{CORE} new-tests-pass edits-accounted real-subject tests-kept no-regressions"
    assert set(gates_for_change(named, has_issue=has_issue)) == set(f"{always} {expected}".split())


def test_an_unknown_gate_stays_in_the_phase():
    assert "no-such-gate" in gates_for(["no-such-gate"], after_red=False)


@pytest.mark.parametrize("named", [[], ["unknown"], ["raises"], ["no-regressions"], ["api-intact"], ["tests-kept"]])
def test_the_policy_denies_by_default(named, monkeypatch):
    monkeypatch.setitem(GATES, "raises", Gate("raises", lambda _: 1 / 0, means=""))
    assert not judge(named, evidence()).allowed


def test_missing_evidence_is_no_news_after_a_refusal():
    assert judge(["allowed-edits", "no-regressions"], evidence(changes=[])).rules == ("allowed-edits",)


@pytest.mark.parametrize(
    ("gate", "facts", "can_be_waived", "settled"),
    [
        ("allowed-edits", {"changes": [SOURCE_EDIT], "whole": True}, True, True),
        ("allowed-edits", {"changes": [SOURCE_EDIT]}, False, True),
        ("frozen-intact", {"frozen_files": [NEW_TEST["path"]], "whole": True}, False, True),
        ("passes", {"tests": [TEST], "runs": [run(passed(status="skipped"))]}, False, True),
        ("api-intact", {"api": [BREAK]}, True, False),
        ("api-intact", {}, False, True),
        ("no-regressions", {"regressions": {"tree": "t", "passed_before": 1, "canary_failed": False}}, False, True),
    ],
)
def test_what_a_person_can_waive(gate, facts, can_be_waived, settled):
    (finding,) = judge([gate], evidence(**facts)).findings
    assert settles(finding) is settled
    assert judge([gate], evidence(**facts, waivers=[finding.id])).allowed is can_be_waived


def two_breaks(*gates, **facts):
    return judge(["api-intact", *gates], evidence(**{"api": [BREAK, {**BREAK, "name": "g"}], **facts}))


def test_a_review_has_one_id_that_depends_only_on_its_list():
    asked = two_breaks()
    assert asked.verdict == "review"
    assert two_breaks(waivers=[asked.review_id]).verdict == "pass"
    assert two_breaks(api=[{**BREAK, "name": "g", "line": 9}, BREAK], tree="other").review_id == asked.review_id
    assert two_breaks(waivers=[asked.findings[0].id]).review_id == asked.review_id
    assert two_breaks(api=[BREAK], waivers=[asked.review_id]).verdict == "review"


def test_a_reviews_id_waives_no_fault_and_no_lack_of_evidence():
    allowed = [two_breaks().review_id]
    faulty = two_breaks("allowed-edits", changes=[SOURCE_EDIT], whole=True, waivers=allowed)
    assert (faulty.verdict, faulty.rules, faulty.review_id) == ("fail", ("allowed-edits",), None)
    assert two_breaks("no-regressions", waivers=allowed).verdict == "fail"


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ({"tool": "redfirst", "new": "1"}, "review"),
        ({"tool": "pytest", "new": "--collect-only"}, "fail"),
        ({"tool": "jest", "new": "true", "disarms": True}, "fail"),
    ],
)
def test_a_setting_that_stops_the_tests_is_a_fault(edit, verdict):
    changes = [{"path": "pyproject.toml", "key": "key", "old": "", **edit}]
    assert judge(["contracts-frozen"], evidence(settings_changes=changes)).verdict == verdict


@pytest.mark.parametrize(
    ("more", "advisory", "enforced"),
    [
        ("", "", "fail"),
        ("", "review", "fail"),
        ("", "api-intact", "fail"),
        ("", "allowed-edits", "review"),
        ("", "allowed-edits review", "pass"),
        ("", "allowed-edits api-intact", "pass"),
        ("", "all", "pass"),
        ("no-regressions", "allowed-edits review", "fail"),
    ],
)
def test_an_advisory_rule_blocks_nothing_and_hides_nothing(more, advisory, enforced):
    gates = ["allowed-edits", "api-intact", *more.split()]
    facts = evidence(changes=[SOURCE_EDIT], api=[BREAK])
    assert enforced_verdict(gates, facts, judge(gates, facts), advisory.split()) == enforced


def test_an_approval_covers_only_the_diff_that_was_shown():
    def updated(diff, *waivers):
        breaks = {"tree": "t", "diffs": {"tests/test_a.py": diff}, "canary_failed": True}
        return judge(["update-approved"], evidence(breaks=breaks, waivers=waivers))

    approved = updated("+1").findings[0].id
    assert updated("+1", approved).allowed
    assert not updated("+2", approved).allowed


def test_evidence_keeps_the_keys_that_old_logs_hold():
    stored = """
        tree changes earlier_changes whole may_edit frozen_globs waivers frozen_files frozen_tests red_tree report
        target mutants tests oracle shapes runs scope settings_changes proof dependence suite_changes regressions api
        probes gains reading flakiness breaks kept killings case_files costs witness foreign
    """
    assert set(evidence().model_dump(mode="json")) >= set(stored.split())
