import pytest
from gate_rows import (
    NO_EVIDENCE,
    allows,
    check,
    refuses,
    table,
)

ROWS = table(
    "leaves-unittest",
    {},
    allows("less of it", reading={"tree": "t", "unittest_before": 3, "unittest_after": 2}),
    refuses("no less of unittest", reading={"tree": "t", "unittest_before": 3, "unittest_after": 3}),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
