"""What makes a red count: the test ran, reached the project, and failed as reported, the same way each time."""

from collections.abc import Iterator

from .. import symptoms
from ..evidence import Evidence, Shape, runs_of
from ..facts import WEAK_ORACLE, CaseResult, Failure, Oracle, SuiteRun
from ..findings import Objection
from .results import about, not_run
from .unlisted import UNLISTED, left_out_by_the_command

REPEATS = 3
_EXHAUSTED = ("MemoryError", "RecursionError", "OverflowError", "OutOfMemoryError", "StackOverflowError", "RangeError")


def fails_as_reported(evidence: Evidence) -> Iterator[Objection]:
    return _red(evidence, new_names=False)


def fails_for_missing_feature(evidence: Evidence) -> Iterator[Objection]:
    return _red(evidence, new_names=True)


def follows_the_report(evidence: Evidence) -> Iterator[Objection]:
    """For a description of what should happen, which may well be what does."""
    if any(unproposed(evidence)) or red_tests(run := runs_of(evidence, 1)[0]):
        yield from _red(evidence, new_names=False)
        return
    yield from not_run(run, evidence.tests)
    changed = {change.path for change in evidence.changes}
    for result in (result for result in run.results if result.status == "passed"):
        shape = evidence.shapes.get(result.id)
        if result.id.partition("::")[0] not in changed:
            yield about(result.id, "is not in a file that this phase wrote.", "Write a new test.")
        elif not (result.calls or evidence.foreign):
            yield about(result.id, "never ran the project's code.", "Call the real code, and do not replace it.")
        elif shape is None or not {"value", "raises"} & set(shape.checks):
            yield about(result.id, "checks no result.", "Assert what the report says should happen.")
        elif not (symptoms.touches_reported_code(evidence.report, result, shape) or _as_in_example(evidence, result)):
            yield about(result.id, "runs nothing that the report names.", "Test the behaviour that it describes.")


def stable(evidence: Evidence) -> Iterator[Objection]:
    runs = runs_of(evidence, REPEATS)
    for test in sorted({result.id for run in runs for result in run.results}):
        seen = [_signature(run.result(test), run) for run in runs]
        if len(set(seen)) > 1:
            remedy = "Remove what it takes from chance, the clock or other tests."
            yield about(test, f"did not end the same way in {len(runs)} runs.", remedy, "; ".join(seen))
    yield from left_out_by_the_command(runs[0])


def red_tests(run: SuiteRun) -> tuple[str, ...]:
    """Tests that pass beside the red ones are welcome, but nothing is claimed for them."""
    return tuple(result.id for result in run.results if result.status == "failed")


def oracle_of(evidence: Evidence) -> Oracle | None:
    """The oracle that the red tests really have, which may be weaker than the one that was stated."""
    if evidence.oracle == WEAK_ORACLE:
        return evidence.oracle
    failed = [result for result in evidence.runs[0].results if result.status == "failed"]
    if evidence.oracle == "terminates" and any(result.failure and _ran_away(result.failure) for result in failed):
        return evidence.oracle
    if any(result.id not in evidence.shapes for result in failed):
        return evidence.oracle
    checks = {check for result in failed for check in evidence.shapes[result.id].checks}
    crashes = all(result.failure and result.failure.kind in ("exception", "crash") for result in failed)
    if checks == {"differs"} and not crashes:
        return WEAK_ORACLE
    return "no-crash" if crashes and not checks & {"value", "raises"} else evidence.oracle


def unproposed(evidence: Evidence) -> Iterator[Objection]:
    """What every red needs before it is run: the source as it was, and named tests."""
    for change in (*evidence.earlier_changes, *evidence.changes):
        if change.kind == "source":
            yield Objection(f"{change.path} changed before a test was seen red.", "Leave the source.", change.path)
    if not evidence.tests or evidence.oracle is None:
        yield Objection("No test, or no oracle, was named.", "Submit the new tests' node ids and their oracle.")


def _red(evidence: Evidence, *, new_names: bool) -> Iterator[Objection]:
    yield from unproposed(evidence)
    if not evidence.tests or evidence.oracle is None:
        return
    run = runs_of(evidence, 1)[0]
    objections = list(not_run(run, evidence.tests))
    failed = [result for result in run.results if result.status == "failed"]
    changed = {change.path for change in evidence.changes}
    for result in failed:
        if result.id.partition("::")[0] not in changed:
            objections.append(about(result.id, "is not in a file that this phase wrote.", "Write a new test."))
        elif result.unlisted:
            remedy = "Write it as its neighbours are, as a method of a test class, in a file that the command finds."
            objections.append(about(result.id, UNLISTED, remedy))
        elif problem := _wrong_reason(evidence, result, new_names):
            objections.append(about(result.id, *problem, result.failure.text if result.failure else ""))
    yield from objections
    if objections:
        return
    if not failed:
        yield about(evidence.tests[0], "passes on the unfixed code.", "Assert what the report says should happen.")
    elif symptoms.gives_an_example(evidence.report) and not any(_as_in_example(evidence, r) for r in failed):
        remedy = "Let one test use the report's own example."
        yield about(failed[0].id, "fails on values that the report does not give.", remedy)


def _wrong_reason(evidence: Evidence, result: CaseResult, new_names: bool) -> tuple[str, str] | None:
    failure, report, shape = result.failure, evidence.report, evidence.shapes.get(result.id)
    if failure is None:
        return "failed with no reason given.", "Use a plain assertion."
    if evidence.foreign and failure.type == "CompileError" and not (new_names and _asked_for(failure, report)):
        return f"does not compile: {_brief(failure)}.", "Use only names that exist, or that a feature request names."
    if symptoms.is_slip(failure) and not symptoms.quotes_failure(report, failure):
        return _slip(failure, report, shape, new_names)
    called = result.calls or (evidence.foreign and evidence.foreign.reach.get(result.id) in ("calls", "unsure"))
    if not (called or any(frame.origin == "source" for frame in failure.frames) or failure.kind == "crash"):
        return "never ran the project's code.", "Call the code that the report is about, and do not replace it."
    if evidence.oracle == "terminates" and symptoms.speaks_of_a_hang(report) and _ran_away(failure):
        return None
    if failure.kind == "timeout":
        return "ran out of time.", "That counts only when the report is of a hang and the oracle is `terminates`."
    if failure.kind in ("exception", "crash"):
        if symptoms.describes_exception(report, failure, shape) or (new_names and _unbuilt(failure, report, shape)):
            return None
        return f"died of {_brief(failure)}, which the report does not describe.", "Fail on the reported symptom."
    if shape and shape.checks and set(shape.checks) == {"constant"}:
        return "fails whatever the code does.", "Assert on what the code returns or raises."
    if not symptoms.touches_reported_code(report, result, shape) and not _as_in_example(evidence, result):
        return "runs nothing that the report names.", "Test the behaviour that was reported."
    return None


def _ran_away(failure: Failure) -> bool:
    """An endless loop may use up something else before it uses up its time."""
    return failure.kind in ("timeout", "crash") or failure.type in _EXHAUSTED


def _slip(failure: Failure, report: str, shape: Shape | None, new_names: bool) -> tuple[str, str] | None:
    name = symptoms.missing_name(failure)
    if name is None or not symptoms.mentions(report, name):
        return f"fails on a mistake of its own: {_brief(failure)}.", "Correct the name, the import or the call."
    if not new_names and not symptoms.mentions(report, failure.type):
        remedy = f"If the report asks for `{name}` as something new, run it with a skill for features."
        return f"fails because `{name}` does not exist, which is not the reported symptom.", remedy
    if new_names and not (shape and {"value", "raises"} & set(shape.checks) and shape.calls):
        return f"shows only that `{name}` is missing.", "Call it, and check what it does."
    return None


def _asked_for(failure: Failure, report: str) -> bool:
    """A compiler lists every name that is missing, and a misspelt one would keep the test red for ever."""
    return all(symptoms.mentions(report, name) for name in symptoms.undefined_names(failure))


def _unbuilt(failure: Failure, report: str, shape: Shape | None) -> bool:
    """Code that lacks a feature often rejects the new input, and a request seldom says how."""
    checks = shape is not None and bool({"value", "raises"} & set(shape.checks))
    return checks and any(frame.origin == "source" for frame in failure.frames) and bool(report)


def _as_in_example(evidence: Evidence, result: CaseResult) -> bool:
    shape, failure = evidence.shapes.get(result.id), result.failure
    if failure and failure.kind == "exception" and symptoms.mentions(evidence.report, failure.type):
        return True
    return symptoms.shows_reported_values(evidence.report, result, shape)


def _brief(failure: Failure) -> str:
    first = failure.message.partition("\n")[0][:160]
    return f"{failure.type}: {first}" if failure.type else "the end of the interpreter"


def _signature(result: CaseResult | None, run: SuiteRun) -> str:
    if result is None:
        return "there was no time for it" if run.out_of_time else "unreported"
    if result.failure is None:
        return result.status
    line = next((frame.line for frame in result.failure.frames if frame.origin == "tests"), None)
    return f"{result.status} ({result.failure.type or result.failure.kind}, line {line})"
