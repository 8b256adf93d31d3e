"""A red that stands for a report: the test ran, reached the project, and failed as the report says."""

from collections.abc import Iterator

from .. import symptoms
from ..facts import CaseResult, Failure, Shape
from ..findings import Objection
from .gate import Gate, Trait
from .red import never_ended, not_ready
from .results import UNLISTED, about, not_run, not_written_here
from .work import Work, runs_of

_Problem = tuple[str, str]  # what is wrong with a test, and the remedy


def fails_as_reported(evidence: Work) -> Iterator[Objection]:
    return _red(evidence, new_feature=False)


FAILS_AS_REPORTED = Gate(
    "fails-as-reported",
    fails_as_reported,
    means="A new test fails on the reported symptom.",
    needs="run",
    traits=Trait.RED | Trait.REPORTED,
)


def fails_for_missing_feature(evidence: Work) -> Iterator[Objection]:
    return _red(evidence, new_feature=True)


FAILS_FOR_MISSING_FEATURE = Gate(
    "fails-for-missing-feature",
    fails_for_missing_feature,
    means="A new test calls the feature, checks it, and fails for its absence.",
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
            yield about(result.id, "runs nothing that the report names.", "Test the behaviour that it describes.")


FOLLOWS_THE_REPORT = Gate(
    "follows-the-report",
    follows_the_report,
    means="A new test checks what the report describes, and either fails as it says or passes, which ends the run.",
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
        elif problem := _wrong_reason(evidence, result, new_feature):
            objections.append(about(result.id, *problem, result.failure_text))

    uses_the_example = (_uses_reported_values(evidence, result) for result in failed)
    if objections:
        yield from objections
    elif not failed:
        yield about(evidence.tests[0], "passes on the unfixed code.", "Assert what the report says should happen.")
    elif symptoms.gives_an_example(evidence.report) and not any(uses_the_example):
        remedy = "Let one test use the report's own example."
        yield about(failed[0].id, "fails on values that the report does not give.", remedy)


def _wrong_reason(evidence: Work, result: CaseResult, new_feature: bool) -> _Problem | None:
    failure = result.failure
    report = evidence.report
    shape = evidence.shapes.get(result.id)
    if failure is None:
        return "failed with no reason given.", "Use a plain assertion."
    does_not_compile = evidence.foreign and failure.type == "CompileError"
    if does_not_compile and not (new_feature and _lacks_only_requested_names(failure, report)):
        return f"does not compile: {_brief(failure)}.", "Use only names that exist, or that a feature request names."
    if symptoms.is_slip(failure) and not symptoms.quotes_failure(report, failure):
        return _own_mistake(failure, report, shape, new_feature)
    if not _ran_the_project(evidence, result, failure):
        return "never ran the project's code.", "Call the code that the report is about, and do not replace it."
    if evidence.oracle == "terminates" and symptoms.speaks_of_a_hang(report) and never_ended(failure):
        return None
    if failure.kind == "timeout":
        return "ran out of time.", "That counts only when the report is of a hang and the oracle is `terminates`."
    if failure.kind in ("exception", "crash"):
        if symptoms.describes_exception(report, failure, shape):
            return None
        if new_feature and _rejects_the_new_input(failure, report, shape):
            return None
        return f"died of {_brief(failure)}, which the report does not describe.", "Fail on the reported symptom."
    if shape and set(shape.checks) == {"constant"}:
        return "fails whatever the code does.", "Assert on what the code returns or raises."
    if not _is_about_the_report(evidence, result):
        return "runs nothing that the report names.", "Test the behaviour that was reported."
    return None


def _ran_the_project(evidence: Work, result: CaseResult, failure: Failure) -> bool:
    if result.calls or failure.passes_through_source or failure.kind == "crash":
        return True
    return evidence.foreign is not None and evidence.foreign.reach.get(result.id) in ("calls", "unsure")


def _own_mistake(failure: Failure, report: str, shape: Shape | None, new_feature: bool) -> _Problem | None:
    """A missing name is the test's own mistake, unless the report speaks of it."""
    name = symptoms.missing_name(failure)
    if name is None or not symptoms.mentions(report, name):
        return f"fails on a mistake of its own: {_brief(failure)}.", "Correct the name, the import or the call."
    if not new_feature and not symptoms.mentions(report, failure.type):
        remedy = f"If the report asks for `{name}` as something new, run it with a skill for features."
        return f"fails because `{name}` does not exist, which is not the reported symptom.", remedy
    if new_feature and not (shape and shape.checks_a_result and shape.calls):
        return f"shows only that `{name}` is missing.", "Call it, and check what it does."
    return None


def _lacks_only_requested_names(failure: Failure, report: str) -> bool:
    """A compiler lists every name that is missing, and a misspelt one would keep the test red for ever."""
    return all(symptoms.mentions(report, name) for name in symptoms.undefined_names(failure))


def _rejects_the_new_input(failure: Failure, report: str, shape: Shape | None) -> bool:
    """Code that lacks a feature often rejects the new input, and a request seldom says how."""
    if not report or shape is None:
        return False
    return shape.checks_a_result and failure.passes_through_source


def _is_about_the_report(evidence: Work, result: CaseResult) -> bool:
    shape = evidence.shapes.get(result.id)
    return symptoms.touches_reported_code(evidence.report, result, shape) or _uses_reported_values(evidence, result)


def _uses_reported_values(evidence: Work, result: CaseResult) -> bool:
    failure = result.failure
    if failure and failure.kind == "exception" and symptoms.mentions(evidence.report, failure.type):
        return True
    return symptoms.shows_reported_values(evidence.report, result, evidence.shapes.get(result.id))


def _brief(failure: Failure) -> str:
    if not failure.type:
        return "the end of the interpreter"
    return f"{failure.type}: {failure.headline}"
