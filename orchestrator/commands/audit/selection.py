"""Chooses runs by what their logs hold. A rule, an agent and a model together describe one record."""

from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

from ....policies.audit.adherence import Grouping
from ....policies.audit.steps import REFUSALS, Step, StepKind
from ....policies.errors import BadInput
from ...runs.sources import LogSource
from .tallies import Counted, Tallies
from .views import tone_of

# What a run can be asked to have, and how a page says it.
HAVING = {
    "refusal": "With a refusal",
    "refused-step": "With a refused step",
    "refused-tool": "With a refused tool call",
    "waiver": "With a waiver",
    "objection": "With a refusal or waiver",
    "give-up": "With a give-up",
    "work": "With judged work",
    "model-call": "With a model call",
    "answer": "Approved or rejected",
    "goal-reached": "Goal reached",
    "goal-missed": "Goal not reached",
    "goal-open": "Error, cancelled or open",
    "whole-log": "With a whole log",
}
GOALS = {"good": "goal-reached", "bad": "goal-missed", "other": "goal-open"}  # by the tone of the outcome
_STEPS: dict[str | None, tuple[StepKind, ...]] = {
    "refusal": REFUSALS,
    "refused-step": ("refused-step",),
    "refused-tool": ("refused-tool",),
    "waiver": ("waiver",),
    "objection": (*REFUSALS, "waiver"),
    "give-up": ("give-up",),
}
_NOUNS: dict[tuple[StepKind, ...], str] = {
    REFUSALS: "refusal",
    ("refused-step",): "refused step",
    ("refused-tool",): "refused tool call",
    ("waiver",): "waiver",
    ("give-up",): "give-up",
}
_FIGURES: dict[str | None, str] = {"work": "proposals", "model-call": "model_calls"}
_MOST_NAMED = 80


@dataclass(frozen=True, kw_only=True)
class Wanted:
    rule: str | None = None
    agent: str | None = None
    model: str | None = None
    having: str | None = None
    began: str | None = None  # a day, or FIRST..LAST

    def __bool__(self) -> bool:
        return any((self.rule, self.agent, self.model, self.having, self.began))

    @property
    def kinds(self) -> tuple[StepKind, ...]:
        """Of the records that are asked for. A rule with no more said stands for its refusals."""
        return _STEPS.get(self.having, REFUSALS if self.rule else ())

    @property
    def noun(self) -> str:
        """For one of those records."""
        return _NOUNS.get(self.kinds, "objection")


@dataclass(frozen=True)
class Selection:
    matches: dict[str, tuple[Step, ...]]  # by run; empty unless a kind of record is asked for
    left_out: int
    unread: int


def select(
    tallies: Tallies,
    source: LogSource,
    wanted: Wanted,
    *,
    skill: str | None,
    since: str | None,
    seconds: float | None = None,
) -> Selection:
    if wanted.having and wanted.having not in HAVING:
        raise BadInput(f"Runs cannot be chosen by having `{wanted.having}`.", _use(wanted.having, list(HAVING)))
    first, last = _days(wanted.began)
    reading = tallies.read(source, since, seconds=seconds)
    unread = reading.unread
    if since and not unread and _unknown(tallies, wanted):  # an older log may name it
        unread = tallies.read(source, None, seconds=seconds).unread
    if not unread and (unknown := _unknown(tallies, wanted)):
        grouping, name = unknown
        raise BadInput(f"No whole log names the {grouping} `{name}`.", _use(name, tallies.choices(grouping)))
    matches: dict[str, tuple[Step, ...]] = {}
    for run_id, run in reading.whole.items():
        if not (first <= run.day <= last and _fits(run, wanted, skill)):
            continue
        steps = _steps(run, wanted)
        if steps or not wanted.kinds:
            matches[run_id] = steps
    return Selection(matches, len(reading.left_out), unread)


def _fits(run: Counted, wanted: Wanted, skill: str | None) -> bool:
    if (skill and skill != run.skill) or (wanted.model and wanted.model != run.model):
        return False
    amounts = run.rows["agent"].get(wanted.agent) if wanted.agent else run.total
    if amounts is None:
        return False
    if wanted.having in _FIGURES:
        return _FIGURES[wanted.having] in amounts
    if wanted.having in GOALS.values():
        return wanted.having == GOALS[tone_of(run.outcome)]
    return wanted.having != "answer" or bool(run.approvals)


def _steps(run: Counted, wanted: Wanted) -> tuple[Step, ...]:
    steps = [step for step in run.steps if step.kind in wanted.kinds]
    if wanted.agent:
        steps = [step for step in steps if step.agent == wanted.agent]
    if wanted.rule:
        steps = [step.for_rule(wanted.rule) for step in steps if wanted.rule in step.rules]
    return tuple(steps)


def _days(began: str | None) -> tuple[str, str]:
    if not began:
        return date.min.isoformat(), date.max.isoformat()
    start, dots, end = began.partition("..")
    try:
        first = date.fromisoformat(start)
        last = date.fromisoformat(end) if dots else first
    except ValueError:
        remedy = "Give a day (2025-01-31), or the first and the last (2025-01-01..2025-01-31)."
        raise BadInput(f"--began cannot read {began!r}.", remedy) from None
    if last < first:
        raise BadInput(f"--began {began} ends before it starts.", "Swap the days.")
    return first.isoformat(), last.isoformat()


def _unknown(tallies: Tallies, wanted: Wanted) -> tuple[Grouping, str] | None:
    asked: dict[Grouping, str | None] = {"rule": wanted.rule, "agent": wanted.agent, "model": wanted.model}
    for grouping, name in asked.items():
        if name and not tallies.knows(grouping, name):
            return grouping, name
    return None


def _use(name: str, known: list[str]) -> str:
    if not known:
        return "There is no whole log yet, so leave that filter out."
    guess = "".join(f"Did you mean `{close}`? " for close in get_close_matches(name, known, n=1))
    more = f" and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
    return f"{guess}Use one of: {', '.join(known[:_MOST_NAMED])}{more}."
