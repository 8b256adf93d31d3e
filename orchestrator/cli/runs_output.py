"""Shows a list of runs."""

from pathlib import PurePath

from rich.text import Text

from ...policies.audit.steps import Step
from ...policies.wording import counted
from ..queue.model import TeamRuns
from ..reports.screen import console, printable
from ..reports.steps import headline
from ..runs.results import RunList

_COLOURS = {"running": "cyan", "waiting": "yellow", "interrupted": "red", "set-aside": "red", "abandoned": "dim"}
_MOST_STEPS = 5


def show_runs(found: RunList | TeamRuns, *, filtered: bool) -> None:
    out = console()
    for run in found.runs:
        about = _one_line(f"{PurePath(run.repo or '?').name}: {run.title or run.command}")
        state = (f"  {run.status:<13}", _COLOURS.get(run.status, ""))
        out.print(Text.assemble(run.run_id, state, f"{printable(run.outcome or '-'):<16}", about[:80]))
        if run.status == "set-aside":
            out.print(Text(f"  {printable(run.reason or '')}", style="dim"))
        steps = found.matches.get(run.run_id, ())
        for step in steps[:_MOST_STEPS]:
            out.print(_line(step))
        if len(steps) > _MOST_STEPS:
            out.print(Text(f"  And {len(steps) - _MOST_STEPS} more; --json has them all.", style="dim"))
    if not found.runs:
        out.print("No run matches." if filtered else "There are no runs yet.")
    if more := found.total - len(found.runs):
        out.print(f"And {more} older; --limit 0 shows all.")
    if found.left_out:
        logs = counted(found.left_out, "log is", "logs are")
        out.print(f"{logs} damaged or unfinished, and left out; `redfirst audit report` says why.")
    commands = [f"redfirst audit show {name} --record {steps[0].record}" for name, steps in found.matches.items()]
    commands += [run.next_command for run in found.runs if run.next_command]
    if commands:
        out.print(Text.assemble(("\nnext  ", "dim"), commands[0]))


def _line(step: Step) -> Text:
    return Text.assemble(f"  record {step.record}: {_one_line(headline(step))} ", (_one_line(step.reason), "dim"))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
