"""The terminal. Text from repos, issues and models reaches it only as text: no markup, no escape codes."""

import json
import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from textwrap import indent

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.events import Event, ModelCalled, ScriptRan, Sealed, TestsRan, Transition
from ...policies.gates.accounts import Account
from ...policies.wording import counted
from ..runs.announcements import Announced
from ..runs.results import CheckResult, RunResult
from .approvals import sentences
from .edits import Item, Report, diff_of, left_out, one_line, place_of, report_of, status_of
from .next_steps import Step, steps_of
from .timeline import Line, spend, tell

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SLOW_SECONDS = 2
_MOST_ITEMS = 30
_MOST_HOLDING = 10
_MOST_LEFT = 8
_STYLES = {"plain": "", "quiet": "dim", "good": "green", "bad": "red"}
_STEPS: dict[Step, str] = {  # the others are in the result's `next_command`
    "bring-fix": "to fix it too, give --patch FILE or --model PROVIDER:NAME",
    "use-model": "give --model PROVIDER:NAME; a model can work from prose and read the code",
}


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def styled(line: Line, *, most: int = 300) -> Text:
    text = " ".join(line.text.split())
    if len(text) > most:
        text = f"{text[: most - 1]}…"
    return Text.assemble((f"{printable(line.actor):<12}", "bold"), (printable(text), _STYLES[line.tone]))


class Display:
    """Prints what matters as it happens; on a terminal, a last line shows what is running, and the spend."""

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._redactor = Redactor(os.environ)
        self._spinner = Spinner("dots", Text("starting"))
        self._at = "working"

    @contextmanager
    def live(self) -> Generator["Display"]:
        with Live(self._spinner, console=self._console, transient=True, redirect_stdout=False):
            yield self

    def __call__(self, event: Event, usage: Usage) -> None:
        if isinstance(event, Transition):
            self._at = f"{event.phase} · {event.target}" if event.phase else event.target
        line = tell(event)
        line = Line(line.actor, self._redactor.text(line.text), line.tone)
        doing = printable(line.text) if isinstance(event, Announced) else self._at
        self._spinner.update(text=Text(f"{doing} · {spend(usage)}", style="cyan"))
        if self._is_shown(event, line):
            self._console.print(styled(line))

    def _is_shown(self, event: Event, line: Line) -> bool:
        if line.tone != "quiet":
            return not isinstance(event, Sealed)
        if not self._console.is_terminal:  # with no live line, whatever is slow would be silence
            return isinstance(event, Announced | TestsRan | ScriptRan | ModelCalled)
        return isinstance(event, TestsRan) or (isinstance(event, ScriptRan) and event.seconds >= _SLOW_SECONDS)


def show_fields(headline: Text, fields: list[tuple[str, str | None]]) -> None:
    out = console()
    out.print(Text("\n") + headline)
    for name, value in fields:
        if value:
            out.print(Text.assemble((f"  {name:<8}", "dim"), printable(value)))


def green_fields(result: RunResult) -> list[tuple[str, str | None]]:
    """A run that is `fixed` has said so already."""
    seen = {"trial-fix": "seen, with a trial fix", "history": "seen, on an earlier commit"}
    green = "not seen" if result.seen_green is False else seen.get(result.seen_green_by or "")
    return [("green", green), ("broke", result.broken_by)]


def approval_fields(result: RunResult | CheckResult) -> list[tuple[str, str | None]]:
    return [("answer", one_line(told, 400)) for told in sentences(result.approvals)]


def show_run(result: RunResult, *, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    report = report_of(result.findings, result.edits)
    _show_report(report)
    show_what_is_left(result)
    reason = result.reason
    if result.findings:  # it goes on to quote them, for readers that show no report
        reason = reason.partition(f" [{result.findings[0].id}]")[0]
    colour = {0: "green", 4: "yellow"}.get(result.exit_code, "red")
    show_fields(
        Text.assemble(
            ("cancelled" if result.cancelled_by else result.outcome, f"bold {colour}"), f": {printable(reason)}"
        ),
        [
            ("change", report.summary),
            *(("test", test) for test in result.tests[:10]),
            ("test", f"and {len(result.tests) - 10} more" if result.tests[10:] else None),
            ("oracle", result.oracle),
            *green_fields(result),
            *(("suspect", f"{suspect.title} ({suspect.issue})") for suspect in result.suspects),
            ("report", result.strength.report if result.strength else None),
            *(("kept", path) for path in result.artifacts[:10]),
            *approval_fields(result),
            ("branch", result.branch or "none"),
            ("request", result.pull_request),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("audit", f"redfirst audit show {result.run_id}" if result.branch else None),
            ("next", result.next_command),
            *(("next", _STEPS.get(step)) for step in steps_of(result)),
        ],
    )


def show_what_is_left(result: RunResult) -> None:
    """Of the mutants, only those that tests run: the others are in code that lacks a test."""
    out = console()
    survived = [each for each in result.survivors if each.status == "survived"]
    for mutant in survived[:_MOST_LEFT]:
        place = printable(f"{mutant.path}:{mutant.line}  {mutant.function}".rstrip())
        out.print(Text.assemble("\n", ("survived ", "bold yellow"), place))
        for line in mutant.diff.split("\n")[:_MOST_LEFT]:
            out.print(_indented(line, 2, "green" if line.startswith("+") else "red"))
    if result.untested:
        out.print()
    for each in result.untested[:_MOST_LEFT]:
        told = f"{each.path}:{each.line}  {each.function}: {one_line(each.reason)}"
        out.print(Text.assemble(("no test  ", "bold yellow"), printable(told)))
    hidden = {"surviving mutant": survived[_MOST_LEFT:], "function": result.untested[_MOST_LEFT:]}
    if more := [counted(len(rest), f"more {what}") for what, rest in hidden.items() if rest]:
        where = "The report lists" if result.strength else "--json lists"
        out.print(Text(f"\n{where} {' and '.join(more)}."))


def show_check(result: CheckResult, *, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    report = report_of(result.findings, result.edits)
    _show_report(report)
    waivable = [finding.id for finding in result.findings if finding.blocks and finding.waivable]
    if result.verdict == "review" and result.review_id:
        waivable = [result.review_id]
    colour = {"pass": "green", "review": "yellow"}.get(result.verdict, "red")
    show_fields(
        Text.assemble((result.verdict, f"bold {colour}"), f": {printable(result.reason)}"),
        [
            ("change", report.summary),
            *(("red", test) for test in result.tests[:10]),
            *approval_fields(result),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("waive", f"add --allow {waivable[0]} --reason WHY, if it is intended" if waivable else None),
            ("audit", f"redfirst audit show {result.run_id}"),
        ],
    )


def _show_report(report: Report) -> None:
    out = console()
    remedies: set[str] = set()
    for item in report.items[:_MOST_ITEMS]:
        out.print(Text("\n").join(_item_lines(item)))
        if item.remedy and item.remedy not in remedies:
            out.print(_indented(item.remedy, 2))
            remedies.add(item.remedy)
    if report.items[_MOST_ITEMS:]:
        out.print(Text(f"\n{left_out(report.items[_MOST_ITEMS:])}"))
    if report.holding:
        out.print()
    for edit in report.holding[:_MOST_HOLDING]:
        place = f"  {printable(place_of(edit))}  "
        out.print(Text.assemble((status_of(edit), "green"), (place, "dim"), printable(one_line(edit.evidence))))
        for line in _diff_lines(edit, most=1):
            out.print(line)
    if rest := report.holding[_MOST_HOLDING:]:
        out.print(Text(f"And {counted(len(rest), 'more edit holds', 'more edits hold')}."))


def _item_lines(item: Item) -> list[Text]:
    colour = {"error": "red", "note": "cyan"}.get(item.level, "yellow")
    title = Text("\n")
    if item.findings:
        title.append(item.level, f"bold {colour}")
        title.append(f" {' '.join(finding.id for finding in item.findings)}  ")
    if item.edit:
        title.append(f"{status_of(item.edit)}  ", colour)
    title.append(printable(item.place), "dim")
    lines = [title]
    if item.edit:
        lines += _diff_lines(item.edit, most=12)
    lines.append(_indented(item.message, 2))
    for name, value in item.results:
        lines.append(Text.assemble((f"    {name:<7}", "dim"), _indented(value[:1000], 11)[11:]))
    if item.evidence and item.level == "review":  # the answer depends on it
        lines.append(_indented(item.evidence[:6000], 4))
    elif item.evidence:
        lines.append(_indented("\n".join(item.evidence.split("\n")[-12:]), 4, "dim"))
    if item.test:
        lines += [Text("  A test that pins the new result:"), _indented(item.test, 4)]
    return lines


def _diff_lines(edit: Account, most: int) -> list[Text]:
    return [_indented(line, 2, "green" if line.startswith("+") else "red") for line in diff_of(edit, most)]


def _indented(text: str, width: int, style: str = "") -> Text:
    return Text(indent(printable(text), " " * width, lambda _: True), style=style)
