"""Keeps each answer of a model until its step is checkpointed, so that a repeat of the step pays for none again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from ...policies.errors import BadInput
from ...policies.events import ModelCalled
from ...policies.facts import Fact
from . import saving

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage


class Habits(Fact):
    """What calls have shown of a model. Finding it out again would cost more calls."""

    options: dict[str, Any] = {}
    calls_tools: bool | None = None
    prose_answers: int = 0
    context_tokens: int | None = None
    thinks: bool = False


class _Kept(Fact):
    version: Literal[1] = 1
    call: ModelCalled
    message: dict[str, Any]
    prompt: list[dict[str, Any]] = []  # the provider may have signed the answer together with it


class Answers:
    """They come back in order, whatever the prompt: test output in a prompt need not be the same twice."""

    def __init__(self, folder: Path, write: Callable[[Path, bytes], None]) -> None:
        self._folder, self._write = folder, write
        files = sorted(folder.glob("answer-*.json"))
        self._unused = [_load(file) for file in files]
        self._count = max((int(file.stem.removeprefix("answer-")) for file in files), default=0)
        self.earlier_calls = [kept.call for kept in self._unused]

    def take(self, agent: str, tools: list[Any]) -> tuple[list[BaseMessage], AIMessage] | None:
        """The prompt as it was sent, and its answer."""
        from langchain_core.messages import messages_from_dict

        for index, kept in enumerate(self._unused):
            if (kept.call.agent, kept.call.settings["tools"]) == (agent, tools):
                del self._unused[index]
                *prompt, answer = messages_from_dict([*kept.prompt, kept.message])
                return prompt, cast("AIMessage", answer)
        return None

    def keep(self, call: ModelCalled, prompt: Sequence[BaseMessage], answer: AIMessage) -> None:
        from langchain_core.messages import message_to_dict, messages_to_dict

        self._count += 1
        kept = _Kept(call=call, message=message_to_dict(answer), prompt=messages_to_dict(prompt)).model_dump()
        self._write(self._folder / f"answer-{self._count:05}.json", saving.dumps(kept))


def _load(file: Path) -> _Kept:
    try:
        return _Kept.model_validate(saving.loads(file.read_bytes()))
    except ValueError as error:
        raise BadInput(f"Cannot read {file}.", "Delete it and resume; the model is then asked again.") from error
