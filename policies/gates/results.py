"""What both red and green need before a result is believed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..facts import SuiteRun
from ..findings import Objection, Severity

DEAD_CANARY = Objection(
    "A planted test that must fail did not, so no result of this run can be believed.",
    "Remove whatever changes how the test runner runs or reports tests.",
    subject="canary",
    waivable=False,
)
MORE_TIME = "Raise `suite_seconds`."


def about(test: str, says: str, remedy: str = "", evidence: str = "", severity: Severity = "error") -> Objection:
    path = test.partition("::")[0]
    return Objection(f"{test} {says}", remedy, path, None, family(test), evidence[-2000:], severity)


def family(test: str) -> str:
    """A test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def once_each(objections: Iterable[Objection | None]) -> Iterator[Objection]:
    """One objection for each test and severity, however many parameters it has."""
    groups: dict[tuple[str, Severity], list[Objection]] = {}
    for objection in filter(None, objections):
        groups.setdefault((objection.subject, objection.severity), []).append(objection)
    for first, *more in groups.values():
        yield (
            replace(first, message=f"{first.message} The same goes for {len(more)} more of its cases.")
            if more
            else first
        )


def not_run(run: SuiteRun, tests: Sequence[str]) -> Iterator[Objection]:
    """Objections to each test that did not run to a pass or a failure."""
    for path, failure in run.collection_errors.items():
        remedy = "Mend the syntax or the import. A name that does not exist yet is imported inside the test."
        yield about(path, f"cannot be loaded: {failure.type}.", remedy, failure.text or failure.message)
    heard = [result.id for result in run.results]
    for test in dict.fromkeys([*run.unreported, *(test for test in tests if not covers(test, heard))]):
        if run.out_of_time and not run.collection_errors:
            yield about(test, "did not run, since there was no time for it.", MORE_TIME)
        elif not run.collection_errors:
            yield about(test, "did not run.", "Check the node id, and that nothing deselects the test.")
    for result in run.results:
        if result.status == "error":
            text = result.failure.text if result.failure else ""
            yield about(result.id, "broke in set-up or tear-down.", "Mend the fixture.", text)
        elif result.status not in ("passed", "failed"):
            yield about(result.id, f"was {result.status}, which shows nothing.", "Let it run as a plain test.")
    if any(result.status == "passed" for result in run.results) and not run.trusted:
        yield DEAD_CANARY


def covers(selector: str, ids: Sequence[str]) -> bool:
    """Whether a node id, file or folder selects any of the ids."""
    return any(test == selector or test.startswith((f"{selector}::", f"{selector}[", f"{selector}/")) for test in ids)
