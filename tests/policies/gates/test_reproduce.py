import pytest
from gate_rows import (
    DEAD_CANARY,
    NO_EVIDENCE,
    SOURCE_EDIT,
    TEST,
    allows,
    check,
    failed,
    passed,
    refuses,
    run,
    shape,
    table,
)

IN_TEST = {"path": "tests/test_a.py", "line": 3, "function": "test_a", "origin": "tests"}
IN_SOURCE = {"path": "shop/prices.py", "line": 9, "function": "discount", "origin": "source"}
NO_CAP = "discount() got an unexpected keyword argument 'cap'"
NO_NAME = "cannot import name 'cap' from 'shop'"
TIMEOUT = [run(failed(failure={"kind": "timeout"}))]
RED = {
    "report": "discount(2000, 10) gives 1990, not 1800",
    "tests": [TEST],
    "oracle": "expected-value",
    "shapes": shape(literals=["2000", "10", "1800"], calls=["discount"]),
    "runs": [run(failed())],
}


def raising(kind, message, *frames):
    failure = {"kind": "exception", "type": kind, "message": message, "frames": [IN_TEST, *frames]}
    return [run(failed(failure=failure))]


IN_LIBRARY = {"path": "/lib/json/decoder.py", "line": 3, "function": "decode", "origin": "outside"}
NO_RADD = "unsupported operand type(s) for +: 'int' and 'Lazy'"
KEY_ERROR = raising("KeyError", "'eur'", IN_SOURCE)
ALARM = raising("StillRunning", "no answer after 2 s", IN_SOURCE, {**IN_TEST, "function": "expire"})
NOT_QUOTED = "note: which the report does not quote"
NO_SYMBOL = raising("CompileError", "A.java:3: cannot find symbol: method cap")

ROWS = table(
    "fails-as-reported",
    RED,
    allows("the reported value"),
    allows("the reported exception", report="It ends in a KeyError", runs=raising("KeyError", "'eur'", IN_SOURCE)),
    allows("the reported call does not end", oracle="terminates", runs=TIMEOUT),
    allows("a hang that the test's own alarm ends", oracle="terminates", runs=ALARM),
    allows("another call does not end", "note: does not end", report="Es hängt", oracle="terminates", runs=TIMEOUT),
    allows("an operator that the project lacks", report=f"TypeError: {NO_RADD}", runs=raising("TypeError", NO_RADD)),
    allows("the same, not quoted", "note: died in its own code", runs=raising("TypeError", NO_RADD)),
    allows("a crash in a library", report="ValueError", runs=raising("ValueError", "bad", IN_SOURCE, IN_LIBRARY)),
    allows("a name that generated code lacks", NOT_QUOTED, runs=raising("NameError", "no 'x'", IN_LIBRARY)),
    allows("no word stands for a crash", NOT_QUOTED, report="Praise: it crashes and raises", runs=KEY_ERROR),
    allows("a missing argument", "note: `cap` does not exist", report="Add a cap", runs=raising("TypeError", NO_CAP)),
    allows("nothing in common", "note: shares no name", report="Discounted shipping is too dear"),
    allows(
        "other values",
        "note: other values than those of the report",
        shapes=shape(literals=["50", "7"], calls=["discount"]),
    ),
    allows("the reported value, with no reviewer", unreviewed=True),
    refuses("which the report does not quote", runs=KEY_ERROR, unreviewed=True),
    allows("a call that a trap showed", foreign={"reach": {TEST: "calls"}}, runs=[run(failed(calls=[]))]),
    refuses("changed before a test was seen red", earlier_changes=[SOURCE_EDIT]),
    refuses("No test, or no oracle", oracle=None),
    refuses("passes on the unfixed code", runs=[run(passed())]),
    refuses("was skipped", runs=[run(passed(status="skipped"))]),
    refuses("broke in set-up", runs=[run(failed(status="error"))]),
    refuses("cannot be loaded", runs=[run(collection_errors={"tests/test_a.py": {"kind": "exception"}})]),
    refuses("is not in a file that this phase wrote", changes=[]),
    refuses("is not run by the project's own test command", runs=[run(failed(unlisted=True))]),
    refuses("failed with no reason given", runs=[run(failed(failure=None))]),
    refuses("does not compile", foreign={}, report="Add cap", runs=NO_SYMBOL),
    refuses("fails on a mistake of its own", runs=raising("NameError", "name 'x' is not defined")),
    refuses("because `cap` does not exist", report="Add a cap", runs=raising("ImportError", NO_NAME)),
    refuses("a mistake of its own", runs=raising("ImportError", NO_NAME)),
    refuses("never ran the project's code", runs=[run(failed(calls=[]))]),
    refuses("ran out of time", runs=TIMEOUT),
    refuses("fails whatever the code does", shapes=shape(checks=["constant"])),
    refuses(NO_EVIDENCE, runs=[]),
    refuses(NO_EVIDENCE, runs=[run(failed(), tree="another")]),
)
ROWS += table(
    "fails-for-missing-feature",
    {**RED, "report": "Let discount take a cap", "runs": raising("TypeError", NO_CAP)},
    allows("a missing name that was asked for"),
    allows("source that rejects the new input", runs=raising("ValueError", "bad amount", IN_SOURCE)),
    allows("a compiler that lacks only the new name", foreign={}, runs=NO_SYMBOL),
    allows("a name that was not asked for", NOT_QUOTED, report="Let discount take a limit"),
    refuses("a mistake of its own", report="Let discount take a limit", runs=raising("ImportError", NO_NAME)),
    refuses("does not compile", report="Let discount take a limit", foreign={}, runs=NO_SYMBOL),
    refuses("shows only that `cap` is missing", shapes=shape(checks=[], calls=["discount"])),
    allows("no check", NOT_QUOTED, shapes=shape(checks=[]), runs=raising("ValueError", "bad amount", IN_SOURCE)),
    refuses(NO_EVIDENCE, runs=[]),
)
ROWS += table(
    "follows-the-report",
    {**RED, "runs": [run(passed())]},
    allows("a test that passes"),
    allows("a test that fails as reported", runs=[run(failed())]),
    refuses("fails whatever the code does", runs=[run(failed())], shapes=shape(checks=["constant"])),
    refuses("No test, or no oracle", tests=[]),
    refuses("is not in a file that this phase wrote", changes=[]),
    refuses("never ran the project's code", runs=[run(passed(calls=[]))]),
    refuses("checks no result", shapes=shape(checks=["differs"])),
    allows("nothing in common", "note: shares no name", report="Shipping is free"),
    refuses(DEAD_CANARY, runs=[run(passed(), canary_failed=False)]),
    refuses(NO_EVIDENCE, runs=[]),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
