"""The test-writer's strategy `model`."""

from ..handover import Handover
from ..job import GiveUp, Job, Proposal
from ..llm import briefs
from ..llm.attempt import Unfinished, attempt, granted
from ..llm.fallback import by_model_with_tools
from ..llm.tools.edit import Delete
from ..llm.tools.environment import RepairEnvironment
from ..llm.tools.finish import SubmitPassing, SubmitTests
from ..llm.tools.run import RunPython, SuspectBug
from . import lead
from .one_prompt import writer


def write_tests(job: Job) -> Proposal | GiveUp:
    return by_model_with_tools(job, lambda: _converse(job), otherwise=lambda: _without_tools(job))


def _without_tools(job: Job) -> Proposal | GiveUp:
    if job.has_lead:  # the mined test is better than what one short prompt gives, so it comes first
        return GiveUp(reason="The model does not call tools.")
    return writer.write_tests(job)


def _converse(job: Job) -> Proposal | GiveUp:
    tools = granted(job)
    if briefs.is_red(job):
        tools = [*(tool for tool in tools if tool is not Delete), SubmitTests]  # it can revert a file that it made
        if job.rebuild and RunPython in tools:  # only a Python project has that
            tools.append(RepairEnvironment)
    else:
        tools += [SuspectBug, SubmitPassing]
    outcome = attempt(job, "test-writer", tools, lambda job: briefs.for_test_writer(job, lead.describe(job)))
    assert isinstance(outcome, Proposal | GiveUp)
    if job.has_lead and isinstance(outcome, GiveUp) and not isinstance(outcome, Unfinished):
        return Handover(reason=outcome.reason, final=True)  # it saw the mined test, and chose to claim nothing
    return outcome
