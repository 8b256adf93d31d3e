"""What has become of a chat's runs since it last heard of them."""

from collections.abc import Sequence
from contextlib import suppress

from ...policies.errors import BadInput
from ..reports.approvals import sentences
from ..reports.next_steps import can_go_on
from ..runs.results import RunResult
from .chats import Sequel, Transcript, Turn
from .stores import ACTIVE, Store


def sequels_of(store: Store, turns: list[Turn]) -> dict[int, Sequel]:
    """By the number of the last turn that told of each run."""
    at_work = turns[-1].run_id if turns and not turns[-1].result else None  # the chat itself is going on with it
    found: dict[int, Sequel] = {}
    for number, told in _left_paused(turns):
        if told.run_id and told.run_id != at_work:
            with suppress(BadInput):  # it was pruned
                if sequel := _sequel(store, told.run_id, told):
                    found[number] = sequel
    return found


def follows_a_run(transcript: Transcript) -> bool:
    """Whether one of its runs may still go on elsewhere."""
    for number, told in _left_paused(transcript.turns):
        result = transcript.sequels[number].result if number in transcript.sequels else told
        if result is None or can_go_on(result):
            return True
    return False


def _left_paused(turns: Sequence[Turn]) -> list[tuple[int, RunResult]]:
    last: dict[str | None, tuple[int, RunResult]] = {}
    for number, turn in enumerate(turns):
        if turn.result:
            last[turn.result.run_id] = number, turn.result
    return [(number, result) for number, result in last.values() if can_go_on(result)]


def _sequel(store: Store, run_id: str, told: RunResult) -> Sequel | None:
    run = store.run(run_id)
    folder = store.folder(run_id)
    if run.status in ACTIVE or not folder.has("result"):
        return Sequel(run=run)
    result = folder.load("result", RunResult)
    if result.audit_head == told.audit_head:
        return None
    return Sequel(run=run, answers=tuple(sentences(result.approvals[len(told.approvals) :])), result=result)
