"""The bars of the Adherence page, and the address of the runs behind each of its figures."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlencode

from ...policies.audit.adherence import Figures, Grouping
from ..commands.audit.selection import GOALS
from ..commands.audit.views import TONES, tone_of
from .stores import Filters
from .trends import Adherence, Period, Span

# For each column of figures: what a run has if it adds to that figure, and the field that says whether any does.
COLUMNS = {
    "Runs": ("", "runs"),
    "Work accepted": ("work", "proposals"),
    "Steps refused": ("refused-step", "refused"),
    "Tool refusals": ("refused-tool", "tool_refusals"),
    "Waivers": ("waiver", "waivers"),
    "Give-ups": ("give-up", "give_ups"),
    "Cost": ("model-call", "model_calls"),
}
_OBJECTIONS = {"bad": "Steps refused", "warn": "Tool refusals", "other": "Waivers"}


@dataclass(frozen=True)
class Bar:
    """As the macros of charts.html take it."""

    label: str
    parts: dict[str, int]
    link: str
    links: dict[str, str]
    note: str = ""

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def list_address(filters: Filters, **changes: object) -> str:
    """The first page, unless the changes name another."""
    given = filters.model_dump(exclude_defaults=True) | {"offset": 0} | changes
    query = urlencode({name: value for name, value in given.items() if value}, errors="replace")
    return f"/?{query}".rstrip("?")


@dataclass(frozen=True)
class Charts:
    span: Span
    found: Adherence
    outcomes = TONES
    objections = _OBJECTIONS

    def link(self, row: dict[str, str] | None = None, **narrower: str) -> str:
        """To those of the page's runs that pass these filters too."""
        asked = {name: value for name, value in {**(row or {}), **narrower}.items() if value}
        filters = Filters(since=self.span.earliest or "", skill=self.span.skill, model=self.span.model)
        if not (filters.model or asked.keys() - {"skill"}):
            asked["having"] = "whole-log"  # a plain list also has the runs that are not counted
        return list_address(filters, **asked)

    def column_link(self, column: str, row: dict[str, str] | None = None) -> str:
        return self.link(row, having=COLUMNS[column][0])

    def counts_any(self, column: str, figures: Figures) -> bool:
        return bool(getattr(figures, COLUMNS[column][1]))

    def rows(self, grouping: Grouping) -> list[tuple[str, Figures]]:
        """The most work first. A node of the graph that only passed the run on is no agent worth a row."""
        rows = list(self.found.report.by[grouping].items())
        if grouping == "agent":
            doings = COLUMNS.keys() - {"Runs"}
            rows = [(name, row) for name, row in rows if any(self.counts_any(column, row) for column in doings)]
        return sorted(rows, key=lambda named: -named[1].proposals)

    def days_of(self, period: Period) -> str:
        first, last = period.first_day, period.last_day
        return first if first == last else f"{first}..{last}"

    def periods(self) -> list[Bar]:
        bars: list[Bar] = []
        for period in self.found.periods:
            began = self.days_of(period)
            tones = Counter(map(tone_of, Counter(period.outcomes).elements()))
            links = {tone: self.link(began=began, having=GOALS[tone]) for tone in TONES}
            bars.append(Bar(period.first_day, {tone: tones[tone] for tone in TONES}, self.link(began=began), links))
        return bars

    def rules(self) -> list[Bar]:
        bars: list[Bar] = []
        for rule, row in self.found.report.by["rule"].items():
            parts = {tone: getattr(row, COLUMNS[column][1]) for tone, column in _OBJECTIONS.items()}
            links = {tone: self.column_link(column, {"rule": rule}) for tone, column in _OBJECTIONS.items()}
            if total := sum(parts.values()):
                bars.append(Bar(rule, parts, self.link(rule=rule, having="objection"), links, f"{total:,}"))
        return sorted(bars, key=lambda bar: -bar.total)
