"""One conversation: a message comes in, and a result goes out, whatever happens."""

import os
import re
import tempfile
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import BadInput, as_redfirst_error
from ...sandbox.git.repository import Repository
from ..diagnostics import keep_traceback
from ..runs import inputs, locks
from ..runs.context import Listener
from ..runs.results import error_result
from ..runs.skills import catalogue
from ..runs.store import RunFolder
from ..runs.summaries import status_at_rest
from ..settings import resolve
from ..trackers import clones
from . import abilities
from .context import ChatContext, RemoteUser
from .conversation import Conversation, Look, Turn
from .direct import is_direct
from .intent import Intent, keep_in_mind
from .names import Names
from .parser import Parser
from .result import ChatResult, answered, summary

EXAMPLES = 'Try "write tests for MODULE", "f(1) returns 3 but should return 2", a traceback, or "what is not covered?".'
_KEPT_OF_A_MESSAGE = 20_000
_KEEP_PROPOSALS = ("approve", "reject", "resume", "diff", "status", "skills", "help", "quit")


@dataclass
class _Reading:
    """What is known of a message so far. It outlasts an error."""

    intent: Intent | None = None  # unless the model dealt with the message
    looks: tuple[Look, ...] = ()
    notes: tuple[str, ...] = ()
    spent: Usage = field(default_factory=Usage)  # by a model that then failed


class Session:
    def __init__(
        self, repository: Repository, conversation: Conversation, flags: Mapping[str, object], scratch: Path
    ) -> None:
        self.repository, self.conversation = repository, conversation
        self._flags, self._scratch = flags, scratch
        self._names: Names | None = None
        self._lacks_tools = False  # the model has shown that, and is not asked again
        self.remote_user: RemoteUser | None = None
        self.context()  # bad settings end the chat before it begins

    @classmethod
    @contextmanager
    def open(
        cls, repo: str, flags: Mapping[str, object], *, go_on: bool = False, name: str | None = None
    ) -> Generator["Session"]:
        repository = Repository(clones.local(repo))
        conversation = (
            Conversation.find(repository.path, name) if go_on or name else Conversation.begin(repository.path)
        )
        lock = conversation.file.with_suffix(".lock")
        with locks.attempt(lock, seconds=1) as held, tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
            if not held:
                raise BadInput(
                    f"The conversation {conversation.id} is open elsewhere.", "Leave it there, or start a new one."
                )
            yield cls(repository, conversation, flags, Path(scratch))

    def context(self, listener: Listener | None = None, say: Callable[[str], None] = lambda text: None) -> ChatContext:
        """Made for each message, since the user may commit meanwhile. The rules are those of their own commit."""
        settings = resolve(self._flags, partial(self.repository.read, self.repository.resolve())).settings
        return ChatContext(
            repository=self.repository,
            flags=self._flags,
            settings=settings,
            conversation=self.conversation,
            listener=listener,
            say=say,
            remote_user=self.remote_user,
        )

    def parser(self, chat: ChatContext) -> Parser:
        head = self.repository.resolve()
        if self._names is None or self._names.commit != (chat.tip or head):
            scratch = Path(tempfile.mkdtemp(dir=self._scratch))
            self._names = Names(self.repository, chat.tip or head, chat.settings, scratch)
        found = catalogue(self.repository, head, trust_repo=chat.settings.trust_repo_skills)
        return Parser(list(found.skills.values()), self._names, self.conversation, found.broken)

    @property
    def waits(self) -> bool:
        with suppress(BadInput):
            return (
                bool(self.conversation.last_run)
                and status_at_rest(RunFolder.find(self.conversation.last_run or "")) == "waiting"
            )
        return False

    def send(self, message: str, listener: Listener | None, say: Callable[[str], None]) -> ChatResult:
        reading = _Reading()
        text = ""
        try:
            text = _cleaned(message)
            chat = self.context(listener, say)
            result = self._caught_up(chat, text) or self._answer(chat, text, reading)
        except (Exception, KeyboardInterrupt) as raised:
            error = as_redfirst_error(raised, keep_traceback)
            reason = Redactor(os.environ).text(str(error))
            result = error_result(ChatResult, reason, error.exit_code)
        result = result.model_copy(update=_fields(self.conversation, reading, result))
        said = text[:_KEPT_OF_A_MESSAGE]
        if said and result.act not in ("quit", "help"):
            turn = Turn(
                said=said,
                outcome=result.outcome,
                reason=result.reason,
                run_id=result.run_id,
                by_model=result.act == "talk" and result.outcome != "error",
                looks=reading.looks,
                shown=summary(result)[:_KEPT_OF_A_MESSAGE],
            )
            self.conversation.turns.append(turn)
            try:
                self.conversation.save()
            except OSError as error:
                note = f"The conversation was not saved: {error.strerror}."
                result = result.model_copy(update={"notes": (*result.notes, note)})
        return result

    def _caught_up(self, chat: ChatContext, text: str) -> ChatResult | None:
        """An approval was meant for what the user last saw. If the run waits for something else now, show that."""
        if not self.conversation.paused:
            return None
        from .meanwhile import catch_up

        unseen = catch_up(chat)
        if unseen is None or self.parser(chat).read(text).act != "approve":
            return None
        note = "Nothing was approved: the run now waits for this. Say `approve` again if it is right too."
        return unseen.model_copy(update={"notes": (*unseen.notes, note)})

    def _answer(self, chat: ChatContext, text: str, reading: _Reading) -> ChatResult:
        conversation = self.conversation
        parser = self.parser(chat)
        if conversation.proposals:
            from .proposals import settle

            if settled := settle(chat, parser.skills, text):
                return settled
        intent = parser.read(text)
        asks_model = chat.settings.model and not is_direct(text, intent, conversation)
        if asks_model and (replied := self._ask_model(chat, parser, text, reading)):
            return replied
        if intent.act not in _KEEP_PROPOSALS:
            conversation.proposals = []
        reading.intent = intent
        return self._do(chat, parser, intent)

    def _ask_model(self, chat: ChatContext, parser: Parser, text: str, reading: _Reading) -> ChatResult | None:
        """None if the message must be read without the model."""
        why = f"{chat.settings.model} does not call tools."
        if not self._lacks_tools and chat.settings.model_tools != "off":
            from .model.reply import reply

            replied = reply(chat, parser.skills, text)
            if replied.failure is None:
                self.conversation.question = None
                self.conversation.proposals = list(replied.result.proposals)
                reading.looks = replied.looks
                return replied.result
            reading.spent = replied.result.usage
            self._lacks_tools = replied.lacks_tools
            if not replied.lacks_tools:
                why = f"The model failed, in run {replied.result.run_id}. {replied.result.reason}"
        reading.notes = (f"Your message was read without a model. {why}",)
        chat.say("I will read that without the model.")
        return None

    def _do(self, chat: ChatContext, parser: Parser, intent: Intent) -> ChatResult:
        if answer := _answer_without_a_run(chat, parser, intent):
            return answer
        from . import answers, runs

        intent = runs.require_example(chat, intent)
        keep_in_mind(self.conversation, intent)
        if intent.question:
            return runs.ask_back(intent.question.asked, intent.question.options)
        if intent.act in ("approve", "reject", "resume"):
            return runs.continue_run(chat, intent)
        if intent.act == "work" and intent.skill:
            return runs.work(chat, intent, intent.skill)
        return {"fix": runs.fix, "drop": runs.drop, **answers.BY_ACT}[intent.act](chat, intent)


def _cleaned(message: str) -> str:
    """Without escape codes, as any issue is."""
    if len(message) > inputs.LARGEST_ISSUE:
        remedy = "Cut it down to the example, what was expected and what happened."
        raise BadInput(f"That is longer than {inputs.LARGEST_ISSUE:,} characters.", remedy)
    if message.strip() == "?":
        return "/help"
    try:
        return inputs.parse_issue(re.sub(r"\r\n?", "\n", message.encode(errors="replace").decode())).text.strip()
    except BadInput as error:
        raise BadInput("The message has no words.", EXAMPLES) from error


def _fields(conversation: Conversation, reading: _Reading, result: ChatResult) -> dict[str, object]:
    fields: dict[str, object] = {
        "conversation": conversation.id,
        "proposals": tuple(conversation.proposals),
        "notes": (*reading.notes, *result.notes),
        "usage": result.usage.plus(reading.spent),
    }
    if intent := reading.intent:
        fields["act"] = intent.act
        fields["skill"] = result.skill or (intent.skill.name if intent.skill else None)
        fields["target"] = intent.place.path if intent.place else None
        fields["symbol"] = (intent.place.symbol or None) if intent.place else None
    return fields


def _answer_without_a_run(chat: ChatContext, parser: Parser, intent: Intent) -> ChatResult | None:
    """What needs no run."""
    conversation = chat.conversation
    match intent.act:
        case "help":
            return abilities.describe(chat, parser.skills, intent.text)
        case "skills":
            lines = [f"/{skill.name}  {skill.description}" for skill in parser.skills]
            return answered("Ask in your own words, or name one.", *lines, *map(str, parser.broken.values()))
        case "quit":
            return answered("Goodbye.")
        case "thanks" | "cancel":
            conversation.question = None
            return answered("All right. What next?")
        case "new":
            conversation.steps, conversation.question, conversation.target, conversation.symbol = [], None, None, ""
            conversation.last_act = conversation.last_skill = None
            return answered("I will work from your last commit. The branches are left as they are.")
        case "undo" if conversation.steps:
            undone = conversation.steps.pop()
            now = conversation.steps[-1].branch if conversation.steps else "your last commit"
            return answered(f"I will go on from {now}. {undone.branch} is left as it is.")
        case "diff" | "status" if tip := chat.tip:
            lines = [f"{step.run_id}  {step.skill}  {step.outcome}  {step.branch}" for step in conversation.steps]
            start = chat.repository.merge_base(chat.repository.resolve(), tip)
            shown = {"diff": chat.diff(start, tip)} if intent.act == "diff" else {"details": tuple(lines)}
            branch = conversation.steps[-1].branch
            return answered(f"Follow-ons build on {branch}.").model_copy(update={"branch": branch, **shown})
        case "undo" | "diff" | "status":
            return answered("No run of this conversation has a branch that is ahead of your last commit.")
        case _:
            return None
