"""What counts as a cost that is too high: the claims that measurements allow, and the gate."""

import math

import pytest

from redfirst.agents.test_writer.performance import claims
from redfirst.agents.test_writer.performance.profiler import Ladder, Rung
from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence
from redfirst.policies.facts import CaseResult, Change, Failure, Shape, SuiteRun
from redfirst.policies.gates.performance import Costs, Earlier

TEST = "tests/test_cost.py::test_cost"


def ladder(cost, seconds=None, top=1024):
    sizes = [2**power for power in range(2, 16)]
    counts = [{"lines": int(cost(n))} if n <= top else {} for n in sizes]
    times = [(seconds or cost)(n) / 1e8 for n in sizes]
    return Ladder(rungs=[Rung(n=n, seconds=t, counts=c) for n, t, c in zip(sizes, times, counts, strict=True)])


@pytest.mark.parametrize(
    "cost",
    [lambda n: 5, lambda n: 900 * n, lambda n: n * math.log2(n), lambda n: n * math.log2(n) ** 2, lambda n: 4 * n**1.5],
)
def test_gentle_growth_is_no_claim(cost):
    assert not list(claims.steep_counts(ladder(cost)))


def test_work_within_a_window_is_no_claim():
    def windowed(n):
        return n * min(n, 1000)

    assert list(claims.steep_counts(ladder(windowed, seconds=lambda n: n * n)))
    assert not list(claims.steep_counts(ladder(windowed)))


@pytest.mark.parametrize(
    ("slow", "sound", "top"),
    [
        (lambda n: n * n / 2, lambda n: 30 * n * math.log2(n), 1024),
        (lambda n: n * n + 150 * n, lambda n: 150 * n, 1024),
        (lambda n: n**3, lambda n: 3 * n * n, 64),
    ],
)
def test_a_limit_lies_between_the_slow_code_and_a_sound_one(slow, sound, top):
    (claim,) = claims.steep_counts(ladder(slow, top=top))
    assert 1.3 * sound(claim.large) / sound(claim.small) < claim.limit < slow(claim.large) / slow(claim.small) / 1.3


def run(message=None, tree="t", calls=("kit/core.py::unique",)):
    failure = Failure(kind="assertion", type="AssertionError", message=message) if message else None
    result = CaseResult(id=TEST, status="failed" if message else "passed", failure=failure, calls=calls)
    return SuiteRun(tree=tree, results=(result,), canary_failed=True)


OVER, GREEN = run("Growth in lines: 250.5, over the limit of 64\nassert 250.5 <= 64"), run(tree="old")


def decision(runs=(OVER,) * 3, earlier=(), named=False, checks=("value", "value")):
    costs = Costs(tree="t", named=named, earlier=(Earlier(name="v1", runs=earlier),) * bool(earlier))
    evidence = Evidence(
        tree="t",
        changes=(Change(path="tests/test_cost.py", status="added", kind="tests"),),
        may_edit=("tests",),
        tests=(TEST,),
        runs=runs,
        shapes={TEST: Shape(line=1, checks=checks)},
        costs=costs,
    )
    return judge(["fails-on-cost"], evidence)


def test_the_gate_says_what_was_measured_and_where_it_was_green():
    allowed = decision(earlier=(GREEN,) * 3, named=True)
    assert allowed.allowed
    assert allowed.findings[0].message == "Growth in lines: 250.5, over the limit of 64. The test passes on v1."
    assert decision().allowed
    assert "not seen to pass" in decision().findings[0].message


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"runs": (run(),) * 3}, "passes on the slow code"),
        ({"runs": (run("The result has changed."),) * 3}, "does not fail on its cost"),
        ({"runs": (OVER, run(), OVER)}, "does not fail on its cost"),
        ({"runs": (OVER, OVER, run("Growth: 66, over the limit of 64"))}, "too near its limit"),
        ({"runs": (run("Growth: 99, over the limit of 4", calls=()),) * 3}, "never ran the project's code"),
        ({"checks": ("value",)}, "does nothing"),
        ({"named": True}, "does not pass every time"),
        ({"named": True, "earlier": (GREEN, GREEN, OVER)}, "does not pass every time on v1"),
        ({"earlier": (GREEN,)}, "does not pass every time on v1"),
    ],
)
def test_the_gate_refuses(changes, why):
    refused = decision(**changes)
    assert not refused.allowed
    assert why in refused.findings[0].message
