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

from .chat_models import chat_model, ollama_headers
from .endpoint import Endpoint
from .options import Options

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

T = TypeVar("T")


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
    """The answer's `finish_reason` is "length" if it was cut, and "refusal" if the model or a filter declined."""
    chat = chat_model(endpoint, options, seconds)
    arguments: dict[str, Any] = dict(cast(Any, chat).bind_tools(tools).kwargs) if tools else {}
    if options.cache:
        arguments["cache_control"] = {"type": "ephemeral"}
    # Going below `ainvoke` leaves out callbacks altogether, so no tracing variable can upload a prompt.
    request = chat._agenerate(list(map(_encodable, messages)), **arguments)  # pyright: ignore[reportPrivateUsage]
    result = _within(seconds, request)
    generation = result.generations[0]
    about: dict[str, Any] = {**(result.llm_output or {}), **(generation.generation_info or {})}
    about |= generation.message.response_metadata
    generation.message.response_metadata = {**about, "finish_reason": _finish_reason(about)}
    return cast("AIMessage", _encodable(generation.message))


def _finish_reason(about: dict[str, Any]) -> str | None:
    feedback: dict[str, Any] = about.get("prompt_feedback") or {}
    if feedback.get("block_reason"):  # Gemini refused the prompt, so there is no answer to have a reason
        return "refusal"
    reason = about.get("normalized_finish_reason") or about.get("done_reason")
    return {"content_filter": "refusal", "context_exceeded": "length"}.get(reason or "", reason)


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
        client = AsyncClient(host=endpoint.url, headers=ollama_headers(endpoint))
        async with client:
            shown = await client.show(endpoint.name)
        lengths = (int(value) for key, value in (shown.modelinfo or {}).items() if key.endswith(".context_length"))
        # Servers from before `capabilities` show it in the chat template.
        tools = "tools" in shown.capabilities if shown.capabilities else ".Tools" in (shown.template or "")
        return Abilities(tools, next(lengths, None))

    return _within(seconds, show())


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
