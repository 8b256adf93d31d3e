"""Makes one call to a model within the budget, then counts and logs it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from time import monotonic
from typing import TYPE_CHECKING, Any

from ...policies.events import ModelCalled, Recorder
from ..meter import Meter
from . import wire
from .answers import Answers
from .endpoint import Endpoint
from .faults import Fault, diagnose, refusal
from .options import Options
from .prices import Price
from .window import estimate, plain

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

_SHORT_ANSWER = 1024  # no call is made unless the budget covers an answer of this length


@dataclass
class Request:
    """It is changed to suit what the provider answers."""

    agent: str
    messages: list[BaseMessage]
    tools: Sequence[dict[str, Any]]
    options: Options
    answer_tokens: int  # the part of `options.max_tokens` that is not for thinking
    shrunk: bool = False
    bad_calls: int = 0

    @property
    def tool_names(self) -> list[Any]:
        return [tool.get("function", tool).get("name") for tool in self.tools]


class Caller:
    def __init__(self, endpoint: Endpoint, price: Price | None, timeout: float, meter: Meter, record: Recorder) -> None:
        self.answers: Answers | None = None
        self._endpoint = endpoint
        self._price = price
        self._timeout = timeout
        self._meter = meter
        self._record = record
        self._logged: dict[str, list[dict[str, Any]]] = {}

    def call(self, request: Request) -> AIMessage | Fault:
        if kept := self._kept(request):
            return kept
        prompt = estimate(request.messages, request.tools)
        options = replace(request.options, max_tokens=self._affordable(prompt, request.options.max_tokens))
        seconds = min(self._timeout, self._meter.seconds_left)
        started = monotonic()
        try:
            answer = wire.send(self._endpoint, request.messages, request.tools, options, seconds)
        except Exception as error:  # on a malformed reply the clients raise anything from KeyError up
            answer = diagnose(error, self._endpoint, seconds)
        input_tokens, output_tokens, dollars = self._cost(answer, prompt, options.max_tokens)
        self._meter.add_model_call(input_tokens, output_tokens, dollars)
        if not isinstance(answer, Fault) and answer.response_metadata["finish_reason"] == "refusal":
            answer = refusal(answer, self._endpoint)
        call = ModelCalled(
            agent=request.agent,
            model=f"{self._endpoint.provider}:{self._endpoint.name}",
            settings={**asdict(options), "url": self._endpoint.address, "tools": request.tool_names},
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            dollars=dollars,
            seconds=round(monotonic() - started, 3),
            request=self._news(request, answer),
            response=None if isinstance(answer, Fault) else plain(answer),
            error=answer.cause if isinstance(answer, Fault) else None,
        )
        if self.answers and not isinstance(answer, Fault) and says_something(answer):
            self.answers.keep(call, request.messages, answer)
        self._record(call)
        return answer

    def require_budget(self, request: Request) -> None:
        """Raises OutOfBudget unless the budget covers the longest answer."""
        prompt, cap = estimate(request.messages, request.tools), request.options.max_tokens
        self._meter.check(next_tokens=prompt + cap, next_dollars=self._price.of(prompt, cap) if self._price else 0)

    def _kept(self, request: Request) -> AIMessage | None:
        """An answer that was paid for, counted and recorded before the run was resumed."""
        kept = self.answers.take(request.agent, request.tool_names) if self.answers else None
        if kept is None:
            return None
        prompt, answer = kept
        request.messages = prompt or request.messages  # the tools ran again, and may have printed something else
        self._news(request, answer)
        return answer

    def _affordable(self, prompt: int, max_tokens: int) -> int:
        """The longest answer that the budget covers. Raises OutOfBudget if that is too short to be of use."""
        least = min(max_tokens, _SHORT_ANSWER)
        budget = self._meter.budget
        used = self._meter.usage
        for_prompt = for_least = 0.0
        if price := self._price:
            for_prompt = max(price.of(prompt, 0), price.of(prompt, 0, cache_written=prompt))
            for_least = price.of(prompt, least) - price.of(prompt, 0)
        self._meter.check(next_tokens=prompt + least, next_dollars=for_prompt + for_least)
        most = min(max_tokens, budget.tokens - used.tokens - prompt)
        if for_least:
            most = min(most, least * (budget.dollars - used.dollars - for_prompt) / for_least)
        return int(most)

    def _cost(self, answer: AIMessage | Fault, prompt: int, cap: int) -> tuple[int, int, float | None]:
        """What the provider counted, or else an estimate."""
        read = written = 0
        if isinstance(answer, Fault):
            if answer.kind not in ("stall", "rubbish"):  # an HTTP error is not billed, but these two may be
                return 0, 0, 0.0
            is_billed = answer.kind == "stall" and self._price and self._price.of(0, cap)
            tokens = prompt, cap if is_billed else 0  # it may have gone on to the end, and the limit must hold
        elif (usage := answer.usage_metadata) and usage["input_tokens"] > 0:
            with_thinking = usage["total_tokens"] - usage["input_tokens"]  # some servers count it in the total alone
            tokens = usage["input_tokens"], max(usage["output_tokens"], with_thinking, 0)
            details: dict[str, Any] = dict(usage.get("input_token_details", {}))
            read = details.get("cache_read") or 0
            written = details.get("cache_creation") or details.get("ephemeral_5m_input_tokens") or 0
        else:
            tokens = prompt, estimate([answer])
        dollars = self._price.of(*tokens, cache_read=read, cache_written=written) if self._price else None
        return tokens[0], tokens[1], dollars

    def _news(self, request: Request, answer: AIMessage | Fault) -> list[Any]:
        """The messages that this agent's last call did not have, so that the log holds each once."""
        before = self._logged.get(request.agent, [])
        now = [plain(message) for message in request.messages]
        self._logged[request.agent] = now if isinstance(answer, Fault) else [*now, plain(answer)]
        return [message for index, message in enumerate(now) if before[index : index + 1] != [message]]


def says_something(answer: AIMessage) -> bool:
    return bool(answer.text.strip() or answer.tool_calls or answer.invalid_tool_calls)
