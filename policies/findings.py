"""What the policy answers."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Self

from .facts import Fact

Severity = Literal["error", "warning", "note"]
_MOST_TOLD = 5


@dataclass(frozen=True)
class Objection:
    """What a rule says. The policy adds the rule's name and an id."""

    message: str
    remedy: str = ""
    path: str = ""
    line: int | None = None
    subject: str = ""  # the test or name at fault; with the rule and the path, it makes the id
    evidence: str = ""
    severity: Severity = "error"
    waivable: bool = True  # if its gate's findings are
    review: bool = False  # it shows no fault, but only a person can say that it is meant
    digest: str = ""  # of the text under review, so that an approval lapses when that changes


class Finding(Fact):
    id: str
    rule: str
    severity: Severity
    path: str
    line: int | None
    message: str
    evidence: str
    remedy: str
    subject: str = ""
    waivable: bool = False
    waived: bool = False
    review: bool = False
    digest: str = ""

    @classmethod
    def of(cls, rule: str, objection: Objection) -> Self:
        """The id leaves out lines and messages, so it survives edits elsewhere and a rebase."""
        key = f"{objection.path}\0{objection.subject}".encode(errors="replace")
        return cls(
            id=f"{rule}-{hashlib.sha256(key).hexdigest()[:8]}",
            rule=rule,
            severity=objection.severity,
            path=objection.path,
            line=objection.line,
            message=objection.message,
            evidence=objection.evidence,
            remedy=objection.remedy,
            subject=objection.subject,
            review=objection.review,
            digest=objection.digest,
        )

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.waived


class Decision(Fact):
    allowed: bool
    rules: tuple[str, ...]  # all that held, or those that refused
    findings: tuple[Finding, ...] = ()

    @property
    def reason(self) -> str:
        return " ".join(f"[{finding.rule}] {finding.message}" for finding in self.blocking[:3])

    @property
    def feedback(self) -> str:
        """The refusal as an agent is told it."""
        told: list[str] = []
        for finding in self.blocking[:_MOST_TOLD]:
            told.append(f"[{finding.rule}] {finding.message} {finding.remedy}\n{finding.evidence}".strip())
        if len(self.blocking) > _MOST_TOLD:
            told.append(f"And {len(self.blocking) - _MOST_TOLD} more.")
        return "\n\n".join(told)

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks]
