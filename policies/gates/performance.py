"""What makes a test of cost red: right answers, a cost well over its limit, and green where the code was fast."""

import re
from collections.abc import Iterator

from ..facts import Fact, Failure, SuiteRun
from ..findings import Objection
from .gate import Gate, Trait
from .red import REPEATS, red_tests, source_edits_before_red
from .results import about, not_run, not_written_here
from .work import Work, measured, runs_of

MARGIN = 1.25
_VERDICT = re.compile(r"^(?:AssertionError: )?(.*?: (\d+(?:\.\d+)?), over the limit of (\d+(?:\.\d+)?))", re.MULTILINE)


class Earlier(Fact):
    """The tests on an earlier revision's source."""

    name: str
    runs: tuple[SuiteRun, ...]


class Costs(Fact):
    tree: str
    named: bool = False  # the user named a faster revision
    earlier: tuple[Earlier, ...] = ()


class Excess(Fact):
    text: str
    cost: float
    limit: float


class PerformanceEvidence(Work):
    costs: Costs | None = None


def excess_in(failure: Failure | None) -> Excess | None:
    """A test of cost fails on an assertion whose message reads `WHAT: COST, over the limit of LIMIT`."""
    if failure is None or failure.kind != "assertion":
        return None
    found = _VERDICT.search(failure.message[:2000])
    if found is None:
        return None
    return Excess(text=found[1], cost=float(found[2]), limit=float(found[3]))


def is_green(run: SuiteRun, tests: tuple[str, ...]) -> bool:
    results = map(run.result, tests)
    return run.trusted and all(result and result.status == "passed" for result in results)


def fails_on_cost(evidence: PerformanceEvidence) -> Iterator[Objection]:
    yield from source_edits_before_red(evidence)
    if not evidence.tests:
        yield Objection("No test was named.", "Submit the new tests' node ids.")
        return
    first = runs_of(evidence, 1)[0]
    if objections := list(not_run(first, evidence.tests)):
        yield from objections
        return
    reds = red_tests(first)
    if not reds:
        yield about(evidence.tests[0], "passes on the slow code.", "Use an input on which the cost shows.")
        return
    unsound = [_unsound(evidence, test) for test in reds]
    if any(unsound):
        yield from filter(None, unsound)
        return
    costs = measured(evidence.costs, evidence, "earlier revisions' runs")
    yield _on_earlier_revisions(first, costs, reds)


FAILS_ON_COST = Gate(
    "fails-on-cost",
    fails_on_cost,
    means="A new test gets right answers at a cost well over its limit, and passes on a faster revision.",
    needs="costs",
    traits=Trait.RED | Trait.COMPARES_REVISIONS,
)


def _unsound(evidence: Work, test: str) -> Objection | None:
    results = [run.result(test) for run in runs_of(evidence, REPEATS)]
    if not evidence.changed_file_of(test):
        return not_written_here(test)
    for result in results:
        excess = excess_in(result.failure if result else None)
        if excess is None:
            remedy = "End it with an assertion whose message reads `WHAT: COST, over the limit of LIMIT`."
            return about(test, "does not fail on its cost every time.", remedy, result.failure_text if result else "")
        if excess.cost < MARGIN * excess.limit:
            return about(test, "is too near its limit to be steady.", "Use a larger input.", excess.text)
    if not (results[0] and results[0].calls):
        return about(test, "never ran the project's code.", "Call the slow code once outside the measurement.")
    shape = evidence.shapes.get(test)
    if shape is None or shape.checks.count("value") < 2:
        return about(test, "would pass on code that does nothing.", "Check the result before the cost.")
    return None


def _on_earlier_revisions(run: SuiteRun, costs: Costs, reds: tuple[str, ...]) -> Objection:
    fast = _first_fast_revision(costs, reds)
    if fast is None and (costs.named or costs.earlier):
        names = " or ".join(earlier.name for earlier in costs.earlier) or "the earlier revision"
        says = f"does not pass every time on {names}."
        return about(reds[0], says, "Name a revision that was faster.", _first_failure_text(costs))
    excesses = [excess_in(result.failure) for result in run.results]
    seen = "; ".join(excess.text for excess in excesses if excess)
    proof = f"The test passes on {fast}." if fast else "The test was not seen to pass on any earlier revision."
    return Objection(f"{seen}. {proof}", subject="cost", severity="note")


def _first_fast_revision(costs: Costs, reds: tuple[str, ...]) -> str | None:
    for earlier in costs.earlier:
        if len(earlier.runs) >= REPEATS and all(is_green(run, reds) for run in earlier.runs):
            return earlier.name
    return None


def _first_failure_text(costs: Costs) -> str:
    for earlier in costs.earlier:
        for run in earlier.runs:
            for result in run.results:
                if result.failure:
                    return result.failure.text
    return ""
