"""What a report states: its code, and the values and exceptions that its writer saw and wanted."""

import ast
import re
from functools import cached_property

from ...job import Issue
from ..reproduce.document import straighten
from ..reproduce.literals import NOT_LITERAL, expression, literal
from ..reproduce.report import read_report
from ..reproduce.steps import Quote
from ..reproduce.syntax import DEFINITIONS, IMPORTS, all_writes, as_print, walk_all, writes
from .calls import Call, Flow, flows, names_in


class Stated:
    def __init__(self, issue: Issue) -> None:
        report = read_report(issue.title, issue.text)
        self.text = straighten(issue.text)
        self.steps = [step for step in report.steps if not step.guessed]
        self._numbers = [n for n, step in enumerate(report.steps) if not step.guessed]
        self._report = report
        quotes = [quote for quote in report.quotes if quote.form == "error" or _is_a_result(quote)]
        self._quotes = quotes
        errors = [quote for quote in quotes if quote.form == "error"]
        values = [quote for quote in quotes if quote.form != "error"]
        self.seen_errors = [quote for quote in errors if quote.role == "seen"]
        self.wanted_errors = [c for c in errors if c.role == "wanted" and not c.text.endswith("Warning")]
        self.seen_values = [quote for quote in values if quote.role == "seen" and not self._is_right(quote)]
        self.wanted_values = [c for c in values if c.role == "wanted" and not c.is_hedged] + self._asserted()

    def _is_right(self, quote: Quote) -> bool:
        return quote.step is not None and self._report.steps[quote.step].verdict == "right"

    def inputs_beside(self, quote: Quote) -> list[str]:
        return [other.text for other in self._report.inputs_beside(quote) if literal(other.text) is not NOT_LITERAL]

    def _asserted(self) -> list[Quote]:
        """The reporter's own `assert a == b` wants b."""
        quotes: list[Quote] = []
        for number, step in zip(self._numbers, self.steps, strict=True):
            match step.node:
                case ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()], comparators=[wanted])):
                    if step.verdict != "right":
                        quotes.append(Quote(role="wanted", text=ast.unparse(wanted), step=number))
                case _:
                    pass
        return quotes

    @cached_property
    def flows(self) -> list[Flow]:
        return flows([step.node for step in self.steps])

    @cached_property
    def calls(self) -> frozenset[Call]:
        return frozenset[Call]().union(*(flow.own for flow in self.flows))

    @cached_property
    def defines(self) -> set[str]:
        nodes = walk_all(step.node for step in self.steps)
        return {node.name for node in nodes if isinstance(node, DEFINITIONS)}

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def has_word(self, word: str) -> bool:
        return word in self._words

    def step_of(self, quote: Quote) -> int | None:
        return self._numbers.index(quote.step) if quote.step in self._numbers else None

    def focus(self, quote: Quote | None = None) -> int | None:
        """The step that a quote is about; if the report does not say, its last call that is not said to be right."""
        if quote and (step := self.step_of(quote)) is not None:
            return step
        calling = [n for n, step in enumerate(self.steps) if self.flows[n].own and step.verdict != "right"]
        shown = [n for n in calling if not self.steps[n].inline] or calling
        return shown[-1] if shown else None

    def set_up(self, focus: int) -> list[int]:
        """The earlier steps that make or may change something that this step uses."""
        made = all_writes(step.node for step in self.steps if not isinstance(step.node, IMPORTS))
        needed = names_in(self.steps[focus].node) & made
        echoed = {self.step_of(quote) for quote in self._quotes if quote.form == "echo"}
        found: list[int] = []
        for number in reversed(range(focus)):
            node = self.steps[number].node
            if number not in echoed and not as_print(node) and (names_in(node) | writes(node)) & needed:
                found.append(number)
                needed |= names_in(node) & made
        return found[::-1]

    @staticmethod
    def as_code(quote: Quote) -> str:
        """A quoted value as Python: what is printed or written without quotes is a string."""
        text = quote.text.strip()
        is_code = literal(text) is not NOT_LITERAL or isinstance(expression(text), ast.Call | ast.Dict | ast.List)
        return text if is_code else repr(text)


def _is_a_result(quote: Quote) -> bool:
    """Nothing is run here to tell unmarked words from a value, so they are left out."""
    return not quote.is_input and quote.form != "bare"
