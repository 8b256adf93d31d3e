import pytest
from gate_rows import (
    NO_EVIDENCE,
    TEST,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    table,
)

RED = run(failed())
KEY_ERROR = run(failed(failure={"kind": "exception", "type": "KeyError"}))

ROWS = table(
    "stable",
    {"runs": [RED, RED, RED]},
    allows("the same failure three times"),
    allows("an unlisted test", "warning: own test command does not run", runs=[run(passed(unlisted=True))] * 3),
    allows("a command with no canary", "warning: No canary ran", foreign={"unguarded": True}),
    allows("a call that was not seen", "warning: was not seen to call it", foreign={"reach": {TEST: "unsure"}}),
    refuses("did not end the same way in 3 runs", runs=[RED, run(passed()), RED]),
    refuses("did not end the same way", runs=[RED, RED, KEY_ERROR]),
    refuses("did not end the same way", runs=[RED, RED, run(out_of_time=True)]),
    refuses(NO_EVIDENCE, runs=[RED, RED]),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
