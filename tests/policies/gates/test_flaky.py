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

SOMETIMES = {"failures": 2, "runs": 8}
NEVER = {"failures": 0, "runs": 8}
REPAIRED = {"test": TEST, "cause": "order", "detail": "it fails after test_c", "before": SOMETIMES, "after": NEVER}
LEFT = {**REPAIRED, "test": OTHER, "after": SOMETIMES}


def flakiness(*flakes, **more):
    return {"tree": "t", "flakes": flakes, "canary_failed": True, **more}


ROWS = table(
    "flake-repaired",
    {"flakiness": flakiness(REPAIRED)},
    allows("a repair", "note: 2 of 8 runs before, 0 of 8 after"),
    allows("another left alone", "note: Repaired", "warning: Not repaired", flakiness=flakiness(REPAIRED, LEFT)),
    allows(
        "a steady failure",
        "note: Repaired",
        "note: 1 test fails",
        flakiness=flakiness(REPAIRED, always_failing=[OTHER]),
    ),
    refuses("Not repaired", flakiness=flakiness(LEFT)),
    refuses("Not repaired", flakiness=flakiness(REPAIRED, {**LEFT, "edited": True})),
    refuses("Not repaired", flakiness=flakiness({**REPAIRED, "after": None})),
    refuses("Not repaired", flakiness=flakiness({**REPAIRED, "after": {"runs": 0}})),
    refuses("Not repaired", flakiness=flakiness({**REPAIRED, "before": NEVER})),
    refuses("no repair can be shown", flakiness=flakiness()),
    refuses("was steady, and no longer is", flakiness=flakiness(REPAIRED, unsettled={OTHER: "KeyError"})),
    refuses("so the runs do not compare", changes=[SOURCE_EDIT]),
    refuses(DEAD_CANARY, flakiness=flakiness(REPAIRED, canary_failed=False)),
    refuses(NO_EVIDENCE, flakiness=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
