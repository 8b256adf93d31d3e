"""A red that stands for a report: the test ran, reached the project, and did not die of a slip of its own.

Whether it fails for the reported reason is settled here only by a name, a value or a message that the report holds too.
Without one the test is let through with a doubt, which the reviewer settles, or a person if there is no reviewer.
"""

from collections.abc import Iterator
from dataclasses import replace

from .. import symptoms
from ..facts import CaseResult, Failure
from ..findings import Objection
from .gate import Gate, Trait
from .red import never_ended, not_ready
from .results import UNLISTED, about, not_run, not_written_here
from .work import Work, runs_of

_UNRELATED = "shares no name and no value with the report."


def fails_as_reported(evidence: Work) -> Iterator[Objection]:
    return _red(evidence, new_feature=False)


FAILS_AS_REPORTED = Gate(
    "fails-as-reported",
    fails_as_reported,
    means="A new test fails on the reported symptom.",
    revision=2,
    needs="run",
    traits=Trait.RED | Trait.REPORTED,
)


def fails_for_missing_feature(evidence: Work) -> Iterator[Objection]:
    return _red(evidence, new_feature=True)


FAILS_FOR_MISSING_FEATURE = Gate(
    "fails-for-missing-feature",
    fails_for_missing_feature,
    means="A new test calls the feature, checks it, and fails for its absence.",
    revision=2,
    needs="run",
    traits=Trait.RED | Trait.REPORTED | Trait.NEW_FEATURE,
)


def follows_the_report(evidence: Work) -> Iterator[Objection]:
    """For a description of what should happen, which may well be what does."""
    if any(not_ready(evidence)) or runs_of(evidence, 1)[0].having("failed"):
        yield from _red(evidence, new_feature=False)
        return
    run = evidence.runs[0]
    yield from not_run(run, evidence.tests)
    for result in run.having("passed"):
        shape = evidence.shapes.get(result.id)
        if not evidence.changed_file_of(result.id):
            yield not_written_here(result.id)
        elif not (result.calls or evidence.foreign):
            yield about(result.id, "never ran the project's code.", "Call the real code, and do not replace it.")
        elif shape is None or not shape.checks_a_result:
            yield about(result.id, "checks no result.", "Assert what the report says should happen.")
        elif not _is_about_the_report(evidence, result):
            yield _doubt(evidence, result, _UNRELATED)


FOLLOWS_THE_REPORT = Gate(
    "follows-the-report",
    follows_the_report,
    means="A new test checks what the report describes, and either fails as it says or passes, which ends the run.",
    revision=2,
    needs="run",
    traits=Trait.RED | Trait.REPORTED | Trait.MAY_PASS,
)


def _red(evidence: Work, *, new_feature: bool) -> Iterator[Objection]:
    yield from not_ready(evidence)
    if not evidence.tests or evidence.oracle is None:
        return
    run = runs_of(evidence, 1)[0]
    failed = run.having("failed")
    objections = list(not_run(run, evidence.tests))
    for result in failed:
        if not evidence.changed_file_of(result.id):
            objections.append(not_written_here(result.id))
        elif result.unlisted:
            remedy = "Write it as its neighbours are, as a method of a test class, in a file that the command finds."
            objections.append(about(result.id, UNLISTED, remedy))
        elif objection := _against_its_reason(evidence, result, new_feature):
            objections.append(objection)

    if objections:
        yield from objections
    elif not failed:
        yield about(evidence.tests[0], "passes on the unfixed code.", "Assert what the report says should happen.")
    elif not any(_uses_reported_values(evidence, result) for result in failed):
        shape = evidence.shapes.get(failed[0].id)
        if shape and any(symptoms.shows_a_call(evidence.report, name) for name in shape.calls):
            yield _doubt(evidence, failed[0], "fails on other values than those of the report's own call.")


def _against_its_reason(evidence: Work, result: CaseResult, new_feature: bool) -> Objection | None:
    """A fault that running has shown, or else a doubt, or nothing."""
    failure = result.failure
    report = evidence.report
    shape = evidence.shapes.get(result.id)
    if failure is None:
        return _fault(result, "failed with no reason given.", "Use a plain assertion.")
    does_not_compile = evidence.foreign and failure.type == "CompileError"
    if does_not_compile and not (new_feature and _lacks_only_requested_names(failure, report)):
        remedy = "Use only names that exist, or that a feature request names."
        return _fault(result, f"does not compile: {_brief(failure)}.", remedy)

    is_quoted = failure.kind == "exception" and symptoms.quotes_failure(report, failure)
    if symptoms.is_slip(failure) and not is_quoted:
        name = symptoms.missing_name(failure)
        if name and symptoms.mentions(report, name):
            return _against_a_missing_name(evidence, result, failure, name, new_feature)
        if symptoms.is_certain_slip(failure):
            says = f"fails on a mistake of its own: {_brief(failure)}."
            return _fault(result, says, "Correct the name or the import.")

    if not _ran_the_project(evidence, result, failure):
        if is_quoted and symptoms.is_slip(failure):  # what the project lacks cannot be entered
            return _doubt(evidence, result, f"died of {_brief(failure)}, as reported, but entered no project code.")
        remedy = "Call the code that the report is about, and do not replace it."
        return _fault(result, "never ran the project's code.", remedy)

    if evidence.oracle == "terminates" and never_ended(failure):
        return _against_a_hang(evidence, result, failure)
    if failure.kind == "timeout":
        remedy = "That counts only when the report is of a hang and the oracle is `terminates`."
        return _fault(result, "ran out of time.", remedy)
    if failure.kind in ("exception", "crash"):
        return _against_an_exception(evidence, result, failure, new_feature)
    if shape and set(shape.checks) == {"constant"}:
        return _fault(result, "fails whatever the code does.", "Assert on what the code returns or raises.")
    if not _is_about_the_report(evidence, result):
        return _doubt(evidence, result, _UNRELATED)
    return None


def _fault(result: CaseResult, says: str, remedy: str) -> Objection:
    return about(result.id, says, remedy, result.failure_text)


def _doubt(evidence: Work, result: CaseResult, says: str) -> Objection:
    """A note for the reviewer. With no reviewer, nothing is claimed until a person has read the test."""
    if not evidence.unreviewed:
        return about(result.id, says, evidence=result.failure_text, severity="note")
    remedy = "No model is set to review it. If you can, fail on an error or a value that the report holds."
    files = " ".join(sorted(change.blob for change in evidence.changes))
    return replace(_fault(result, says, remedy), review=True, digest=files)


def _against_a_missing_name(
    evidence: Work, result: CaseResult, failure: Failure, name: str, new_feature: bool
) -> Objection | None:
    """For a name that the report has, and the project does not."""
    shape = evidence.shapes.get(result.id)
    if new_feature:
        if shape and shape.checks_a_result and shape.calls:
            return None
        return _fault(result, f"shows only that `{name}` is missing.", "Call it, and check what it does.")
    if symptoms.mentions(evidence.report, failure.type):
        return None
    says = f"fails because `{name}` does not exist, and the report has no {failure.type}."
    if symptoms.is_certain_slip(failure):
        remedy = f"If the report asks for `{name}` as something new, run it with a skill for features."
        return _fault(result, says, remedy)
    return _doubt(evidence, result, says)


def _against_a_hang(evidence: Work, result: CaseResult, failure: Failure) -> Objection | None:
    """A hang has no value of its own, so the call must be the report's."""
    report = evidence.report
    shape = evidence.shapes.get(result.id)
    if symptoms.holds_exception(report, failure):
        return None
    if symptoms.touches_reported_code(report, result, shape) and _uses_reported_values(evidence, result):
        return None
    return _doubt(evidence, result, "does not end, on a call that the report does not give.")


def _against_an_exception(evidence: Work, result: CaseResult, failure: Failure, new_feature: bool) -> Objection | None:
    if symptoms.holds_exception(evidence.report, failure):
        return None
    shape = evidence.shapes.get(result.id)
    # Code that lacks a feature often rejects the new input, and a request seldom says how.
    if new_feature and evidence.report and shape and shape.checks_a_result and failure.passes_through_source:
        return None
    where = " in its own code" if symptoms.is_slip(failure) else ""
    return _doubt(evidence, result, f"died{where} of {_brief(failure)}, which the report does not quote.")


def _ran_the_project(evidence: Work, result: CaseResult, failure: Failure) -> bool:
    if result.calls or failure.passes_through_source or failure.kind == "crash":
        return True
    return evidence.foreign is not None and evidence.foreign.reach.get(result.id) in ("calls", "unsure")


def _lacks_only_requested_names(failure: Failure, report: str) -> bool:
    """A compiler lists every name that is missing, and a misspelt one would keep the test red for ever."""
    return all(symptoms.mentions(report, name) for name in symptoms.undefined_names(failure))


def _is_about_the_report(evidence: Work, result: CaseResult) -> bool:
    shape = evidence.shapes.get(result.id)
    return symptoms.touches_reported_code(evidence.report, result, shape) or _uses_reported_values(evidence, result)


def _uses_reported_values(evidence: Work, result: CaseResult) -> bool:
    failure = result.failure
    report = evidence.report
    if failure and failure.kind == "exception" and symptoms.mentions(report, failure.type):
        return True
    if failure and symptoms.quotes_failure(report, failure):
        return True
    return symptoms.shows_reported_values(report, result, evidence.shapes.get(result.id))


def _brief(failure: Failure) -> str:
    if not failure.type:
        return "the end of the interpreter"
    return f"{failure.type}: {failure.headline}"
