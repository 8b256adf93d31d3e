"""The records that stand behind a count of refusals, waivers or give-ups."""

from collections.abc import Iterable
from typing import Literal, Self

from ..facts import Fact
from ..findings import Finding

StepKind = Literal["refused-step", "refused-tool", "waiver", "give-up"]
REFUSALS: tuple[StepKind, ...] = ("refused-step", "refused-tool")
_LONGEST_REASON = 300


class Step(Fact):
    record: int  # its number in the log
    kind: StepKind
    agent: str
    strategy: str | None = None  # that made the work which was judged
    model: str | None = None  # that the run named
    rules: tuple[str, ...] = ()
    review: bool = False  # the rules found no fault, and left it to a person
    reason: str = ""
    reasons: dict[str, str] = {}  # each rule's own, where the record has findings

    def for_rule(self, rule: str) -> Self:
        """Several rules can refuse one piece of work, each for its own reason."""
        return self.model_copy(update={"reason": self.reasons.get(rule, self.reason)})


def reasons_of(findings: Iterable[Finding]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for finding in findings:
        if finding.blocks:
            reasons.setdefault(finding.rule, shortened(finding.message))
    return reasons


def shortened(reason: str) -> str:
    line = " ".join(reason.split())
    return line if len(line) <= _LONGEST_REASON else f"{line[:_LONGEST_REASON]}…"
