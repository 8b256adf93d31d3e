"""A model that agents can ask. It retries, and learns from the provider's answers what to send."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from time import sleep
from typing import TYPE_CHECKING, Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_result, wait_exponential, wait_random_exponential

from ...policies.errors import DependencyFailed
from ...policies.events import Recorder
from ..meter import Meter
from . import wire
from .answers import Answers, Habits
from .calls import Caller, Request, says_something
from .endpoint import Endpoint
from .faults import Fault, bad_call, diagnose
from .options import Options, without
from .prices import price_of
from .settings import ModelSettings
from .window import estimate, shrink

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

    from .conversation import Conversation

_ASSUMED_WINDOW = 128_000
_OLLAMA_WINDOW = 16_384  # Ollama takes memory for the whole window up front
_TURN_TOKENS = 16_000
_THINKING_TOKENS = 16_000  # thinking counts against the cap on an answer
_LONGEST_WAIT = 120
_PROSE_ANSWERS = 2
_MOST_BAD_CALLS = 3
_BAD_CALL = "Your tool call could not be read, so nothing was done. Make it again, with a JSON object of arguments."
# Up to 1, 2, 4... and at most 30 seconds. Half of each wait is random, so that runs do not all return at once.
_BACK_OFF = wait_exponential(multiplier=0.5, max=15) + wait_random_exponential(multiplier=0.5, max=15)

T = TypeVar("T")


class ToolsUnsupported(DependencyFailed):
    """The model turned out not to call tools. `uses_tools` is now False, so the caller can do without."""


class _Rejected(DependencyFailed):
    """The provider would not take the request, for a reason that its history may be the cause of."""


class Model:
    def __init__(self, settings: ModelSettings, meter: Meter, record: Recorder) -> None:
        self.name = settings.model
        self._settings = settings
        self._meter = meter
        self._endpoint = Endpoint.of(settings)
        self.price = price_of(self._endpoint, settings.prices)
        self._caller = Caller(self._endpoint, self.price, settings.timeout, meter, record)
        self._learnt: dict[str, Any] = {}  # options that the provider made us change
        self._calls_tools: bool | None = None
        self._prose_answers = 0
        self._seen_thinking = False

    @property
    def habits(self) -> Habits:
        return Habits(
            options=self._learnt,
            calls_tools=self._calls_tools,
            prose_answers=self._prose_answers,
            context_tokens=vars(self).get("context_tokens"),
            thinks=self._seen_thinking,
        )

    def go_on(self, habits: Habits, answers: Answers) -> None:
        """Begin a step of a run, which another process may have begun before."""
        known = {field.name for field in fields(Options)}
        self._learnt = {name: value for name, value in habits.options.items() if name in known}
        self._calls_tools = habits.calls_tools
        self._prose_answers = habits.prose_answers
        self._seen_thinking = habits.thinks
        self._caller.answers = answers
        if habits.context_tokens:
            self.context_tokens = habits.context_tokens

    @cached_property
    def context_tokens(self) -> int:
        if known := self._settings.context_tokens or (self.price.context if self.price else None):
            return known
        if self._endpoint.provider == "ollama":
            return min(self._abilities.context_tokens or _OLLAMA_WINDOW, _OLLAMA_WINDOW)
        return _ASSUMED_WINDOW

    @property
    def tokens_left(self) -> int:
        return self._meter.budget.tokens - self._meter.usage.tokens

    @property
    def uses_tools(self) -> bool:
        if self._settings.tools != "auto":
            return self._settings.tools == "on"
        if self._calls_tools is not None:
            return self._calls_tools
        return self._endpoint.provider != "ollama" or self._abilities.tools

    def ask(
        self, agent: str, messages: Sequence[BaseMessage], *, max_tokens: int = 4096, temperature: float | None = None
    ) -> AIMessage:
        """One question. A cut answer has `response_metadata["finish_reason"] == "length"`."""
        request = self._request(agent, messages, (), max_tokens, temperature)
        return without_thinking(self._with_retries(lambda: self._try(request)))

    def converse(self, agent: str, conversation: Conversation, tools: Sequence[dict[str, Any]]) -> AIMessage:
        """The model's next turn. Tools are OpenAI function schemas. The conversation becomes just what was sent."""
        try:
            answer = self._turn(agent, conversation, tools)
        except _Rejected:
            if not conversation.has_turns:
                raise
            conversation.restart(self.context_tokens // 2)
            answer = self._turn(agent, conversation, tools)
        return self._watch_for_prose(answer)

    def _turn(self, agent: str, conversation: Conversation, tools: Sequence[dict[str, Any]]) -> AIMessage:
        request = self._request(agent, conversation.messages, tools, _TURN_TOKENS, None)
        answer = self._with_retries(lambda: self._try(request))
        conversation.messages = request.messages
        return answer

    def _request(
        self,
        agent: str,
        messages: Sequence[BaseMessage],
        tools: Sequence[dict[str, Any]],
        answer_tokens: int,
        temperature: float | None,
    ) -> Request:
        endpoint = self._endpoint
        options = Options(
            max_tokens=self._cap(answer_tokens),
            temperature=temperature if self._settings.temperature is None else self._settings.temperature,
            seed=self._settings.seed,
            context_tokens=self.context_tokens,
            plain_max_tokens=endpoint.compatible,
            cache=bool(tools) and endpoint.is_claude,
            responses=endpoint.provider in ("openai", "azure") and endpoint.is_hosted,
        )
        request = Request(agent, list(messages), tools, self._as_learnt(options), answer_tokens)
        self._fit(request)
        return request

    def _cap(self, answer_tokens: int) -> int:
        """A small local model may ramble for minutes, so it gets room to think only once it is seen to need it."""
        thinks = self._endpoint.is_hosted or self._seen_thinking
        return min(answer_tokens + (_THINKING_TOKENS if thinks else 0), self.context_tokens // 3)

    def _fit(self, request: Request) -> None:
        if not _is_history(request):  # a history cannot be cut; it is started again if it is rejected
            room = self.context_tokens - request.options.max_tokens - estimate((), request.tools)
            request.messages = shrink(request.messages, room)

    def _try(self, request: Request) -> AIMessage | Fault:
        """A call that is repeated because the request had to change does not count as a retry."""
        answer = self._caller.call(request)
        if isinstance(answer, Fault):
            return self._try(request) if self._adapt(request, answer) else answer
        was_cut = answer.response_metadata["finish_reason"] == "length"
        visible = without_thinking(answer)
        if was_cut and estimate([visible]) < request.options.max_tokens // 2 and self._let_it_think(request):
            return self._try(request)
        if says_something(visible):
            return answer
        if answer.response_metadata["finish_reason"] == "error" and request.tools:
            fault = bad_call(self._endpoint)
            return self._try(request) if self._adapt(request, fault) else fault
        if was_cut:
            self._caller.require_budget(request)  # the budget may be what cut it
            cause = f"{self.name} used up the room for its answer on thinking."
            return Fault("fatal", cause, "Raise `context_tokens`, or choose another --model.")
        return Fault("rubbish", f"{self.name} gave an empty answer.", "Try again, or choose another --model.")

    def _let_it_think(self, request: Request) -> bool:
        self._seen_thinking = True
        before = request.options
        request.options = self._as_learnt(replace(before, max_tokens=self._cap(request.answer_tokens)))
        self._fit(request)
        return request.options != before

    def _adapt(self, request: Request, fault: Fault) -> bool:
        """Change the request so that it may be accepted. False if there is no such change."""
        before = request.options
        if fault.kind == "option":
            self._learnt |= without(fault.option, before)
            request.options = self._as_learnt(before)
        elif fault.kind == "invalid" and _is_history(request) and self._endpoint.compatible:
            request.options = replace(before, reasoning=False)  # some servers refuse their own fields
        elif fault.kind == "too-long" and not request.shrunk:
            self._narrow(estimate(request.messages, request.tools) + before.max_tokens, fault.window)
            request.options = replace(before, max_tokens=min(before.max_tokens, self.context_tokens // 3))
            self._fit(request)
            request.shrunk = True
            return not _is_history(request)
        elif fault.kind == "bad-call" and request.bad_calls < _MOST_BAD_CALLS:
            from langchain_core.messages import HumanMessage

            request.bad_calls += 1
            request.messages = [*request.messages, HumanMessage(_BAD_CALL)]
            return True
        elif fault.kind == "no-tools" and request.tools and self._settings.tools == "auto":
            self._calls_tools = False
            raise ToolsUnsupported(fault.cause, fault.remedy)
        return request.options != before

    @cached_property
    def _abilities(self) -> wire.Abilities:
        return self._with_retries(self._ask_abilities)

    def _ask_abilities(self) -> wire.Abilities | Fault:
        seconds = min(self._settings.timeout, 30)
        try:
            return wire.ollama_abilities(self._endpoint, seconds)
        except Exception as error:
            fault = diagnose(error, self._endpoint, seconds)
        if fault.kind in ("fatal", "invalid"):  # a proxy may serve the chat route alone; if not, a call says why
            return wire.Abilities(tools=True, context_tokens=None)
        return fault

    def _narrow(self, refused: int, stated: int | None) -> None:
        """Remember a smaller window, with room for error in the estimate, so that later prompts fit at once."""
        self.context_tokens = max(min(stated, refused) * 4 // 5 if stated else refused // 2, 1024)

    def _as_learnt(self, options: Options) -> Options:
        learnt = replace(options, **self._learnt)
        return replace(learnt, max_tokens=min(learnt.max_tokens, options.max_tokens))

    def _with_retries(self, call: Callable[[], T | Fault]) -> T:
        retrying = Retrying(
            retry=retry_if_result(lambda result: isinstance(result, Fault)),
            wait=_pause,
            stop=self._gives_up,
            sleep=sleep,
            retry_error_callback=_fault_of,
        )
        result = retrying(call)
        if isinstance(result, Fault):
            error = _Rejected if result.kind in ("invalid", "too-long", "option") else DependencyFailed
            raise error(result.cause, result.remedy)
        return result

    def _gives_up(self, state: RetryCallState) -> bool:
        kind = _fault_of(state).kind
        if kind == "stall":
            self._meter.check()  # it may be the run's time that ran out, and not the call's
        retries = self._settings.retries
        allowed = {"passing": retries, "stall": min(retries, 1), "rubbish": min(retries, 1)}.get(kind, 0)
        longest_wait = min(_LONGEST_WAIT, self._meter.seconds_left)
        return state.attempt_number > allowed or state.upcoming_sleep > longest_wait

    def _watch_for_prose(self, answer: AIMessage) -> AIMessage:
        if answer.tool_calls or answer.invalid_tool_calls:
            self._calls_tools = True
        elif self._calls_tools is None and self._settings.tools == "auto":
            self._prose_answers += 1
            if self._prose_answers >= _PROSE_ANSWERS:
                self._calls_tools = False
                raise ToolsUnsupported(f"{self.name} answers in prose and calls no tool.", "Use --model-tools off.")
        return answer


def _is_history(request: Request) -> bool:
    return bool(request.tools) and any(message.type == "ai" for message in request.messages)


def without_thinking(answer: AIMessage) -> AIMessage:
    """Some servers leave the thinking in the text."""
    text = str(answer.text)
    if not text.lstrip().startswith("<think>"):
        return answer
    return answer.model_copy(update={"content": text.partition("</think>")[2].lstrip()})


def _fault_of(state: RetryCallState) -> Fault:
    assert state.outcome is not None
    return state.outcome.result()


def _pause(state: RetryCallState) -> float:
    asked = _fault_of(state).wait
    return _BACK_OFF(state) if asked is None else asked
