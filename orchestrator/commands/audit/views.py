"""The report as cells of text, as CSV and as a page."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ....policies.audit.adherence import Figures, Grouping, Report
from ...reports.screen import printable

TONES = {"good": "Goal reached", "bad": "Not reached", "other": "Error, cancelled, waiting or review"}
_REACHED = ("reproduced", "fixed", "improved", "answered", "pass")
_MOST_PERIODS = 45
_NOT_OF_RULES = ("Work accepted", "Give-ups", "Tokens", "Cost")
WHOLE_RUNS = ("skill", "model", "command")  # each run is in one row, so its outcome is that row's


def _cost(row: Figures) -> str:
    if row.unpriced_calls and row.unpriced_calls == row.model_calls:
        return "unknown"
    amount = "<$0.01" if 0 < row.dollars < 0.005 else f"${row.dollars:,.2f}"
    return f"{amount}+" if row.unpriced_calls else amount


def _share(row: Figures) -> str:
    """Rounded down, so that 100% means all."""
    return f"{row.accepted * 100 // row.proposals}%" if row.proposals else "-"


COLUMNS: dict[str, Callable[[Figures], str]] = {
    "Runs": lambda row: f"{row.runs:,}",
    "Steps allowed": lambda row: f"{row.allowed:,}",
    "Steps refused": lambda row: f"{row.refused:,}",
    "Work accepted": _share,
    "Tool refusals": lambda row: f"{row.tool_refusals:,}",
    "Waivers": lambda row: f"{row.waivers:,}",
    "Give-ups": lambda row: f"{row.give_ups:,}",
    "Tokens": lambda row: f"{row.tokens:,}",
    "Cost": _cost,
}


def columns(grouping: Grouping) -> dict[str, Callable[[Figures], str]]:
    hidden = _NOT_OF_RULES if grouping == "rule" else ()
    return {name: cell for name, cell in COLUMNS.items() if name not in hidden}


def outcomes(row: Figures) -> list[str]:
    return [f"{count:,} {name}" for name, count in Counter(row.outcomes).most_common()]


def as_csv(report: Report, groupings: Sequence[Grouping]) -> str:
    names = sorted(report.total.outcomes)
    keys = [key for key in report.total.model_dump() if key != "outcomes"]
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["by", "name", *keys, *(_cell(f"outcome:{name}") for name in names)])
    rows = [(grouping, name, row) for grouping in groupings for name, row in report.by[grouping].items()]
    for grouping, name, row in [("total", "", report.total), *rows]:
        figures = (getattr(row, key) for key in keys)
        writer.writerow([grouping, _cell(name), *figures, *(row.outcomes.get(outcome, 0) for outcome in names)])
    return out.getvalue()


def _cell(text: str) -> str:
    """A spreadsheet runs what looks like a formula, and in many countries it starts a new cell at a semicolon."""
    parts: list[str] = []
    for part in " ".join(printable(text).split()).split(";"):
        is_formula = part.lstrip(' "').startswith(("=", "+", "-", "@"))
        parts.append(f"'{part}" if is_formula else part)
    return ";".join(parts)


@dataclass(frozen=True)
class _Bar:
    label: str
    parts: Mapping[str, int]  # by tone
    note: str = ""

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def as_html(report: Report, groupings: Sequence[Grouping]) -> str:
    from ...reports.pages import render

    days, periods = _periods(report.days)
    return render(
        "adherence.html",
        report=report,
        groupings=groupings,
        columns=columns,
        cells=COLUMNS,
        outcomes=outcomes,
        whole_run_groupings=WHOLE_RUNS,
        tones=TONES,
        period_days=days,
        periods=periods,
        endings=[_Bar(name, {tone_of(name): n}, f"{n:,}") for name, n in Counter(report.total.outcomes).most_common()],
        bars={grouping: _bars(grouping, report.by[grouping]) for grouping in groupings},
    )


def tone_of(outcome: str) -> str:
    if outcome in _REACHED:
        return "good"
    return "other" if outcome in ("error", "cancelled", "waiting", "review") else "bad"


def _bars(grouping: Grouping, rows: Mapping[str, Figures]) -> list[_Bar]:
    if grouping == "rule":
        bars: list[_Bar] = []
        for name, row in rows.items():
            parts = {"bad": row.refused, "warn": row.tool_refusals, "other": row.waivers}
            if total := sum(parts.values()):
                bars.append(_Bar(name, parts, f"{total:,}"))
        return sorted(bars, key=lambda bar: -bar.total)
    return [
        _Bar(name, {"good": x.accepted, "bad": x.proposals - x.accepted}, f"{x.accepted:,} of {x.proposals:,}")
        for name, x in rows.items()
        if x.proposals
    ]


def _periods(days: Mapping[str, Mapping[str, int]]) -> tuple[int, list[_Bar]]:
    """Equal spans of days, few enough to draw, with the empty ones kept."""
    dates = {date.fromisoformat(day): counts for day, counts in days.items()}
    if not dates:
        return 1, []
    first = min(dates)
    span = (max(dates) - min(dates)).days
    width = span // _MOST_PERIODS + 1
    sums = [Counter(dict.fromkeys(TONES, 0)) for _ in range(span // width + 1)]
    for day, counts in dates.items():
        for outcome, count in counts.items():
            sums[(day - first).days // width][tone_of(outcome)] += count
    return width, [_Bar((first + timedelta(index * width)).isoformat(), parts) for index, parts in enumerate(sums)]
