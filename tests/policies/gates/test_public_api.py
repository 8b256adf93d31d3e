import pytest
from gate_rows import (
    NO_EVIDENCE,
    allows,
    check,
    refuses,
    table,
)

REMOVED = {"path": "shop/prices.py", "line": 9, "name": "discount", "change": "was removed", "certain": True}

ROWS = table(
    "api-intact",
    {},
    allows("no change", api=[]),
    allows(
        "a new default",
        "warning: has a new default",
        api=[{**REMOVED, "change": "has a new default", "certain": False}],
    ),
    allows("another language", "note: the public API was not compared", foreign={}),
    refuses("discount: was removed", api=[REMOVED]),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
