"""A person's leave to change a contract. It comes from whoever starts the command, never from the repo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...policies.errors import BadInput
from ...policies.events import Answered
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
            if not found or found[1] not in GATES:
                remedy = "Copy it from the finding; one looks like `api-intact-1a2b3c4d`."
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


NOTHING = Allowance()


def person(repository: Repository) -> str:
    return "{} <{}>".format(*repository.identity())
