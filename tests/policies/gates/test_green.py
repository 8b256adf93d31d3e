import pytest
from gate_rows import (
    DEAD_CANARY,
    NO_EVIDENCE,
    OTHER,
    TEST,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    table,
)

GREEN = run(passed())
UNGUARDED = {"foreign": {"unguarded": True}, "runs": [run(passed(), canary_failed=False, unguarded=True)]}
REGRESSIONS = {"tree": "t", "passed_before": 1, "canary_failed": True}

ROWS = table(
    "passes",
    {"tests": [TEST], "runs": [GREEN, GREEN, GREEN]},
    allows("three green runs"),
    allows("a command with no canary", "warning: No canary ran", **UNGUARDED),
    allows("the same, where no-regressions will say it", regressions=REGRESSIONS, **UNGUARDED),
    refuses("There is no test to pass", tests=[]),
    refuses("test_a fails.", runs=[GREEN, GREEN, run(failed())]),
    refuses("mends 1 of the 2", "test_b fails.", frozen_tests=[TEST, OTHER], runs=[run(passed(), failed(OTHER))]),
    refuses("test_b did not run.", frozen_tests=[OTHER]),
    refuses("there was no time for it", runs=[run(out_of_time=True)]),
    refuses("was xfailed", runs=[run(passed(status="xfailed"))]),
    refuses(DEAD_CANARY, runs=[run(passed(), canary_failed=False)]),
    refuses(NO_EVIDENCE, runs=[]),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
