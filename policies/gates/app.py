"""A red that no report stands behind: the app answered, and a check of that answer failed."""

from collections.abc import Iterator

from ..app import FOLDER, support_folder
from ..facts import CaseResult, Fact, Failure
from ..findings import Objection
from .gate import Gate, Trait
from .red import not_ready
from .results import about, not_run
from .work import Work, measured, runs_of

_USE_THE_FIXTURE = f"Put it in `{FOLDER}/`, and make requests through the fixture `app`."


class Witness(Fact):
    """What a reading of the tests that got answers from the app shows."""

    tree: str
    altered: tuple[str, ...] = ()  # files that start the app, and are not as redfirst delivers them
    blind: tuple[str, ...] = ()  # tests whose checks use nothing that came from it


class AppEvidence(Work):
    witness: Witness | None = None


def fails_on_the_app(evidence: AppEvidence) -> Iterator[Objection]:
    return _judge_tests(evidence, may_pass=False, in_process=False)


FAILS_ON_THE_APP = Gate(
    "fails-on-the-app",
    fails_on_the_app,
    means="A new test gets an answer from the running app, and fails a check of it.",
    needs="witness",
    traits=Trait.RED | Trait.SEARCH | Trait.NEEDS_APP,
)


def tries_the_app(evidence: AppEvidence) -> Iterator[Objection]:
    return _judge_tests(evidence, may_pass=True, in_process=False)


TRIES_THE_APP = Gate(
    "tries-the-app",
    tries_the_app,
    means="New tests check the running app's answers. If all pass, the run ends there.",
    needs="witness",
    traits=Trait.RED | Trait.SEARCH | Trait.NEEDS_APP | Trait.MAY_PASS,
)


def shows_a_fault(evidence: AppEvidence) -> Iterator[Objection]:
    return _judge_tests(evidence, may_pass=False, in_process=True)


SHOWS_A_FAULT = Gate(
    "shows-a-fault",
    shows_a_fault,
    means="A new test fails on a check of what the app, or the project's code, gave it.",
    needs="witness",
    traits=Trait.RED | Trait.SEARCH,
)


def only_on_the_app(evidence: Work) -> tuple[str, ...]:
    """The red tests whose subject runs in the app's process, where no trace follows it."""
    reds = [result for result in evidence.first_results if result.id in evidence.frozen_tests]
    return tuple(result.id for result in reds if _answered(result) and not result.calls)


def all_on_the_app(evidence: Work) -> bool:
    reds = set(evidence.frozen_tests)
    return bool(reds) and reds <= set(only_on_the_app(evidence))


def _answered(result: CaseResult) -> bool:
    return bool(result.answers and support_folder(result.id))


def _judge_tests(evidence: AppEvidence, *, may_pass: bool, in_process: bool) -> Iterator[Objection]:
    """With `in_process`, a test may call the project's code in place of the app."""
    if objections := list(not_ready(evidence)):
        yield from objections
        return
    witness = measured(evidence.witness, evidence, "a reading of the tests and of what starts the app")
    run = runs_of(evidence, 1)[0]
    objections = list(not_run(run, evidence.tests))
    for path in witness.altered:
        message = f"{path} is not as redfirst wrote it, so what it says of the app cannot be believed."
        objections.append(Objection(message, "Leave that file alone.", path))
    claimed = run.having("failed")
    if may_pass and not claimed:
        claimed = run.having("passed")
    for result in claimed:
        if problem := _unsound(evidence, witness, result, in_process):
            objections.append(about(result.id, *problem, result.failure_text))
    yield from objections
    if not (objections or claimed):
        yield about(evidence.tests[0], "passes, so it shows no fault.", "If there is none, give up and say so.")


def _unsound(evidence: Work, witness: Witness, result: CaseResult, in_process: bool) -> tuple[str, str] | None:
    """What is wrong with a test, and the remedy."""
    if not evidence.changed_file_of(result.id):
        return "is not in a file that this phase wrote.", "Write a new test."
    failed_a_check = result.failure is not None and result.failure.kind in ("assertion", "did-not-raise")
    if result.status == "failed" and not failed_a_check:
        says = f"failed on {_brief(result.failure)}, and not on an assertion."
        return says, "Let it reach an assertion about what came back."
    if not _answered(result):
        if not in_process:
            return "got no answer from the app.", _USE_THE_FIXTURE
        if not result.calls:
            return "neither got an answer from the app nor ran the project's code.", "Call the real code."

    shape = evidence.shapes.get(result.id)
    if shape is None:
        return "is not a function of its own file, so its checks cannot be read.", "Write a plain test function."
    if "heard" in shape.calls or "app_answers" in shape.literals:
        return "notes answers itself.", _USE_THE_FIXTURE
    passes_unchecked = not shape.checks and result.status == "passed"
    if passes_unchecked or set(shape.checks) == {"constant"}:
        return "ends the same whatever the app does.", "Assert on what comes back."
    if result.id in witness.blind and not result.calls:
        return "checks nothing that came from the app.", "Assert on the app's answer, or on its page."
    return None


def _brief(failure: Failure | None) -> str:
    if failure is None:
        return "nothing"
    return f"{failure.type or failure.kind}: {failure.headline}"
