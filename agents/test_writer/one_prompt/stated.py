"""What a report states: its code, and the values and exceptions that its writer saw and wanted."""

import ast
import re
from functools import cached_property

from ...job import Issue
from ..reproduce.document import straighten
from ..reproduce.report import read_report
from ..reproduce.sentences import Claim
from ..reproduce.syntax import DEFINITIONS, IMPORTS, all_writes, as_print, walk_all, writes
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
        claims: list[Claim] = []
        for number, step in zip(self._numbers, self.steps, strict=True):
            match step.node:
                case ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()], comparators=[wanted])):
                    if step.verdict != "right":
                        claims.append(Claim(role="wanted", text=ast.unparse(wanted), step=number))
                case _:
                    pass
        return claims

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
        made = all_writes(step.node for step in self.steps if not isinstance(step.node, IMPORTS))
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
