"""Tries a model as the agents will use it: it must call a tool, and go on from the result."""

import secrets
from contextlib import suppress

from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage

from ...policies.errors import DependencyFailed
from .client import Model, ToolsUnsupported
from .conversation import Conversation
from .loop import calls_in, replayable

_TOOL = {
    "type": "function",
    "function": {
        "name": "read",
        "description": "Read a file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}


def try_model(model: Model) -> str:
    """What was seen of it. Raises DependencyFailed if it cannot be used."""
    if model.uses_tools:
        with suppress(ToolsUnsupported):
            return _try_tools(model)
    model.ask("doctor", [HumanMessage("Reply with the word OK.")], max_tokens=16)
    return "works from short prompts, with no tools"


def _try_tools(model: Model) -> str:
    number = str(secrets.randbelow(900_000) + 100_000)
    question = HumanMessage("Read number.txt with your tool, then tell me the number in it.")
    conversation = Conversation([SystemMessage("You are testing a tool."), question])
    answer = model.converse("doctor", conversation, [_TOOL])
    if not calls_in(answer, 0):  # as in a run, it is asked once more
        conversation.messages += [answer, HumanMessage("Call the tool `read` now.")]
        answer = model.converse("doctor", conversation, [_TOOL])
    calls = calls_in(answer, len(conversation.messages))
    if not calls:
        raise DependencyFailed(f"{model.name} answers in prose and calls no tool.", "Use --model-tools off.")
    conversation.messages.append(replayable(answer, calls))
    conversation.messages += [ToolMessage(number, tool_call_id=call.id) for call in calls]
    answer = model.converse("doctor", conversation, [_TOOL])
    if number not in answer.text:
        return "called a tool, but did not use its result, so it may do better with --model-tools off"
    return "works with tools: it called one, and used its result"
