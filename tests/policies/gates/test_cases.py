import pytest
from gate_rows import (
    NO_EVIDENCE,
    allows,
    check,
    refuses,
    table,
)


def case(**more):
    line = {"path": "a.jsonl", "line": 1, "id": "C-1", "steps": 2, "traced": True, "status": "draft", **more}
    return {"tree": "t", "lines": [line]}


ROWS = table(
    "valid-cases",
    {},
    allows("a draft with steps", case_files=case()),
    allows("a flagged draft", "warning: C-1: it is vague", case_files=case(flags=["it is vague"])),
    refuses("No case was written", case_files={"tree": "t", "lines": []}),
    refuses("Line 1 is not a case: no title", case_files=case(id="", problem="no title")),
    refuses("has no step", case_files=case(steps=0)),
    refuses("covers no requirement", case_files=case(traced=False)),
    refuses("is not a draft", case_files=case(status="accepted")),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
