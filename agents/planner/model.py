"""The planner as a model with tools."""

from collections.abc import Mapping

from ..job import GiveUp, Job, Plan
from ..llm import briefs
from ..llm.loop import READ_ONLY_STEPS, Loop, Stuck
from ..llm.tools.finish import GivingUp, HandOver
from ..llm.tools.read import Read, Search
from ..llm.tools.tool import ToolContext


def improve(job: Job, draft: Plan, skills: Mapping[str, str]) -> Plan | GiveUp:
    """Improve on the model-free draft, which stands if the model cannot finish."""
    if not job.issue.text:  # a target alone leaves nothing to work out
        return draft
    if draft.locations and len(skills) < 2:  # it would only read what the test-writer is about to
        return draft
    context = ToolContext(job=job, agent="planner", draft=draft, skills=tuple(skills))
    if draft.locations:
        loop = Loop(context, [HandOver, GivingUp], briefs.for_choice_of_skill(job, draft, skills))
    else:
        loop = Loop(context, [Search, Read, HandOver, GivingUp], briefs.for_planner(job, draft, skills))
    try:
        outcome = loop.run(min(job.budget.steps, READ_ONLY_STEPS))
    except Stuck:
        return draft
    assert isinstance(outcome, Plan | GiveUp)
    return outcome
