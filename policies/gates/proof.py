"""Red before green, for a change that arrives whole: its tests are run on both sides of it."""

from collections.abc import Iterator
from dataclasses import replace

from ..facts import NO_TIME, Fact
from ..findings import Objection
from .gate import Gate
from .results import DEAD_CANARY, MORE_TIME, UNLISTED, about, once_each
from .suite_changes import SuiteChangesEvidence
from .work import measured

FAILING = ("failed", "error", "unloadable")
_LIST_IT = 'Write it so that the command finds it. If the project uses pytest, set `runner = "pytest"`.'
_NEEDED = "a run of the change's tests"


class Trial(Fact):
    """One test. A status is the runner's, "unloadable" if its file did not load, NO_TIME or "missing"."""

    id: str
    changed: bool  # the change adds or edits it
    on_base: str
    after: tuple[str, ...]  # in each run on the head
    before: str | None = None  # on the old source; None if it was not tried there
    text: str = ""  # its failure on the head
    unlisted: bool = False  # the project's own test command does not run it

    @property
    def is_green(self) -> bool:
        return set(self.after) == {"passed"}

    @property
    def had_no_time(self) -> bool:
        return NO_TIME in (*self.after, self.before)

    @property
    def turned_green(self) -> bool:
        return self.is_green and not self.unlisted and self.before in FAILING


class Proof(Fact):
    tree: str
    behaviour: tuple[str, ...]  # changed source files, less those where only layout, docs or a version changed
    trials: tuple[Trial, ...] = ()
    unloadable: dict[str, str] = {}  # test files that the change adds or breaks, with the error
    unfinished: tuple[str, ...] = ()  # tests that the head's run did not reach
    hidden: tuple[str, ...] = ()  # tests that the project's own command ran on the base, and no longer does
    green_by_set_up: dict[str, tuple[str, ...]] = {}  # new tests that fail without the edits to these other files
    canary_failed: bool = True


class ProofEvidence(SuiteChangesEvidence):
    proof: Proof | None = None


def new_tests_pass(evidence: ProofEvidence) -> Iterator[Objection]:
    proof = measured(evidence.proof, evidence, _NEEDED)
    if not proof.canary_failed:
        yield DEAD_CANARY
    for path, text in proof.unloadable.items():
        yield about(path, "cannot be loaded.", "Mend it, or declare what it imports as a test dependency.", text)
    if proof.unfinished:
        message = f"There was no time for {len(proof.unfinished)} of the change's tests to run to an end."
        yield Objection(message, MORE_TIME, subject="unfinished", evidence=proof.unfinished[0])
    yield from once_each(about(test, f"was run on the base, and now {UNLISTED}", _LIST_IT) for test in proof.hidden)

    yield from once_each(map(_about_set_up, proof.green_by_set_up.items()))

    changed = [trial for trial in proof.trials if trial.changed]
    yield from once_each(about(trial.id, UNLISTED, _LIST_IT, severity="warning") for trial in changed if trial.unlisted)
    no_worse = evidence.suite_changes.no_worse if evidence.suite_changes else ()
    yield from once_each(_not_green(trial, trial.id in no_worse) for trial in changed if not trial.is_green)


NEW_TESTS_PASS = Gate(
    "new-tests-pass",
    new_tests_pass,
    means="New and changed tests run, and pass.",
    revision=2,
    needs="proof",
    appeal="waive",
    in_check="always",
)


def _about_set_up(found: tuple[str, tuple[str, ...]]) -> Objection:
    test, paths = found
    says = "passes because of edits to fixtures, helpers or docs, and not because of those to the source."
    return replace(about(test, says, "If it is meant to show a fix, mend the source.", "\n".join(paths)), review=True)


def _not_green(trial: Trial, no_worse: bool) -> Objection | None:
    status = trial.after[0]
    is_new = trial.on_base == "missing"
    if NO_TIME in trial.after and set(trial.after) <= {"passed", NO_TIME}:
        return about(trial.id, "is not known to pass, since there was no time for all of its runs.", MORE_TIME)
    if "passed" in trial.after:
        remedy = "Remove what it takes from chance, the clock or other tests."
        return about(trial.id, "is flaky.", remedy, ", ".join(trial.after), "error" if is_new else "warning")
    if trial.on_base in FAILING and status in FAILING:
        return about(trial.id, "fails, as it did on the base.", "", trial.text, "warning")
    if no_worse:
        return about(trial.id, f"is {status}, as a test of the base was.", "", trial.text, "warning")
    if status in FAILING:
        return about(trial.id, "fails on the head.", "Make it pass.", trial.text)
    if not is_new:
        return None  # an old test that stops running is for `tests-kept`
    objection = about(trial.id, f"is {status}, which shows nothing.", "Let it run as a plain test.")
    if status == "xfailed":
        return replace(objection, review=True)
    return replace(objection, severity="warning")  # it may be for another platform
