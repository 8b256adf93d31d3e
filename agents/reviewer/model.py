"""The reviewer as a model with tools."""

from ..job import GiveUp, Review, Submission
from ..llm import briefs
from ..llm.attempt import granted
from ..llm.loop import READ_ONLY_STEPS, Loop, Stuck
from ..llm.tools.finish import Approve, GivingUp, SendBack
from ..llm.tools.tool import ToolContext


def review(submission: Submission) -> Review:
    """A reviewer that does not decide has not approved."""
    job = submission.job
    read_only = [tool for tool in granted(submission.job) if tool.effect != "writes"]
    tools = [*read_only, Approve, SendBack, GivingUp]
    loop = Loop(ToolContext(job=job, agent="reviewer"), tools, briefs.for_reviewer(submission))
    try:
        outcome = loop.run(min(job.budget.steps, READ_ONLY_STEPS))
    except Stuck as stuck:
        outcome = GiveUp(reason=str(stuck))
    assert isinstance(outcome, Review | GiveUp)
    if isinstance(outcome, GiveUp):
        return Review(approved=False, reason=f"The reviewer reached no decision. {outcome.reason}")
    return outcome
