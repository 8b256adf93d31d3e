"""A report as it was understood: its statements in one session, and what it claims of them."""

import ast
import re
from dataclasses import dataclass, field

from .sentences import Claim, Sentence, Verdict
from .syntax import reaches_out, subject

MAX_STEPS = 150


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


@dataclass
class Report:
    title: str
    steps: list[Step] = field(default_factory=list[Step])
    claims: list[Claim] = field(default_factory=list[Claim])
    sentences: list[Sentence] = field(default_factory=list[Sentence])
    prose: str = ""  # all that is not code or output, comments included
    left_out: list[str] = field(default_factory=list[str])  # statements that reach outside the test

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.prose))

    def add(self, step: Step) -> int | None:
        """Its index, unless it is not to be run."""
        if len(self.steps) >= MAX_STEPS:
            return None
        if reaches_out(step.node):
            self.left_out.append(step.source)
            return None
        self.steps.append(step)
        return len(self.steps) - 1
