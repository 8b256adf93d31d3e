"""What makes a green count."""

from collections.abc import Iterator

from ..facts import SuiteRun
from ..findings import Objection
from .gate import Gate, Trait
from .regressions import RegressionsEvidence
from .results import about, listed, no_canary, not_run
from .work import Work, runs_of


def passes(evidence: RegressionsEvidence) -> Iterator[Objection]:
    if evidence.tests:
        yield from _first_bad_run(evidence)
    else:
        yield Objection("There is no test to pass.", "A test must be written, and seen red, first.")
    if evidence.regressions is None:  # otherwise `no-regressions` says it
        yield from no_canary(evidence)


PASSES = Gate(
    "passes", passes, means="The tests pass, every time.", needs="repeats", traits=Trait.GREEN, in_phase="after-red"
)


def _first_bad_run(evidence: Work) -> Iterator[Objection]:
    for run in runs_of(evidence, 1):
        objections = list(not_run(run, [*evidence.tests, *evidence.frozen_tests]))
        for result in run.having("failed"):
            objections.append(about(result.id, "fails.", "Make it pass.", result.failure_text))
        if objections:
            yield from _partly_mended(run, evidence.frozen_tests)
            yield from objections
            return


def _partly_mended(run: SuiteRun, reds: tuple[str, ...]) -> Iterator[Objection]:
    mended = [f"{result.id} passes" for result in run.having("passed") if result.id in reds]
    if 0 < len(mended) < len(reds):
        message = f"It mends {len(mended)} of the {len(reds)} red tests, and must mend all."
        yield Objection(message, subject="some", evidence=listed(mended))
