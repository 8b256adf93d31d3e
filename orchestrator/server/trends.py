"""Adherence over time, from the counts of each log."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from pydantic import Field

from ...policies.audit.adherence import GROUPINGS, Figures, Grouping, LeftOut, Report
from ...policies.audit.steps import REFUSALS
from ...policies.facts import Fact
from ..commands.audit.tallies import Amounts, Counted, Tallies
from .stores import Line, Name, Store

CHARTED: tuple[Grouping, ...] = ("skill", "agent", "model")
SECONDS = 3  # of reading logs for one request
_MOST_PERIODS = 45


class Span(Fact):
    since: Line = Field(default="30d", description="A date, an age such as 7d, or all")
    skill: Name = ""
    model: Name = ""

    @property
    def earliest(self) -> str | None:
        return None if self.since in ("", "all") else self.since


class Period(Fact):
    first_day: str
    last_day: str
    outcomes: dict[str, int]
    by: dict[Grouping, dict[str, tuple[int, int]]] = Field(description="Work accepted, and work proposed")


class Refusals(Fact):
    """`/api/runs` takes the first four as filters."""

    skill: str
    agent: str
    model: str
    rule: str
    refusals: int = Field(description="Of steps and of tool calls")
    runs: int


class Adherence(Fact):
    report: Report
    refusals: tuple[Refusals, ...] = Field(description="The most frequent first")
    period_days: int
    periods: tuple[Period, ...]
    skills: tuple[str, ...] = Field(description="Of all runs since then, whatever the other filters")
    models: tuple[str, ...]
    unread: int = Field(description="Logs that are not counted yet; ask again until it is 0")


def over(store: Store, tallies: Tallies, span: Span) -> Adherence:
    reading = tallies.read(store.log_source(), span.earliest, seconds=SECONDS)
    whole = reading.whole.values()
    runs = [run for run in whole if span.skill in ("", run.skill) and span.model in ("", run.model)]
    report = _report(runs)
    report.filters = {name: value for name, value in span.model_dump().items() if value}
    report.left_out = [LeftOut(log=name, problem=problem) for name, problem in reading.left_out.items()]
    days, periods = _periods(runs)
    return Adherence(
        report=report,
        refusals=_refusals(runs),
        period_days=days,
        periods=periods,
        skills=tuple(sorted({run.skill for run in whole})),
        models=tuple(sorted({run.model for run in whole})),
        unread=reading.unread,
    )


def _sum(rows: Iterable[Amounts], outcomes: Iterable[str]) -> Figures:
    sums = defaultdict[str, float](int)
    for row in rows:
        for name, amount in row.items():
            sums[name] += amount
    rounded = {name: round(amount, 9) for name, amount in sums.items()}
    return Figures.model_validate({**rounded, "outcomes": Counter(outcomes)})


def _grouped(runs: Sequence[Counted], grouping: Grouping) -> dict[str, Figures]:
    having = defaultdict[str, list[Counted]](list)
    for run in runs:
        for name in run.rows[grouping]:
            having[name].append(run)
    grouped: dict[str, Figures] = {}
    for name, group in having.items():
        rows = [run.rows[grouping][name] for run in group]
        grouped[name] = _sum(rows, [run.outcome for run in group])
    return grouped


def _refusals(runs: Sequence[Counted]) -> tuple[Refusals, ...]:
    times = Counter[tuple[str, str, str, str]]()
    in_runs = Counter[tuple[str, str, str, str]]()
    for run in runs:
        keys: list[tuple[str, str, str, str]] = []
        for step in run.steps:
            if step.kind in REFUSALS:
                keys += [(run.skill, step.agent, run.model, rule) for rule in step.rules]
        times.update(keys)
        in_runs.update(set(keys))
    rows: list[Refusals] = []
    for key in sorted(times, key=lambda key: (-times[key], key)):
        skill, agent, model, rule = key
        rows.append(Refusals(skill=skill, agent=agent, model=model, rule=rule, refusals=times[key], runs=in_runs[key]))
    return tuple(rows)


def _report(runs: Sequence[Counted]) -> Report:
    report = Report(total=_sum((run.total for run in runs), (run.outcome for run in runs)))
    report.by = {grouping: _grouped(runs, grouping) for grouping in GROUPINGS}
    for (day, outcome), count in Counter((run.day, run.outcome) for run in runs).items():
        report.days.setdefault(day, {})[outcome] = count
    report.waivers = [waiver for run in runs for waiver in run.waivers]
    report.approvals = [approval for run in runs for approval in run.approvals]
    report.sort()
    return report


def _periods(runs: Sequence[Counted]) -> tuple[int, tuple[Period, ...]]:
    """Equal spans of days, few enough to draw, with the empty ones kept."""
    if not runs:
        return 1, ()
    first = date.fromisoformat(min(run.day for run in runs))
    last = date.fromisoformat(max(run.day for run in runs))
    width = (last - first).days // _MOST_PERIODS + 1
    within = [list[Counted]() for _ in range((last - first).days // width + 1)]
    for run in runs:
        within[(date.fromisoformat(run.day) - first).days // width].append(run)
    return width, tuple(_period(first + timedelta(index * width), width, some) for index, some in enumerate(within))


def _period(first: date, days: int, runs: Sequence[Counted]) -> Period:
    work: dict[Grouping, dict[str, tuple[int, int]]] = {}
    for grouping in CHARTED:
        rows = _grouped(runs, grouping)
        work[grouping] = {name: (row.accepted, row.proposals) for name, row in rows.items() if row.proposals}
    last = first + min(timedelta(days - 1), date.max - first)
    return Period(
        first_day=first.isoformat(),
        last_day=last.isoformat(),
        outcomes=Counter(run.outcome for run in runs),
        by=work,
    )
