"""A model that agents can ask: budgeted, timed, retried and recorded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_result, wait_exponential, wait_random_exponential

from ...policies.errors import DependencyFailed
from ...policies.events import ModelCalled, Recorder
from ..meter import Meter
from . import wire
from .answers import Answers, Habits
from .endpoint import Endpoint
from .faults import Fault, diagnose
from .prices import price_of
from .settings import ModelSettings
from .window import estimate, plain, shrink

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

_ASSUMED_WINDOW = 128_000
_OLLAMA_WINDOW = 16_384  # Ollama takes memory for the whole window up front
_SHORT_ANSWER = 1024  # no call is made unless the budget covers an answer of this length
_LONGEST_WAIT = 120
_PROSE_ANSWERS = 2
# Up to 1, 2, 4... and at most 30 seconds. Half of each wait is random, so that runs do not all return at once.
_BACK_OFF = wait_exponential(multiplier=0.5, max=15) + wait_random_exponential(multiplier=0.5, max=15)

T = TypeVar("T")


class ToolsUnsupported(DependencyFailed):
    """The model turned out not to call tools. `uses_tools` is now False, so the caller can do without."""


@dataclass
class _Request:
    """It is changed to suit what the provider answers."""

    agent: str
    messages: Sequence[BaseMessage]
    tools: Sequence[dict[str, Any]]
    options: wire.Options
    shrunk: bool = False


class Model:
    def __init__(self, settings: ModelSettings, meter: Meter, record: Recorder) -> None:
        self.name = settings.model
        self._settings = settings
        self._meter = meter
        self._record = record
        self._endpoint = Endpoint.of(settings)
        self._price = price_of(settings.model, settings.prices)
        self._learnt: dict[str, Any] = {}  # options that the provider made us change
        self._calls_tools: bool | None = None
        self._prose_answers = 0
        self._logged: dict[str, list[dict[str, Any]]] = {}
        self._answers: Answers | None = None

    @property
    def habits(self) -> Habits:
        return Habits(
            options=self._learnt,
            calls_tools=self._calls_tools,
            prose_answers=self._prose_answers,
            context_tokens=vars(self).get("context_tokens"),
        )

    def go_on(self, habits: Habits, answers: Answers) -> None:
        """Begin a step of a run, which another process may have begun before."""
        self._learnt, self._calls_tools = dict(habits.options), habits.calls_tools
        self._prose_answers, self._answers = habits.prose_answers, answers
        if habits.context_tokens:
            self.context_tokens = habits.context_tokens

    @cached_property
    def context_tokens(self) -> int:
        if known := self._settings.context_tokens or (self._price and self._price.context):
            return known
        if self._endpoint.provider == "ollama":
            return min(self._abilities.context_tokens or _OLLAMA_WINDOW, _OLLAMA_WINDOW)
        return _ASSUMED_WINDOW

    @property
    def uses_tools(self) -> bool:
        if self._settings.tools != "auto":
            return self._settings.tools == "on"
        if self._calls_tools is not None:
            return self._calls_tools
        return self._endpoint.provider != "ollama" or self._abilities.tools

    def check(self) -> None:
        """Make the smallest real call, which tries the address, the key and the name at once."""
        from langchain_core.messages import HumanMessage

        messages = [HumanMessage("Reply with the word OK.")]
        options = self._options(16, None, (), cache=False)
        while isinstance(answer := self._call("doctor", messages, (), options), Fault):
            if answer.kind != "option" or (changed := self._do_without(answer.option, options)) == options:
                raise DependencyFailed(answer.cause, answer.remedy)
            options = changed

    def ask(
        self,
        agent: str,
        messages: Sequence[BaseMessage],
        *,
        tools: Sequence[dict[str, Any]] = (),
        max_tokens: int = 4096,
        temperature: float | None = None,
        stop: Sequence[str] = (),
    ) -> AIMessage:
        """Tools are OpenAI function schemas. A cut answer has `response_metadata["finish_reason"] == "length"`."""
        options = self._options(max_tokens, temperature, stop, cache=bool(tools))
        request = _Request(agent, self._fitted(messages, tools, options), tools, options)
        answer = self._with_retries(lambda: self._try(request))
        return self._watch_for_prose(answer) if tools else answer

    def _try(self, request: _Request) -> AIMessage | Fault:
        """A call that is repeated because the request had to change does not count as a retry."""
        answer = self._call(request.agent, request.messages, request.tools, request.options)
        if isinstance(answer, Fault):
            return self._try(request) if self._adapt(request, answer) else answer
        if _says_something(answer, request.options):
            return answer
        if answer.response_metadata["finish_reason"] == "length":  # it spent the whole allowance thinking
            request.options = replace(request.options, max_tokens=request.options.max_tokens * 2)
        return Fault("rubbish", f"{self.name} gave an empty answer.", "Try again, or choose another --model.")

    def _adapt(self, request: _Request, fault: Fault) -> bool:
        """Change the request so that it may be accepted. False if there is no such change."""
        before = request.options
        if fault.kind == "option":
            request.options = self._do_without(fault.option, before)
            return request.options != before
        if fault.kind == "too-long" and not request.shrunk:
            self._narrow(estimate(request.messages, request.tools) + before.max_tokens, fault.window)
            request.options = replace(before, max_tokens=min(before.max_tokens, self.context_tokens // 3))
            request.messages = self._fitted(request.messages, request.tools, request.options)
            request.shrunk = True
            return True
        if fault.kind == "no-tools" and request.tools and self._settings.tools == "auto":
            self._calls_tools = False
            raise ToolsUnsupported(fault.cause, fault.remedy)
        return False

    @cached_property
    def _abilities(self) -> wire.Abilities:
        return self._with_retries(self._ask_abilities)

    def _ask_abilities(self) -> wire.Abilities | Fault:
        seconds = min(self._settings.timeout, 30)
        try:
            return wire.ollama_abilities(self._endpoint, seconds)
        except Exception as error:
            fault = diagnose(error, self._endpoint, seconds)
        if fault.kind == "fatal":  # a proxy may serve the chat route alone; if not, the first call says why
            return wire.Abilities(tools=True, context_tokens=None)
        return fault

    def _options(self, max_tokens: int, temperature: float | None, stop: Sequence[str], *, cache: bool) -> wire.Options:
        anthropic = self._endpoint.provider == "anthropic"
        options = wire.Options(
            max_tokens=min(max_tokens, self.context_tokens // 3),
            temperature=temperature if self._settings.temperature is None else self._settings.temperature,
            seed=None if anthropic else self._settings.seed,
            stop=tuple(stop),
            context_tokens=self.context_tokens,
            plain_max_tokens=self._endpoint.compatible,
            cache=cache and anthropic,
        )
        return self._as_learnt(options)

    def _fitted(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]], options: wire.Options
    ) -> list[BaseMessage]:
        return shrink(messages, self.context_tokens - options.max_tokens - estimate((), tools))

    def _narrow(self, refused: int, stated: int | None) -> None:
        """Remember a smaller window, with room for error in the estimate, so that later prompts fit at once."""
        self.context_tokens = max(min(stated, refused) * 4 // 5 if stated else refused // 2, 1024)

    def _do_without(self, option: str, options: wire.Options) -> wire.Options:
        """Every change goes one way only, so a provider that refuses everything cannot keep us here."""
        if option == "max_tokens" and options.plain_max_tokens:
            self._learnt["plain_max_tokens"] = False
        elif option.startswith("max_"):
            self._learnt["max_tokens"] = 4096
        elif option == "cache_control":
            self._learnt["cache"] = False
        else:
            self._learnt[option] = () if option == "stop" else None
        return self._as_learnt(options)

    def _as_learnt(self, options: wire.Options) -> wire.Options:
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
            raise DependencyFailed(result.cause, result.remedy)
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

    def _affordable(self, prompt: int, max_tokens: int) -> int:
        """The longest answer that the budget covers. Raises OutOfBudget if that is too short to be of use."""
        least = min(max_tokens, _SHORT_ANSWER)
        price = self._price
        budget = self._meter.budget
        used = self._meter.usage
        self._meter.check(next_tokens=prompt + least, next_dollars=price.of(prompt, least) if price else 0.0)
        most = min(max_tokens, budget.tokens - used.tokens - prompt)
        if price and price.output:
            most = min(most, (budget.dollars - used.dollars - price.of(prompt, 0)) / price.of(0, 1))
        return int(most)

    def _call(
        self,
        agent: str,
        messages: Sequence[BaseMessage],
        tools: Sequence[dict[str, Any]],
        options: wire.Options,
    ) -> AIMessage | Fault:
        names = [tool.get("function", tool).get("name") for tool in tools]
        if self._answers and (kept := self._answers.take(agent, names)):  # paid for, counted and recorded already
            self._news(agent, messages, kept)
            return kept
        prompt = estimate(messages, tools)
        options = replace(options, max_tokens=self._affordable(prompt, options.max_tokens))
        seconds = min(self._settings.timeout, self._meter.seconds_left)
        started = monotonic()
        try:
            answer = wire.send(self._endpoint, messages, tools, options, seconds)
        except Exception as error:  # on a malformed reply the clients raise anything from KeyError up
            answer = diagnose(error, self._endpoint, seconds)
        input_tokens, output_tokens, dollars = self._cost(answer, prompt)
        self._meter.add_model_call(input_tokens, output_tokens, dollars)
        sent: dict[str, Any] = asdict(options) | {"stop": list(options.stop), "url": self._endpoint.address}
        call = ModelCalled(
            agent=agent,
            model=self.name,
            settings=sent | {"tools": names},
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            dollars=dollars,
            seconds=round(monotonic() - started, 3),
            request=self._news(agent, messages, answer),
            response=None if isinstance(answer, Fault) else plain(answer),
            error=answer.cause if isinstance(answer, Fault) else None,
        )
        if self._answers and not isinstance(answer, Fault) and _says_something(answer, options):
            self._answers.keep(call, answer)
        self._record(call)
        return answer

    def _cost(self, answer: AIMessage | Fault, prompt: int) -> tuple[int, int, float | None]:
        """What the provider counted, or else an estimate."""
        read = written = 0
        if isinstance(answer, Fault):
            if answer.kind not in ("stall", "rubbish"):  # a refusal is not billed, but these two may be
                return 0, 0, 0.0
            tokens = prompt, 0
        elif (usage := answer.usage_metadata) and usage["input_tokens"] > 0:
            tokens = usage["input_tokens"], max(usage["output_tokens"], 0)
            details: dict[str, Any] = dict(usage.get("input_token_details", {}))
            read = details.get("cache_read") or 0
            written = details.get("cache_creation") or details.get("ephemeral_5m_input_tokens") or 0
        else:
            tokens = prompt, estimate([answer])
        dollars = self._price.of(*tokens, cache_read=read, cache_written=written) if self._price else None
        return tokens[0], tokens[1], dollars

    def _news(self, agent: str, messages: Sequence[BaseMessage], answer: AIMessage | Fault) -> list[Any]:
        """The messages that this agent's last call did not have, so that the log holds each once."""
        before = self._logged.get(agent, [])
        now = [plain(message) for message in messages]
        self._logged[agent] = now if isinstance(answer, Fault) else [*now, plain(answer)]
        return [message for index, message in enumerate(now) if before[index : index + 1] != [message]]


def _fault_of(state: RetryCallState) -> Fault:
    assert state.outcome is not None
    return state.outcome.result()


def _pause(state: RetryCallState) -> float:
    asked = _fault_of(state).wait
    return _BACK_OFF(state) if asked is None else asked


def _says_something(answer: AIMessage, options: wire.Options) -> bool:
    return bool(answer.text.strip() or answer.tool_calls or answer.invalid_tool_calls or options.stop)
