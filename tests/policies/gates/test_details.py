import pytest
from gate_rows import NO_EVIDENCE, TEST, allows, check, refuses, table


def shared(kind, text):
    return {"tree": "t", "shared": [{"test": TEST, "kind": kind, "text": text}]}


ROWS = table(
    "any-fix",
    {"frozen_tests": [TEST], "report": "It should say 'Too large', and `cap` should exist."},
    allows("nothing shared", details={"tree": "t"}),
    allows("the report's wording", details=shared("wording", "too large")),
    allows("the report's name", details=shared("name", "cap")),
    refuses("relies on the wording `out of range`", details=shared("wording", "out of range")),
    refuses("relies on the name `_cap`", details=shared("name", "_cap")),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
