"""An agent's messages: kept between attempts, and kept small."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, messages_from_dict, messages_to_dict

from .window import estimate

_ROOM = 40_000  # tokens; every call pays for the whole conversation, so even a large window is not filled
_ELIDED = "[Old output, left out to save room. Call the tool again if you need it.]"
VERDICT = "verdict"  # the name on the answer to a finishing call, which is never elided
TEST_RUN = "test-run"  # the name on the result of running tests
_OUTDATED = "[The rest is left out, since you have edited and run tests again.]"


@dataclass
class Conversation:
    messages: list[BaseMessage]

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            return cls(messages_from_dict(json.loads(path.read_text(encoding="utf-8"))))
        except (FileNotFoundError, ValueError):
            return None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(messages_to_dict(self.messages), default=str), encoding="utf-8")

    def answer(self, verdict: str) -> None:
        """Make this the result of the call with which the agent last finished."""
        self.messages[-1] = self.messages[-1].model_copy(update={"content": verdict, "artifact": VERDICT})

    def shorten_test_runs(self) -> None:
        """Each keeps its first line, which has the counts."""
        for index, message in enumerate(self.messages):
            if isinstance(message, ToolMessage) and message.artifact == TEST_RUN and len(message.text) > 600:
                counts = str(message.text).partition("\n")[0]
                self.messages[index] = message.model_copy(update={"content": f"{counts}\n{_OUTDATED}"})

    def make_room(self, context_tokens: int) -> None:
        """Elide old tool output, much at a time: each change to the past costs the provider's prompt cache."""
        room = min(context_tokens * 3 // 5, _ROOM)
        if estimate(self.messages) <= room:
            return
        spoke = max((i for i, message in enumerate(self.messages) if isinstance(message, AIMessage)), default=0)
        for index, message in enumerate(self.messages[:spoke]):
            if isinstance(message, ToolMessage) and message.artifact != VERDICT and len(message.text) > 300:
                self.messages[index] = message.model_copy(update={"content": _ELIDED})
                if estimate(self.messages) <= room * 2 // 3:
                    return
