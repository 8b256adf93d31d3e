"""One worker's turn at one run, in a process of its own. Each record reaches Redis before the run goes on."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import BadInput, Interrupted, RedfirstError, as_redfirst_error
from ...policies.events import Delivered, Event, Resumed, Sealed, SkillChosen, Transition
from ...sandbox.git.repository import Repository
from ..commands import run
from ..diagnostics import keep_traceback
from ..runs.results import RunResult
from ..runs.store import RunFolder
from . import admission, leases, sources
from .leases import Lease
from .model import Card
from .outages import wait_for_redis
from .store import Pipe, changed, key, released, source_key
from .transfer import Transfer


class Attempt:
    def __init__(self, lease: Lease, equipment: admission.Equipment, place: Path, log: Any) -> None:
        self._lease, self._equipment, self._log = lease, equipment, log
        self._folder = RunFolder(place / lease.run_id)
        self._news: dict[str, object] = {}  # for the card
        self._steps = 0
        self._transfer: Transfer | None = None
        self._delivering: tuple[Repository, str] | None = None

    def make(self) -> None:
        """Raises LeaseLost if the run was taken away."""
        threading.Thread(target=self._keep_lease, daemon=True).start()
        result, error = None, None
        try:
            result = self._run()
        except (Exception, KeyboardInterrupt) as raised:
            error = as_redfirst_error(raised, keep_traceback)
        self._end(result, error)

    def _keep_lease(self) -> None:
        while True:
            time.sleep(self._lease.terms.heartbeat)
            with suppress(RedfirstError):
                self._lease.renew()

    def _run(self) -> RunResult:
        folder = self._folder
        card, raw, packed = wait_for_redis(self._log, self._read)
        job = admission.read_job(raw)
        transfer = Transfer(folder, card.revision)
        repository, lacks = sources.check_out(job.origin, packed, folder.path.with_name("repo.git"))
        if card.records:
            RunFolder.create(folder.path)
            state = wait_for_redis(self._log, lambda: self._fetch(transfer))
            order = admission.rebuild_workspace(repository, folder)
            transfer.unpack(state)
            sources.bring_commits(folder, repository)
        else:
            job = job.model_copy(update={"notes": (*job.notes, *lacks)})
            order = admission.admit_job(job, self._equipment, repository, folder)
        order, settings, adjusted = admission.fit(order, self._equipment)
        self._transfer, self._delivering, self._steps = transfer, (repository, order.base), card.steps
        self._news = {"skill": card.skill or order.skills[0].name, "node": card.node or "intake"}
        if not card.records:
            folder.save("order", order)  # without the endpoint, whatever happens next
        host = run.Host(str(repository.path), settings, self._ask_leave)
        return run.carry_on(
            folder, order, host, self._heard, said=card.answer, resumed_by=card.resumed_by, changed=adjusted
        )

    def _read(self) -> tuple[Card, bytes | None, bytes | None]:
        with self._lease.board.reached() as redis:
            card = self._lease.board.card(redis, self._lease.run_id)
            return card, redis.get(key(card.run_id, "job")), redis.get(source_key(card.source)) if card.source else None

    def _fetch(self, transfer: Transfer) -> dict[str, bytes]:
        with self._lease.board.reached() as redis:
            return transfer.fetch(redis)

    def _heard(self, event: Event, usage: Usage) -> None:
        """An answer is in reply.json by the first record, and travels with the folder from then on."""
        self._news |= {"usage": usage, "answer": None}
        if isinstance(event, Transition):
            self._news |= {"node": event.target, "steps": max(self._steps, self._transitions())}
        elif isinstance(event, Resumed):
            self._news["resumed_by"] = None
        elif isinstance(event, SkillChosen):
            self._news["skill"] = event.name
        elif isinstance(event, Delivered) and self._delivering:
            sources.keep_commits(*self._delivering, event, self._folder)
            self._news["branch"] = event.branch
        if not isinstance(event, Sealed):  # a seal goes with the result, or not at all
            self._write(self._lease.board.move)

    def _transitions(self) -> int:
        return self._folder.audit.read_bytes().count(b',"kind":"transition","payloads":')

    def _ask_leave(self) -> None:
        """The commit is in Redis first, so a push that comes late can only repeat the next worker's."""
        self._news["sending"] = True
        self._write(self._lease.board.move)

    def _write(self, finish: Callable[[Pipe, Card, Card], object]) -> None:
        transfer = self._transfer
        delta = transfer and transfer.pack()

        def write(pipe: Pipe, card: Card, now: float) -> None:
            carried = transfer.send(pipe, card, delta) if transfer and delta else {}
            finish(pipe, card, changed(card, now, **self._news, **carried))

        wait_for_redis(self._log, lambda: self._lease.fenced(write))
        if transfer and delta:
            transfer.sent(delta)

    def _end(self, result: RunResult | None, error: RedfirstError | None) -> None:
        board = self._lease.board
        terms = self._lease.terms
        ends: list[Card] = []
        if result:
            code, reason = result.exit_code, result.reason
        else:
            code = error.exit_code if error else 3
            reason = Redactor(os.environ).text(str(error))
        if not (result and result.audit_head):  # with no seal, the folder may be in any state
            self._transfer, self._news = None, {}

        def finish(pipe: Pipe, old: Card, new: Card) -> None:
            if result and result.outcome != "error":
                status = "waiting" if code == 4 else "finished"
                told = result.model_dump(include={"outcome", "reason", "branch", "pull_request", "skill"})
                new = released(new, new.updated, status=status, usage=result.usage, attempts=0, **told)
                ends.append(board.move(pipe, old, new, status))
            elif code == Interrupted.exit_code:
                board.call(pipe, new.run_id, first=True)
                ends.append(board.move(pipe, old, released(new, new.updated, status="queued"), "handed-back"))
            else:
                retry = None if code == BadInput.exit_code else "retried"
                ends.append(leases.fail(board, terms, pipe, old, new, reason, retry=retry))

        self._write(finish)
        self._log.info("run left", status=ends[-1].status, outcome=ends[-1].outcome, reason=reason)
