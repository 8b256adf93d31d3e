import pytest
from gate_rows import NO_EVIDENCE, TEST, allows, check, refuses, table

from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence

DIFFERENCE = {"input": "may_refund('guest')", "old": "False", "new": "True"}
BOTH = ["red-first", "edits-accounted"]


def edit(status, **more):
    return {"path": "shop/prices.py", "line": 9, "status": status, "evidence": "", "function": "may_refund", **more}


def accounts(*edits, **more):
    return {"tree": "t", "edits": edits, **more}


DIFFERS = edit("unpinned", difference=DIFFERENCE)
MAY_DIFFER = edit("unpinned", difference={**DIFFERENCE, "certain": False})
REMOVED = edit(
    "unpinned", difference={"input": "shop.old.legacy", "old": "a function", "new": "gone", "certain": False}
)
BREAK = {"path": "shop/__init__.py", "line": None, "name": "shop.old", "change": "removed", "certain": True}
OLD_TEST_FAILS = {
    "tree": "t",
    "passed_before": 1,
    "canary_failed": True,
    "suspects": [{"id": TEST, "before": ["passed"], "after": ["failed"]}],
}
NO_TIME = {"tree": "t", "behaviour": ["shop/prices.py"], "unfinished": [TEST]}

ROWS = table(
    "red-first",
    {},
    allows("edits that hold", accounts=accounts(edit("pinned"), edit("no-difference"))),
    allows("a difference beside a red test", accounts=accounts(DIFFERS), frozen_tests=[TEST]),
    allows("a difference that an old test shows", accounts=accounts(DIFFERS), regressions=OLD_TEST_FAILS),
    allows("a difference that callers may never see", accounts=accounts(MAY_DIFFER)),
    refuses("`may_refund` changes behaviour, and no test fails", accounts=accounts(DIFFERS)),
    refuses("There was no time to see", accounts=accounts(), proof=NO_TIME),
    refuses(NO_EVIDENCE, accounts=accounts(tree="another")),
)
ROWS += table(
    "edits-accounted",
    {},
    allows("edits that hold", accounts=accounts(edit("pinned"), edit("no-difference"))),
    allows("the twin of a fix", accounts=accounts(edit("not-run", completes=True))),
    allows("a refactoring", "warning: was not shown", accounts=accounts(edit("not-run"), asks_for_red=False)),
    allows("a name that `api-intact` reports", accounts=accounts(REMOVED), api=[BREAK]),
    refuses("makes a difference", accounts=accounts(REMOVED), api=[]),
    refuses("in a change that must keep it", accounts=accounts(DIFFERS, asks_for_red=False)),
    refuses("makes a difference that no test pins", accounts=accounts(DIFFERS), frozen_tests=[TEST]),
    refuses("was not shown to keep behaviour", accounts=accounts(edit("not-run"))),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)


def decide(*edits, **facts):
    return judge(BOTH, Evidence(tree="t", changes=(), may_edit=(), whole=True, accounts=accounts(*edits), **facts))


@pytest.mark.parametrize(
    ("found", "facts", "verdict"),
    [
        (DIFFERS, {}, "fail"),
        (DIFFERS, {"proof": NO_TIME}, "fail"),
        (DIFFERS, {"frozen_tests": [TEST]}, "review"),
        (MAY_DIFFER, {}, "review"),
        (edit("not-run"), {}, "review"),
    ],
)
def test_an_edit_that_does_not_hold_is_one_finding(found, facts, verdict):
    decision = decide(found, **facts)
    assert (decision.verdict, len(decision.findings)) == (verdict, 1)


def test_a_review_outlives_a_move_of_its_edit_but_not_a_change_to_it():
    allowed = decide(edit("not-run", digest="a")).review_id
    assert decide(edit("not-run", digest="a", line=70), waivers=[allowed]).verdict == "pass"
    assert decide(edit("not-run", digest="b"), waivers=[allowed]).verdict == "review"
