"""What the chat page shows. The conversation itself is that of `redfirst chat`; format version 1."""

import os
from typing import Literal

from ...policies.audit.secrets import Redactor
from ...policies.facts import Fact
from ..chat.result import ChatResult
from ..runs.results import RunResult
from .refusals import Refused
from .stores import Run
from .tables import LocalTable, parsed


class Chat(Fact):
    version: Literal[1] = 1
    id: str
    repo: str
    title: str
    conversation: str | None = None


class Turn(Fact):
    version: Literal[1] = 1
    said: str
    begun: bool = False
    told: tuple[str, ...] = ()
    run_id: str | None = None
    result: ChatResult | None = None


class Sequel(Fact):
    """A run of the chat that has gone on elsewhere."""

    run: Run
    answers: tuple[str, ...] = ()  # who approved or rejected it
    result: RunResult | None = None  # None while it is at work


class Transcript(Fact):
    chat: Chat
    turns: tuple[Turn, ...]
    busy: bool
    problem: str | None = None  # why the last message has no answer
    sequels: dict[int, Sequel] = {}  # by the turn's number, from 0


class Chats:
    """Those of one token's name."""

    def __init__(self, owner: str) -> None:
        self._table = LocalTable(f"chats {owner}")

    def all(self) -> list[Chat]:
        return [parsed(text, Chat, "A chat") for text in reversed(self._table.items().values())]

    def get(self, name: str) -> Chat:
        if (text := self._table.get(name)) is None:
            raise Refused(404, f"You have no chat {name}.", "Start a new one.")
        return parsed(text, Chat, "That chat")

    def save(self, chat: Chat) -> None:
        self._table.put(chat.id, _redacted(chat))

    def turns(self, chat: Chat) -> list[Turn]:
        return [parsed(text, Turn, "That chat") for text in LocalTable(f"turns {chat.id}").items().values()]

    def keep(self, chat: Chat, number: int, turn: Turn) -> None:
        LocalTable(f"turns {chat.id}").put(f"{number:06}", _redacted(turn))


def _redacted(value: Fact) -> str:
    return value.model_validate(Redactor(os.environ).json(value.model_dump())).model_dump_json()
