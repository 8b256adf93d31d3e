"""What the policy answers."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from .facts import Fact

Severity = Literal["error", "warning", "note"]
Verdict = Literal["pass", "review", "fail"]
REVIEW = "review"  # begins the id of a review, as a rule's name begins that of a finding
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
        parts = [objection.path, objection.subject]
        if objection.digest:
            parts.append(objection.digest)
        return cls(
            id=_id(rule, parts),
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


def review_id(findings: Iterable[Finding]) -> str | None:
    """One id for all that a person is asked. Waiving one of the findings by its own id does not change it."""
    listed = {finding.id for finding in findings if finding.review and finding.severity == "error"}
    if not listed:
        return None
    return _id(REVIEW, sorted(listed))


def _id(prefix: str, parts: list[str]) -> str:
    key = "\0".join(parts).encode(errors="replace")
    return f"{prefix}-{hashlib.sha256(key).hexdigest()[:8]}"


class Decision(Fact):
    allowed: bool
    rules: tuple[str, ...]  # all that held, or those that refused
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.allowed:
            return "pass"
        if self.blocking and all(finding.review for finding in self.blocking):
            return "review"
        return "fail"

    @property
    def review_id(self) -> str | None:
        """None beside a fault, since measuring stops there and leaves the list incomplete."""
        if self.verdict == "fail":
            return None
        return review_id(self.findings)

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
