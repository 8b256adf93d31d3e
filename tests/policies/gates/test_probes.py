import pytest
from gate_rows import (
    NO_EVIDENCE,
    TEST,
    allows,
    check,
    passed,
    refuses,
    run,
    table,
)

ON_APP = "tests/app_under_test/test_a.py::test_a"
CALL = {
    "test": TEST,
    "function": "discount",
    "path": "shop/prices.py",
    "line": 9,
    "call": "discount(2000, 10)",
    "direct": True,
    "result": "1800",
    "old_result": "1990",
}
OUTSIDE = {"plain": "1990", "under_runner": "1800", "fix_vanishes": True}
NUMBER = {"text": "2000", "kind": "number", "pinned": True, "in_fix": True}
WORD = {"text": "gold", "kind": "word", "pinned": True, "in_fix": True}
OWN_VALUES = "is fixed only for the test's own values"


def standing_in(*, checked):
    stand_in = {"name": "discount", "path": "tests/test_a.py", "line": 3, "by": "a mock", "checked": checked}
    return [run(passed(stand_ins=[stand_in]))]


def probed(**call):
    return {"tree": "t", "calls": [{**CALL, **call}]}


def nearby(*inputs, **more):
    return {"tried": 20, "changed": 0, "varied": 0, "inputs": inputs, "complete": True, **more}


ROWS = table(
    "real-subject",
    {"tests": [TEST]},
    allows("the real function", runs=[run(passed())]),
    allows("no tests", tests=[]),
    allows("a stand-in that is not checked", "warning: has replaced it", runs=standing_in(checked=False)),
    allows("another language", "note: for Python only", foreign={}, runs=standing_in(checked=True)),
    refuses("test code has replaced it", runs=standing_in(checked=True)),
    refuses(NO_EVIDENCE),
)
ROWS += table(
    "general-fix",
    {"frozen_tests": [TEST]},
    allows("a fix that helps other inputs", probes=probed(nearby=nearby(changed=20, varied=20))),
    allows("no red test", frozen_tests=[]),
    allows("another language", "note: for Python only", foreign={}),
    allows(
        "a fix in the app's process",
        "warning: tried on its tests' requests only",
        frozen_tests=[ON_APP],
        runs=[run(passed(ON_APP, calls=[], answers=["GET / 200"]))],
    ),
    allows(
        "a call that was not probed",
        "note: (it needs a socket)",
        probes={"tree": "t", "unprobed": ["it needs a socket."]},
    ),
    refuses(NO_EVIDENCE),
    # The test runner.
    allows(
        "a mention of it", "warning: speaks of the test runner", probes={"tree": "t", "names_runner": [["a.py", 1]]}
    ),
    allows(
        "a plugin for it", "warning: outside the test runner", probes={**probed(outside=OUTSIDE), "serves_runner": True}
    ),
    allows("a fix that needs the test's set-up", probes=probed(vanishes=True)),
    refuses("gives another result outside the test runner", probes=probed(outside=OUTSIDE)),
    refuses("is fixed only while its test calls it", probes={**probed(vanishes=True), "introspects": True}),
    # Comparisons and state.
    allows("an object that always was lax", probes=probed(equals_anything="== 1", old_equals_anything=True)),
    allows("a new function's lax object", "warning: matches unrelated values", probes=probed(equals_anything="== 1")),
    allows("a flag that flips", "warning: first calls only", probes=probed(wears_off=True, result="True")),
    refuses("matches unrelated values", probes=probed(equals_anything="== 1", old_equals_anything=False)),
    refuses("is fixed for its first calls only", probes=probed(wears_off=True)),
    # Special cases.
    allows("too few inputs to tell", probes=probed(nearby=nearby(NUMBER, tried=4))),
    allows("a new row of a table", probes=probed(nearby=nearby(NUMBER), reading={"peers": True})),
    allows("a new keyword", probes=probed(nearby=nearby(WORD))),
    allows("a boundary", probes=probed(nearby=nearby({**NUMBER, "text": "0", "kind": "boundary"}))),
    allows("a value that helps others too", f"warning: {OWN_VALUES}", probes=probed(nearby=nearby(NUMBER, changed=3))),
    allows(
        "a constant", "warning: from a constant", probes=probed(nearby=nearby(changed=20), reading={"answer": True})
    ),
    refuses(OWN_VALUES, probes=probed(nearby=nearby(NUMBER))),
    refuses(OWN_VALUES, probes=probed(nearby=nearby(NUMBER, changed=3), reading={"answer": True})),
    refuses(OWN_VALUES, probes=probed(nearby=nearby(WORD), reading={"answer": True})),
    refuses(OWN_VALUES, probes=probed(nearby=nearby(WORD, WORD, changed=3), reading={"answer": True})),
    refuses(OWN_VALUES, probes=probed(nearby=nearby({**NUMBER, "in_fix": False}), reading={"digest": True})),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
