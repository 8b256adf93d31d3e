"""One attempt at a phase by a model with tools. The test-writer and the implementer share it."""

from collections.abc import Callable, Sequence

from ..job import GiveUp, Job
from . import briefs
from .conversation import Conversation
from .loop import Loop, Stuck
from .tools.edit import AddTest, Create, Delete, Replace, Revert
from .tools.finish import GivingUp
from .tools.read import Read, Search
from .tools.run import RunPython, RunTests
from .tools.tool import Outcome, Tool, ToolContext

_GRANTS: dict[str, tuple[type[Tool], ...]] = {
    "search": (Search,),
    "read": (Read,),
    "edit": (Create, Replace, AddTest, Delete, Revert),
    "run-tests": (RunTests, RunPython),
}


class Unfinished(GiveUp):
    """The model did not choose to stop: it ran out of steps, or went round in circles."""


def granted(job: Job) -> list[type[Tool]]:
    tools: list[type[Tool]] = []
    for name, group in _GRANTS.items():
        if name in job.phase.tools:
            tools += group
    if job.codebase.language == "python":
        return tools
    return [tool for tool in tools if tool not in (AddTest, RunPython)]


def attempt(job: Job, agent: str, tools: Sequence[type[Tool]], brief: Callable[[Job], Conversation]) -> Outcome:
    # A file for each attempt, so that one that is run again after a crash starts from the same place.
    before, after = (job.notes / f"{agent}-{number}.json" for number in (job.attempt - 1, job.attempt))
    if job.feedback and (conversation := Conversation.load(before)):
        conversation.answer(briefs.verdict(job))
    else:
        conversation = brief(job)
    context = ToolContext(job=job, agent=agent, may_edit=job.phase.may_edit, frozen_files=job.frozen_files)
    try:
        outcome = Loop(context, [*tools, GivingUp], conversation).run(job.budget.steps)
    except Stuck as stuck:
        return Unfinished(reason=str(stuck))
    conversation.save(after)
    return outcome
