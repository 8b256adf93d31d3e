"""What an edit to old tests must show."""

import hashlib
from collections.abc import Iterator

from ..evidence import Evidence, measured
from ..findings import Objection
from ..maintenance import Break, Evasion
from .results import DEAD_CANARY, MORE_TIME, about, family, once_each

_EVASIONS: dict[Evasion, str] = {
    "sleep": "a sleep",
    "retry": "a retry",
    "skip": "a skip or an expected failure",
    "escape": "a way past its checks",
    "ordering": "a fixed order or hash seed",
}
_READING = "a reading of the edited tests"
_BREAKS = "the history of the failing tests"


def no_evasion(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.reading, evidence, _READING)
    for path in found.unreadable:
        yield Objection(f"{path} is not valid Python.", "Mend the syntax.", path)
    for each in found.evaded:
        message = f"{each.path}:{each.line} adds {_EVASIONS[each.kind]}, which hides a failure."
        yield Objection(message, "Remove the cause instead.", each.path, each.line, each.kind, each.code)
    for each in found.reworded:
        if each.weaker:
            says = "has a weaker check than it had." if each.new else "has lost a check."
            yield about(each.test, says, "Keep every check as strict.", f"was: {each.old}\nnow: {each.new or 'gone'}")


def leaves_unittest(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.reading, evidence, _READING)
    if found.unittest_after >= found.unittest_before:
        yield Objection("The tests use no less of unittest than they did.", "Convert at least one TestCase.")


def still_pass(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.kept, evidence, "runs of the old tests and the edited ones")
    if not found.canary_failed:
        yield DEAD_CANARY
    remedy = "Every test that passed must still be there, and pass."
    yield from once_each(about(t, "passed before, and no longer does.", remedy, how) for t, how in found.lost.items())
    if found.no_time:
        message = f"There was no time for {len(found.no_time)} test(s) that passed before."
        yield Objection(message, MORE_TIME, subject="no-time", evidence="\n".join(found.no_time[:20]))
    elif found.passed_before and not found.lost:
        yield Objection(f"The {found.passed_before} test(s) in reach that passed before still do.", severity="note")


def same_mutants_die(evidence: Evidence) -> Iterator[Objection]:
    groups = measured(evidence.killings, evidence, "the old tests and the edited ones against mutants").groups
    for group in groups:
        name = group.tests[0] + f" (with {len(group.tests) - 1} more)" * (len(group.tests) > 1)
        path, subject = group.tests[0].partition("::")[0], family(group.tests[0])
        if group.spared:
            seen = "\n".join(f"{m.path}:{m.line}: {m.old[:80]!r} -> {m.new[:80]!r}" for m in group.spared[:8])
            message = f"{name} no longer catches {len(group.spared)} fault(s) that it caught before."
            yield Objection(message, "Keep it checking the real code, as strictly.", path, None, subject, seen)
        elif group.untried:
            message = f"There was no time to compare {name} on {group.untried} more mutant(s)."
            severity = "warning" if group.tried else "error"
            yield Objection(message, "Raise --budget.", path, None, subject, severity=severity)
        elif group.reworded and not group.killed_after:
            message = f"{name} has reworded checks and kills no mutant, so only reading shows them to be as strict."
            yield Objection(message, "", path, None, subject, severity="warning")
    if not any(group.spared for group in groups):
        tried, after = sum(group.tried for group in groups), sum(group.killed_after for group in groups)
        before = [group.killed_before for group in groups if group.killed_before is not None]
        told = f"The edited tests kill {after} of {tried} mutants"
        if len(before) == len(groups):
            told += f", including all {sum(before)} that they killed before."
        else:
            told += ". The old ones killed none of the survivors that were tried on them."
        yield Objection(told if tried else "The edited tests run no source that has mutants.", severity="note")


def flake_repaired(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.flakiness, evidence, "experiments on the tests before and after")
    if not found.canary_failed:
        yield DEAD_CANARY
    for change in evidence.changes:
        if change.kind == "source":
            yield Objection(f"{change.path} changed, so the runs do not compare.", "Leave the source.", change.path)
    if not found.flakes:
        yield Objection("No test was seen both to pass and to fail, so no repair can be shown.", "Give up.")
    mended = any(flake.repaired for flake in found.flakes)
    for flake in found.flakes:
        path, subject = flake.test.partition("::")[0], family(flake.test)
        if flake.repaired:
            yield Objection(f"Repaired: {flake}", "", path, None, subject, severity="note")
        else:
            severity = "warning" if mended and not flake.edited else "error"
            yield Objection(f"Not repaired: {flake}", "Remove the cause.", path, None, subject, flake.text, severity)
    remedy = "Undo whatever the edit leaves behind for other tests."
    yield from once_each(about(t, "was steady, and no longer is.", remedy, how) for t, how in found.unsettled.items())
    if found.always_failing:
        message = f"{len(found.always_failing)} test(s) fail under every condition, such as {found.always_failing[0]}."
        yield Objection(message, subject="failing", severity="note")


def only_obsolete(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.breaks, evidence, _BREAKS)
    if not found.canary_failed:
        yield DEAD_CANARY
    for change in evidence.changes:
        if change.kind == "source":
            yield Objection(f"{change.path} changed, so the runs do not compare.", "Leave the source.", change.path)
    if not any(each.passes for each in found.breaks):
        yield Objection("No test that failed passes now.", "Update an obsolete test, or give up.")
    yield from once_each(map(_judged, found.breaks))
    failing = {_function(each.test) for each in found.breaks}
    for each in measured(evidence.reading, evidence, _READING).reworded:
        if _function(each.test) not in failing:
            yield about(each.test, "was not failing, and its checks were changed.", "Leave it as it was.", each.old)


def _function(test: str) -> tuple[str, str]:
    return test.partition("::")[0], family(test).rpartition("::")[2]


def _judged(each: Break) -> Objection:
    if each.doubt and (each.passes or each.edited):
        remedy = "Leave it failing. If the change was meant, the user can say so with --issue."
        return about(each.test, f"may show a regression, and was changed: {each.doubt}.", remedy, each.failure)
    if each.doubt:
        return about(each.test, f"is left failing, as a regression: {each.doubt}. {each.failure}", severity="warning")
    if not each.passes:
        says = f"is left failing. Its first failure was announced ({each.intent}); its later checks have not run."
        return about(each.test, says, "Finish it, or leave it.", each.failure, "error" if each.edited else "warning")
    if each.passes_on_old_source:
        return about(each.test, "now passes on the old source too.", "Check the new behaviour, as strictly.")
    return about(each.test, f"was obsolete, and is updated. {each.intent}", severity="note")


def update_approved(evidence: Evidence) -> Iterator[Objection]:
    """The diff is part of each finding's id, so that an approval covers no other edit."""
    found = measured(evidence.breaks, evidence, _BREAKS)
    left = list(dict.fromkeys(family(each.test) for each in found.breaks if each.doubt))
    for path, diff in found.diffs.items():
        updated = {family(b.test): b.intent for b in found.breaks if b.passes and b.test.startswith(f"{path}::")}
        told = "".join(f" {test.partition('::')[2]}: {why}." for test, why in list(updated.items())[:5])
        told += f" And {len(updated) - 5} more." * (len(updated) > 5)
        if left:
            told += f" Left failing as regressions ({len(left)}): {', '.join(left[:5])}."
            left = []
        subject = hashlib.sha256(diff.encode(errors="replace")).hexdigest()
        message = f"{path} holds old tests, which are frozen, and was updated.{told}"
        yield Objection(message, "A person must approve this.", path, None, subject, diff[:6000])
