import pytest
from gate_rows import (
    DISCOUNT,
    NO_EVIDENCE,
    OTHER,
    TEST,
    allows,
    check,
    passed,
    refuses,
    run,
    shape,
    table,
)

ON_APP = "tests/app_under_test/test_a.py::test_a"


def red(**more):
    return {"id": TEST, "on_decoy": ["failed"], **more}


def found(*tests, **more):
    return {"tree": "t", "tests": tests, **more}


def beside(report):
    """A fix of the discount, and a pinned edit of something else."""
    edit = {"path": "shop/roles.py", "line": 2, "status": "pinned", "evidence": "", "old": "False", "new": "True"}
    return {
        "report": report,
        "dependence": found(red(), red(id=OTHER)),
        "runs": [run(passed(), passed(OTHER, calls=["shop/roles.py::may_refund"]))],
        "shapes": shape(literals=["2000"]) | shape(OTHER, literals=["guest"]),
        "accounts": {"tree": "t", "edits": [{**edit, "function": "may_refund", "tests": [OTHER]}]},
    }


ROWS = table(
    "depends-on-fix",
    {"frozen_tests": [TEST], "dependence": found(red())},
    allows("a test that fails on the decoy"),
    allows("no red test", frozen_tests=[], dependence=None),
    allows("one sound test of two", dependence=found(red(), red(id=OTHER, on_decoy=["passed"]))),
    allows("a call through a new alias", dependence=found(red(on_decoy=["passed"], calls_alias=True))),
    allows("untested code", "note: 1 changed function was not", dependence=found(red(), untested=[DISCOUNT])),
    allows("another language", "note: The decoy is for Python only", foreign={}),
    allows(
        "a rename, in a finished change",
        "note: only because `cap` did not exist",
        dependence=found(red(on_decoy=["passed"], missing="cap")),
        whole=True,
    ),
    refuses(
        "No source uses that name",
        dependence=found(red(on_decoy=["passed"], missing="cap", is_unused=True)),
        whole=True,
    ),
    refuses("passes without the fix", dependence=found(red(on_decoy=["passed"]))),
    refuses("only because `cap` did not exist", dependence=found(red(on_decoy=["passed"], missing="cap"))),
    refuses("does not fail every time", dependence=found(red(on_decoy=["failed", "passed"]))),
    refuses("there was no time to try it", dependence=found(red(on_decoy=["out-of-time"]))),
    refuses("other code did not compile", dependence=found(red(bystander=True))),
    refuses("shows only that `cap` was missing", dependence=found(red(missing="cap", checks=False))),
    refuses("runs none of the changed code", dependence=found(red(executes=False))),
    refuses("No red test was examined", dependence=found()),
    refuses(NO_EVIDENCE, dependence=None),
)
ROWS += table(
    "about-the-issue",
    {
        "report": "Shipping is too dear",
        "frozen_tests": [TEST],
        "dependence": found(red()),
        "runs": [run(passed())],
        "shapes": shape(literals=["2000"]),
    },
    allows("a function that the issue names", report="The discount is wrong"),
    allows("a value that the issue gives", report="An order of 2000 is wrong"),
    allows(
        "an error that the issue quotes",
        report="It says: the amount is negative",
        dependence=found(red(failure={"kind": "exception", "message": "the amount is negative"})),
    ),
    allows("no issue", report=""),
    allows(
        "a test of the running app",
        "warning: redfirst cannot tell",
        frozen_tests=[ON_APP],
        dependence=found(red(id=ON_APP)),
        runs=[run(passed(ON_APP, calls=[], answers=["GET / 200"]))],
        shapes=shape(ON_APP, literals=["2000"]),
    ),
    allows("an example that now works", example={"tree": "t", "status": "fixed"}),
    allows("a second fix that the issue names", **beside("The discount is wrong, and may_refund too")),
    refuses("the issue does not lead to it", **beside("The discount is wrong")),
    refuses("runs nothing that the issue names"),
    refuses("runs nothing that the issue names", report="The shop is wrong"),
    refuses(NO_EVIDENCE, dependence=None),
)


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_gates(row):
    check(row)
