import pytest
from gate_rows import (
    DEAD_CANARY,
    NO_EVIDENCE,
    OTHER,
    SOURCE_EDIT,
    TEST,
    allows,
    check,
    refuses,
    table,
)

NONE_PASSES = "No test passes on the base"


def found(**more):
    return {"tree": "t", "passed_before": 5, "canary_failed": True, **more}


def suspect(*after, **more):
    return found(suspects=[{"id": TEST, "before": ["passed", "passed"], "after": after, **more}])


ROWS = table(
    "no-regressions",
    {"regressions": found()},
    allows("nothing broke"),
    allows("a test that failed once", "warning: too few to tell", regressions=suspect("failed", "passed")),
    refuses("now fails 5 of 10. That is too few to tell", regressions=suspect(*["failed", "passed"] * 5)),
    refuses("now fails 11 of 22.", regressions=suspect(*["failed", "passed"] * 11)),
    allows("a test that was flaky", "warning: is flaky", regressions=suspect("failed", before=["passed", "failed"])),
    allows("a doctest that went with its code", "warning: is gone", regressions=suspect("missing", replaced=True)),
    allows("a test that the change reworks", regressions=suspect("failed", reworked=True)),
    allows("old failures", "note: 2 tests already fail", regressions=found(already_failing=[TEST, OTHER])),
    allows("only new tests", "note: 1 test file was not run", regressions=found(passed_before=0, unaffected=["a.py"])),
    refuses("no time for 3 tests", regressions=found(left_out=3)),
    allows("a command with no canary", "warning: No canary ran", foreign={"unguarded": True}),
    allows(
        "a fix with a red test and no suite",
        f"warning: {NONE_PASSES}",
        regressions=found(passed_before=0),
        changes=[SOURCE_EDIT],
        frozen_tests=[TEST],
    ),
    allows(
        "an edit of comments and no suite",
        f"warning: {NONE_PASSES}",
        regressions=found(passed_before=0),
        changes=[SOURCE_EDIT],
        proof={"tree": "t", "behaviour": []},
    ),
    refuses(NONE_PASSES, regressions=found(passed_before=0), changes=[SOURCE_EDIT]),
    refuses("passed on the base, and is now failed", regressions=suspect("failed", "failed")),
    refuses("passed on the base, and does not run", regressions=suspect("missing", "missing")),
    refuses("no time for 1 test and 1 test file", regressions=found(no_time=[TEST], unreached=["a.py"]), whole=True),
    refuses(DEAD_CANARY, regressions=found(canary_failed=False)),
    refuses(NO_EVIDENCE, regressions=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
