"""What the `audit` commands print and write."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Table

from ...policies.audit.adherence import GROUPINGS, Grouping, Report
from ...policies.audit.verify import Verification
from ...policies.errors import BadInput
from ...policies.text import suggestion
from ...policies.wording import counted
from ..commands.audit import views
from ..reports import approvals
from ..reports.screen import console, printable

STDOUT = Path("-")
_MOST_UNATTENDED = 20
_HEADLINES = {"chain": "damaged", "commits": "mismatch", "replay": "differs"}


def say(line: str, *, stderr: bool = False) -> None:
    """On one line, so that text from a log cannot pass for a line of ours."""
    console(stderr=stderr).print(_flat(line))


def write(target: Path, text: str) -> None:
    if target == STDOUT:
        sys.stdout.buffer.write(text.encode())
        return
    if target.suffix in (".jsonl", ".signatures"):
        raise BadInput(f"{target} is named like a log or its signatures, and could replace one.", "Give another name.")
    try:
        target.write_bytes(text.encode())
    except OSError as error:
        raise BadInput(f"Cannot write {target}: {error.strerror}.", "Give a file in a folder that exists.") from error
    say(f"wrote {target}", stderr=True)


def show_verification(found: Verification) -> None:
    if found.ok:
        state = "" if found.finished else " The run is paused or was cut off, and may go on."
        say(f"ok: {found.records} records, ending in {found.head}.{state}")
        if found.commits:
            say(f"commits: {', '.join(commit[:12] for commit in found.commits)}, as the log allowed")
        if found.replayed is not None:
            left_out = f"; {found.not_replayed} not replayed" if found.not_replayed else ""
            say(f"replayed: {found.replayed} answers, all as recorded{left_out}")
        if found.signed_by:
            say(f"signed by: {', '.join(found.signed_by)}")
    else:
        say(f"{_HEADLINES.get(found.failed or '', 'unverified')}: {found.problem}")
    for note in found.unchecked:
        say(f"not checked: {note}")


def groupings_among(names: Sequence[str] | None) -> list[Grouping]:
    asked = [name.strip() for given in names or GROUPINGS for name in given.split(",")]
    if unknown := [name for name in asked if name not in GROUPINGS]:
        raise BadInput(f"The report has no table by {unknown[0]!r}.", suggestion(unknown[0], GROUPINGS))
    return [grouping for grouping in GROUPINGS if grouping in asked]


def show_report(report: Report, groupings: Sequence[Grouping]) -> None:
    total = report.total
    out = console()
    if not total.runs:
        say("No run matches." if report.filters else "There are no runs to count.")
        return
    say(f"{counted(total.runs, 'run')}: {', '.join(views.outcomes(total))}")
    for grouping in groupings:
        table = _table(report, grouping)
        # Squeezed into a narrow terminal, a figure would lose digits.
        out.width = out.measure(table, options=out.options.update_width(1000)).maximum
        out.line()
        out.print(table)
        if grouping in views.WHOLE_RUNS:
            for name, row in report.by[grouping].items():
                out.print("  " + _flat(f"{name}: {', '.join(views.outcomes(row))}"), style="dim")
    if report.approvals:
        out.line()
        _show_approvals(report)
    if total.unpriced_calls:
        out.line()
        calls = counted(total.unpriced_calls, "model call has", "model calls have")
        say(f"{calls} no known price; a cost marked + leaves some out.")


def _show_approvals(report: Report) -> None:
    say(approvals.totals(report.approvals))
    unattended = [each for each in report.approvals if each.presence == "unattended"]
    for each in unattended[:_MOST_UNATTENDED]:
        console().print("  " + _flat(f"{each.run_id}: {approvals.sentence(each, each.finding)}")[:300])
    if rest := unattended[_MOST_UNATTENDED:]:
        console().print(f"  And {len(rest):,} more; --json has them all.")


def _table(report: Report, grouping: Grouping) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    table.add_column(grouping.capitalize(), max_width=32, overflow="fold")
    columns = views.columns(grouping)
    for name in columns:
        table.add_column(name.replace(" ", "\n").replace("-", "-\n"), justify="right")
    for name, row in report.by[grouping].items():
        table.add_row(_flat(name), *(cell(row) for cell in columns.values()))
    return table


def _flat(text: str) -> str:
    return " ".join(printable(text).split())
