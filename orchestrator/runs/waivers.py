"""A person's leave to change a contract. It comes from whoever starts the command, never from the repo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...policies.errors import BadInput
from ...policies.events import Answered
from ...policies.findings import REVIEW, Decision, review_id
from ...policies.gates.registry import GATES
from ...sandbox.git.repository import Repository


@dataclass(frozen=True)
class Allowance:
    findings: Sequence[str] = ()
    reason: str = ""
    by: str | None = None

    def answers(self, repository: Repository) -> tuple[Answered, ...]:
        for finding in self.findings:
            found = re.fullmatch(r"(.+)-[0-9a-f]{8}", finding)
            if not found or found[1] not in (*GATES, REVIEW):
                remedy = "Copy it from the report; one looks like `review-1a2b3c4d` or `api-intact-1a2b3c4d`."
                raise BadInput(f"{finding[:100]!r} is not a finding's id.", remedy)
        reason = self.reason.strip() or "No reason was given."
        return tuple(
            Answered(approved=True, subject=finding, finding=finding, by=self.by or person(repository), reason=reason)
            for finding in dict.fromkeys(self.findings)
        )

    @property
    def notes(self) -> tuple[str, ...]:
        if self.findings and not self.reason.strip():
            return ("The log says that you waived a finding with no reason; give one with --reason.",)
        return ()


def unused(allowed: Sequence[str], decision: Decision) -> list[str]:
    """A note for each id that waived nothing."""
    used = {finding.id for finding in decision.findings if finding.waived}
    used.add(review_id(decision.findings) or "")
    # These rules put the text under review into their ids.
    lapsing = {finding.rule for finding in decision.blocking if finding.digest}
    notes: list[str] = []
    for name in allowed:
        if name in used:
            continue
        rule = name.rpartition("-")[0]
        if rule == REVIEW and decision.verdict == "review":
            notes.append(f"--allow {name} has lapsed: the list has changed, and is now {decision.review_id}.")
        elif rule == REVIEW and decision.verdict == "fail":
            notes.append(f"--allow {name} waived nothing: a review does not cover a fault.")
        elif rule in lapsing:
            notes.append(f"--allow {name} has lapsed: what it was given for has changed.")
        else:
            notes.append(f"--allow {name} waived nothing.")
    return notes


NOTHING = Allowance()


def person(repository: Repository) -> str:
    return "{} <{}>".format(*repository.identity())
