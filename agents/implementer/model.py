"""The implementer's strategy `model`."""

from ..job import Dispute, GiveUp, Job, Proposal
from ..llm import briefs
from ..llm.attempt import attempt, granted
from ..llm.fallback import by_model_with_tools
from ..llm.tools.edit import AddTest
from ..llm.tools.finish import DisputeTest, SubmitFix
from . import one_prompt


def implement(job: Job) -> Proposal | GiveUp | Dispute:
    return by_model_with_tools(job, lambda: _converse(job), otherwise=lambda: one_prompt.implement(job))


def _converse(job: Job) -> Proposal | GiveUp | Dispute:
    tools = [tool for tool in granted(job) if tool is not AddTest]
    finishers = [SubmitFix, DisputeTest] if job.frozen_tests else [SubmitFix]
    outcome = attempt(job, "implementer", [*tools, *finishers], briefs.for_implementer)
    assert isinstance(outcome, Proposal | GiveUp | Dispute)
    return outcome
