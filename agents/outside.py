"""The strategy whose answer comes from an agent outside, such as an MCP client. The run pauses until it has one."""

from ..policies.facts import Fact
from .job import Dispute, GiveUp, Job, Proposal

OUTSIDE = "outside"


class Turn(Fact):
    """The files as that agent left them, and one of its three answers."""

    tree: str
    proposal: Proposal | None = None
    dispute: Dispute | None = None
    give_up: GiveUp | None = None

    @classmethod
    def of(cls, tree: str, answer: object) -> "Turn":
        return cls(
            tree=tree,
            proposal=answer if isinstance(answer, Proposal) else None,
            dispute=answer if isinstance(answer, Dispute) else None,
            give_up=answer if isinstance(answer, GiveUp) else None,
        )


def from_outside(job: Job) -> Proposal | GiveUp | Dispute:
    """The step runs again from its start on resuming, so the edits come back as a tree."""
    from langgraph.types import interrupt

    turn = Turn.model_validate(interrupt(OUTSIDE))
    job.workspace.restore(turn.tree)
    return turn.proposal or turn.dispute or turn.give_up or GiveUp(reason="The agent gave no answer.")
