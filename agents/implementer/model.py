"""The implementer's strategy `model`."""

from ..job import Dispute, GiveUp, Job, Proposal
from ..llm import briefs
from ..llm.attempt import attempt, granted
from ..llm.fallback import by_model_with_tools
from ..llm.tools.edit import AddTest, Delete, Revert
from ..llm.tools.finish import DisputeTest, SubmitFix
from ..llm.tools.run import RunTests
from . import one_prompt


def implement(job: Job) -> Proposal | GiveUp | Dispute:
    return by_model_with_tools(job, lambda: _converse(job), otherwise=lambda: one_prompt.implement(job))


def _converse(job: Job) -> Proposal | GiveUp | Dispute:
    # Each tool costs tokens on every turn, and a trial must not be able to start a whole suite.
    withheld = (AddTest, Delete, Revert, RunTests) if job.is_trial else (AddTest,)
    tools = [tool for tool in granted(job) if tool not in withheld]
    brief = briefs.for_trial if job.is_trial else briefs.for_implementer
    finishers = [SubmitFix, DisputeTest] if job.frozen_tests else [SubmitFix]
    outcome = attempt(job, "implementer", [*tools, *finishers], brief)
    assert isinstance(outcome, Proposal | GiveUp | Dispute)
    return outcome
