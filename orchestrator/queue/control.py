"""What a person can do to a run. None of it needs a worker."""

import json
import secrets
import zlib
from contextlib import suppress

from ...policies.approvals import Actor
from ...policies.audit.log import sealing_line
from ...policies.audit.records import GENESIS
from ...policies.events import Answered, Sealed
from ..runs.results import RunResult
from .errors import WrongState
from .mirrors import RESULT
from .model import ENDED, Card, Status
from .store import Board, Pipe, changed, index, key, released


def answer(board: Board, run_id: str, said: Answered) -> Card:
    def change(pipe: Pipe) -> Card:
        card = board.card(pipe, run_id)
        if card.status != "waiting":
            raise WrongState(f"Run {run_id} is {card.status}, and not waiting for an answer.", "See `redfirst runs`.")
        return _queue_again(board, pipe, card, "approved" if said.approved else "rejected", answer=said)

    return board.atomically([key(run_id)], change)


def resume(board: Board, run_id: str, by: Actor) -> Card:
    def change(pipe: Pipe) -> Card:
        card = board.card(pipe, run_id)
        if card.status != "set-aside":
            cause = f"Run {run_id} is {card.status}, and only one that was set aside can be resumed."
            raise WrongState(cause, "See `redfirst runs`.")
        if not card.submitted:
            raise WrongState(f"Run {run_id} cannot be resumed.", card.reason or "")
        return _queue_again(board, pipe, card, "resumed", resumed_by=by)

    return board.atomically([key(run_id)], change)


def _queue_again(board: Board, pipe: Pipe, card: Card, event: str, **fields: object) -> Card:
    now = board.now(pipe)
    pipe.multi()
    board.call(pipe, card.run_id, first=True)
    again = changed(card, now, status="queued", outcome=None, reason=None, attempts=0, **fields)
    return board.move(pipe, card, again, event)


def end(
    board: Board,
    run_id: str,
    status: Status,
    reason: str,
    *,
    by: Actor | None = None,
    unless_changed: float | None = None,
) -> Card:
    """Takes the fence away and seals the log in one step, so a worker that has the run writes nothing after it."""
    who = by.who if by else None

    def change(pipe: Pipe) -> Card:
        card = board.card(pipe, run_id)
        if unless_changed not in (None, card.updated) or card.status == status:
            return card
        if card.status in ENDED:
            raise WrongState(f"Run {run_id} has ended already: it is {card.status}.", "See `redfirst runs`.")
        if card.sending:
            raise WrongState(f"Run {run_id} is opening its pull request, so it is too late.", "Close the request.")
        now = board.now(pipe)
        count = pipe.llen(key(run_id, "log"))
        line = None
        result = RunResult(
            outcome="error", reason=reason, skill=card.skill, usage=card.usage, cancelled_by=who, exit_code=130
        )
        if count:
            head = GENESIS
            with suppress(ValueError, TypeError, KeyError):  # a damaged log is for `audit verify` to report
                head = str(json.loads(pipe.lindex(key(run_id, "log"), -1))["hash"])
            seal = Sealed(outcome="cancelled" if by else "error", reason=reason, usage=card.usage, cancelled_by=by)
            record, line = sealing_line(count, head, seal)
            result = result.model_copy(update={"audit_head": record.hash, "branch": card.branch})
        pipe.multi()
        if line:
            pipe.rpush(key(run_id, "log"), line)
        if not card.submitted:  # it was damaged, so its status is not known
            for unknown in ("queued", "running"):
                pipe.zrem(index(unknown), run_id)
        if card.status == "queued":
            pipe.lrem(board.queue.key, 0, run_id)
        pipe.hset(key(run_id, "files"), RESULT, zlib.compress(result.model_dump_json().encode()))
        outcome = None if by else "error"
        fields = {"outcome": outcome, "reason": reason, "records": count + bool(line), "answer": None}
        return board.move(
            pipe, card, released(card, now, status=status, revision=secrets.token_hex(8), **fields), status
        )

    return board.atomically([key(run_id)], change)
