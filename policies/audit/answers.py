"""An approval, a rejection or a waiver, as results and reports give it."""

from typing import Self

from ..approvals import Known, Presence, presence_of
from ..events import Answered
from ..facts import Fact


class Approval(Fact):
    approved: bool
    subject: str
    finding: str | None
    reason: str
    presence: Presence
    known: Known | None  # None in the log of an earlier release
    by: str  # only claimed
    who: str  # the three above, in words

    @classmethod
    def of(cls, answer: Answered, **more: object) -> Self:
        told = {"presence": presence_of(answer.known), "who": answer.who}
        return cls.model_validate(answer.model_dump(exclude={"kind"}) | told | more)


class RunApproval(Approval):
    run_id: str
