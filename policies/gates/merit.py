"""The one filter for tests that are offered as passing. Each is judged alone."""

from collections.abc import Iterator

from ..evidence import Evidence, measured
from ..findings import Objection
from ..merit import Gains, Merit
from .results import DEAD_CANARY, about
from .unlisted import left_out_by_the_command

_WHAT = "runs of the new tests, with coverage and mutants"


def earns_its_place(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.gains, evidence, _WHAT)
    if not found.canary_failed:
        yield DEAD_CANARY
    if not found.tests:
        yield Objection("No new or edited test was collected.", "Write tests in a file that the runner finds.")
    for change in (*evidence.earlier_changes, *evidence.changes):
        if change.kind == "source":
            yield Objection(f"{change.path} changed, so no gain can be measured.", "Leave the source.", change.path)
    yield from filter(None, map(_fault, found.tests))
    cold = {result.id: result.status for run in evidence.runs[:1] for result in run.results}
    for test in (test for test in evidence.tests if cold.get(test) != "passed"):
        yield about(test, "does not pass in a new interpreter.", "Import all that it needs.")
    if found.disturbed:
        yield about(found.disturbed[0], "fails once the new tests have run.", "Undo whatever they change.")
    for run in evidence.runs[:1]:
        yield from left_out_by_the_command(run)
    yield from _remarks(found)


def _fault(test: Merit) -> Objection | None:
    if test.unsteady or not test.cases:
        case, how = next(iter(test.unsteady.items()), (test.id, "was not collected"))
        when, _, text = how.partition("\n")
        return about(case, f"{when}.", "Assert only what holds whenever and wherever it runs.", text)
    if test.breaks:
        return about(test.id, f"makes {test.breaks[0]} fail.", "Undo whatever it changes.")
    if not test.asserts:
        return about(test.id, "asserts nothing about behaviour.", "Check a result, a state or an error.")
    if not test.spots and not test.kills:
        return about(test.id, "covers nothing new and kills no new mutant.", "Aim at what the suite misses.")
    return None


def _remarks(found: Gains) -> Iterator[Objection]:
    if found.already_failing:
        message = f"{len(found.already_failing)} test(s) already fail or do not load, and count for nothing."
        yield Objection(message, subject="failing", evidence="\n".join(found.already_failing[:20]), severity="note")
    if found.untried:
        message = f"There was no time for {found.untried} mutant(s); the score is of the other {found.after.mutants}."
        yield Objection(message, "Raise --budget.", subject="untried", severity="note")
    if needed := sorted({name for names in found.new_imports.values() for name in names}):
        message = f"The new tests need {', '.join(needed)}; add that to the project's test dependencies."
        yield Objection(message, subject="imports", severity="warning")


def kills_a_mutant(evidence: Evidence) -> Iterator[Objection]:
    for test in measured(evidence.gains, evidence, _WHAT).tests:
        if not test.kills and _fault(test) is None:
            yield about(test.id, "kills no new mutant.", "Check something that a small fault would change.")


def no_new_imports(evidence: Evidence) -> Iterator[Objection]:
    for path, names in measured(evidence.gains, evidence, _WHAT).new_imports.items():
        yield Objection(f"{path} imports {', '.join(names)}.", "Use only pytest and what the repo uses.", path)
