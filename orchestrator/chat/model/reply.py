"""Puts one message to the model. That is a run of its own, with its own budget and a sealed log."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import HumanMessage, SystemMessage

from ....agents.llm.briefs import fill
from ....agents.llm.client import Model, ToolsUnsupported
from ....agents.llm.conversation import Conversation
from ....agents.llm.loop import Stuck
from ....agents.llm.render import clip, fence
from ....agents.llm.window import CHARACTERS_PER_TOKEN
from ....policies.errors import BadInput, DependencyFailed
from ....skills.schema import Skill
from ...runs.environments import Needs
from ...runs.lifecycle import open_run, record_start, result_of, seal
from ...runs.results import RunResult
from ..context import ChatContext
from ..conversation import Look
from ..proposals import asking
from ..result import ChatResult, of_run
from . import memory
from .exchange import Exchange
from .loop import ChatLoop

_HISTORY_TOKENS = 16_000  # every call pays for them
_NO_EVIDENCE = "The model read and measured nothing new for this answer."


@dataclass(frozen=True)
class Replied:
    result: ChatResult
    looks: tuple[Look, ...]
    failure: Exception | None  # of the model, so that the message can be read without it

    @property
    def lacks_tools(self) -> bool:
        return isinstance(self.failure, ToolsUnsupported)


def reply(chat: ChatContext, skills: Sequence[Skill], text: str) -> Replied:
    commit = chat.tip or chat.repository.resolve()
    failure = None
    with open_run(chat.repository.path, chat.settings, chat.listener, needs=Needs(runs_code=False)) as context:
        inputs = {"question": text, "conversation": chat.conversation.id}
        record_start(context, "chat", base=commit, inputs={**inputs}, model=chat.settings.model, quietly=True)
        exchange = Exchange(chat, context, {skill.name: skill for skill in skills}, commit)

        def converse() -> RunResult:
            nonlocal failure
            try:
                return RunResult(outcome="answered", reason=_ask(exchange, text), exit_code=0)
            except Stuck as stuck:
                failure = DependencyFailed(str(stuck), "Ask for less at a time, or choose another --model.")
                raise failure from stuck
            except (BadInput, DependencyFailed) as error:
                failure = error
                raise

        result = seal(context, result_of(context, RunResult, converse, if_spent="There is no answer."))
    details = context.redactor.json(list(dict.fromkeys(exchange.evidence)))
    update: dict[str, object] = {"act": "talk", "details": tuple(details)}
    if result.exit_code == 0:
        update["proposals"] = tuple(exchange.proposals)
        if not (details or exchange.proposals):
            update["notes"] = (_NO_EVIDENCE,)
    said = of_run(result).model_copy(update=update)
    return Replied(asking(said) if said.proposals else said, tuple(exchange.looks), failure)


def _ask(exchange: Exchange, text: str) -> str:
    context = exchange.context
    model = context.model
    assert model
    if not model.uses_tools:
        raise ToolsUnsupported(f"{model.name} does not call tools.", "Choose a model that does.")
    context.announce(f"asking {model.name}")
    loop = ChatLoop(model, exchange, _opening(exchange, model, text))
    return loop.run(context.meter.budget.steps).text.strip()


def _opening(exchange: Exchange, model: Model, text: str) -> Conversation:
    chat = exchange.chat
    redact = exchange.context.redactor.text
    room = int(model.context_tokens // 5 * CHARACTERS_PER_TOKEN)
    task = fill(
        "chat-task",
        files=memory.files_of(chat, exchange.commit),
        history=memory.history_of(chat.conversation.turns, min(room, int(_HISTORY_TOKENS * CHARACTERS_PER_TOKEN))),
        state=memory.state_of(chat),
        message=fence("message", clip(text, room)),
    )
    system = fill("chat", skills=memory.skills_offered(chat, exchange.skills))
    return Conversation([SystemMessage(redact(system)), HumanMessage(redact(task))])
