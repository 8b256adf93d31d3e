import pytest
from gate_rows import (
    DEAD_CANARY,
    MUTANT,
    NO_EVIDENCE,
    OTHER,
    TEST,
    allows,
    check,
    refuses,
    table,
)

SLEEP = {"path": "tests/test_a.py", "line": 4, "kind": "sleep", "code": "time.sleep(1)"}


def reworded(**more):
    return {"tree": "t", "reworded": [{"test": TEST, "old": "assert x == 1", **more}]}


def kept(**more):
    return {"tree": "t", "passed_before": 2, "canary_failed": True, **more}


def killings(**more):
    return {"tree": "t", "groups": [{"tests": [TEST], "tried": 5, "killed_before": 3, "killed_after": 3, **more}]}


ROWS = table(
    "no-evasion",
    {},
    allows("a check that is as strict", reading=reworded(new="assert 1 == x", weaker=False)),
    refuses("has a weaker check", reading=reworded(new="assert x", weaker=True)),
    refuses("has lost a check", reading=reworded(weaker=True)),
    refuses("tests/test_a.py:4 adds a sleep", reading={"tree": "t", "evaded": [SLEEP]}),
    refuses("is not valid Python", reading={"tree": "t", "unreadable": ["tests/test_a.py"]}),
    refuses(NO_EVIDENCE),
)
ROWS += table(
    "still-pass",
    {},
    allows("nothing lost", "note: The 2 tests in reach", kept=kept()),
    refuses("passed before, and no longer does", kept=kept(lost={TEST: "missing"})),
    refuses("no time for 1 test that passed", kept=kept(no_time=[TEST])),
    refuses(DEAD_CANARY, kept=kept(canary_failed=False)),
    refuses(NO_EVIDENCE),
)
ROWS += table(
    "same-mutants-die",
    {},
    allows("the same kills", "note: kill 3 of 5 mutants, including all 3", killings=killings()),
    allows("old tests that were flaky", "note: killed none of the survivors", killings=killings(killed_before=None)),
    allows("no mutants", "note: no source that has mutants", killings={"tree": "t"}),
    allows("some left untried", "warning: on 2 more mutants", "note: kill 3 of 5", killings=killings(untried=2)),
    allows(
        "reworded checks that kill nothing",
        "warning: only reading shows",
        "note: kill 0 of 5",
        killings=killings(reworded=True, killed_before=0, killed_after=0),
    ),
    refuses("(with 1 more) no longer catches 1 fault", killings=killings(tests=[TEST, OTHER], spared=[MUTANT])),
    refuses("no time to compare", killings=killings(tried=0, untried=5)),
    refuses(NO_EVIDENCE),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
