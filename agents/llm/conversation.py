"""An agent's messages, kept between attempts. What a model has been sent is never edited.

Providers sign a model's reasoning together with all that came before it, and refuse a history that has changed.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, messages_from_dict, messages_to_dict

from . import saving
from .render import clip, fence
from .window import CHARACTERS_PER_TOKEN, estimate, plain

_VERDICT = "verdict"  # the mark on the answer to a finishing call, which a recap keeps
_OLD_STEP = 300  # characters
_RECAP = (
    "# Your work so far\nThe conversation was started again. These were your steps, and your edits stand. Old output "
    "may be cut: call the tool again if you need it. Go on from the last step, with tool calls."
)


class _Step(TypedDict):
    role: str
    text: str
    keep: bool


@dataclass
class Conversation:
    messages: list[BaseMessage]

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            return cls(messages_from_dict(saving.loads(path.read_bytes())))
        except (FileNotFoundError, ValueError):
            return None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(saving.dumps(messages_to_dict(self.messages)))

    def answer(self, verdict: str) -> None:
        """Make this the result of the call with which the agent last finished. That result has not been sent yet."""
        self.messages[-1] = self.messages[-1].model_copy(update={"content": verdict, "artifact": _VERDICT})

    @property
    def has_turns(self) -> bool:
        return any(isinstance(message, AIMessage) for message in self.messages)

    @property
    def tokens(self) -> int:
        """Reasoning is in no text, but takes room when it is sent back."""
        total = estimate(self.messages)
        for message in self.messages:
            usage = message.usage_metadata if isinstance(message, AIMessage) else None
            if usage and "output_token_details" in usage:
                total += usage["output_token_details"].get("reasoning") or 0
        return total

    def restart(self, tokens: int) -> None:
        """Replace the turns with a recap, which is cut, oldest step first, to about this size.

        No turn of the model's is left, so there is no signature that the change could break.
        """
        system, opening, *turns = self.messages
        earlier: dict[str, Any] = opening.response_metadata  # of the last restart
        task: str = earlier.get("task", str(opening.text))
        steps: list[_Step] = [*earlier.get("steps", ()), *map(_step, turns)]
        room = (tokens - estimate([system])) * CHARACTERS_PER_TOKEN - len(task)
        excess = sum(len(step["text"]) for step in steps) - room
        last_turn = max((index for index, step in enumerate(steps) if step["role"] == "assistant"), default=0)
        for index, step in enumerate(steps[:last_turn]):
            if excess > 0 and not step["keep"] and len(step["text"]) > 2 * _OLD_STEP:
                steps[index] = {**step, "text": clip(step["text"], _OLD_STEP)}
                excess -= len(step["text"]) - _OLD_STEP
        recap = "\n".join(fence(step["role"], step["text"]) for step in steps)
        text = f"{task}\n\n{_RECAP}\n{recap}"
        self.messages = [system, HumanMessage(text, response_metadata={"task": task, "steps": steps})]


def _step(message: BaseMessage) -> _Step:
    said = plain(message)
    lines = [said["content"]]
    for call in said.get("tool_calls", ()):
        lines.append(f"Called {call['name']} with {json.dumps(call['arguments'], ensure_ascii=False)}")
    return _Step(role=said["role"], text="\n".join(lines), keep=getattr(message, "artifact", None) == _VERDICT)
