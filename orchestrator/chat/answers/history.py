"""What an earlier run wrote, and why it was refused."""

import re
from pathlib import Path

from ....policies.audit.reader import event_of, records
from ....policies.events import Acted, Decided, Sealed, ToolCalled, Transition
from ....policies.wording import counted
from ...reports.timeline import tell
from ...runs.context import Context
from ...runs.store import RunFolder
from ..context import ChatContext
from ..facts import written
from ..facts.written import Written, WrittenTest
from ..intent import Intent
from ..query import run_query
from ..result import ChatResult, answered
from .lists import cut, in_a_line, more

_MOST_FAILURES = 5
_MOST_TESTS = 12
_MOST_STATEMENTS = 4  # of each test, unless one test is asked about
_ORDINAL = re.compile(r"\b(first|second|third|fourth|fifth|last) (?:one|test)\b")
_INDEXES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "last": -1}
_START = "Say `write tests for MODULE`, or describe a bug, to start one."


def last_run(chat: ChatContext, intent: Intent) -> ChatResult:
    """Of this conversation. If it has had none, of this repo; but other people's runs are not shown on a server."""
    conversation = chat.conversation
    own = [conversation.last_run, *(step.run_id for step in reversed(conversation.steps))]
    run_id = next((run for run in own if run and written.is_of_a_skill(run)), None)
    if run_id is None and conversation.last_run:
        reason = "I have written nothing in this conversation: its only runs have measured or checked."
        return answered(f"{reason} Ask `why?` for what the last one found. {_START}")
    elsewhere = "Nothing has run in this conversation, so this is the repo's last run. " if run_id is None else ""
    if run_id is None and not chat.remote_user:
        run_id = written.newest_run(chat.repository)
    if run_id is None:
        return answered(f"No run has been made here yet, so I have written nothing. {_START}")
    found = written.written(chat.repository, run_id)
    return run_query(chat, intent.text, lambda _: answered(elsewhere + _outcome(found), *_tests(found, intent.text)))


def _outcome(found: Written) -> str:
    told = f"Run {found.run_id} of {found.skill} ended `{found.outcome}`. {found.reason}"
    if not found.files:
        return f"{told} It delivered nothing. Ask `why?` for the refusals in its log."
    where = f"on the branch {found.branch}" if found.branch_exists else f"and its branch {found.branch} is gone"
    tests = f" It stands behind {counted(len(found.tests), 'test')}." if found.tests else ""
    return f"{told} It changed {in_a_line(found.files)}, {where}.{tests}"


def _tests(found: Written, text: str) -> list[str]:
    words = set(re.findall(r"\w+", text))
    asked = [test for test in found.tests if test.id.rpartition("::")[2] in words]
    if not asked and (ordinal := _ORDINAL.search(text.lower())):
        asked = list(found.tests[_INDEXES[ordinal[1]] :][:1])
    if asked:
        return [line for test in asked for line in _test(test, whole=True)]
    lines = [line for test in found.tests[:_MOST_TESTS] for line in _test(test, whole=False)]
    return [*lines, *more(len(found.tests) - _MOST_TESTS)]


def _test(test: WrittenTest, *, whole: bool) -> list[str]:
    steps = [f"runs    {step}" for step in (test.steps if whole else test.steps[-1:])]
    checks = [f"checks  {check}" for check in test.checks]
    lines = [*steps, *(checks if whole else cut(checks, _MOST_STATEMENTS))]
    if test.covers:
        lines.append(f"It reaches what no older test did: {in_a_line(test.covers, 2)}.")
    if test.kills:
        lines.append(f"It catches {counted(test.kills, 'planted fault')} that the older tests miss.")
    return [test.id, *(f"  {line}" for line in lines)]


def refusal(chat: ChatContext, intent: Intent) -> ChatResult:
    if (run_id := chat.conversation.last_run) is None:
        if turns := chat.conversation.turns:
            reason = "No run has been refused, and I know no more than my last answer says."
            return answered(f"{reason} Say `help` for what you can ask next.", turns[-1].reason[:500])
        return answered(f"Nothing has run in this conversation, so nothing was refused. {_START}")
    log = RunFolder.find(run_id).audit

    def find(context: Context) -> ChatResult:
        found, ending = _refusals(log)
        lines = [line for each in found[-_MOST_FAILURES:] for line in each]
        count = counted(len(found), "refusal or give-up", "refusals or give-ups") if found else "no refusal"
        return answered(f"The log of run {run_id} has {count}. {ending}".strip(), *lines)

    return run_query(chat, intent.text, find)


def _refusals(log: Path) -> tuple[list[list[str]], str]:
    found: list[list[str]] = []
    ending = ""
    for record in records(log):
        if record.kind not in ("decision", "transition", "tool-call", "action", "seal"):
            continue
        match event := event_of(log, record):
            case Decided(allowed=False):
                lines = [f"Record {record.seq}: the policy refused {event.phase or event.agent}."]
                for each in [finding for finding in event.findings if finding.blocks][:_MOST_FAILURES]:
                    lines.append(f"  [{each.rule}] {each.message}")
                    if each.remedy.strip():
                        lines.append(f"  {each.remedy}")
                    lines += [f"    {line}" for line in each.evidence.splitlines()[-6:]]
                found.append(lines)
            case Transition(allowed=False) | ToolCalled(refused_by=str()) | Acted(action="gave-up" | "sent-back"):
                line = tell(event)
                found.append([f"Record {record.seq}: {line.actor} {line.text}"])
            case Sealed():
                ending = f"It ended `{event.outcome}`. {event.reason}"
            case _:
                pass
    return found, ending
