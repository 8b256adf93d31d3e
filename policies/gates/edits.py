"""Which files a phase may change. No skill can remove these gates."""

from collections.abc import Iterator

from ..findings import Objection
from ..paths import allowed
from .gate import Gate
from .work import Work


class EditsEvidence(Work):
    may_edit: tuple[str, ...]  # path classes and globs
    frozen_files: tuple[str, ...] = ()  # by earlier phases


def allowed_edits(evidence: EditsEvidence) -> Iterator[Objection]:
    if not evidence.changes:
        yield Objection("Nothing was changed.", "Make the edit, then submit it; saying so is not enough.")
    for change in evidence.changes:
        if not allowed(change.path, change.kind, evidence.may_edit):
            message = f"{change.path} ({change.kind}) was {change.status}."
            yield Objection(message, f"This phase may edit only: {', '.join(evidence.may_edit)}.", change.path)
        elif change.submodule:
            message = f"{change.path} is a submodule, whose code is not here to be tested."
            yield Objection(message, "Check that change in its own repo, then waive this finding.", change.path)
        elif change.link and not evidence.whole:
            yield Objection(f"{change.path} is a link.", "Write a regular file.", change.path)


ALLOWED_EDITS = Gate(
    "allowed-edits",
    allowed_edits,
    means="Only files that the phase may edit changed.",
    appeal="waive",
    binds_agents=True,
    in_phase="always",
    in_check="always",
)


def frozen_intact(evidence: EditsEvidence) -> Iterator[Objection]:
    for change in evidence.changes:
        if change.path in evidence.frozen_files:
            remedy = "Change the source instead. If the test is wrong, dispute it."
            yield Objection(f"{change.path} is frozen, and was {change.status}.", remedy, change.path)


FROZEN_INTACT = Gate(
    "frozen-intact",
    frozen_intact,
    means="No file that an earlier phase froze changed.",
    in_phase="always",
    in_check="always",
)
