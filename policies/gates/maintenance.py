"""What any edit to old tests must show. `flaky.py`, `update.py` and `migrate.py` each add their own gates."""

from collections.abc import Iterator
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from ..mutants import Mutant
from ..wording import counted
from .gate import Gate
from .results import DEAD_CANARY, MORE_TIME, about, family, file_of, listed, once_each
from .work import Work, measured

Evasion = Literal["sleep", "retry", "skip", "escape", "ordering"]
_EVASIONS: dict[Evasion, str] = {
    "sleep": "a sleep",
    "retry": "a retry",
    "skip": "a skip or an expected failure",
    "escape": "a way past its checks",
    "ordering": "a fixed order or hash seed",
}


class Evaded(Fact):
    """A way round a failure that the edit brought in."""

    path: str
    line: int
    kind: Evasion
    code: str


class Rewording(Fact):
    """An old check that is no longer there as it was."""

    test: str
    old: str
    new: str = ""  # empty if nothing stands in its place
    weaker: bool


class Reading(Fact):
    tree: str
    evaded: tuple[Evaded, ...] = ()
    reworded: tuple[Rewording, ...] = ()
    unreadable: tuple[str, ...] = ()
    unittest_before: int = 0  # TestCase classes and their assertions, in the files that changed
    unittest_after: int = 0


class Kept(Fact):
    """The tests that an edit can reach, before and after."""

    tree: str
    passed_before: int
    lost: dict[str, str] = {}  # how each ends now
    no_time: tuple[str, ...] = ()
    canary_failed: bool


class Killing(Fact):
    """Some tests as they were and as they are, against the same mutants."""

    tests: tuple[str, ...]
    tried: int
    untried: int = 0
    killed_before: int | None  # not known of flaky tests, which are run only on a sample of the survivors
    killed_after: int
    spared: tuple[Mutant, ...] = ()  # the old tests kill them, and the new do not
    reworded: bool = False


class Killings(Fact):
    tree: str
    groups: tuple[Killing, ...] = ()


class MaintenanceEvidence(Work):
    reading: Reading | None = None
    kept: Kept | None = None
    killings: Killings | None = None


def reading_of(evidence: MaintenanceEvidence) -> Reading:
    return measured(evidence.reading, evidence, "a reading of the edited tests")


def no_evasion(evidence: MaintenanceEvidence) -> Iterator[Objection]:
    found = reading_of(evidence)
    for path in found.unreadable:
        yield Objection(f"{path} is not valid Python.", "Mend the syntax.", path)
    for added in found.evaded:
        message = f"{added.path}:{added.line} adds {_EVASIONS[added.kind]}, which hides a failure."
        remedy = "Remove the cause instead."
        yield Objection(message, remedy, added.path, added.line, subject=added.kind, evidence=added.code)
    for check in found.reworded:
        if check.weaker:
            says = "has a weaker check than it had." if check.new else "has lost a check."
            seen = f"was: {check.old}\nnow: {check.new or 'gone'}"
            yield about(check.test, says, "Keep every check as strict.", seen)


NO_EVASION = Gate(
    "no-evasion", no_evasion, means="No sleep, retry, skip, fixed order or weaker check is added.", needs="reading"
)


def still_pass(evidence: MaintenanceEvidence) -> Iterator[Objection]:
    found = measured(evidence.kept, evidence, "runs of the old tests and the edited ones")
    if not found.canary_failed:
        yield DEAD_CANARY
    says = "passed before, and no longer does."
    remedy = "Every test that passed must still be there, and pass."
    yield from once_each(about(test, says, remedy, ending) for test, ending in found.lost.items())
    if found.no_time:
        message = f"There was no time for {counted(len(found.no_time), 'test')} that passed before."
        yield Objection(message, MORE_TIME, subject="no-time", evidence=listed(found.no_time))
    elif found.passed_before and not found.lost:
        tests = counted(
            found.passed_before,
            "test in reach that passed before still does",
            "tests in reach that passed before still do",
        )
        yield Objection(f"The {tests}.", severity="note")


STILL_PASS = Gate(
    "still-pass", still_pass, means="Every test that passed before the edit is there, and passes.", needs="kept"
)
FOR_ANY_EDIT = (NO_EVASION.name, STILL_PASS.name)


def same_mutants_die(evidence: MaintenanceEvidence) -> Iterator[Objection]:
    groups = measured(evidence.killings, evidence, "the old tests and the edited ones against mutants").groups
    for group in groups:
        yield from _about_group(group)
    if not any(group.spared for group in groups):
        yield Objection(_score(groups), severity="note")


SAME_MUTANTS_DIE = Gate(
    "same-mutants-die",
    same_mutants_die,
    means="The edited tests catch every fault they caught.",
    needs="killings",
    brings=FOR_ANY_EDIT,
)


def _about_group(group: Killing) -> Iterator[Objection]:
    name = group.tests[0]
    path = file_of(name)
    subject = family(name)
    if len(group.tests) > 1:
        name += f" (with {len(group.tests) - 1} more)"
    if group.spared:
        message = f"{name} no longer catches {counted(len(group.spared), 'fault')} that it caught before."
        seen = "\n".join(map(_describe, group.spared[:8]))
        yield Objection(message, "Keep it checking the real code, as strictly.", path, subject=subject, evidence=seen)
    elif group.untried:
        message = f"There was no time to compare {name} on {counted(group.untried, 'more mutant')}."
        severity = "warning" if group.tried else "error"
        yield Objection(message, "Raise --budget.", path, subject=subject, severity=severity)
    elif group.reworded and not group.killed_after:
        message = f"{name} has reworded checks and kills no mutant, so only reading shows them to be as strict."
        yield Objection(message, path=path, subject=subject, severity="warning")


def _describe(mutant: Mutant) -> str:
    return f"{mutant.path}:{mutant.line}: {mutant.old[:80]!r} -> {mutant.new[:80]!r}"


def _score(groups: tuple[Killing, ...]) -> str:
    tried = sum(group.tried for group in groups)
    if not tried:
        return "The edited tests run no source that has mutants."
    killed = sum(group.killed_after for group in groups)
    score = f"The edited tests kill {killed} of {tried} mutants"
    if any(group.killed_before is None for group in groups):
        return f"{score}. The old ones killed none of the survivors that were tried on them."
    killed_before = sum(group.killed_before or 0 for group in groups)
    return f"{score}, including all {killed_before} that they killed before."
