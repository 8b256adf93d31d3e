"""The planner as a model with tools."""

from collections.abc import Mapping

from ..job import Bench, GiveUp, Plan
from ..llm import briefs
from ..llm.loop import READ_ONLY_STEPS, Loop, Stuck
from ..llm.tools.finish import GivingUp, HandOver
from ..llm.tools.read import Read, Search
from ..llm.tools.tool import Desk


def improve(bench: Bench, draft: Plan, skills: Mapping[str, str]) -> Plan | GiveUp:
    """Improve on the model-free draft, which stands if the model cannot finish."""
    if not bench.issue.text:  # a target alone leaves nothing to work out
        return draft
    desk = Desk(bench=bench, agent="planner", draft=draft, skills=tuple(skills))
    loop = Loop(desk, [Search, Read, HandOver, GivingUp], briefs.for_planner(bench, draft, skills))
    try:
        outcome = loop.run(min(bench.budget.steps, READ_ONLY_STEPS))
    except Stuck:
        return draft
    assert isinstance(outcome, Plan | GiveUp)
    return outcome
