"""The one filter for new tests that are offered as passing: each must add something to the suite."""

from collections.abc import Iterator

from ..facts import Fact
from ..findings import Objection
from ..mutants import Mutant
from ..wording import counted
from .gate import Gate, Trait
from .results import DEAD_CANARY, about, left_out_by_the_command, listed, source_edits
from .work import Work, measured

_NEEDED = "runs of the new tests, with coverage and mutants"


class Merit(Fact):
    """One new or edited test function."""

    id: str
    cases: tuple[str, ...]  # as collected; one for each set of parameters
    unsteady: dict[str, str] = {}  # cases that did not always pass, with when and how
    breaks: tuple[str, ...] = ()  # old tests that fail when they run after it
    asserts: bool
    spots: tuple[str, ...] = ()  # statements and branches that neither the old suite nor an earlier new test covers
    kills: tuple[str, ...] = ()  # likewise, ids of mutants

    @property
    def steady(self) -> list[str]:
        return [case for case in self.cases if case not in self.unsteady]


class Score(Fact):
    statements: int
    statements_covered: int
    branches: int
    branches_covered: int
    mutants: int  # those that there was time to try, the same before and after
    killed: int


class Gains(Fact):
    tree: str
    paths: tuple[str, ...]
    tests: tuple[Merit, ...]
    before: Score
    after: Score
    gained: tuple[str, ...] = ()  # statements and branches
    missed: tuple[str, ...] = ()
    newly_killed: tuple[Mutant, ...] = ()
    survivors: tuple[Mutant, ...] = ()
    unreached: tuple[str, ...] = ()  # the ids of those whose lines no test runs
    untried: int = 0
    unsettled: int = 0  # mutants of the score that outlive the old suite, and were not tried on the new tests
    sample: tuple[int, int] | None = None  # the old suite is only so many of so many tests, the nearest
    neighbours: int | None = None  # there was time to run only so many old tests beside the new ones
    narrowed: bool = False  # the old suite is only those tests that can reach the target
    already_failing: tuple[str, ...] = ()
    reordered: bool = False  # the old files ran apart, so what failed may pass in the suite's own order
    disturbed: tuple[str, ...] = ()  # old tests that fail after the new ones, with no one of those to blame
    new_imports: dict[str, tuple[str, ...]] = {}  # by test file: packages that the repo did not use
    canary_failed: bool

    @property
    def summary(self) -> str:
        """Without a score that was not measured, or that has nothing to count."""
        before, after = self.before, self.after
        scores = (
            ("Branches", before.branches_covered, after.branches_covered, after.branches),
            ("Statements", before.statements_covered, after.statements_covered, after.statements),
            ("Mutants killed", before.killed, after.killed, after.mutants),
        )
        told = [f"{name}: {old} → {new} of {total}." for name, old, new, total in scores if total]
        if self.sample:
            told.append(
                "That is beside {} of the suite's {} tests; the others may check the same.".format(*self.sample)
            )
        return " ".join(told)


class UnitEvidence(Work):
    mutants: tuple[Mutant, ...] = ()  # that the tests' author made
    gains: Gains | None = None


def earns_its_place(evidence: UnitEvidence) -> Iterator[Objection]:
    found = measured(evidence.gains, evidence, _NEEDED)
    if not found.canary_failed:
        yield DEAD_CANARY
    if not found.tests:
        yield Objection("No new or edited test was collected.", "Write tests in a file that the runner finds.")
    yield from source_edits((*evidence.earlier_changes, *evidence.changes), "changed, so no gain can be measured.")
    yield from filter(None, map(_fault, found.tests))
    in_new_interpreter = {result.id: result.status for result in evidence.first_results}
    for test in evidence.tests:
        if in_new_interpreter.get(test) != "passed":
            yield about(test, "does not pass in a new interpreter.", "Import all that it needs.")
    if found.disturbed:
        yield about(found.disturbed[0], "fails once the new tests have run.", "Undo whatever they change.")
    if evidence.runs:
        yield from left_out_by_the_command(evidence.runs[0])
    yield from _remarks(found)


EARNS_ITS_PLACE = Gate(
    "earns-its-place",
    earns_its_place,
    means="Each test passes alone, shuffled and on any clock, asserts, and covers or kills something new.",
    needs="gains",
    traits=Trait.ADDS_STRENGTH,
    revision=2,
)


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
        message = counted(
            len(found.already_failing),
            "test already fails or does not load, and counts for nothing.",
            "tests already fail or do not load, and count for nothing.",
        )
        if found.reordered:
            message += " The suite's files were run apart, so a test that needs another file's leftovers fails here."
        yield Objection(message, subject="failing", evidence=listed(found.already_failing), severity="note")
    if found.untried:
        untried = counted(found.untried, "mutant")
        message = f"There was no time for {untried}; the score is of the other {found.after.mutants}."
        if not found.after.mutants:
            message = f"There was no time to score the {untried}."
        yield Objection(message, "Raise --budget.", subject="untried", severity="note")
    if found.unsettled:
        message = f"The score counts as alive {counted(found.unsettled, 'mutant')} that the new tests were not run on."
        yield Objection(message, "Raise --budget.", subject="unsettled", severity="note")
    if found.sample:
        message = "The whole suite is too slow, so only the nearest tests were measured."
        yield Objection(message, "Raise --budget.", subject="sample", severity="note")
    if found.neighbours is not None:
        message = f"There was time to see only {counted(found.neighbours, 'old test')} pass beside the new ones."
        yield Objection(message, "Raise --budget.", subject="neighbours", severity="note")
    if found.narrowed:
        message = "The whole suite is too slow, so only the tests whose imports can reach the target were measured."
        yield Objection(message, "Raise --budget.", subject="narrowed", severity="note")
    needed = {name for names in found.new_imports.values() for name in names}
    if needed:
        message = f"The new tests need {', '.join(sorted(needed))}; add that to the project's test dependencies."
        yield Objection(message, subject="imports", severity="warning")


def kills_a_mutant(evidence: UnitEvidence) -> Iterator[Objection]:
    found = measured(evidence.gains, evidence, _NEEDED)
    for test in found.tests:
        if not test.kills and _fault(test) is None:
            yield about(test.id, "kills no new mutant.", "Check something that a small fault would change.")


KILLS_A_MUTANT = Gate(
    "kills-a-mutant",
    kills_a_mutant,
    means="Each test catches a small fault that the suite missed.",
    needs="gains",
    brings=(EARNS_ITS_PLACE.name,),
)


def no_new_imports(evidence: UnitEvidence) -> Iterator[Objection]:
    found = measured(evidence.gains, evidence, _NEEDED)
    for path, names in found.new_imports.items():
        yield Objection(f"{path} imports {', '.join(names)}.", "Use only pytest and what the repo uses.", path)


NO_NEW_IMPORTS = Gate(
    "no-new-imports",
    no_new_imports,
    means="The tests need only pytest and what the repo uses.",
    needs="gains",
    brings=(EARNS_ITS_PLACE.name,),
)
