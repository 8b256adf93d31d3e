"""Rules that the user has made advisory. They are judged and reported as ever, but block nothing."""

from collections.abc import Sequence

from .engine import judge
from .errors import BadInput
from .evidence import Evidence
from .findings import REVIEW, Decision, Verdict
from .gates.registry import GATES
from .hook import ALL_RULES
from .text import suggestion


def known_advisory(names: tuple[str, ...]) -> tuple[str, ...]:
    choices = (ALL_RULES, REVIEW, *GATES)
    for name in names:
        if name not in choices:
            raise BadInput(f"`{name}` is not a rule, so it cannot be advisory.", suggestion(name, choices))
    return names


def enforced_verdict(gates: Sequence[str], evidence: Evidence, decision: Decision, advisory: Sequence[str]) -> Verdict:
    """The verdict of the rules that still block."""
    binding = [name for name in gates if name not in advisory]
    if ALL_RULES in advisory or not binding:
        return "pass"
    if advisory and not decision.allowed:
        # Judged afresh: an advisory rule's fault would hide that another rule lacks its evidence.
        decision = judge(binding, evidence)
    if decision.verdict == "review" and REVIEW in advisory:
        return "pass"
    return decision.verdict
