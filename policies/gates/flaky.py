"""A flaky test is repaired if it failed under some condition before the edit, and never does under it after."""

from collections.abc import Iterator
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from ..wording import counted
from .gate import Gate
from .maintenance import FOR_ANY_EDIT
from .results import DEAD_CANARY, about, family, file_of, once_each, source_edits
from .work import Work, measured

# "unknown" differs between identical runs, with all that can be set held still.
Cause = Literal["order", "hash seed", "randomness", "clock", "time zone", "timing", "unknown"]


class Rate(Fact):
    failures: int = 0
    runs: int = 0


class Flake(Fact):
    test: str
    cause: Cause
    detail: str  # the condition under which it fails
    before: Rate
    after: Rate | None = None
    edited: bool = False  # its own function
    text: str = ""  # a failure; after the edit, if there was one

    @property
    def repaired(self) -> bool:
        if self.after is None:
            return False
        return self.before.failures > 0 and self.after.runs > 0 and self.after.failures == 0

    def __str__(self) -> str:
        rates = f"Failures: {self.before.failures} of {self.before.runs} runs"
        if self.after:
            rates += f" before, {self.after.failures} of {self.after.runs} after"
        return f"{self.test} is flaky. Cause: {self.cause}; {self.detail}. {rates}."


class Flakiness(Fact):
    tree: str
    flakes: tuple[Flake, ...] = ()
    unsettled: dict[str, str] = {}  # tests that were steady under some condition and no longer are, with the failure
    always_failing: tuple[str, ...] = ()
    canary_failed: bool


class FlakyEvidence(Work):
    flakiness: Flakiness | None = None


def flake_repaired(evidence: FlakyEvidence) -> Iterator[Objection]:
    found = measured(evidence.flakiness, evidence, "experiments on the tests before and after")
    if not found.canary_failed:
        yield DEAD_CANARY
    yield from source_edits(evidence.changes, "changed, so the runs do not compare.")
    if not found.flakes:
        yield Objection("No test was seen both to pass and to fail, so no repair can be shown.", "Give up.")
    any_repaired = any(flake.repaired for flake in found.flakes)
    for flake in found.flakes:
        yield _about_flake(flake, any_repaired)
    says = "was steady, and no longer is."
    remedy = "Undo whatever the edit leaves behind for other tests."
    yield from once_each(about(test, says, remedy, failure) for test, failure in found.unsettled.items())
    if found.always_failing:
        tests = counted(len(found.always_failing), "test fails", "tests fail")
        message = f"{tests} under every condition, such as {found.always_failing[0]}."
        yield Objection(message, subject="failing", severity="note")


FLAKE_REPAIRED = Gate(
    "flake-repaired",
    flake_repaired,
    means="A test that failed under some condition never does now.",
    needs="flakiness",
    brings=FOR_ANY_EDIT,
)


def _about_flake(flake: Flake, any_repaired: bool) -> Objection:
    path = file_of(flake.test)
    subject = family(flake.test)
    if flake.repaired:
        return Objection(f"Repaired: {flake}", path=path, subject=subject, severity="note")
    # Repairing only some is progress, as long as the others were left alone.
    severity = "warning" if any_repaired and not flake.edited else "error"
    message = f"Not repaired: {flake}"
    return Objection(message, "Remove the cause.", path, subject=subject, evidence=flake.text, severity=severity)
