"""What makes a finding count when no report stands behind it: the app answered, and a check of that answer failed."""

from collections.abc import Iterator

from ..app import FOLDER, Witness, support_folder
from ..evidence import Evidence, measured, runs_of
from ..facts import CaseResult
from ..findings import Objection
from .red import unproposed
from .results import about, not_run

_ASK = f"Put it in `{FOLDER}/`, and make requests through the fixture `app`."
UNPROBED = Objection(
    "The fix runs in the app's own process, so it was tried on its tests' requests only, and on no others.",
    "Read the fix, to see that it mends the cause.",
    subject="app",
    severity="warning",
)


def fails_on_the_app(evidence: Evidence) -> Iterator[Objection]:
    return _found(evidence, may_pass=False, in_process=False)


def tries_the_app(evidence: Evidence) -> Iterator[Objection]:
    return _found(evidence, may_pass=True, in_process=False)


def shows_a_fault(evidence: Evidence) -> Iterator[Objection]:
    return _found(evidence, may_pass=False, in_process=True)


def only_on_the_app(evidence: Evidence) -> tuple[str, ...]:
    """The red tests whose subject runs in the app's process, where no trace follows it."""
    results = (result for run in evidence.runs[:1] for result in run.results if result.id in evidence.frozen_tests)
    return tuple(result.id for result in results if _answered(result) and not result.calls)


def all_on_the_app(evidence: Evidence) -> bool:
    return set(evidence.frozen_tests) <= set(only_on_the_app(evidence))


def _answered(result: CaseResult) -> bool:
    return bool(result.answers and support_folder(result.id))


def _found(evidence: Evidence, *, may_pass: bool, in_process: bool) -> Iterator[Objection]:
    if objections := list(unproposed(evidence)):
        yield from objections
        return
    witness = measured(evidence.witness, evidence, "a reading of the tests and of what starts the app")
    run = runs_of(evidence, 1)[0]
    objections = list(not_run(run, evidence.tests))
    for path in witness.altered:
        message = f"{path} is not as redfirst wrote it, so what it says of the app cannot be believed."
        objections.append(Objection(message, "Leave that file alone.", path))
    failed = [result for result in run.results if result.status == "failed"]
    claimed = failed or [result for result in run.results if may_pass and result.status == "passed"]
    for result in claimed:
        if problem := _unsound(evidence, witness, result, in_process):
            objections.append(about(result.id, *problem, result.failure.text if result.failure else ""))
    yield from objections
    if not (objections or claimed):
        yield about(evidence.tests[0], "passes, so it shows no fault.", "If there is none, give up and say so.")


def _unsound(evidence: Evidence, witness: Witness, result: CaseResult, in_process: bool) -> tuple[str, str] | None:
    failure, shape = result.failure, evidence.shapes.get(result.id)
    if result.id.partition("::")[0] not in {change.path for change in evidence.changes}:
        return "is not in a file that this phase wrote.", "Write a new test."
    if result.status == "failed" and (failure is None or failure.kind not in ("assertion", "did-not-raise")):
        how = f"{failure.type or failure.kind}: {failure.message.partition(chr(10))[0][:160]}" if failure else "nothing"
        return f"failed on {how}, and not on an assertion.", "Let it reach an assertion about what came back."
    if not (_answered(result) or (in_process and result.calls)):
        if in_process:
            return "neither got an answer from the app nor ran the project's code.", "Call the real code."
        return "got no answer from the app.", _ASK
    if shape is None:
        return "is not a function of its own file, so its checks cannot be read.", "Write a plain test function."
    if "heard" in shape.calls or "app_answers" in shape.literals:
        return "notes answers itself.", _ASK
    if not set(shape.checks) - {"constant"} and (shape.checks or result.status == "passed"):
        return "ends the same whatever the app does.", "Assert on what comes back."
    if result.id in witness.blind and not result.calls:
        return "checks nothing that came from the app.", "Assert on the app's answer, or on its page."
    return None
