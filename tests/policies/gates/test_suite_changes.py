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

NO_TIME = {"tree": "t", "no_time": [TEST]}


def loss(**more):
    return {"tree": "t", "losses": [{"subject": TEST, "how": "rewritten", "passed": True, **more}]}


ROWS = table(
    "tests-kept",
    {"suite_changes": {"tree": "t"}},
    allows("nothing lost"),
    allows("a rework", "warning: what it ran is still run", suite_changes=loss()),
    allows("an untraced rework", "warning: only in Python", suite_changes=loss(traced=False)),
    allows("a new expectation that is red", "warning: was rewritten", suite_changes=loss(values=["1"], now_red=True)),
    allows("a failing test removed", "warning: was removed.", suite_changes=loss(how="removed", passed=False)),
    allows("no time, in a run", "warning: no time for 1 old test", suite_changes=NO_TIME),
    allows("an unread language", "note: cannot read these tests", foreign={"unread": ["a_test.go"]}),
    refuses("no time for 1 old test", suite_changes=NO_TIME, whole=True),
    refuses("part of what it tested is lost", suite_changes=loss(lines=["shop/prices.py:9"])),
    refuses("part of what it tested is lost", suite_changes=loss(values=["1800"])),
    refuses("passed on the base, and no longer does", suite_changes=loss(how="not-passing")),
    refuses("was not offered as red", suite_changes={"tree": "t", "broken": {OTHER: "KeyError"}}),
    refuses(NO_EVIDENCE, suite_changes=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
