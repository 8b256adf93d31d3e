"""What the server can be asked to do. Pages, the API and the chat all come through here, so roles are checked once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from pydantic import Field

from ...policies.approvals import Known
from ...policies.errors import BadInput
from ...policies.facts import Fact
from ..commands.audit.logs import reported_head
from ..commands.audit.tallies import Tallies
from ..runs import inputs
from ..runs.store import new_id
from . import run_list
from .chats import Chat, Chats, Transcript, Turn
from .jobs import Job, Jobs
from .refusals import Refused
from .repos import Repos
from .sequels import sequels_of
from .stores import Accepted, Filters, Line, Runs, Store, Task
from .tokens import Caller, Tokens


class NewRun(Fact):
    """There is no field for a setting, a waiver or a file of the server."""

    repo: Line = Field(description="A name from /api/repos")
    issue: str = Field(default="", max_length=inputs.LARGEST_ISSUE, description="The report itself, as text")
    skill: Line = Field(default="", description="By default, the labels and words of the issue choose")
    target: Line = Field(default="", description="A file or folder, from the top of the repo")
    fix: bool = Field(default=True, description="False stops at the failing test")
    patch: str = Field(default="", max_length=inputs.LARGEST_PATCH, description="The fix, as a unified diff")


class Answer(Fact):
    reason: str = Field(default="", max_length=2000, description="For the audit log")
    audit_head: Line = Field(default="", description="As you saw it; the answer is refused if the run has moved on")


class Message(Fact):
    text: str = Field(min_length=1, max_length=inputs.LARGEST_ISSUE)


class NewChat(Message):
    repo: Line


@dataclass(kw_only=True)
class Service:
    store: Store
    jobs: Jobs
    tokens: Tokens
    repos: Repos
    hosts: frozenset[str]
    rate: float = 50
    pr: bool = False
    has_model: bool = False  # for the chat
    label: str = "redfirst"
    webhook_secret: str | None = None
    stopping: Callable[[], bool] = lambda: False
    tallies: Tallies = field(default_factory=Tallies)
    streams: int = 0

    def runs(self, filters: Filters) -> Runs:
        listed = next((repo.location for repo in self.repos if repo.name == filters.repo), filters.repo)
        return run_list.find(self.store, self.tallies, filters.model_copy(update={"repo": listed}))

    def start(self, caller: Caller, asked: NewRun) -> Accepted:
        caller.require("submit")
        repo = self.repos.named(asked.repo)
        target = asked.target.strip()
        patch = asked.patch if asked.patch.strip() else None
        if not (asked.issue.strip() or target):
            raise BadInput("There is nothing to work on.", "Describe the issue, or name a file to add tests for.")
        if patch and not asked.fix:
            raise BadInput("A patch is of no use to a run that stops at the failing test.", "Leave one of them out.")
        if target.startswith(("/", "~")) or ".." in target.split("/"):
            raise BadInput(f"{target} is not a path within the repo.", "Give it from the repo's top folder.")
        task = Task(
            repo=repo.location,
            issue=inputs.parse_issue(asked.issue) if asked.issue.strip() else None,
            skill=asked.skill or None,
            target=target or None,
            fix=asked.fix,
            patch=patch,
            pr=self.pr,
        )
        return self.store.submit(task, by=caller.name, known=Known(door="server", token=caller.name))

    def answer(self, caller: Caller, run_id: str, answer: Answer, *, approved: bool) -> None:
        caller.require("approve")
        if (status := self.store.run(run_id).status) != "waiting":
            raise Refused(409, f"Run {run_id} is {status}, and not waiting for an answer.", "Look at it again.")
        if answer.audit_head and answer.audit_head != reported_head(self.store.folder(run_id).audit):
            raise Refused(409, "The run now waits for something else than what you saw.", "Look at it again.")
        self.store.answer(run_id, approved=approved, by=caller.name, reason=answer.reason.strip())

    def cancel(self, caller: Caller, run_id: str) -> None:
        caller.require("submit")
        if self.store.run(run_id).status == "waiting":  # it would be a rejection
            caller.require("approve")
        self.store.cancel(run_id, by=caller.name)

    def resume(self, caller: Caller, run_id: str) -> None:
        caller.require("submit")
        self.store.resume(run_id, by=caller.name)

    def begin_chat(self, caller: Caller, asked: NewChat) -> Transcript:
        caller.require("submit")
        chat = Chat(id=new_id(), repo=asked.repo, title=" ".join(asked.text.split())[:80] or "Chat")
        return self._tell(caller, chat, asked)

    def say(self, caller: Caller, name: str, message: Message) -> Transcript:
        caller.require("submit")
        return self._tell(caller, Chats(caller.name).get(name), message)

    def stop_chat(self, caller: Caller, name: str) -> None:
        caller.require("submit")
        self.jobs.cancel(Chats(caller.name).get(name).id, caller.name)

    def transcript(self, caller: Caller, name: str) -> Transcript:
        chats = Chats(caller.name)
        chat = chats.get(name)
        job = self.jobs.spool.get(chat.id)  # before the turns: one that ends meanwhile has left its answer
        turns = chats.turns(chat)
        busy = bool(job and not job.ended)
        unanswered = turns and not (busy or turns[-1].result)
        problem = ((job and job.problem) or "It was cut off before it could answer.") if unanswered else None
        sequels = sequels_of(self.store, turns)
        return Transcript(chat=chat, turns=tuple(turns), busy=busy, problem=problem, sequels=sequels)

    def _tell(self, caller: Caller, chat: Chat, message: Message) -> Transcript:
        chats = Chats(caller.name)
        repo = self.repos.named(chat.repo)
        with self.jobs.lock:
            self.jobs.require_room(chat.id)
            if chat.conversation is None:
                chats.save(chat.model_copy(update={"repo": repo.location}))
            chats.keep(chat, len(chats.turns(chat)), Turn(said=message.text))
            may = "approve" in caller.roles
            self.jobs.add(Job(id=chat.id, kind="chat", by=caller.name, approved=may, text=message.text))
        return self.transcript(caller, chat.id)


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _caller(request: Request) -> Caller:
    return request.state.caller


CurrentService = Annotated[Service, Depends(_service)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
