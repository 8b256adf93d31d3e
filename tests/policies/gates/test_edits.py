import pytest
from gate_rows import (
    NEW_TEST,
    SOURCE_EDIT,
    allows,
    check,
    refuses,
    table,
)

LINK = {**NEW_TEST, "link": True}

ROWS = table(
    "allowed-edits",
    {},
    allows("a file of the phase's class"),
    allows("a file that a glob names", changes=[SOURCE_EDIT], may_edit=["shop/"]),
    allows("a link in a finished change", changes=[LINK], whole=True),
    refuses("Nothing was changed", changes=[]),
    refuses("shop/prices.py (source) was modified", changes=[NEW_TEST, SOURCE_EDIT]),
    refuses("is a link", changes=[LINK]),
    refuses("is a submodule", changes=[{**LINK, "submodule": True}], whole=True),
)
ROWS += table(
    "frozen-intact",
    {"frozen_files": ["tests/test_a.py"]},
    allows("another file", changes=[SOURCE_EDIT]),
    refuses("is frozen, and was modified", changes=[{**NEW_TEST, "status": "modified"}]),
    refuses("is frozen, and was deleted", changes=[{**NEW_TEST, "status": "deleted"}]),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
