"""Tools that read earlier runs of this repo. They run nothing."""

from typing import Literal

from pydantic import Field

from ....agents.llm.render import clip
from ....policies.audit.reader import event_of, records
from ....policies.events import Acted, ApprovalRefused, Decided, Event, ModelCalled, ToolCalled, Transition
from ...reports.timeline import tell
from ...runs.order import Order
from ...runs.results import RunResult
from ...runs.store import RunFolder
from ...runs.summaries import list_runs, summarise
from ..context import ChatContext
from ..facts import written
from ..result import of_run, summary
from ..runs import proposed_diff
from .exchange import ChatTool, Exchange
from .measure import listed

_LONGEST = 16_000  # characters
_NO_WORK = "That run is a check or a measurement, or has no result yet. Read its result or its log."


class ListRuns(ChatTool):
    """List this repo's latest runs and checks, of any conversation or command, the newest first."""

    name = "list_runs"
    effect = "looks"

    def use(self, exchange: Exchange) -> str:
        lines: list[str] = []
        for run in list_runs(repo=exchange.chat.repository.path, limit=200).runs:
            if run.outcome != "answered" and run.run_id != exchange.context.folder.id:
                state = f"{run.status}, {run.outcome}" if run.outcome else run.status
                lines.append(f"{run.run_id}  {run.skill or run.command}  {state}  {run.title or ''}")
        exchange.evidence.append("listed the repo's runs")
        return "\n".join(listed("Runs", lines, 30)) or "This repo has had no run or check."


class ReadRun(ChatTool):
    """Read an earlier run: its result; the tests that it wrote, with what each does and checks; its diff; what was
    refused or given up in it, and why; or its log."""

    name = "read_run"
    effect = "looks"

    run: str = Field(description="Its id")
    part: Literal["result", "tests", "diff", "refusals", "log"] = "result"

    def use(self, exchange: Exchange) -> str:
        folder = RunFolder.find(self.run)
        exchange.chat.say(f"Reading the {self.part} of run {folder.id}.")
        match self.part:
            case "result":
                found = _result(folder)
            case "tests":
                found = _tests(exchange.chat, folder)
            case "diff":
                found = _diff(exchange.chat, folder)
            case "refusals" | "log":
                found = _log(folder, only_refusals=self.part == "refusals")
        exchange.evidence.append(f"read the {self.part} of run {folder.id}")
        return clip(found, _LONGEST)


def _result(folder: RunFolder) -> str:
    now = summarise(folder)
    if not written.is_of_a_skill(folder.id):
        return f"Run {folder.id} is {now.status}. {now.outcome or ''} {now.reason or ''}".strip()
    asked = clip(folder.load("order", Order).issue.text, 3000)
    return f"It is {now.status}. {summary(of_run(folder.load('result', RunResult)))}\nIt was asked:\n{asked}"


def _tests(chat: ChatContext, folder: RunFolder) -> str:
    if not written.is_of_a_skill(folder.id):
        return _NO_WORK
    lines: list[str] = []
    for test in written.written(chat.repository, folder.id).tests:
        lines += [test.id, *(f"  does: {step}" for step in test.steps), *(f"  checks: {each}" for each in test.checks)]
        if test.covers:
            lines.append(f"  is the first to reach: {' '.join(test.covers[:20])}")
        if test.kills:
            lines.append(f"  mutants that it is the first to catch: {test.kills}")
    return "\n".join(lines) or "It delivered no test. Its refusals may say why."


def _diff(chat: ChatContext, folder: RunFolder) -> str:
    if not written.is_of_a_skill(folder.id):
        return _NO_WORK
    result = folder.load("result", RunResult)
    tip = chat.repository.branch_tip(result.branch) if result.branch else None
    parts: list[str] = []
    if tip:
        parts.append(f"On {result.branch}:\n{chat.diff(folder.load('order', Order).base, tip)}")
    elif result.branch:
        parts.append(f"Its branch {result.branch} has been deleted.")
    if (result.outcome == "waiting" or not tip) and (last := proposed_diff(folder.audit)):
        parts.append(f"Its last proposal, which is on no branch:\n{last}")
    return "\n".join(parts) or "It changed nothing."


def _log(folder: RunFolder, *, only_refusals: bool) -> str:
    lines: list[str] = []
    for record in records(folder.audit):
        event = event_of(folder.audit, record)
        refused = _is_refusal(event)
        if refused or not (only_refusals or isinstance(event, ModelCalled | Transition)):
            line = tell(event)
            lines.append(f"Record {record.seq}: {line.actor} {clip(line.text, 600)}")
        if refused and only_refusals and isinstance(event, Decided):
            for finding in [each for each in event.findings if each.blocks][:5]:
                lines.append(f"  [{finding.rule}] {finding.message} {finding.remedy}\n{clip(finding.evidence, 800)}")
    return "\n".join(lines) or "Nothing was refused or given up."


def _is_refusal(event: Event) -> bool:
    match event:
        case Decided(allowed=False) | Transition(allowed=False) | ToolCalled(refused_by=str()) | ApprovalRefused():
            return True
        case Acted(action="gave-up" | "sent-back" | "disputed"):
            return True
        case _:
            return False
