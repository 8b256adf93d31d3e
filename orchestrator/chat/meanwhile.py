"""A conversation's run can be answered or resumed elsewhere: on its page, or with a command. This catches up."""

from contextlib import suppress

from ...policies.audit.reader import records
from ...policies.errors import BadInput
from ..reports.approvals import sentences
from ..runs.results import RunResult
from ..runs.store import RunFolder
from .context import ChatContext
from .result import ChatResult
from .runs import remember


def catch_up(chat: ChatContext) -> ChatResult | None:
    """Returns the last run's new result, if it now waits for an answer to something that this chat has not shown."""
    conversation = chat.conversation
    unseen = None
    for run_id, head in list(conversation.paused.items()):
        with suppress(BadInput):  # it was pruned, or is at work and has no result yet
            folder = RunFolder.find(run_id)
            result = folder.load("result", RunResult)
            if result.audit_head != head:
                shown = _take_in(chat, result, had_branch=_had_branch(folder, head))
                answers = [f"{told[0].upper()}{told[1:].rstrip('.')}." for told in sentences(result.approvals)[-1:]]
                state = "cancelled" if result.cancelled_by else result.outcome
                chat.say(" ".join([f"Run {run_id} went on elsewhere, and is now `{state}`.", *answers]))
                if run_id == conversation.last_run and result.outcome == "waiting":
                    unseen = shown
    return unseen


def _take_in(chat: ChatContext, result: RunResult, *, had_branch: bool) -> ChatResult:
    """The run keeps its place in the conversation, and one that was undone does not come back."""
    conversation = chat.conversation
    places = [step.run_id for step in conversation.steps]
    last_run = conversation.last_run
    if not had_branch and last_run == result.run_id:
        places.append(result.run_id or "")
    shown = remember(chat, result)
    steps = {step.run_id: step for step in conversation.steps}
    conversation.steps = [steps[run_id] for run_id in places if run_id in steps]
    conversation.last_run = last_run
    return shown


def _had_branch(folder: RunFolder, head: str) -> bool:
    for record in records(folder.audit):
        if record.kind == "delivery":
            return True
        if record.hash == head:
            break
    return False
