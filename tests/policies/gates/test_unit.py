import pytest
from gate_rows import (
    DEAD_CANARY,
    NO_EVIDENCE,
    OTHER,
    SOURCE_EDIT,
    TEST,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    table,
)

SCORE = {"statements": 9, "statements_covered": 5, "branches": 4, "branches_covered": 2, "mutants": 6, "killed": 3}
IMPORTS = {"tests/test_a.py": ["freezegun"]}


def merit(**more):
    return [{"id": TEST, "cases": [TEST], "asserts": True, "spots": ["shop/prices.py:9"], **more}]


def gains(**more):
    usual = {"tree": "t", "paths": [], "tests": merit(), "before": SCORE, "after": SCORE, "canary_failed": True}
    return {**usual, **more}


ROWS = table(
    "earns-its-place",
    {"tests": [TEST], "runs": [run(passed())], "gains": gains()},
    allows("new coverage"),
    allows("a new kill", gains=gains(tests=merit(spots=[], kills=["m1"]))),
    allows("an old failure", "note: 1 test already fails", gains=gains(already_failing=[OTHER])),
    allows("mutants left untried", "note: no time for 2 mutants", gains=gains(untried=2)),
    allows("a new import", "warning: need freezegun", gains=gains(new_imports=IMPORTS)),
    refuses("No new or edited test was collected", gains=gains(tests=[])),
    refuses("so no gain can be measured", earlier_changes=[SOURCE_EDIT]),
    refuses("fails when shuffled", gains=gains(tests=merit(unsteady={TEST: "fails when shuffled\nKeyError"}))),
    refuses("was not collected", gains=gains(tests=merit(cases=[]))),
    refuses(f"makes {OTHER} fail", gains=gains(tests=merit(breaks=[OTHER]))),
    refuses("asserts nothing", gains=gains(tests=merit(asserts=False))),
    refuses("covers nothing new", gains=gains(tests=merit(spots=[]))),
    refuses("does not pass in a new interpreter", runs=[run(failed())]),
    refuses("fails once the new tests have run", gains=gains(disturbed=[OTHER])),
    refuses(DEAD_CANARY, gains=gains(canary_failed=False)),
    refuses(NO_EVIDENCE, gains=None),
)
ROWS += table(
    "kills-a-mutant",
    {},
    allows("a new kill", gains=gains(tests=merit(kills=["m1"]))),
    allows("a test that earns-its-place refuses", gains=gains(tests=merit(asserts=False))),
    refuses("kills no new mutant", gains=gains()),
    refuses(NO_EVIDENCE),
)
ROWS += table(
    "no-new-imports",
    {},
    allows("only what the repo uses", gains=gains()),
    refuses("imports freezegun", gains=gains(new_imports=IMPORTS)),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
