"""Sizing a prompt without a tokenizer, and shortening one that is too long."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

CHARACTERS_PER_TOKEN = 3.5  # code is denser than prose
_GAP = "\n[... cut to fit the model's window ...]\n"
_SHORTEST = 300


def plain(message: BaseMessage) -> dict[str, Any]:
    """A message as the log keeps it."""
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    role = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}.get(message.type, message.type)
    listed = {"tool_calls": [{"name": call["name"], "arguments": call["args"]} for call in calls]} if calls else {}
    return {"role": role, "content": str(message.text), **listed}


def estimate(messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = ()) -> int:
    size = len(json.dumps(tools)) if tools else 0
    for message in map(plain, messages):
        text = f"{message['content']}{message.get('tool_calls', '')}"
        size += len(text.encode(errors="replace")) + 12
    return int(size / CHARACTERS_PER_TOKEN)


def shrink(messages: Sequence[BaseMessage], tokens: int) -> list[BaseMessage]:
    """Cut the middle out of the longest messages until about this many tokens are left."""
    shrunk = list(messages)
    longest = max((len(message.text) for message in messages), default=0)
    while estimate(shrunk) > tokens and longest > _SHORTEST:
        longest = int(longest * 0.85)
        shrunk = [_cut(message, longest) for message in messages]
    return shrunk


def _cut(message: BaseMessage, length: int) -> BaseMessage:
    text = str(message.text)
    if message.type != "human" or len(text) <= length + len(_GAP):
        return message
    return message.model_copy(update={"content": text[: length * 2 // 3] + _GAP + text[-(length // 3) :]})
