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
from ...policies.findings import Finding
from ..runs.announcements import Announced
from ..runs.results import CheckResult, RunResult
from .timeline import Line, spend, tell

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SLOW_SECONDS = 2
_STYLES = {"plain": "", "quiet": "dim", "good": "green", "bad": "red"}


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


def show_run(result: RunResult, *, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    colour = {0: "green", 4: "yellow"}.get(result.exit_code, "red")
    show_fields(
        Text.assemble((result.outcome, f"bold {colour}"), f": {printable(result.reason)}"),
        [
            *(("test", test) for test in result.tests[:10]),
            ("test", f"and {len(result.tests) - 10} more" if result.tests[10:] else None),
            ("oracle", result.oracle),
            *(("suspect", f"{suspect.title} ({suspect.issue})") for suspect in result.suspects),
            ("report", result.strength.report if result.strength else None),
            *(("kept", path) for path in result.artifacts[:10]),
            ("branch", result.branch or "none"),
            ("request", result.pull_request),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("audit", f"redfirst audit show {result.run_id}" if result.branch else None),
            ("next", result.next_command),
        ],
    )


def show_check(result: CheckResult, *, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    for finding in result.findings:
        _show_finding(finding)
    waivable = [finding.id for finding in result.findings if finding.blocks and finding.waivable]
    if result.verdict == "review" and result.review_id:
        waivable = [result.review_id]
    colour = {"pass": "green", "review": "yellow"}.get(result.verdict, "red")
    show_fields(
        Text.assemble((result.verdict, f"bold {colour}"), f": {printable(result.reason)}"),
        [
            *(("red", test) for test in result.tests[:10]),
            ("spent", spend(result.usage)),
            *(("note", note) for note in result.notes),
            ("waive", f"add --allow {waivable[0]} --reason WHY, if it is intended" if waivable else None),
            ("audit", f"redfirst audit show {result.run_id}"),
        ],
    )


def _show_finding(finding: Finding) -> None:
    level = "waived" if finding.waived else finding.severity
    colour = {"error": "red", "note": "cyan"}.get(level, "yellow")
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    out = console()
    out.print(Text.assemble("\n", (level, f"bold {colour}"), f" {finding.id}  ", (printable(place), "dim")))
    out.print(Text(indent(printable(finding.message), "  ")))
    if finding.evidence:
        out.print(Text(indent(printable("\n".join(finding.evidence.split("\n")[-12:])), "    "), style="dim"))
    if finding.remedy and not finding.waived:
        out.print(Text(indent(printable(finding.remedy), "  ")))
