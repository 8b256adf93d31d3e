"""Adherence over time. Each log is verified and counted once, as `audit report` would, and again if it changes."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from pydantic import Field

from ...policies.audit.adherence import NONE, Figures, Grouping, LeftOut, Report, RunTally, Waiver
from ...policies.audit.answers import RunApproval
from ...policies.audit.verify import verify
from ...policies.errors import BadInput
from ...policies.facts import Fact
from ..commands.audit.logs import reported_head
from ..runs import ages
from .stores import Line, Store

CHARTED: tuple[Grouping, ...] = ("skill", "agent", "model")
_NUMBERS = tuple(name for name in Figures.model_fields if name != "outcomes")
_SECONDS = 3  # of reading logs for one request
_MOST_PERIODS = 45
_Rows = dict[tuple[Grouping, str], tuple[float, ...]]


class Span(Fact):
    since: Line = Field(default="30d", description="A date, an age such as 7d, or all")
    skill: Line = ""
    model: Line = ""


class Period(Fact):
    first_day: str
    outcomes: dict[str, int]
    by: dict[Grouping, dict[str, tuple[int, int]]] = Field(description="Work accepted, and work proposed")


class Adherence(Fact):
    report: Report
    period_days: int
    periods: tuple[Period, ...]
    skills: tuple[str, ...] = Field(description="Of all runs since then, whatever the other filters")
    models: tuple[str, ...]
    unread: int = Field(description="Logs that are not counted yet; ask again until it is 0")


@dataclass(frozen=True)
class _Counted:
    stamp: object
    problem: str | None = None
    day: str = ""
    skill: str = NONE
    model: str = NONE
    outcome: str = ""
    total: tuple[float, ...] = ()
    rows: _Rows = field(default_factory=_Rows)
    waivers: Sequence[Waiver] = ()
    approvals: Sequence[RunApproval] = ()


class Trends:
    def __init__(self) -> None:
        self._counted: dict[str, _Counted] = {}
        self._lock = threading.Lock()

    def over(self, store: Store, span: Span) -> Adherence:
        stamps = store.at_rest(None if span.since in ("", "all") else span.since)
        found: dict[str, _Counted] = {}
        deadline = time.monotonic() + _SECONDS
        with self._lock:
            for name in sorted(stamps, reverse=True):
                kept = self._counted.get(name)
                if kept is None or kept.stamp != stamps[name]:
                    if time.monotonic() > deadline:
                        continue
                    kept = self._counted[name] = _count(store, name, stamps[name])
                found[name] = kept
        whole = [run for run in found.values() if not run.problem]
        runs = [run for run in whole if span.skill in ("", run.skill) and span.model in ("", run.model)]
        report = _report(runs)
        report.filters = {name: value for name, value in span.model_dump().items() if value}
        report.left_out = [LeftOut(log=name, problem=run.problem) for name, run in found.items() if run.problem]
        days, periods = _periods(runs)
        return Adherence(
            report=report,
            period_days=days,
            periods=periods,
            skills=tuple(sorted({run.skill for run in whole})),
            models=tuple(sorted({run.model for run in whole})),
            unread=len(stamps) - len(found),
        )


def _count(store: Store, name: str, stamp: object) -> _Counted:
    tally = RunTally()
    report = Report()
    try:
        log = store.folder(name).audit
        problem = verify(log, head=reported_head(log), watchers=[tally]).problem
    except BadInput as error:
        problem = error.cause
    began = ages.moment(tally.outline.began)
    if problem or began is None:
        return _Counted(stamp, problem or "The log does not say when its run began.")
    day = began.date().isoformat()
    report.add(tally, day)
    rows: _Rows = {(by, name): _numbers(figures) for by, named in report.by.items() for name, figures in named.items()}
    [skill], [model], [outcome] = report.by["skill"], report.by["model"], report.total.outcomes
    return _Counted(
        stamp, None, day, skill, model, outcome, _numbers(report.total), rows, report.waivers, report.approvals
    )


def _numbers(figures: Figures) -> tuple[float, ...]:
    return tuple(getattr(figures, name) for name in _NUMBERS)


def _sum(rows: Iterable[tuple[float, ...]], outcomes: Iterable[str] = ()) -> Figures:
    sums = {name: round(sum(column), 9) for name, column in zip(_NUMBERS, zip(*rows, strict=True), strict=False)}
    return Figures.model_validate({**sums, "outcomes": Counter(outcomes)})


def _grouped(runs: Sequence[_Counted]) -> dict[tuple[Grouping, str], Figures]:
    having = defaultdict[tuple[Grouping, str], list[_Counted]](list)
    for run in runs:
        for key in run.rows:
            having[key].append(run)
    grouped: dict[tuple[Grouping, str], Figures] = {}
    for key, group in having.items():
        rows = [run.rows[key] for run in group]
        outcomes = [run.outcome for run in group]
        grouped[key] = _sum(rows, outcomes)
    return grouped


def _report(runs: Sequence[_Counted]) -> Report:
    report = Report(total=_sum((run.total for run in runs), (run.outcome for run in runs)))
    for (by, name), figures in _grouped(runs).items():
        report.by[by][name] = figures
    for (day, outcome), count in Counter((run.day, run.outcome) for run in runs).items():
        report.days.setdefault(day, {})[outcome] = count
    report.waivers = [waiver for run in runs for waiver in run.waivers]
    report.approvals = [approval for run in runs for approval in run.approvals]
    report.sort()
    return report


def _periods(runs: Sequence[_Counted]) -> tuple[int, tuple[Period, ...]]:
    """Equal spans of days, few enough to draw, with the empty ones kept."""
    if not runs:
        return 1, ()
    first = date.fromisoformat(min(run.day for run in runs))
    last = date.fromisoformat(max(run.day for run in runs))
    width = (last - first).days // _MOST_PERIODS + 1
    within = [list[_Counted]() for _ in range((last - first).days // width + 1)]
    for run in runs:
        within[(date.fromisoformat(run.day) - first).days // width].append(run)
    return width, tuple(_period(first + timedelta(index * width), some) for index, some in enumerate(within))


def _period(first: date, runs: Sequence[_Counted]) -> Period:
    work: dict[Grouping, dict[str, tuple[int, int]]] = {grouping: {} for grouping in CHARTED}
    for (grouping, name), row in _grouped(runs).items():
        if grouping in work and row.proposals:
            work[grouping][name] = (row.accepted, row.proposals)
    return Period(
        first_day=first.isoformat(),
        outcomes=Counter(run.outcome for run in runs),
        by=work,
    )
