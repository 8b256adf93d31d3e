"""Makes the plan: the skill, the code that a report is about, and the tests nearest to that code."""

from collections.abc import Mapping

from ..job import GiveUp, Job, Location, Plan
from ..llm.fallback import by_model_with_tools
from .locate import locate


def plan(job: Job, skill: str, choices: Mapping[str, str]) -> Plan | GiveUp:
    """A model with tools improves on the draft, and may pick another of the `choices` (name and description)."""
    symbols = locate(job.codebase, job.issue.title, job.issue.text, job.target)
    draft = Plan(
        skill=skill,
        locations=tuple(Location(path=symbol.path, symbol=symbol.qualname) for symbol in symbols),
        nearest_tests=tuple(job.codebase.nearest_tests(symbols, text=job.issue.text)),
    )

    def by_model() -> Plan | GiveUp:
        from .model import improve  # LangChain is slow to import

        return improve(job, draft, choices)

    return by_model_with_tools(job, by_model, otherwise=lambda: draft)
