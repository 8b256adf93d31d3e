"""The test-writer's strategy `model`."""

from ..job import GiveUp, Job, Proposal
from ..llm import briefs
from ..llm.attempt import attempt, granted
from ..llm.fallback import by_model_with_tools
from ..llm.tools.finish import SubmitPassing, SubmitTests
from ..llm.tools.run import SuspectBug
from .one_prompt import writer


def write_tests(job: Job) -> Proposal | GiveUp:
    return by_model_with_tools(job, lambda: _converse(job), otherwise=lambda: writer.write_tests(job))


def _converse(job: Job) -> Proposal | GiveUp:
    finishers = [SubmitTests] if briefs.is_red(job) else [SuspectBug, SubmitPassing]
    outcome = attempt(job, "test-writer", [*granted(job), *finishers], briefs.for_test_writer)
    assert isinstance(outcome, Proposal | GiveUp)
    return outcome
