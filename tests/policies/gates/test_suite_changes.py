import pytest
from gate_rows import (
    NO_EVIDENCE,
    OTHER,
    TEST,
    allows,
    check,
    refuses,
    table,
)

from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence

NO_TIME = {"tree": "t", "no_time": [TEST]}
ISSUE = {"whole": True, "issue_by_user": True, "report": "`shipping(10)` gives 4.99. It should give 5.99, for 3 days."}
CHANGED = {"broken": True, "old": ["== 4.99"], "new": ["== 5.99"], "like_for_like": True}


def loss(**more):
    return {"tree": "t", "losses": [{"subject": TEST, "how": "rewritten", "passed": True, **more}]}


def changed(**more):
    return loss(**CHANGED | more)


ROWS = table(
    "tests-kept",
    {"suite_changes": {"tree": "t"}},
    allows("nothing lost"),
    allows("a change that the issue asks for", "note: as the issue asks", suite_changes=changed(), **ISSUE),
    allows("a failing test removed", "warning: was removed.", suite_changes=loss(how="removed", passed=False)),
    allows("no time, in a run", "warning: no time for 1 old test", suite_changes=NO_TIME),
    allows("an unread language", "note: cannot read these tests", foreign={"unread": ["a_test.go"]}),
    refuses("no time for 1 old test", suite_changes=NO_TIME, whole=True),
    refuses("part of what it tested is lost", suite_changes=loss(old=["== 1800"])),
    refuses("no longer runs, and would fail", suite_changes=loss(how="not-running", broken=True)),
    refuses("expects something else now", suite_changes=changed(), **ISSUE | {"issue_by_user": False}),
    refuses("expects something else now", suite_changes=changed(new=["== 15.99"]), **ISSUE),
    refuses("expects something else now", suite_changes=changed(old=["== 2"], new=["== 3"]), **ISSUE),
    refuses("expects something else now", suite_changes=changed(like_for_like=False), **ISSUE),
    refuses("cannot fail", suite_changes={"tree": "t", "idle": [TEST]}),
    refuses("passed on the base, and no longer does", suite_changes=loss(how="not-passing")),
    refuses("was not offered as red", suite_changes={"tree": "t", "broken": {OTHER: "KeyError"}}),
    refuses(NO_EVIDENCE, suite_changes=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)


@pytest.mark.parametrize(
    ("found", "whole", "verdict"),
    [(changed(), True, "review"), (changed(), False, "fail"), (loss(how="not-passing"), True, "fail")],
)
def test_only_a_finished_change_may_ask_for_another_expectation(found, whole, verdict):
    evidence = Evidence(tree="t", changes=(), may_edit=(), whole=whole, suite_changes=found)
    assert judge(["tests-kept"], evidence).verdict == verdict
