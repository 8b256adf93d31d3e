"""Cases and long work, on the terminal."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import contextmanager
from textwrap import indent
from time import monotonic
from typing import TYPE_CHECKING, NoReturn

from typer import Exit

if TYPE_CHECKING:
    from ....agents.cases.schema import Case
    from ...commands.cases.results import CasesResult

_QUIET_SECONDS = 30


def show_case(case: Case) -> None:
    from rich.text import Text

    from ....agents.cases.flags import examples_of, flags_of
    from ...reports.screen import console, printable

    out = console()
    out.print(Text.assemble("\n", (printable(case.id), "bold cyan"), "  ", (printable(case.summary), "bold")))
    fields = [("module", case.module)]
    if case.requirement != case.summary:
        fields.append(("covers", case.requirement))
    fields += [("priority", case.priority), ("about", case.description), ("given", case.preconditions)]
    for number, step in enumerate(case.steps, start=1):
        fields += [(f"step {number}", step.action), ("  data", step.data), ("  expect", step.expected)]
    fields += [("drew on", ", ".join(examples_of(case))), *(("flag", flag) for flag in flags_of(case))]
    for name, text in fields:
        if text:
            words = indent(printable(text), " " * 12).lstrip()
            out.print(Text.assemble((f"  {name:<10}", "dim"), (words, "yellow" if name == "flag" else "")))


def finish(result: CasesResult, *, as_json: bool, then: str | None = None) -> NoReturn:
    from rich.text import Text

    from ...reports.screen import print_json, printable, show_fields

    if as_json:
        print_json(result.model_dump(mode="json"))
        raise Exit(result.exit_code)
    for case in result.cases:
        show_case(case)
    show_fields(
        Text(printable(result.reason), "bold red" if result.outcome == "error" else "bold"),
        [
            *(("no case", f"{each.requirement}: {each.reason}") for each in result.uncovered),
            ("by", result.backend),
            *(("note", note) for note in result.notes),
            ("audit", result.run_id and f"redfirst audit show {result.run_id}"),
            ("next", then),
        ],
    )
    raise Exit(result.exit_code)


@contextmanager
def progress_bar(first: str) -> Generator[Callable[[str, int, int], None]]:
    """With the time left. Where there is no terminal, a line now and then."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    from ...reports.screen import console

    out = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=out, transient=True, speed_estimate_period=600, disable=not out.is_terminal)
    task = bar.add_task(first, total=None)
    stage = ""
    printed = 0.0

    def report(what: str, done: int, total: int) -> None:
        nonlocal stage, printed
        if what.partition(",")[0] != stage:  # also on resuming, or the steps of last time would count as speed
            stage, printed = what.partition(",")[0], 0.0
            bar.reset(task, total=total, completed=done)
        bar.update(task, description=what, completed=done)
        if not out.is_terminal and (not printed or monotonic() - printed > _QUIET_SECONDS):
            left = bar.tasks[0].time_remaining
            printed = monotonic()
            out.print(f"{what}: {done} of {total}" + (f", about {left / 60:.0f} min left" if left else ""))

    with bar:
        yield report
