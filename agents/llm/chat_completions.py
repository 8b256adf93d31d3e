"""Chat completions that send a server's own fields back to it.

Thinking models keep state in fields that OpenAI's format lacks, and demand them on the next call: DeepSeek's
`reasoning_content`, Gemini's `thought_signature`, OpenRouter's `reasoning_details`. LangChain drops them all.
"""

import json
from contextlib import suppress
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatResult
from langchain_openai.chat_models.base import BaseChatOpenAI
from openai.types.chat import ChatCompletion

_OF_THE_MESSAGE = "server_fields"
_OF_EACH_CALL = "server_fields_of_calls"


class KeepsServerFields(BaseChatOpenAI):
    sends_back: bool = True

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        if isinstance(response, ChatCompletion) and response.choices:
            _spoil_non_objects(response.choices[0].message.tool_calls or [])
        result = super()._create_chat_result(response, generation_info)  # pyright: ignore[reportUnknownMemberType]
        if isinstance(response, ChatCompletion):
            said = response.choices[0].message
            kept = result.generations[0].message.additional_kwargs
            kept[_OF_THE_MESSAGE] = _not_null(said.model_extra)
            kept[_OF_EACH_CALL] = [(call.id, _not_null(call.model_extra)) for call in said.tool_calls or ()]
        return result

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        payload: dict[str, Any] = super()._get_request_payload(input_, **kwargs)  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
        if not self.sends_back or "messages" not in payload:  # the Responses API keeps reasoning by itself
            return payload
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            sent.update(message.additional_kwargs.get(_OF_THE_MESSAGE, {}))
            _restore(sent.get("tool_calls", []), message.additional_kwargs.get(_OF_EACH_CALL, []))
        return payload


def _spoil_non_objects(calls: list[Any]) -> None:
    """LangChain hands on arguments that are not JSON as an invalid call, but raises at JSON that is no object."""
    for call in calls:
        with suppress(ValueError, TypeError):
            if not isinstance(json.loads(call.function.arguments), dict | None):
                call.function.arguments = f"({call.function.arguments})"


def _restore(calls: list[dict[str, Any]], kept: list[tuple[str | None, dict[str, Any]]]) -> None:
    by_id = {call["id"]: call for call in calls}
    for (call_id, fields), in_its_place in zip(kept, calls, strict=False):
        by_id.get(call_id, in_its_place).update(fields)  # some servers give no ids


def _not_null(fields: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (fields or {}).items() if value is not None}
