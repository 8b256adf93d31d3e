"""Work that this server has accepted. Each job is a file until it is done, so none is lost; format version 1."""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from ...policies.approvals import Actor, Known
from ...policies.errors import DependencyFailed
from ...policies.facts import Fact
from ..diagnostics import json_logger
from . import tables
from .refusals import Refused
from .stores import Task

MOST_PENDING = 200
_MOST_ENDED = 100
_MOST_TRIES = 3
_GRACE = 30  # seconds that a run gets to seal its log


class Job(Fact):
    version: Literal[1] = 1
    id: str  # the run's, or the chat's
    kind: Literal["start", "answer", "resume", "chat"]
    by: str
    known: Known | None = None  # if `by` is not a token's name
    accepted: float = 0
    flags: dict[str, Any] = {}  # the server's own; never a request's
    task: Task | None = None
    approved: bool = False  # for a chat: whether its writer may approve
    text: str = ""  # an answer's reason, or a chat's message
    head: str | None = None  # of the log that an answer is about
    runs: tuple[str, ...] = ()  # those that a chat's message has opened or taken up
    tries: int = 0
    ended: Literal["set-aside", "cancelled"] | None = None  # without having done anything
    problem: str | None = None


def token_actor(name: str) -> Actor:
    return Actor(by=name, known=Known(door="server", token=name))


def cancelled_by(actor: Actor) -> str:
    return f"Cancelled by {actor.who}."


class Spool:
    def __init__(self) -> None:
        self._folder = tables.folder() / "jobs"
        self._folder.mkdir(exist_ok=True)
        self._read: dict[str, tuple[tuple[int, int], Job]] = {}

    def file(self, name: str, suffix: str = "json") -> Path:
        return self._folder / f"{name}.{suffix}"

    def get(self, name: str) -> Job | None:
        try:
            found = self.file(name).stat()
            stamp = found.st_ino, found.st_mtime_ns
            if (kept := self._read.get(name)) is None or kept[0] != stamp:
                kept = self._read[name] = stamp, tables.parsed(self.file(name).read_bytes(), Job, f"The job {name}")
        except FileNotFoundError:
            return None
        return kept[1]

    def all(self) -> list[Job]:
        """The oldest first. One that cannot be read is left for the release that wrote it."""
        found: list[Job] = []
        names = {file.stem for file in self._folder.glob("*.json")}
        for name in names:
            with suppress(DependencyFailed):
                found += filter(None, [self.get(name)])
        for name in set(self._read) - names:
            self._read.pop(name, None)
        return sorted(found, key=lambda job: job.accepted)

    def save(self, job: Job) -> None:
        draft = self.file(job.id, "tmp")
        with draft.open("wb") as stream:
            stream.write(job.model_dump_json().encode())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self.file(job.id))

    def end(self, job: Job, how: Literal["set-aside", "cancelled"], problem: str) -> None:
        self.save(job.model_copy(update={"ended": how, "problem": problem}))

    def remove(self, name: str) -> None:
        self.file(name).unlink(missing_ok=True)

    def tidy(self) -> None:
        for file in (*self._folder.glob("*.lock"), *self._folder.glob("*.stop")):
            if not file.with_suffix(".json").exists():
                file.unlink(missing_ok=True)

    @contextmanager
    def claim(self, name: str) -> Generator[int | None]:
        """A child inherits the lock, so a job that outlives its server is not started again by the next."""
        with self.file(name, "lock").open("a") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = stream.fileno()
            except BlockingIOError:
                held = None
            yield held


class Jobs:
    """Gives each job a child process, a few at a time."""

    def __init__(self, flags: Mapping[str, object], slots: int) -> None:
        self.spool = Spool()
        self.lock = threading.RLock()
        self._flags, self._slots = dict(flags), slots
        self._children: list[subprocess.Popen[bytes]] = []
        self._wake, self._stopping = threading.Event(), False

    def pending(self, name: str) -> Job | None:
        job = self.spool.get(name)
        return job if job and not job.ended else None

    def holding(self, run_id: str) -> Job | None:
        """The run's own job, or that of the chat which is working on it."""
        chats = (job for job in self.spool.all() if run_id in job.runs and not job.ended)
        return self.pending(run_id) or next(chats, None)

    def require_room(self, name: str) -> None:
        if self.pending(name):
            raise Refused(409, "The last request for it is still being carried out.", "Wait for that.")
        if sum(not job.ended for job in self.spool.all()) >= MOST_PENDING:
            raise Refused(429, f"{MOST_PENDING} runs are queued already.", "Try again when some have ended.")

    def add(self, job: Job) -> None:
        with self.lock:
            self.require_room(job.id)
            self.spool.file(job.id, "stop").unlink(missing_ok=True)
            self.spool.save(job.model_copy(update={"accepted": time.time(), "flags": self._flags}))
        self._wake.set()

    def cancel(self, name: str, by: str) -> None:
        with self.lock, self.spool.claim(name) as free:
            if (job := self.pending(name)) and free is not None:
                self.spool.end(job, "cancelled", cancelled_by(token_actor(by)))
            elif job:  # the child reads the name as soon as the file is there
                draft = self.spool.file(name, "stopping")
                draft.write_text(by, encoding="utf-8")
                draft.replace(self.spool.file(name, "stop"))

    @contextmanager
    def working(self) -> Generator[None]:
        """At the end, runs are interrupted as by Ctrl-C, and jobs that have not begun wait for the next server."""
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping = True
            self._wake.set()
            thread.join()
            for child in self._children:
                child.terminate()
            deadline = time.monotonic() + _GRACE
            for child in self._children:
                try:
                    child.wait(max(deadline - time.monotonic(), 0))
                except subprocess.TimeoutExpired:
                    child.kill()
                    child.wait()

    def _work(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                with self.lock:
                    self._launch()
            except (OSError, DependencyFailed) as error:
                json_logger().error("cannot start a job", reason=str(error))
            self._wake.wait(0.5)

    def _launch(self) -> None:
        self._children = [child for child in self._children if child.poll() is None]
        jobs = self.spool.all()
        idle: list[Job] = []
        busy = 0
        for job in [job for job in jobs if job.ended][:-_MOST_ENDED]:
            self.spool.remove(job.id)
        self.spool.tidy()
        for job in jobs:
            if job.ended:
                continue
            with self.spool.claim(job.id) as free:
                if free is None:
                    busy += 1
                else:
                    idle.append(job)
        idle.sort(key=lambda job: job.kind == "start")  # someone is watching the others
        for name in [job.id for job in idle[: max(self._slots - busy, 0)]]:
            with self.spool.claim(name) as lock:
                if lock is not None and (job := self.pending(name)):
                    self._start(job, lock)

    def _start(self, job: Job, lock: int) -> None:
        if job.tries >= _MOST_TRIES:
            self.spool.end(job, "set-aside", f"Its process died {job.tries} times. See the server's log.")
            return
        self.spool.save(job.model_copy(update={"tries": job.tries + 1}))
        # -P: the server may have been started in a repo, whose modules must not be imported.
        command = [sys.executable, "-P", "-m", f"{__package__}.child", job.id]
        quiet = subprocess.DEVNULL
        self._children.append(
            subprocess.Popen(command, stdin=quiet, stdout=quiet, pass_fds=[lock], start_new_session=True)
        )
        json_logger().info("job started", job=job.id, kind=job.kind, by=job.by, pid=self._children[-1].pid)
