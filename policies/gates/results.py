"""What several gates ask of a run before they believe it, and how they word an objection to a test."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..facts import Change, SuiteRun
from ..findings import Objection, Severity
from .work import Work

DEAD_CANARY = Objection(
    "A planted test that must fail did not, so no result of this run can be believed.",
    "Remove whatever changes how the test runner runs or reports tests.",
    subject="canary",
    waivable=False,
)
MORE_TIME = "Raise `suite_seconds`."
WAIVE = "If that is intended, a person can waive this finding."
UNLISTED = "is not run by the project's own test command."
MOST_LISTED = 20


def about(test: str, says: str, remedy: str = "", evidence: str = "", severity: Severity = "error") -> Objection:
    """An objection to one test. `says` goes on from the test's id."""
    return Objection(
        f"{test} {says}", remedy, file_of(test), subject=family(test), evidence=evidence[-2000:], severity=severity
    )


def file_of(test: str) -> str:
    return test.partition("::")[0]


def family(test: str) -> str:
    """A test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def listed(names: Sequence[str]) -> str:
    return "\n".join(names[:MOST_LISTED])


def covers(selector: str, ids: Sequence[str]) -> bool:
    """Whether a node id, file or folder selects any of the ids."""
    prefixes = (f"{selector}::", f"{selector}[", f"{selector}/")
    return any(test == selector or test.startswith(prefixes) for test in ids)


def once_each(objections: Iterable[Objection | None]) -> Iterator[Objection]:
    """One objection for each test and severity, however many parameters it has."""
    groups: dict[tuple[str, Severity], list[Objection]] = {}
    for objection in filter(None, objections):
        groups.setdefault((objection.subject, objection.severity), []).append(objection)
    for first, *more in groups.values():
        if more:
            yield replace(first, message=f"{first.message} The same goes for {len(more)} more of its cases.")
        else:
            yield first


def source_edits(changes: Iterable[Change], says: str) -> Iterator[Objection]:
    """For a gate that needs the source as it was. `says` goes on from the file's path."""
    for change in changes:
        if change.kind == "source":
            yield Objection(f"{change.path} {says}", "Leave the source.", change.path)


def not_written_here(test: str) -> Objection:
    return about(test, "is not in a file that this phase wrote.", "Write a new test.")


def not_run(run: SuiteRun, tests: Sequence[str]) -> Iterator[Objection]:
    """Objections to each test that did not run to a pass or a failure."""
    for path, failure in run.collection_errors.items():
        remedy = "Mend the syntax or the import. A name that does not exist yet is imported inside the test."
        yield about(path, f"cannot be loaded: {failure.type}.", remedy, failure.text or failure.message)
    if not run.collection_errors:
        yield from _unreported(run, tests)
    for result in run.results:
        if result.status == "error":
            yield about(result.id, "broke in set-up or tear-down.", "Mend the fixture.", result.failure_text)
        elif result.status not in ("passed", "failed"):
            yield about(result.id, f"was {result.status}, which shows nothing.", "Let it run as a plain test.")
    if run.having("passed") and not run.trusted:
        yield DEAD_CANARY


def _unreported(run: SuiteRun, tests: Sequence[str]) -> Iterator[Objection]:
    reported = [result.id for result in run.results]
    missing = [test for test in tests if not covers(test, reported)]
    for test in dict.fromkeys([*run.unreported, *missing]):
        if run.out_of_time:
            yield about(test, "did not run, since there was no time for it.", MORE_TIME)
        else:
            yield about(test, "did not run.", "Check the node id, and that nothing deselects the test.")


def left_out_by_the_command(run: SuiteRun) -> Iterator[Objection]:
    """A test that the project's own command does not run would never guard anything. One warning for each file."""
    says = "has tests that the project's own test command does not run. Add them to it, or run them with pytest."
    for path in dict.fromkeys(file_of(result.id) for result in run.results if result.unlisted):
        yield about(path, says, severity="warning")


def no_canary(work: Work) -> Iterator[Objection]:
    """Said once, by the last gate of a phase that runs tests."""
    if work.foreign and work.foreign.unguarded:
        message = "No canary ran under this test command, so its reports are taken on trust."
        yield Objection(message, "Check that a failing test shows in them.", subject="canary", severity="warning")
