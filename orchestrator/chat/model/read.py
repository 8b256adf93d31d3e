"""Tools that read the repo and the conversation, and the one that answers."""

from pydantic import Field

from ....agents.llm.tools import read
from .exchange import ChatTool, Exchange, Reply
from .memory import whole

_MOST_RECALLED = 3


class Read(ChatTool, read.Reading):
    """Read one definition or some lines of a committed file, shown as NUMBER|text, or list a folder."""

    def use(self, exchange: Exchange) -> str:
        exchange.chat.say(f"Reading {self.path}{'::' if self.symbol else ''}{self.symbol}.")
        found = self.within(exchange.workspace)
        exchange.evidence.append(f"read {self.path} {self.symbol}".strip())
        return found


class Search(ChatTool, read.Searching):
    """Find lines in the committed files, source first."""

    def use(self, exchange: Exchange) -> str:
        exchange.chat.say(f"Searching for {self.pattern[:80]!r}.")
        found = self.within(exchange.workspace)
        exchange.evidence.append(f"searched {self.path} for {self.pattern[:80]!r}")
        return found


class Recall(ChatTool):
    """Show earlier turns of this conversation in full, when the history has cut them or left them out."""

    name = "recall"
    effect = "looks"

    words: str = Field(min_length=1, description="A turn's number, or words that it holds")

    def use(self, exchange: Exchange) -> str:
        turns = {number: whole(number, turn) for number, turn in enumerate(exchange.chat.conversation.turns, 1)}
        wanted = self.words.lower().split()
        found = [number for number in turns if str(number) == self.words.strip()]
        found = found or [number for number, text in turns.items() if all(word in text.lower() for word in wanted)]
        shown = [turns[number] for number in found[:_MOST_RECALLED]]
        if rest := found[_MOST_RECALLED:]:
            shown.append(f"These turns match too: {', '.join(map(str, rest))}.")
        return "\n\n".join(shown) or f"None of the {len(turns)} turns has all of those words."


class Answer(ChatTool):
    """Give the user your answer, which ends your turn. It may go with proposals, but with no other call."""

    name = "answer"
    effect = "finishes"

    text: str = Field(min_length=1, max_length=20_000)

    def use(self, exchange: Exchange) -> Reply:
        return Reply(self.text)
