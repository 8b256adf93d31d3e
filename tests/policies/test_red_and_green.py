"""What counts as red and as green, with a phase's gates judged together."""

import pytest

from redfirst.policies.engine import gates_for, judge
from redfirst.policies.evidence import Evidence
from redfirst.policies.facts import CaseResult, Change, Comparison, Failure, Frame, Shape, SuiteRun
from redfirst.policies.gates.regressions import Regressions, Suspect

TEST = "tests/test_a.py::test_a"
IN_TEST = Frame(path="tests/test_a.py", line=3, function="test_a", origin="tests")
IN_SOURCE = Frame(path="shop/prices.py", line=9, function="discount", origin="source")
SHAPE = Shape(line=1, checks=("value",), literals=("2000", "10", "1800"), calls=("discount",))
WRONG_VALUE = Failure(
    kind="assertion", frames=(IN_TEST,), compared=Comparison(operator="==", left="1990", right="1800")
)
VALUE_REPORT = "discount(2000, 10) gives 1990, not 1800"


def raised(kind, message, *frames):
    return Failure(kind="exception", type=kind, message=message, frames=(IN_TEST, *frames))


def run_of(failure, status="failed", tree="t", canary=True):
    result = CaseResult(id=TEST, status=status, failure=failure, calls=("shop/prices.py::discount",))
    return SuiteRun(tree=tree, results=(result,), canary_failed=canary)


def evidence(failure=WRONG_VALUE, report=VALUE_REPORT, shape=SHAPE, **more):
    facts = {
        "tree": "t",
        "changes": (Change(path="tests/test_a.py", status="added", kind="tests"),),
        "may_edit": ("tests",),
        "settings_changes": (),
        "report": report,
        "tests": (TEST,),
        "oracle": "expected-value",
        "shapes": {TEST: shape},
        "runs": (run_of(failure),) * 3,
    }
    return Evidence(**{**facts, **more})


OTHER_VALUES = Failure(kind="assertion", frames=(IN_TEST,), compared=Comparison(operator="==", left="43", right="77"))
KEY_ERROR = raised("KeyError", "'eur'", IN_SOURCE)
NO_KEYWORD = raised("TypeError", "discount() got an unexpected keyword argument 'cap'")
TIMEOUT = Failure(kind="timeout", frames=(IN_TEST, IN_SOURCE))


@pytest.mark.parametrize(
    ("facts", "as_bug", "as_feature"),
    [
        (evidence(), True, True),
        (evidence(OTHER_VALUES, shape=SHAPE.model_copy(update={"literals": ("50", "7", "77")})), False, False),
        (evidence(OTHER_VALUES, "The discount comes out too small"), True, True),
        (evidence(OTHER_VALUES, "Shipping is too dear"), False, False),
        (evidence(shape=Shape(line=1, checks=("constant",))), False, False),
        (evidence(KEY_ERROR, "discount ends in a KeyError"), True, True),
        (evidence(KEY_ERROR, "discount crashes for euros"), False, True),
        (evidence(KEY_ERROR, "discount ends in a ValueError"), False, True),
        (
            evidence(raised("TypeError", "unsupported operand", IN_SOURCE), "TypeError: 'x' is not callable"),
            False,
            True,
        ),
        (evidence(raised("NameError", "name 'x' is not defined"), "discount crashes"), False, False),
        (evidence(NO_KEYWORD, "Let discount take a cap"), False, True),
        (evidence(NO_KEYWORD, "Let discount take a limit"), False, False),
        (evidence(NO_KEYWORD, "Let discount take a cap", Shape(line=1, calls=("discount",))), False, False),
        (evidence(TIMEOUT, "discount(2000, 10) never returns", oracle="terminates"), True, True),
        (evidence(TIMEOUT, "discount is wrong since the change", oracle="terminates"), False, False),
        (
            evidence(report="discount hangs", shape=Shape(line=1, checks=("constant",)), oracle="terminates"),
            False,
            False,
        ),
        (evidence(TIMEOUT, "discount is wrong", oracle="terminates"), False, False),
        (evidence(runs=(run_of(None, "skipped"),) * 3), False, False),
        (evidence(runs=(run_of(KEY_ERROR, "error"),) * 3), False, False),
        (evidence(runs=(run_of(WRONG_VALUE), run_of(None, "passed"), run_of(WRONG_VALUE))), False, False),
        (evidence(runs=(run_of(WRONG_VALUE),) * 2), False, False),
        (evidence(runs=(run_of(WRONG_VALUE, tree="another"),) * 3), False, False),
        (evidence(earlier_changes=(Change(path="shop/a.py", status="modified", kind="source"),)), False, False),
    ],
)
def test_what_counts_as_red_when_nobody_reviews(facts, as_bug, as_feature):
    facts = facts.model_copy(update={"unreviewed": True})
    gates = ("fails-as-reported", "fails-for-missing-feature")
    verdicts = [judge(gates_for([gate], after_red=False), facts).allowed for gate in gates]
    assert verdicts == [as_bug, as_feature]


@pytest.mark.parametrize(
    ("run", "green"),
    [
        (run_of(None, "passed"), True),
        (run_of(None, "passed", canary=False), False),
        (run_of(None, "xfailed"), False),
        (SuiteRun(tree="t", canary_failed=True), False),
        (run_of(None, "passed", tree="stale"), False),
    ],
)
def test_what_counts_as_green(run, green):
    assert judge(["passes"], evidence(runs=(run,))).allowed is green


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [("pp", "ff", "error"), ("pp", "mm", "error"), ("pf", "ff", "warning"), ("pp", "fp", "warning")],
)
def test_a_flaky_old_test_is_noted_and_a_broken_one_refuses(before, after, severity):
    names = {"p": "passed", "f": "failed", "m": "missing"}
    suspect = Suspect(id=TEST, before=[names[x] for x in before], after=[names[x] for x in after])
    found = Regressions(tree="t", passed_before=5, suspects=(suspect,), canary_failed=True)
    decision = judge(["no-regressions"], evidence(regressions=found))
    assert ([finding.severity for finding in decision.findings], decision.allowed) == ([severity], severity != "error")


def test_no_skill_can_drop_the_core_gates_or_leave_a_red_unpassed():
    assert set(gates_for([], after_red=True)) >= {"allowed-edits", "frozen-intact", "contracts-frozen", "passes"}
