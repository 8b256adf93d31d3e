"""One request to a provider, through langchain-core, under a deadline."""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .endpoint import Endpoint

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Options:
    max_tokens: int
    temperature: float | None
    seed: int | None
    stop: tuple[str, ...]
    context_tokens: int
    plain_max_tokens: bool  # many compatible servers ignore OpenAI's newer `max_completion_tokens`
    cache: bool


@dataclass(frozen=True)
class Abilities:
    tools: bool
    context_tokens: int | None


def send(
    endpoint: Endpoint,
    messages: Sequence[BaseMessage],
    tools: Sequence[dict[str, Any]],
    options: Options,
    seconds: float,
) -> AIMessage:
    chat = _chat_model(endpoint, options)
    arguments: dict[str, Any] = dict(cast(Any, chat).bind_tools(tools).kwargs) if tools else {}
    if options.cache:
        arguments["cache_control"] = {"type": "ephemeral"}
    # Going below `ainvoke` leaves out callbacks altogether, so no tracing variable can upload a prompt.
    request = chat._agenerate(list(map(_encodable, messages)), stop=list(options.stop) or None, **arguments)  # pyright: ignore[reportPrivateUsage]
    result = _within(seconds, request)
    generation = result.generations[0]
    about: dict[str, Any] = {**(result.llm_output or {}), **(generation.generation_info or {})}
    about |= generation.message.response_metadata
    reason = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
    cut = reason in ("length", "max_tokens") or about.get("status") == "incomplete"
    generation.message.response_metadata = {**about, "finish_reason": "length" if cut else reason}
    return cast("AIMessage", _encodable(generation.message))


def _encodable(message: BaseMessage) -> BaseMessage:
    """JSON and test output can hold lone surrogates, which no request, file or log can. They become escapes."""

    def mend(value: Any) -> Any:
        if isinstance(value, dict):
            return {mend(key): mend(item) for key, item in cast(dict[Any, Any], value).items()}
        if isinstance(value, list):
            return [mend(item) for item in cast(list[Any], value)]
        return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value

    fields = (name for name in ("content", "tool_calls", "invalid_tool_calls") if hasattr(message, name))
    return message.model_copy(update={name: mend(getattr(message, name)) for name in fields})


def ollama_abilities(endpoint: Endpoint, seconds: float) -> Abilities:
    from ollama import AsyncClient

    async def show() -> Abilities:
        client = AsyncClient(host=endpoint.url)
        async with client:
            shown = await client.show(endpoint.name)
        lengths = (int(value) for key, value in (shown.modelinfo or {}).items() if key.endswith(".context_length"))
        # Servers from before `capabilities` show it in the chat template.
        tools = "tools" in shown.capabilities if shown.capabilities else ".Tools" in (shown.template or "")
        return Abilities(tools, next(lengths, None))

    return _within(seconds, show())


def _chat_model(endpoint: Endpoint, options: Options) -> BaseChatModel:
    """The address and key are always given: left out, LangSmith's gateway variables would supply them."""
    common: dict[str, Any] = {"model": endpoint.name, "base_url": endpoint.url, "temperature": options.temperature}
    if endpoint.provider == "ollama":
        from langchain_ollama import ChatOllama

        return ChatOllama(**common, seed=options.seed, num_predict=options.max_tokens, num_ctx=options.context_tokens)
    common |= {"api_key": endpoint.key or "none", "max_retries": 0}
    if endpoint.provider == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(**common, max_tokens_to_sample=options.max_tokens)
    from langchain_openai import ChatOpenAI

    if options.plain_max_tokens:
        common["extra_body"] = {"max_tokens": options.max_tokens}
    else:
        common["max_completion_tokens"] = options.max_tokens
    return ChatOpenAI(**common, seed=options.seed, use_responses_api=False if endpoint.compatible else None)


def _within(seconds: float, request: Coroutine[Any, Any, T]) -> T:
    """The clients' own time-outs start again with every byte. Cancelling bounds the whole call, and hangs up."""
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, request, _loop(os.getpid()))
    try:
        return future.result(min(seconds, threading.TIMEOUT_MAX))
    finally:
        future.cancel()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since the clients keep pooled connections that belong to it."""
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda _, __: None)  # a call's error reaches its caller; the rest is clean-up noise
    threading.Thread(target=loop.run_forever, name=f"model-calls-{process}", daemon=True).start()
    return loop
