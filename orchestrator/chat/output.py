"""A result on the screen."""

from collections.abc import Sequence

from rich.text import Text

from ..reports.next_steps import Step, steps_of
from ..reports.screen import approval_fields, console, green_fields, printable, show_fields, show_what_is_left
from ..reports.timeline import spend
from .conversation import Proposal
from .result import ChatResult

_MOST_DIFF_LINES = 120
_STEPS: dict[Step, str] = {
    "approve": "say `approve` or `reject`",
    "resume": "say `resume` to go on with it",
    "fix": "say `fix it`",
    "bring-fix": "say `fix it with FILE.patch`, or paste a diff",
    "use-model": "start the chat with --model PROVIDER:NAME; a model can work from prose and read the code",
    "explain": "ask `why was that refused?`",
}
_DIFF_STYLES = (("diff ", "bold"), ("+++", "bold"), ("---", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))


def show(result: ChatResult) -> None:
    for earlier in result.earlier:
        _show_result(earlier)
    if result.act == "talk" and result.outcome != "error":
        _show_talk(result)
    else:
        _show_result(result)
    show_proposals(result.proposals, result.question if result.act == "talk" else None)


def show_proposals(proposals: Sequence[Proposal], question: str | None = None) -> None:
    """Each request is shown whole, since a `yes` is to all of it."""
    out = console()
    for number, proposal in enumerate(proposals, 1):
        out.print(Text(printable(f"\nProposal {number}: {proposal.summary}"), style="bold"))
        for line in proposal.request.splitlines():
            out.print(Text(f"  | {printable(line)}"))
    if proposals:
        out.print(Text(question or "That has not started. Say `yes` to start it, or `no`.", style="yellow"))


def _show_talk(result: ChatResult) -> None:
    """The bar sets the model's words apart, so that they cannot pass for a result of redfirst's."""
    out = console()
    for line in result.reason.splitlines():
        out.print(Text.assemble(("│ ", "dim"), printable(line)))
    for line in (*result.details, *result.notes, f"{spend(result.usage)}; redfirst audit show {result.run_id}"):
        out.print(Text(f"  {printable(' '.join(line.split()))}", style="dim"))


def _show_result(result: ChatResult) -> None:
    out = console()
    _show_diff(result.diff, whole=result.act == "diff" or result.exit_code == 4)
    if result.question:
        out.print(Text(printable(result.question), style="yellow"))
        for number, option in enumerate(result.options, 1):
            out.print(Text(f"  {number}. {printable(option)}"))
        for note in result.notes:
            out.print(Text(f"  {printable(note)}", style="dim"))
        return
    colour = {0: "green", 4: "yellow"}.get(result.exit_code, "red")
    if result.run_id is None or result.outcome == "answered":
        out.print(Text(printable(result.reason), style="red" if result.exit_code else ""))
        for line in (*result.details, *(f"[{each.id}] {each.message}" for each in result.findings), *result.notes):
            out.print(Text(f"  {printable(line)}"))
        if result.run_id:
            out.print(Text(f"  redfirst audit show {result.run_id}", style="dim"))
        return
    show_what_is_left(result)
    show_fields(
        Text.assemble((result.outcome, f"bold {colour}"), f": {printable(result.reason)}"),
        [
            *(("test", test) for test in result.tests[:10]),
            ("test", f"and {len(result.tests) - 10} more" if result.tests[10:] else None),
            ("oracle", result.oracle),
            *green_fields(result),
            *(("suspect", f"{suspect.title} ({suspect.issue})") for suspect in result.suspects),
            ("report", result.strength.report if result.strength else None),
            *approval_fields(result),
            ("branch", result.branch),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("audit", f"redfirst audit show {result.run_id}"),
            *(("next", words) for words in _next(result)),
        ],
    )


def _next(result: ChatResult) -> list[str]:
    return [_STEPS[step] for step in steps_of(result) if step in _STEPS]


def _show_diff(diff: str, *, whole: bool) -> None:
    lines = [line for line in diff.split("\n")[:-1] if not line.startswith("index ")]
    out = console()
    for line in lines if whole else lines[:_MOST_DIFF_LINES]:
        style = next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")
        out.print(Text(printable(line.removesuffix("\r")), style=style))
    if not whole and lines[_MOST_DIFF_LINES:]:
        out.print(Text(f"And {len(lines) - _MOST_DIFF_LINES} more lines; /diff shows all.", style="dim"))
