"""The process that carries out one job of the server."""

import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path
from types import FrameType

from ...policies.approvals import Actor, Known
from ...policies.audit.secrets import Redactor
from ...policies.errors import Interrupted, as_redfirst_error
from ...sandbox.files import remove
from .. import folders
from ..acting import acting, note_cancellation
from ..commands.audit.logs import reported_head
from ..diagnostics import keep_traceback
from ..interrupts import keep_interrupts
from ..runs.store import RunFolder
from .chats import Chats
from .jobs import Job, Spool, cancelled_by, token_actor
from .local_store import issue_of
from .refusals import Refused
from .stores import Task


def main(name: str) -> None:
    keep_interrupts()
    spool = Spool()
    if (job := spool.get(name)) is None:
        return
    stop = spool.file(name, "stop")
    try:
        signal.signal(signal.SIGTERM, partial(_interrupt, stop))
        threading.Thread(target=_watch, args=[stop], daemon=True).start()
        _carry_out(job)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except (Exception, KeyboardInterrupt) as raised:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        error = as_redfirst_error(raised, keep_traceback)
        if not isinstance(error, Interrupted):
            spool.end(job, "set-aside", Redactor(os.environ).text(str(error)).encode(errors="replace").decode())
        elif stop.exists():
            spool.end(job, "cancelled", cancelled_by(_canceller(stop)))
        else:  # the server is stopping, and the next one starts it again
            spool.save(job.model_copy(update={"tries": job.tries - 1}))
    else:
        spool.remove(name)


def _carry_out(job: Job) -> None:
    if job.kind == "chat":
        _chat(job)
        return
    with acting("server", Actor(by=job.by, known=job.known) if job.known else token_actor(job.by)):
        _run(job)


def _run(job: Job) -> None:
    """A run whose process was killed stays as it is, for a person to resume."""
    from ..commands import run

    folder = RunFolder(folders.runs() / job.id)
    if job.kind == "resume" and job.tries == 1:
        run.resume(job.id, flags={})
    elif job.kind == "answer" and reported_head(folder.audit) == job.head:
        run.answer(job.id, approved=job.approved, known=Known(door="server", token=job.by), by=job.by, reason=job.text)
    elif job.kind == "answer" and job.tries == 1:
        raise Refused(409, f"The run had moved on before the answer of {job.by} reached it.", "Look at it again.")
    elif job.task and not folder.begun:
        remove(folder.path)
        _start(job, job.task)


def _start(job: Job, task: Task) -> None:
    from ..commands import run

    run.start(
        task.repo,
        issue=issue_of(task),
        skill=task.skill,
        target=task.target,
        fix=task.fix,
        patch=task.patch.encode() if task.patch else None,
        pr=task.pr,
        flags=job.flags,
        command="run" if task.issue else "strengthen",
        at=folders.runs() / job.id,
    )


def _chat(job: Job) -> None:
    from ..chat.context import RemoteUser
    from ..chat.session import Session

    chats = Chats(job.by)
    chat = chats.get(job.id)
    turns = chats.turns(chat)
    turn = turns[-1]
    if turn.result or turn.begun:  # killed: to do it again could pay twice, or approve something else
        return

    def keep(**changes: object) -> None:
        nonlocal turn
        turn = turn.model_copy(update=changes)
        chats.keep(chat, len(turns) - 1, turn)

    def on_run(run_id: str) -> None:
        nonlocal job
        job = job.model_copy(update={"runs": (*job.runs, run_id)})
        Spool().save(job)  # so that the run's own page can cancel it
        keep(run_id=run_id)

    actor = Actor(by=job.by, known=Known(door="chat", token=job.by))
    with acting("chat", actor, on_run), Session.open(chat.repo, job.flags, name=chat.conversation) as session:
        session.remote_user = RemoteUser(job.by, may_approve=job.approved)
        session.conversation.save()
        chats.save(chat.model_copy(update={"conversation": session.conversation.id}))
        keep(begun=True)
        result = session.send(job.text, None, lambda text: keep(told=(*turn.told, text)))
        keep(result=result, run_id=result.run_id)


def _watch(stop: Path) -> None:
    while not stop.exists():
        time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _canceller(stop: Path) -> Actor:
    return token_actor(stop.read_text(encoding="utf-8"))


def _interrupt(stop: Path, number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would cut off the seal
    if stop.exists():
        note_cancellation(_canceller(stop))
    raise KeyboardInterrupt


if __name__ == "__main__":
    main(sys.argv[1])
