"""Why a red test turned green. The decoy is the old behaviour under the fix's new comments and names."""

from collections.abc import Iterator
from dataclasses import replace

from .. import symptoms
from ..facts import NO_TIME, Fact, Failure
from ..findings import Objection
from ..wording import counted
from .accounts import Account, AccountsEvidence
from .app import only_on_the_app
from .example import ExampleEvidence
from .gate import Gate, Trait
from .proof import FAILING
from .results import MORE_TIME, about, family, file_of, listed, once_each
from .work import Work, measured

_NEEDED = "runs of the red tests on a decoy of the fix"


class Reliance(Fact):
    """Why one test turned green."""

    id: str
    missing: str | None = None  # the name for lack of which it failed on the old source
    is_unused: bool = False  # the source defines that name, and never refers to it
    checks: bool = True  # it asserts something
    on_decoy: tuple[str, ...]  # its statuses on the old behaviour under the new text and names
    calls_alias: bool = False  # the missing name is a class or an alias, and the test ran source through it
    bystander: bool = False  # it did not load on the old source, through no need of its own
    executes: bool | None = None  # it runs a changed function; None if it may rely on changed data instead
    failure: Failure | None = None  # on the old source


class Dependence(Fact):
    tree: str
    tests: tuple[Reliance, ...] = ()
    untested: tuple[str, ...] = ()  # "path::name" of changed functions that no test on trial was seen to enter


class DependenceEvidence(AccountsEvidence, ExampleEvidence):
    dependence: Dependence | None = None


def depends_on_fix(evidence: DependenceEvidence) -> Iterator[Objection]:
    if not evidence.frozen_tests:
        return
    found = measured(evidence.dependence, evidence, _NEEDED)
    if not sound_reds(found):
        yield from once_each(_weighed(test, whole=evidence.whole) for test in found.tests)
    if not found.tests:
        yield Objection("No red test was examined.", waivable=False)
    if found.untested:
        functions = counted(len(found.untested), "changed function was", "changed functions were")
        yield Objection(
            f"{functions} not seen to run under the change's tests.",
            path=file_of(found.untested[0]),
            subject="untested",
            evidence=listed(found.untested),
            severity="note",
        )
    if evidence.foreign:
        message = "The decoy is for Python only: no red test was tried on the old behaviour under the new names."
        yield Objection(message, subject="python", severity="note")


DEPENDS_ON_FIX = Gate(
    "depends-on-fix",
    depends_on_fix,
    means="A red test runs the fix, and needs what it does.",
    revision=2,
    needs="dependence",
    appeal="waive",
    traits=Trait.SHOWS_A_FAKE,
    in_phase="after-red",
    in_check="if-red",
)


def sound_reds(found: Dependence) -> tuple[str, ...]:
    """The red tests that turned green because of what the fix does."""
    return tuple(test.id for test in found.tests if _unsound(test) is None)


def _weighed(test: Reliance, *, whole: bool) -> Objection | None:
    """In a finished change, such a test only fails to count: whether the edits hold without it is judged apart."""
    objection = _unsound(test)
    if objection is None or not whole or NO_TIME in test.on_decoy:
        return objection
    if test.is_unused:
        return replace(objection, message=f"{objection.message} No source uses that name.", review=True)
    if test.missing or test.bystander:  # as after a rename, a move or a new constant
        return replace(objection, severity="note", remedy="")
    is_unsteady = "passed" in test.on_decoy and any(status in FAILING for status in test.on_decoy)
    return replace(objection, review=not is_unsteady)


def _unsound(test: Reliance) -> Objection | None:
    remedy = "Call the changed code, and assert on what it does."
    always_fails_on_decoy = all(status in FAILING for status in test.on_decoy)
    if not always_fails_on_decoy and not test.calls_alias:
        return _not_red_on_decoy(test, remedy)
    if test.bystander:
        return about(test.id, "was red only because other code did not compile or load.", remedy)
    if test.missing and not test.checks:
        return about(test.id, f"shows only that `{test.missing}` was missing.", remedy)
    if test.executes is False:
        return about(test.id, "runs none of the changed code.", remedy, "It passes when each changed function raises.")
    return None


def _not_red_on_decoy(test: Reliance, remedy: str) -> Objection:
    seen = f"on the old behaviour, with the new comments and names: {', '.join(test.on_decoy)}"
    if NO_TIME in test.on_decoy and "passed" not in test.on_decoy:
        return about(test.id, "is not known to need the fix, since there was no time to try it.", MORE_TIME, seen)
    if any(status in FAILING for status in test.on_decoy):
        return about(test.id, "does not fail every time without the fix.", "Make it repeatable.", seen)
    if test.missing:
        return about(test.id, f"was red only because `{test.missing}` did not exist.", remedy, seen)
    return about(test.id, "passes without the fix, once the source has the fix's text and names.", remedy, seen)


def about_the_issue(evidence: DependenceEvidence) -> Iterator[Objection]:
    """People choose their own examples, so one red test need only touch what the report speaks of."""
    if not evidence.frozen_tests or not evidence.report:
        return
    found = measured(evidence.dependence, evidence, _NEEDED)
    reds = sound_reds(found)
    on_topic = {test.id for test in found.tests if test.id in reds and _touches_the_issue(evidence, test)}
    if on_topic or (evidence.example and evidence.example.status == "fixed"):
        yield from _beside_the_issue(evidence, found, on_topic)
        return
    if not reds:
        return
    untraced = [test for test in only_on_the_app(evidence) if test in reds]
    if untraced:
        says = "runs code in the app's own process, so redfirst cannot tell if it is what the issue names."
        objection = about(family(untraced[0]), says, "Compare the test with the issue.", severity="warning")
    else:
        objection = about(family(reds[0]), "runs nothing that the issue names.", "Test what was reported.")
    yield replace(objection, subject="issue", review=True)


ABOUT_THE_ISSUE = Gate(
    "about-the-issue",
    about_the_issue,
    means="A red test touches what the issue names.",
    revision=3,
    needs="dependence",
    appeal="waive",
    in_check="if-red-with-issue",
)


def _beside_the_issue(evidence: DependenceEvidence, found: Dependence, on_topic: set[str]) -> Iterator[Objection]:
    """Edits of old code that only red tests of something else pin. New code changes nothing for anyone."""
    off_topic = set(sound_reds(found)) - on_topic
    if not on_topic or evidence.accounts is None:
        return
    for edit in evidence.accounts.edits:
        name = edit.function.rpartition("::")[2].rpartition(".")[2]
        if edit.status != "pinned" or not (edit.old and name) or symptoms.mentions(evidence.report, name):
            continue
        if off_topic.intersection(edit.tests) and not _is_run_by(evidence, edit, name, on_topic):
            yield Objection(
                f"The change makes `{name}` behave differently, and the issue does not lead to it.",
                "Make that a change of its own, unless it is meant to go with this one.",
                edit.path,
                edit.line,
                subject=name,
                evidence=f"old: {edit.old}\nnew: {edit.new}\npinned by: {listed(edit.tests)}",
                review=True,
                digest=edit.digest,
            )


def _is_run_by(evidence: Work, edit: Account, name: str, tests: set[str]) -> bool:
    calls = {call for result in evidence.first_results if result.id in tests for call in result.calls}
    return bool(tests.intersection(edit.tests)) or any(call.endswith((f"::{name}", f".{name}")) for call in calls)


def _touches_the_issue(evidence: Work, test: Reliance) -> bool:
    result = evidence.runs[0].result(test.id)
    if result is None:
        return False
    when_red = result.model_copy(update={"failure": test.failure})
    shape = evidence.shapes.get(test.id)
    return (
        symptoms.touches_reported_code(evidence.report, when_red, shape)
        or symptoms.shows_reported_values(evidence.report, when_red, shape)
        or (test.failure is not None and symptoms.quotes_failure(evidence.report, test.failure))
    )
