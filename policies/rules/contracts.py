"""What the base promised: its tests and its public API."""

from collections.abc import Iterator

from ..evidence import Evidence, Unmeasured
from ..findings import Objection
from .reporting import about

_LOST = {"removed": "was removed", "rewritten": "was rewritten", "not-passing": "no longer passes"}


def tests_kept(evidence: Evidence) -> Iterator[Objection]:
    found = evidence.suite_changes
    if found is None or found.tree != evidence.tree:
        raise Unmeasured("a comparison of the old tests with the new")
    for loss in found.losses:
        remedy = "Add to the existing tests, and leave what they check as it is."
        yield Objection(f"{loss.subject} {_LOST[loss.how]}.", remedy, loss.path, None, loss.subject, loss.detail)
    for test, text in found.broken.items():
        yield about(test, "is new and does not pass, but was not offered as red.", "Name it or remove it.", text)


def api_intact(evidence: Evidence) -> Iterator[Objection]:
    if evidence.api is None:
        raise Unmeasured("a comparison of the public API")
    for broken in evidence.api:
        yield Objection(
            f"{broken.name}: {broken.change}.",
            "Keep existing calls working.",
            broken.path,
            broken.line,
            f"{broken.name} {broken.change}",
            severity="error" if broken.certain else "warning",
        )
