"""The loop that every tool-using agent runs: ask the model, use the tools that it calls, until one finishes."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import JsonValue, ValidationError

from ...policies.events import Recorder, ToolCalled
from ..job import Job
from .client import Model
from .conversation import Conversation
from .tools.tool import Declared, Outcome, Tool, ToolContext, ToolError

_ROOM = 40_000  # tokens that a conversation may always take, if the window has them
_CALLS_A_TURN = 20
_REPEATS = 3
READ_ONLY_STEPS = 8  # for the planner and the reviewer

T = TypeVar("T", bound=Declared)
End = TypeVar("End")


class Stuck(Exception):
    """The agent ran out of steps or went round in circles."""


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any] | str | None  # text, when it is not JSON


def model_of(job: Job) -> Model:
    if job.model is None:
        raise ValueError("A tool-using agent needs a model.")
    return job.model


class ToolLoop(ABC, Generic[T, End]):
    """`T` is the kind of tool, and `End` what a finishing one gives."""

    def __init__(
        self, model: Model, agent: str, record: Recorder, tools: Sequence[type[T]], conversation: Conversation
    ) -> None:
        self._model = model
        self._agent = agent
        self._log = record
        self._tools = {tool.name: tool for tool in tools}
        self._conversation = conversation
        self._finishers = ", ".join(tool.name for tool in tools if tool.effect == "finishes")
        self._seen = Counter[tuple[bool, str]]()
        self._edit_failed = False

    @abstractmethod
    def _apply(self, tool: T) -> str | End: ...

    def _admit(self, call: Call) -> None:
        """Raises ToolError for a call that may not be made."""
        if call.name not in self._tools:
            raise ToolError(f"You have no tool {call.name!r}. Yours are: {', '.join(self._tools)}.", "allowed-tools")

    def _of_prose(self, answer: AIMessage) -> End | None:
        """What an answer with no call comes to."""
        self._count(Call("", "(no tool)", {}), "kept answering without calling a tool")
        reminder = f"Only tool calls have an effect. Go on, or call one of: {self._finishers}."
        self._conversation.messages.append(HumanMessage(reminder))
        return None

    def run(self, steps: int) -> End:
        model = self._model
        declared = [tool.declaration() for tool in self._tools.values()]
        for left in reversed(range(steps)):
            self._make_room(model, steps=left + 1)
            answer = model.converse(self._agent, self._conversation, declared)
            if outcome := self._turn(answer):
                return outcome
            if left in (1, 3):
                messages = self._conversation.messages
                warning = f"\n\n[Turns left: {left}. Finish with one of: {self._finishers}.]"
                messages[-1] = messages[-1].model_copy(update={"content": messages[-1].text + warning})
        raise self._stuck(Call("", "(next step)", {}), f"used all {steps} of its steps without finishing")

    def _make_room(self, model: Model, steps: int) -> None:
        """Every call pays for the whole conversation, so it may grow only as far as the budget covers each step."""
        room = min(model.context_tokens * 3 // 5, max(model.tokens_left // steps, _ROOM))
        if self._conversation.has_turns and self._conversation.tokens > room:
            self._conversation.restart(room // 2)

    def _turn(self, answer: AIMessage) -> End | None:
        messages = self._conversation.messages
        calls = calls_in(answer, len(messages))
        messages.append(replayable(answer, calls))
        if not calls:
            return self._of_prose(answer)
        self._edit_failed = False
        finishing = [call for call in calls if self._effect(call) == "finishes"]
        others = [call for call in calls if call not in finishing]
        outcome = None
        for index, call in enumerate([*others, *finishing]):
            obstacle = None
            if index >= _CALLS_A_TURN:
                obstacle = f"Not done: at most {_CALLS_A_TURN} calls a turn."
            elif call in finishing and len(finishing) > 1:
                obstacle = f"Not done: call only one of {self._finishers}."
            elif call is calls[-1] and answer.response_metadata.get("finish_reason") == "length":
                obstacle = "Not done: your answer was cut off at the length limit. Send less at a time."
            outcome = self._use(call, obstacle)
        return outcome

    def _use(self, call: Call, obstacle: str | None) -> End | None:
        if not obstacle or self._effect(call) == "finishes":
            self._count(call, f"kept repeating the same call to {call.name}")
        outcome, failed = None, None
        try:
            result = self._apply(self._checked(call, obstacle))
            if isinstance(result, str):
                text = result
            else:
                outcome = result
                text = "Received."
        except ToolError as error:
            failed = error
            text = f"Refused: {error}" if error.rule else f"Error: {error}"
        except OSError as error:
            failed, text = ToolError(""), f"Error: {error.strerror}."
        if self._effect(call) == "writes" or call.name not in self._tools:
            self._edit_failed |= failed is not None
            if not failed:  # the files have changed, so looking again is no repeat
                self._seen = Counter({key: count for key, count in self._seen.items() if key[0]})
        self._record(call, text, failed.rule if failed else None)
        message = ToolMessage(text, tool_call_id=call.id, status="error" if failed else "success")
        self._conversation.messages.append(message)
        return outcome

    def _checked(self, call: Call, obstacle: str | None) -> T:
        if obstacle:
            raise ToolError(obstacle)
        self._admit(call)
        if not isinstance(call.arguments, dict):
            raise ToolError("The arguments are not a JSON object.")
        given = {name: value for name, value in call.arguments.items() if value is not None}
        try:
            return self._tools[call.name].model_validate(given)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5])
            raise ToolError(f"Invalid arguments. {'; '.join(problems)}.") from error

    def _effect(self, call: Call) -> str | None:
        return self._tools[call.name].effect if call.name in self._tools else None

    def _count(self, call: Call, otherwise: str) -> None:
        key = self._effect(call) == "writes", json.dumps([call.name, call.arguments], sort_keys=True)
        self._seen[key] += 1
        if self._seen[key] > _REPEATS:
            raise self._stuck(call, otherwise)

    def _stuck(self, call: Call, what: str) -> Stuck:
        reason = f"The {self._agent} {what}."
        self._record(call, reason, "budget")
        return Stuck(reason)

    def _record(self, call: Call, result: str, rule: str | None, facts: JsonValue = None) -> None:
        event = ToolCalled(
            agent=self._agent, tool=call.name, arguments=call.arguments, result=result, refused_by=rule, facts=facts
        )
        self._log(event)


class Loop(ToolLoop[Tool, Outcome]):
    """That of an agent in a run."""

    def __init__(self, context: ToolContext, tools: Sequence[type[Tool]], conversation: Conversation) -> None:
        super().__init__(model_of(context.job), context.agent, context.job.record, tools, conversation)
        self._context = context

    def _apply(self, tool: Tool) -> str | Outcome:
        return tool.use(self._context)

    def _admit(self, call: Call) -> None:
        super()._admit(call)
        if self._edit_failed and (self._effect(call) == "runs" or call.name == "submit"):
            raise ToolError("Not done, because an edit in this turn failed. The other edits stand.")


def calls_in(answer: AIMessage, turn: int) -> list[Call]:
    """Some servers leave ids out."""
    made = enumerate([*answer.tool_calls, *answer.invalid_tool_calls])
    return [Call(call["id"] or f"call_{turn}_{i}", call["name"] or "unnamed", call["args"]) for i, call in made]


def replayable(answer: AIMessage, calls: Sequence[Call]) -> AIMessage:
    """The answer as it can be sent back: servers reject a history with broken JSON or without ids."""
    if not answer.invalid_tool_calls and all(call["id"] for call in answer.tool_calls):
        return answer
    repaired: list[dict[str, Any]] = []
    for call in calls:
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        repaired.append({"id": call.id, "name": call.name, "args": arguments})
    return answer.model_copy(update={"tool_calls": repaired, "invalid_tool_calls": []})
