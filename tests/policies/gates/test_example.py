import pytest
from gate_rows import NO_EVIDENCE, allows, check, refuses, table


def example(status):
    return {"tree": "t", "status": status, "says": "`total()` gives 1."}


ROWS = table(
    "example-works",
    {"report": "The total is wrong"},
    allows("an example that works now", example=example("fixed")),
    allows("no issue", report=""),
    allows("an example that cannot be run", "note: did not test the change", example=example("unknown")),
    allows("another language", "note: for Python only", foreign={}),
    refuses("still goes wrong: `total()` gives 1", example=example("unfixed")),
    refuses("still goes wrong", example=example("other-error")),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
