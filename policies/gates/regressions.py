"""What passed on the base must still pass."""

from collections.abc import Iterator
from dataclasses import replace

from ..facts import Fact
from ..findings import Objection
from ..wording import counted
from .gate import Gate, Trait
from .proof import ProofEvidence
from .results import DEAD_CANARY, MORE_TIME, MOST_LISTED, about, listed, no_canary, once_each
from .work import measured

# Both sides run equally often. If a test is as flaky on one as on the other, the chance that its first n failures all
# fall on the new side is 1 in 2**n.
FAILURES_THAT_PROVE = 10
_FAILURES_THAT_SUGGEST = 4


class Suspect(Fact):
    """A test that passed before and then did not, with its status in each run ("missing" if unreported)."""

    id: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    replaced: bool = False  # it is gone, but its id came from the source: a doctest, or a computed parameter
    reworked: bool = False  # the change edits, removes or skips it too, so `tests-kept` judges it
    text: str = ""

    @property
    def is_flaky_on_the_base(self) -> bool:
        return set(self.before) != {"passed"}

    @property
    def repeated_failures(self) -> int:
        """The first failure is why the test was picked, so it is no evidence."""
        return sum(status != "passed" for status in self.after[1:])

    @property
    def is_regression(self) -> bool:
        if self.replaced or self.is_flaky_on_the_base:
            return False
        return "passed" not in self.after or self.repeated_failures >= FAILURES_THAT_PROVE


class Regressions(Fact):
    """The base's own tests, data and configuration, run against the old source and the new."""

    tree: str
    passed_before: int
    already_failing: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    canary_failed: bool
    left_out: int = 0  # tests that the base did not reach in time
    unaffected: tuple[str, ...] = ()  # test files that were not run, since no import leads from them to the change
    unreached: tuple[str, ...] = ()  # test files that the change can affect, for which there was no time
    no_time: tuple[str, ...] = ()  # tests that passed on the base, and that there was no time for on the new source


class RegressionsEvidence(ProofEvidence):
    regressions: Regressions | None = None


def no_regressions(evidence: RegressionsEvidence) -> Iterator[Objection]:
    found = measured(evidence.regressions, evidence, "a run of the base's tests on this tree")
    if not found.canary_failed:
        yield DEAD_CANARY
    yield from once_each(_about_suspect(suspect) for suspect in found.suspects if not suspect.reworked)
    yield from _not_compared(found)
    yield from _nothing_to_compare(found, evidence)
    yield from no_canary(evidence)


NO_REGRESSIONS = Gate(
    "no-regressions",
    no_regressions,
    means="What passed on the base still passes.",
    revision=3,
    needs="regressions",
    appeal="waive",
    traits=Trait.ASKS_AT_ONCE,
    in_check="always",
)


def _about_suspect(suspect: Suspect) -> Objection:
    seen = f"before: {', '.join(suspect.before)}; after: {', '.join(suspect.after)}\n{suspect.text}".strip()
    if suspect.replaced:
        return about(suspect.id, "is gone with the source that it came from.", "", seen, "warning")
    if suspect.is_flaky_on_the_base:
        return about(suspect.id, "is flaky, and was left out of the comparison.", "", seen, "warning")
    if "passed" in suspect.after:
        return _about_occasional_failure(suspect, seen)
    now = "does not run" if suspect.after[0] == "missing" else f"is now {suspect.after[0]}"
    return about(suspect.id, f"passed on the base, and {now}.", "Keep the behaviour that it checks.", seen)


def _about_occasional_failure(suspect: Suspect, seen: str) -> Objection:
    failures = len(suspect.after) - suspect.after.count("passed")
    says = f"passed all {len(suspect.before)} runs on the base, and now fails {failures} of {len(suspect.after)}."
    if suspect.is_regression:
        return about(suspect.id, says, "Keep the behaviour that it checks, on every run.", seen)
    says += " That is too few to tell whether the change is the cause."
    if suspect.repeated_failures >= _FAILURES_THAT_SUGGEST:
        return replace(about(suspect.id, says, "See whether the change lets it fail by chance.", seen), review=True)
    return about(suspect.id, says, "", seen, "warning")


def _not_compared(found: Regressions) -> Iterator[Objection]:
    if found.already_failing:
        message = counted(
            len(found.already_failing),
            "test already fails or does not load on the base, and proves nothing.",
            "tests already fail or do not load on the base, and prove nothing.",
        )
        yield Objection(message, subject="failing", evidence=listed(found.already_failing), severity="note")
    if found.unaffected:
        message = counted(
            len(found.unaffected),
            "test file was not run, since no import leads from it to the change. `--all-tests` runs it.",
            "test files were not run, since no import leads from them to the change. `--all-tests` runs them.",
        )
        yield Objection(message, subject="unaffected", evidence=_listed_with_rest(found.unaffected), severity="note")

    missed: list[str] = []
    if tests := found.left_out + len(found.no_time):
        missed.append(counted(tests, "test"))
    if found.unreached:
        missed.append(f"{counted(len(found.unreached), 'test file')} that the change can affect")
    if missed:
        yield Objection(
            f"There was no time for {' and '.join(missed)}, so it is not known if the change breaks anything there.",
            MORE_TIME,
            subject="left-out",
            evidence=_listed_with_rest((*found.no_time, *found.unreached)),
            review=True,
        )


def _listed_with_rest(names: tuple[str, ...]) -> str:
    if len(names) <= MOST_LISTED:
        return listed(names)
    return f"{listed(names)}\nand {len(names) - MOST_LISTED} more, all in the audit log"


def _nothing_to_compare(found: Regressions, evidence: ProofEvidence) -> Iterator[Objection]:
    if found.passed_before:
        return
    rests_on_the_suite = _edits_behaviour(evidence) and not evidence.frozen_tests
    # A change that only adds tests to a large suite affects none of the old ones.
    if found.unaffected and not found.already_failing and not rests_on_the_suite:
        return
    yield Objection(
        "No test passes on the base, so no regression could show.",
        "Add tests of today's behaviour first.",
        subject="none",
        severity="error" if rests_on_the_suite else "warning",
    )


def _edits_behaviour(evidence: ProofEvidence) -> bool:
    if evidence.proof:
        return bool(evidence.proof.behaviour)
    return any(change.kind == "source" for change in evidence.changes)
