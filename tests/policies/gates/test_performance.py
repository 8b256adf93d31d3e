import pytest
from gate_rows import (
    NO_EVIDENCE,
    SOURCE_EDIT,
    TEST,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    shape,
    table,
)


def costing(cost, **more):
    failure = {"kind": "assertion", "message": f"calls: {cost}, over the limit of 100"}
    return run(failed(failure=failure, **more))


def earlier(*runs):
    return {"tree": "t", "earlier": [{"name": "v1", "runs": runs}]}


SLOW = costing(900)
FAST = run(passed())

ROWS = table(
    "fails-on-cost",
    {"tests": [TEST], "shapes": shape(checks=["value", "value"]), "runs": [SLOW] * 3, "costs": {"tree": "t"}},
    allows("no earlier revision", "note: was not seen to pass on any earlier revision"),
    allows("a faster revision", "note: The test passes on v1", costs=earlier(FAST, FAST, FAST)),
    refuses("changed before a test was seen red", earlier_changes=[SOURCE_EDIT]),
    refuses("No test was named", tests=[]),
    refuses("did not run", runs=[run()]),
    refuses("passes on the slow code", runs=[FAST] * 3),
    refuses("is not in a file that this phase wrote", changes=[]),
    refuses("does not fail on its cost every time", runs=[SLOW, SLOW, FAST]),
    refuses("is too near its limit", runs=[SLOW, costing(124), SLOW]),
    refuses("never ran the project's code", runs=[costing(900, calls=[])] * 3),
    refuses("would pass on code that does nothing", shapes=shape()),
    refuses("does not pass every time on v1", costs=earlier(FAST, FAST, SLOW)),
    refuses("does not pass every time on v1", costs=earlier(FAST)),
    refuses("does not pass every time on the earlier revision", costs={"tree": "t", "named": True}),
    refuses(NO_EVIDENCE, costs=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
