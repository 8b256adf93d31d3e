"""What a report states: its code, and the values and exceptions that its writer saw and wanted."""

import ast
import re
from functools import cached_property

from ...job import Issue
from ..reproduce.document import straighten
from ..reproduce.report import read_report
from ..reproduce.sentences import Claim
from ..reproduce.syntax import DEFINITIONS, IMPORTS, as_print, writes
from ..reproduce.tokens import NOT_LITERAL, expression, literal
from .calls import Call, Flow, flows, names_in


class Stated:
    def __init__(self, issue: Issue) -> None:
        report = read_report(issue.title, issue.text)
        self.text = straighten(issue.text)
        self.steps = [step for step in report.steps if not step.guessed]
        self._numbers = [n for n, step in enumerate(report.steps) if not step.guessed]
        self._claims = report.claims
        errors = [claim for claim in report.claims if claim.form == "error"]
        values = [claim for claim in report.claims if claim.form != "error"]
        self.seen_errors = [claim for claim in errors if claim.role == "seen"]
        self.wanted_errors = [c for c in errors if c.role == "wanted" and not c.text.endswith("Warning")]
        self.seen_values = [claim for claim in values if claim.role == "seen" and claim.verdict != "right"]
        self.wanted_values = [c for c in values if c.role == "wanted" and not c.loose] + self._asserted()

    def _asserted(self) -> list[Claim]:
        """The reporter's own `assert a == b` wants b."""
        tests = [
            (number, step.node.test)
            for number, step in zip(self._numbers, self.steps, strict=True)
            if isinstance(step.node, ast.Assert) and step.verdict != "right"
        ]
        return [
            Claim(role="wanted", text=ast.unparse(test.comparators[0]), step=number)
            for number, test in tests
            if isinstance(test, ast.Compare) and [type(op) for op in test.ops] in ([ast.Eq], [ast.Is])
        ]

    @cached_property
    def flows(self) -> list[Flow]:
        return flows([step.node for step in self.steps])

    @cached_property
    def calls(self) -> frozenset[Call]:
        return frozenset[Call]().union(*(flow.own for flow in self.flows))

    @cached_property
    def defines(self) -> set[str]:
        return {node.name for step in self.steps for node in ast.walk(step.node) if isinstance(node, DEFINITIONS)}

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def has_word(self, word: str) -> bool:
        return word in self._words

    def step_of(self, claim: Claim) -> int | None:
        return self._numbers.index(claim.step) if claim.step in self._numbers else None

    def focus(self, claim: Claim | None = None) -> int | None:
        """The step that a claim is about; if the report does not say, its last call that is not said to be right."""
        if claim and (step := self.step_of(claim)) is not None:
            return step
        calling = [n for n, step in enumerate(self.steps) if self.flows[n].own and step.verdict != "right"]
        shown = [n for n in calling if not self.steps[n].inline] or calling
        return shown[-1] if shown else None

    def set_up(self, focus: int) -> list[int]:
        """The earlier steps that make or may change something that this step uses."""
        made = {name for step in self.steps if not isinstance(step.node, IMPORTS) for name in writes(step.node)}
        needed = names_in(self.steps[focus].node) & made
        echoed = {self.step_of(claim) for claim in self._claims if claim.form == "echo"}
        found: list[int] = []
        for number in reversed(range(focus)):
            node = self.steps[number].node
            if number not in echoed and not as_print(node) and (names_in(node) | writes(node)) & needed:
                found.append(number)
                needed |= names_in(node) & made
        return found[::-1]

    @staticmethod
    def as_code(claim: Claim) -> str:
        """A claimed value as Python: what is printed or written without quotes is a string."""
        text = claim.text.strip()
        is_code = literal(text) is not NOT_LITERAL or isinstance(expression(text), ast.Call | ast.Dict | ast.List)
        return text if is_code else repr(text)
