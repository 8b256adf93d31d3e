"""A report as it was read: its statements in one session, and all else that it quotes."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from .syntax import reaches_out, subject
from .words import Role, Verdict

_MOST_STEPS = 150
_MOST_QUOTES = 300
# A span is marked or is a literal, and bare words are not. An echo is what a prompt answered.
Form = Literal["span", "bare", "output", "echo", "error"]


@dataclass
class Step:
    node: ast.stmt
    block: int
    verdict: Verdict = ""
    inline: bool = False
    guessed: bool = False  # put together from prose, not written by the reporter
    after_gap: bool = False
    catches: tuple[str, ...] = ()  # the exceptions that the reporter was ready for

    @property
    def source(self) -> str:
        return ast.unparse(self.node)

    @property
    def subject(self) -> ast.expr | None:
        return subject(self.node)


@dataclass(frozen=True, kw_only=True)
class Quote:
    """A value, an output or an exception. Only running can tell whether it is a result."""

    text: str  # as it was written; of an exception, its class, or "" for "an error"
    form: Form = "span"
    message: str = ""
    role: Role = "neutral"  # as far as the words before it tell
    block: int = -1
    sentence: int = -1  # or comment
    step: int | None = None  # that it stands beside
    is_input: bool = False  # nothing in its sentence makes a result of it
    is_hedged: bool = False  # "something like"
    is_of_the_call: bool = True  # its clause names no other subject, as "the page should return 200" does
    unit: str = ""  # the word after a number, as in "3 rows"
    release: tuple[int, ...] = ()  # that is named before it

    @property
    def is_in_words(self) -> bool:
        """Whether it was taken from among the words of a sentence, and is not a block or a comment as a whole."""
        return self.sentence >= 0


@dataclass
class Report:
    title: str
    text: str
    steps: list[Step] = field(default_factory=list[Step])
    quotes: list[Quote] = field(default_factory=list[Quote])
    words: set[str] = field(default_factory=set[str])  # the reporter's own, in prose and in comments
    title_words: set[str] = field(default_factory=set[str])
    wants_success: bool = False  # it says that the call should work, or did once
    left_out: list[str] = field(default_factory=list[str])  # statements that reach outside the test

    def says(self, words: Collection[str]) -> bool:
        return not self.words.isdisjoint(words)

    def inputs_beside(self, quote: Quote) -> list[Quote]:
        beside = [other for other in self.quotes if other.sentence == quote.sentence >= 0]
        return [other for other in beside if other.is_input and (other.role != "wanted" or quote.form != "error")]

    def add(self, step: Step) -> int | None:
        """Its index, unless it is not to be run."""
        if len(self.steps) >= _MOST_STEPS:
            return None
        if reaches_out(step.node):
            self.left_out.append(step.source)
            return None
        self.steps.append(step)
        return len(self.steps) - 1

    def quote(self, quote: Quote) -> None:
        if len(self.quotes) < _MOST_QUOTES and len(quote.text) < 20_000:
            self.quotes.append(quote)
