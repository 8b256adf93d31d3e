"""What makes a test of cost red: right answers, a cost well over its limit, and green where the code was fast."""

from collections.abc import Iterator

from ..evidence import Evidence, measured, runs_of
from ..findings import Objection
from ..performance import Costs, excess_in, is_green
from .red import REPEATS, red_tests
from .results import about, not_run

MARGIN = 1.25


def fails_on_cost(evidence: Evidence) -> Iterator[Objection]:
    for change in (*evidence.earlier_changes, *evidence.changes):
        if change.kind == "source":
            yield Objection(f"{change.path} changed before a test was seen red.", "Leave the source.", change.path)
    if not evidence.tests:
        yield Objection("No test was named.", "Submit the new tests' node ids.")
        return
    first = runs_of(evidence, 1)[0]
    reds = red_tests(first)
    objections = list(not_run(first, evidence.tests))
    if not objections and not reds:
        objections = [about(evidence.tests[0], "passes on the slow code.", "Use an input on which the cost shows.")]
    objections = objections or [objection for test in reds if (objection := _unsound(evidence, test))]
    yield from objections or _on_earlier(evidence, measured(evidence.costs, evidence, "earlier revisions' runs"), reds)


def _unsound(evidence: Evidence, test: str) -> Objection | None:
    results = [run.result(test) for run in runs_of(evidence, REPEATS)]
    if test.partition("::")[0] not in {change.path for change in evidence.changes}:
        return about(test, "is not in a file that this phase wrote.", "Write a new test.")
    for result in results:
        failure = result.failure if result else None
        if (excess := excess_in(failure)) is None:
            remedy = "End it with an assertion whose message reads `WHAT: COST, over the limit of LIMIT`."
            return about(test, "does not fail on its cost every time.", remedy, failure.text if failure else "")
        if excess.cost < MARGIN * excess.limit:
            return about(test, "is too near its limit to be steady.", "Use a larger input.", excess.text)
    if not (results[0] and results[0].calls):
        return about(test, "never ran the project's code.", "Call the slow code once outside the measurement.")
    shape = evidence.shapes.get(test)
    if shape is None or shape.checks.count("value") < 2:
        return about(test, "would pass on code that does nothing.", "Check the result before the cost.")
    return None


def _on_earlier(evidence: Evidence, costs: Costs, reds: tuple[str, ...]) -> Iterator[Objection]:
    green = (
        earlier.name
        for earlier in costs.earlier
        if len(earlier.runs) >= REPEATS and all(is_green(run, reds) for run in earlier.runs)
    )
    name = next(green, None)
    if name is None and (costs.named or costs.earlier):
        names = " or ".join(earlier.name for earlier in costs.earlier) or "the earlier revision"
        results = (result for earlier in costs.earlier for run in earlier.runs for result in run.results)
        text = next((result.failure.text for result in results if result.failure), "")
        yield about(reds[0], f"does not pass every time on {names}.", "Name a revision that was faster.", text)
        return
    excesses = (excess_in(result.failure) for result in evidence.runs[0].results)
    seen = "; ".join(excess.text for excess in excesses if excess)
    proof = f"The test passes on {name}." if name else "The test was not seen to pass on any earlier revision."
    yield Objection(f"{seen}. {proof}", subject="cost", severity="note")
