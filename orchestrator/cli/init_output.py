"""Shows what `init` found."""

from textwrap import indent

from rich.text import Text

from ..commands.init.result import FailureGroup, InitResult
from ..commands.init.save import as_toml
from ..reports.screen import console, printable, show_fields
from ..reports.timeline import spend

_MOST_GROUPS = 8


def show(result: InitResult) -> None:
    for group in result.causes[:_MOST_GROUPS]:
        _show_group(group, with_example=group is result.causes[0])
    hidden = len(result.causes) - _MOST_GROUPS
    source = f"  (from {result.command_source})" if result.command_source else ""
    show_fields(
        Text.assemble(
            (result.outcome, "bold red" if result.exit_code else "bold green"), f": {printable(result.reason)}"
        ),
        [
            ("command", result.command and result.command + source),
            ("tests", _counts(result)),
            ("more", f"{hidden} more causes; --json has them all" if hidden > 0 else None),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
        ],
    )
    if result.settings:
        heading = f"Saved in {result.written}:" if result.written else "Proposed settings; --write saves them:"
        console().print(Text(printable(f"\n{heading}\n{indent(as_toml(result.settings), '  ').rstrip()}")))


def _show_group(group: FailureGroup, *, with_example: bool) -> None:
    out = console()
    out.print(Text.assemble("\n", (f"{group.count} \N{MULTIPLICATION SIGN} ", "bold yellow"), printable(group.cause)))
    lines = group.example.strip().split("\n")[-8:] if with_example else []
    if group.tests != (".",):
        lines.insert(0, group.tests[0] + (f", and {group.count - 1} more" if group.count > 1 else ""))
    if lines:
        out.print(Text(indent(printable("\n".join(lines)), "    "), style="dim"))
    out.print(Text(f"  {printable(group.remedy)}"))


def _counts(result: InitResult) -> str:
    counts = {
        "passed": result.passed,
        "failed": result.failed,
        "could not start": result.errors,
        "skipped": result.skipped,
        "had no time": result.no_time,
    }
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)
