"""Red before green, for a change that arrives whole, and what makes a test's turning green count."""

from collections.abc import Iterator
from dataclasses import replace

from .. import symptoms
from ..evidence import Evidence, measured
from ..findings import Objection
from ..proof import NO_TIME, Dependence, Reliance, Trial
from .faults import only_on_the_app
from .results import DEAD_CANARY, MORE_TIME, about, family, once_each
from .unlisted import UNLISTED

_LIST_IT = 'Write it so that the command finds it. If the project uses pytest, set `runner = "pytest"`.'
_FAILING = ("failed", "error", "unloadable")


def new_tests_pass(evidence: Evidence) -> Iterator[Objection]:
    proof = measured(evidence.proof, evidence, "a run of the change's tests")
    if not proof.canary_failed:
        yield DEAD_CANARY
    for path, text in proof.unloadable.items():
        yield about(path, "cannot be loaded.", "Mend it, or declare what it imports as a test dependency.", text)
    if proof.unfinished:
        message = f"There was no time for {len(proof.unfinished)} of the change's tests to run to an end."
        yield Objection(message, MORE_TIME, subject="unfinished", evidence=proof.unfinished[0])
    changed = [trial for trial in proof.trials if trial.changed]
    yield from once_each(about(test, f"was run on the base, and now {UNLISTED}", _LIST_IT) for test in proof.hidden)
    unlisted = [trial.id for trial in changed if trial.unlisted]
    yield from once_each(about(test, UNLISTED, _LIST_IT, severity="warning") for test in unlisted)
    proven, any_green = any(t.turned_green for t in proof.trials), any(t.is_green for t in changed)
    yield from once_each(_not_green(trial, proven, any_green) for trial in changed if not trial.is_green)


def _not_green(trial: Trial, proven: bool, any_green: bool) -> Objection | None:
    status = trial.after[0]
    if NO_TIME in trial.after and set(trial.after) <= {"passed", NO_TIME}:
        return about(trial.id, "is not known to pass, since there was no time for all of its runs.", MORE_TIME)
    if "passed" in trial.after:
        new = trial.on_base == "missing"
        seen, remedy = ", ".join(trial.after), "Remove what it takes from chance, the clock or other tests."
        return about(trial.id, "is flaky.", remedy, seen, "error" if new else "warning")
    if trial.on_base in _FAILING and status in _FAILING:
        return about(trial.id, "fails, as it did on the base.", "", trial.text, "warning")
    if status in _FAILING:
        return about(trial.id, "fails on the head.", "Make it pass.", trial.text)
    if trial.on_base != "missing":
        return None  # an old test that stops running is for `tests-kept`
    # A test for another platform is honest beside tests that do run; an expected failure needs a fix beside it.
    excused = proven or (status != "xfailed" and any_green)
    says = f"is {status}, which shows nothing."
    return about(trial.id, says, "Let it run as a plain test.", "", "warning" if excused else "error")


def red_first(evidence: Evidence) -> Iterator[Objection]:
    proof = measured(evidence.proof, evidence, "a run of the change's tests")
    for path in proof.misplaced:
        message = f"{path} counts as a test by its name, but seems to be source, so its change was not tried as such."
        yield Objection(message, "List it under `paths.source` in the base's settings.", path, subject="misplaced")
    if not proof.behaviour or any(trial.turned_green for trial in proof.trials):
        return
    changed = [trial for trial in proof.trials if trial.changed]
    if proof.unfinished or any(trial.had_no_time for trial in proof.trials):
        message = "There was no time to see whether a test fails on the old source and passes on the new."
        yield Objection(message, MORE_TIME, proof.behaviour[0])
        return
    more = f" and {len(proof.behaviour) - 1} more file(s)" if proof.behaviour[1:] else ""
    lack = "none of its tests fails on the old source and passes on the new" if changed else "brings no test"
    if any(trial.unlisted for trial in changed):
        lack = "no test that the project's own command runs fails on the old source and passes on the new"
    yield Objection(
        f"The change edits {proof.behaviour[0]}{more}, but {lack}.",
        "Add a test that fails without the change. If behaviour is meant to stay the same, use `--skill refactor`.",
        proof.behaviour[0],
        evidence="\n".join(f"{t.id}: {t.before or 'not run'} before, {t.after[0]} after" for t in changed[:20]),
    )


def depends_on_fix(evidence: Evidence) -> Iterator[Objection]:
    if not evidence.frozen_tests:
        return
    found = measured(evidence.dependence, evidence, "runs of the red tests on a decoy of the fix")
    if not sound_reds(found):
        yield from once_each(_unsound(test) for test in found.tests)
    if not found.tests:
        yield Objection("No red test was examined.", waivable=False)
    if found.untested:
        message = f"{len(found.untested)} changed function(s) were not seen to run under the change's tests."
        path = found.untested[0].partition("::")[0]
        yield Objection(message, "", path, None, "untested", "\n".join(found.untested[:20]), "note")


def sound_reds(found: Dependence) -> tuple[str, ...]:
    return tuple(test.id for test in found.tests if _unsound(test) is None)


def _unsound(test: Reliance) -> Objection | None:
    remedy = "Call the changed code, and assert on what it does."
    seen = f"on the old behaviour, with the new comments and names: {', '.join(test.on_decoy)}"
    if set(test.on_decoy) - set(_FAILING) and not test.calls_alias:
        if NO_TIME in test.on_decoy and "passed" not in test.on_decoy:
            return about(test.id, "is not known to need the fix, since there was no time to try it.", MORE_TIME, seen)
        if set(test.on_decoy) & set(_FAILING):
            return about(test.id, "does not fail every time without the fix.", "Make it repeatable.", seen)
        if test.missing:
            return about(test.id, f"was red only because `{test.missing}` did not exist.", remedy, seen)
        return about(test.id, "passes without the fix, once the source has the fix's text and names.", remedy, seen)
    if test.bystander:
        return about(test.id, "was red only because other code did not compile or load.", remedy)
    if test.missing and not test.checks:
        return about(test.id, f"shows only that `{test.missing}` was missing.", remedy)
    if test.executes is False:
        return about(test.id, "runs none of the changed code.", remedy, "It passes when each changed function raises.")
    return None


def about_the_issue(evidence: Evidence) -> Iterator[Objection]:
    """People choose their own examples, so one red test need only touch what the report speaks of."""
    if not evidence.frozen_tests or not evidence.report:
        return
    found = measured(evidence.dependence, evidence, "runs of the red tests on a decoy of the fix")
    reds = sound_reds(found)
    if reds and not any(_relates(evidence, test) for test in found.tests if test.id in reds):
        objection = about(family(reds[0]), "runs nothing that the issue names.", "Test what was reported.")
        if unseen := [test for test in only_on_the_app(evidence) if test in reds]:
            says = "runs code in the app's own process, so redfirst cannot tell if it is what the issue names."
            objection = about(family(unseen[0]), says, "Compare the test with the issue.", severity="warning")
        yield replace(objection, subject="issue")


def _relates(evidence: Evidence, test: Reliance) -> bool:
    report, shape, result = evidence.report, evidence.shapes.get(test.id), evidence.runs[0].result(test.id)
    if result is None:
        return False
    # Any report may name the package, so folders do not count.
    calls = tuple(call.rpartition("/")[2] for call in result.calls)
    return (
        symptoms.touches_reported_code(report, result.model_copy(update={"calls": calls}), shape)
        or symptoms.shows_reported_values(report, result.model_copy(update={"failure": test.failure}), shape)
        or (test.failure is not None and symptoms.quotes_failure(report, test.failure))
    )
