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

SILENT = {"path": "shop/prices.py", "line": 9, "commit": "c1"}
ANNOUNCED = {**SILENT, "announced": "Round prices down"}
UPDATED = {"test": TEST, "failure": "1 != 2", "commit": "c1", "hunks": [ANNOUNCED], "edited": True, "passes": True}
LEFT = {**UPDATED, "test": OTHER, "edited": False, "passes": False}
REGRESSION = {**LEFT, "hunks": [SILENT]}
DIFFS = {"tests/test_a.py": "-1\n+2"}
OBSOLETE = "note: was obsolete, and is updated"


def breaks(*tests, **more):
    return {"tree": "t", "breaks": tests, "canary_failed": True, **more}


ROWS = table(
    "only-obsolete",
    {"breaks": breaks(UPDATED), "reading": {"tree": "t"}},
    allows("an announced change", OBSOLETE),
    allows(
        "a result that the issue states", OBSOLETE, breaks=breaks({**UPDATED, "hunks": [SILENT], "stated": "It is 2"})
    ),
    allows("a regression left failing", OBSOLETE, "warning: as a regression", breaks=breaks(UPDATED, REGRESSION)),
    allows("an obsolete test left alone", OBSOLETE, "warning: is left failing", breaks=breaks(UPDATED, LEFT)),
    refuses("is left failing", breaks=breaks(UPDATED, {**LEFT, "edited": True})),
    refuses("nothing says that was meant", breaks=breaks({**UPDATED, "hunks": [SILENT]})),
    refuses("nothing says that was meant", breaks=breaks({**UPDATED, "pins": [SILENT]})),
    refuses("passes in none of the recent commits", breaks=breaks({**UPDATED, "commit": ""})),
    refuses("the source has raised this", breaks=breaks({**UPDATED, "crashes": True})),
    refuses("no one change explains that", breaks=breaks({**UPDATED, "hunks": []})),
    refuses("now passes on the old source too", breaks=breaks({**UPDATED, "passes_on_old_source": True})),
    refuses("No test that failed passes now", breaks=breaks(LEFT)),
    refuses("was not failing", reading={"tree": "t", "reworded": [{"test": OTHER, "old": "x", "weaker": False}]}),
    refuses("so the runs do not compare", changes=[SOURCE_EDIT]),
    refuses(DEAD_CANARY, breaks=breaks(UPDATED, canary_failed=False)),
    refuses(NO_EVIDENCE, breaks=None),
    refuses(NO_EVIDENCE, reading=None),
)
ROWS += table(
    "update-approved",
    {},
    allows("no edit", breaks=breaks()),
    refuses("was updated. test_a: Round prices down.", breaks=breaks(UPDATED, diffs=DIFFS)),
    refuses(f"Left failing as regressions (1): {OTHER}", breaks=breaks(UPDATED, REGRESSION, diffs=DIFFS)),
    refuses("And 2 more.", breaks=breaks(*({**UPDATED, "test": f"{TEST}{n}"} for n in range(7)), diffs=DIFFS)),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
