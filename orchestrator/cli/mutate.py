"""`mutate`."""

from __future__ import annotations

import shlex
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from . import options

if TYPE_CHECKING:
    from ..runs.results import MutateResult

_MOST_SHOWN = 40


@options.with_settings(*options.ENDPOINT, *options.ENVIRONMENT, "all_tests")
def mutate(
    repo: Annotated[str, Argument(help="A git repository, or its URL.")],
    target: Annotated[str, Option(metavar="PATH", help="A source file or folder, from the top of the repo.")],
    diff: Annotated[str | None, Option(metavar="REV", help="Mutate only the lines changed since this.")] = None,
    budget: Annotated[float | None, Option(metavar="SECONDS", help="Stop then, with a random sample.")] = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Plant small faults in the source, and list those that no test notices. Needs no model."""
    from ..commands import mutate as mutating
    from ..reports.screen import Display, print_json
    from ..trackers import clones

    with Display().live() as display:
        result = mutating.mutate(
            clones.local(repo), target=target, diff=diff, budget=budget, flags=flags, listener=display
        )
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        _show(result, shlex.join(["redfirst", "strengthen", clones.without_user(repo), "--target", target]))
    raise Exit(result.exit_code)


def _show(result: MutateResult, strengthen: str) -> None:
    from rich.text import Text

    from ..reports.screen import console, printable, show_fields
    from ..reports.timeline import spend

    out = console()
    survived = [each for each in result.survivors if each.status == "survived"]
    for each in survived[:_MOST_SHOWN]:
        place = printable(f"{each.path}:{each.line}  {each.function}".rstrip())
        out.print(Text.assemble("\n", ("survived ", "bold yellow"), place))
        for line in indent(printable(each.diff), "  ").split("\n"):
            out.print(Text(line, style="red" if line.startswith("  -") else "green"))
    uncovered: dict[str, set[int]] = {}
    for each in result.survivors:
        if each.status == "uncovered":
            uncovered.setdefault(each.path, set()).add(each.line)
    hidden = len(survived) - _MOST_SHOWN
    show_fields(
        Text.assemble((result.outcome, "bold red" if result.exit_code else "bold"), f": {printable(result.reason)}"),
        [
            *(("not run", f"{path}: {_ranges(lines)}") for path, lines in uncovered.items()),
            ("more", f"{hidden} survivors are not shown; --json has them all" if hidden > 0 else None),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("audit", f"redfirst audit show {result.run_id}"),
            ("next", strengthen if result.survivors else None),
        ],
    )


def _ranges(lines: set[int]) -> str:
    firsts = sorted(line for line in lines if line - 1 not in lines)
    lasts = sorted(line for line in lines if line + 1 not in lines)
    ranges: list[str] = []
    for first, last in zip(firsts, lasts, strict=True):
        ranges.append(str(first) if first == last else f"{first}-{last}")
    return ", ".join(ranges)
