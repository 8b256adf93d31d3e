import pytest
from gate_rows import (
    DEAD_CANARY,
    NO_EVIDENCE,
    OTHER,
    TEST,
    allows,
    check,
    refuses,
    table,
)


def trial(*after, **more):
    return {"id": TEST, "changed": True, "on_base": "missing", "after": after, **more}


def proof(*trials, **more):
    return {"tree": "t", "behaviour": ["shop/prices.py"], "trials": trials, **more}


GREEN = trial("passed", id=OTHER)
TURNED_GREEN = trial("passed", id=OTHER, before="failed")

ROWS = table(
    "new-tests-pass",
    {},
    allows("a test that passes", proof=proof(GREEN)),
    allows("an old failure", "warning: as it did on the base", proof=proof(trial("failed", on_base="failed"))),
    allows("an old flaky test", "warning: is flaky", proof=proof(trial("passed", "failed", on_base="passed"))),
    allows("an old test that is now skipped", proof=proof(trial("skipped", on_base="passed"))),
    allows("a test for another platform", "warning: is skipped", proof=proof(trial("skipped"))),
    allows(
        "an old failure under a new name",
        "warning: as a test of the base was",
        proof=proof(trial("failed")),
        suite_changes={"tree": "t", "no_worse": [TEST]},
    ),
    allows("an unlisted test", "warning: is not run by", proof=proof(trial("passed", unlisted=True))),
    refuses("fails on the head", proof=proof(trial("failed"))),
    refuses("1 more of its cases", proof=proof(trial("failed", id=f"{TEST}[1]"), trial("failed", id=f"{TEST}[2]"))),
    refuses("is flaky", proof=proof(trial("passed", "failed"))),
    refuses("is xfailed", proof=proof(trial("xfailed"), TURNED_GREEN)),
    refuses("is not known to pass", proof=proof(trial("passed", "out-of-time"))),
    refuses("passes because of edits to fixtures", proof=proof(GREEN, green_by_set_up={OTHER: ["tests/conftest.py"]})),
    refuses("cannot be loaded", proof=proof(unloadable={"tests/test_a.py": "SyntaxError"})),
    refuses("no time for 1 of the change's tests", proof=proof(unfinished=[TEST])),
    refuses("was run on the base, and now is not", proof=proof(hidden=[TEST])),
    refuses(DEAD_CANARY, proof=proof(GREEN, canary_failed=False)),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
