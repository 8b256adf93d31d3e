"""Chat's tool loop. Each call is put to the policy first, and is logged with the facts that the policy was given."""

import json
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, cast

from langchain_core.messages import AIMessage
from pydantic import JsonValue

from ....agents.llm.client import Model, without_thinking
from ....agents.llm.conversation import Conversation
from ....agents.llm.loop import Call, ToolLoop
from ....agents.llm.render import clip, fence
from ....agents.llm.tools.tool import ToolError
from ....policies.chat import AGENT, ChatCall, is_outside, judge_call
from ....policies.errors import BadInput, DependencyFailed
from ....skills.router import skips_red
from ...runs.store import RunFolder
from ...runs.summaries import summarise
from ..conversation import Look
from . import history, measure, propose, read
from .exchange import ChatTool, Exchange, Reply

TOOLS: tuple[type[ChatTool], ...] = (
    *(read.Read, read.Search),
    *(measure.RunTests, measure.TestTimes, measure.Coverage, measure.Mutants, measure.AffectedTests, measure.Check),
    *(history.ListRuns, history.ReadRun, read.Recall),
    *(propose.ProposeRun, propose.ProposeFix, propose.ProposeDrop),
    read.Answer,
)
_LONGEST_OUTPUT = 24_000  # characters
_KEPT_OF_OUTPUT = 5000


class ChatLoop(ToolLoop[ChatTool, Reply]):
    def __init__(self, model: Model, exchange: Exchange, conversation: Conversation) -> None:
        super().__init__(model, AGENT, exchange.context.record, TOOLS, conversation)
        self._exchange = exchange
        self._facts: ChatCall | None = None  # of the call in hand
        self._unread = False  # a call of this turn has a result that the model has not seen
        self._calls_tools = any(turn.looks for turn in exchange.chat.conversation.turns)

    def _turn(self, answer: AIMessage) -> Reply | None:
        self._unread = False
        return super()._turn(answer)

    def _of_prose(self, answer: AIMessage) -> Reply | None:
        """A model that has never called a tool may not be able to, and would then make its answers up."""
        if self._calls_tools:
            return Reply(str(without_thinking(answer).text))
        return super()._of_prose(answer)

    def _admit(self, call: Call) -> None:
        self._calls_tools = True
        self._facts = _facts_of(self._exchange, call)
        if refusal := judge_call(self._facts):
            self._exchange.evidence.append(f"refused {call.name[:60]}: [{refusal.rule}] {refusal.reason}")
            raise ToolError(refusal.reason, refusal.rule)
        if self._unread and self._effect(call) == "finishes":
            raise ToolError("Not sent. Read the results of this turn's other calls, then answer.")

    def _apply(self, tool: ChatTool) -> str | Reply:
        exchange = self._exchange
        redactor = exchange.context.redactor
        exchange.context.meter.check()
        try:
            found = tool.use(exchange)
        except (ToolError, BadInput, DependencyFailed) as error:  # a mistake, and no refusal of the policy's
            raise ToolError(fence("error", redactor.text(str(error)))) from error
        if isinstance(found, Reply):
            return found
        found = clip(redactor.text(found), _LONGEST_OUTPUT)
        if not isinstance(tool, read.Recall):
            given = json.dumps(tool.model_dump(exclude_defaults=True), ensure_ascii=False)
            exchange.looks.append(Look(call=f"{tool.name} {clip(given, 1000)}", output=clip(found, _KEPT_OF_OUTPUT)))
        return fence("output", found)

    def _record(self, call: Call, result: str, rule: str | None, facts: JsonValue = None) -> None:
        judged, self._facts = self._facts, None
        super()._record(call, result, rule, judged.model_dump(mode="json") if judged else facts)
        self._unread |= self._edit_failed or self._effect(call) != "writes"


def _facts_of(exchange: Exchange, call: Call) -> ChatCall:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    subjects = {name: given[name] for name in ("path", "tests", "skill", "run") if _is_text(given.get(name))}
    names = tuple(name for name, value in given.items() if value is not None)
    facts = ChatCall(tool=call.name, arguments=names, subjects=subjects)
    skill = exchange.skills.get(str(subjects.get("skill")))
    measured = {
        "through_link": any(_through_link(exchange, path) for path in facts.paths),
        "skips_red": skips_red(skill) if skill else None,
        "run_of_this_repo": _is_of_this_repo(exchange, str(subjects["run"])) if "run" in subjects else None,
    }
    return facts.model_copy(update=measured)


def _is_text(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) for each in cast(list[Any], value))
    return isinstance(value, str)


def _through_link(exchange: Exchange, path: str) -> bool:
    if is_outside(path):  # it is refused without a look at the disk
        return False
    given = PurePosixPath(path)
    return any((exchange.workspace.root / step).is_symlink() for step in (*reversed(given.parents[:-1]), given))


def _is_of_this_repo(exchange: Exchange, run: str) -> bool | None:
    with suppress(BadInput):
        return summarise(RunFolder.find(run)).repo == str(exchange.chat.repository.path)
    return None
