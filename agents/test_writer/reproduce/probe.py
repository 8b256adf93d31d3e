"""Runs a report's statements in the sandbox, and reads back what each one did."""

import ast
import copy
import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ValidationError

from ....policies.facts import Fact
from ...code.codebase import Codebase
from ...executor.executor import Executor
from .literals import NOT_LITERAL, expression, has_ellipsis, literal
from .names import bindings
from .steps import Report, Step
from .syntax import DEFINITIONS, IMPORTS, as_print, reaches_out, subject
from .words import HANGS

_HANG_SECONDS = 5
_STEP_SECONDS = 40
_MOST_EXPRESSIONS = 40


class Value(Fact):
    type: str
    repr: str | None = None  # None when it is too long, or cannot be had
    text: str | None = None
    length: int | None = None

    @property
    def plain(self) -> Any:
        """The value itself when it is made of literals, else NOT_LITERAL."""
        value = literal(self.repr or "")
        return value if type(value).__name__ == self.type else NOT_LITERAL


class Error(Fact):
    types: tuple[str, ...]  # its class, then the bases
    message: str
    function: str  # that raised it
    in_source: bool
    deliberate: bool  # from a `raise` in the project

    @property
    def type(self) -> str:
        return self.types[0]

    @property
    def is_slip(self) -> bool:
        """The example asks for something that is not there, and never got as far as the project."""
        if self.in_source:
            return False
        if self.type == "TypeError":
            return "() " in self.message  # as Python words a call that does not fit its function
        if self.type == "AttributeError":
            return "NoneType" not in self.message
        return not {"NameError", "ImportError", "SyntaxError", "OSError"}.isdisjoint(self.types)

    def __str__(self) -> str:
        first_line = self.message.partition("\n")[0]
        return f"{self.type}: {first_line[:160]}".rstrip(": ")


class Outcome(Fact):
    step: int
    printed: str = ""
    logged: str = ""
    entered: bool = False
    wrote: bool = False
    stuck: bool = False
    warnings: tuple[tuple[str, str], ...] = ()
    value: Value | None = None
    error: Error | None = None
    displayed_by: str = ""  # the method that raised when the value was shown


class Evaluated(Fact):
    expression: str
    value: Value
    comparable: bool  # two of it are equal
    equal: tuple[int, ...]  # the steps whose values it equals
    is_exception: bool


class Inside(Fact):
    inside: int  # the step
    texts: dict[str, str]  # by attribute


@dataclass
class Trial:
    """A report and what its code really does."""

    report: Report
    outcomes: dict[int, Outcome] = field(default_factory=dict[int, Outcome])
    evaluated: dict[str, Evaluated] = field(default_factory=dict[str, Evaluated])
    attributes: dict[int, dict[str, str]] = field(default_factory=dict[int, dict[str, str]])
    imports: dict[str, str] = field(default_factory=dict[str, str])  # the statement that works, by name
    missing: dict[str, str] = field(default_factory=dict[str, str])  # the statement that should, by name
    trouble: str = ""  # why the run ended early

    def is_exception(self, name: str) -> bool:
        return name in self.evaluated and self.evaluated[name].is_exception


def probe(codebase: Codebase, executor: Executor, tree: str, report: Report) -> Trial:
    errors = [quote.text for quote in report.quotes if quote.form == "error" and quote.text]
    errors += [name for step in report.steps for name in step.catches]
    results = sorted(report.quotes, key=lambda quote: quote.is_input)
    values = [quote.text for quote in results if quote.form != "error" and _is_evaluable(quote.text)]
    expressions = list(dict.fromkeys(errors + values))[:_MOST_EXPRESSIONS]
    needed = bindings(codebase, [step.node for step in report.steps], expressions)
    request = {
        "packages": codebase.packages,
        "step_seconds": _HANG_SECONDS if report.says(HANGS) else _STEP_SECONDS,
        "displays": sorted(set(re.findall(r"\b_repr_[a-z]+_\b", report.text))),
        "bindings": [asdict(binding) for binding in needed],
        "steps": [_request_for(step) for step in report.steps],
        "expressions": expressions,
    }
    done, answer = executor.call(tree, "reproduce.session", request, purpose="try the report's code", seconds=150)
    trial = Trial(report)
    for line in answer.splitlines():
        _take(trial, line)
    for binding in needed:
        if binding.name not in trial.imports and binding.options:
            trial.missing[binding.name] = (binding.sure or binding.options)[0]
    if done.exit_code:
        trial.trouble = "it ran out of time" if done.timed_out else f"Python ended with status {done.exit_code}"
    return trial


def _take(trial: Trial, line: bytes) -> None:
    """The report's code can write to the answer too, so a line may be anything."""
    try:
        facts: dict[str, Any] = json.loads(line)
        if "statement" in facts:
            trial.imports[str(facts["name"])] = str(facts["statement"])
        elif "expression" in facts:
            trial.evaluated[facts["expression"]] = Evaluated.model_validate(facts)
        elif "inside" in facts:
            trial.attributes[facts["inside"]] = Inside.model_validate(facts).texts
        elif facts["step"] in range(len(trial.report.steps)):
            trial.outcomes[facts["step"]] = Outcome.model_validate(facts)
    except (ValueError, ValidationError, KeyError, TypeError):
        return


def _is_evaluable(text: str) -> bool:
    node = expression(text) if len(text) < 2000 else None
    if node is None or isinstance(node, ast.Name) or has_ellipsis(node) or reaches_out(node):
        return False
    return literal(text) is not NOT_LITERAL or not isinstance(node, ast.Compare | ast.BoolOp)


def _request_for(step: Step) -> dict[str, object]:
    return {
        "code": _watched(step),
        "imports": isinstance(step.node, IMPORTS),
        "defines": isinstance(step.node, DEFINITIONS),
        "echoes": isinstance(step.node, ast.Expr) and not as_print(step.node),
    }


def _watched(step: Step) -> str:
    """The statement, with its subject passed through the probe."""
    node = copy.deepcopy(step.node)
    target = subject(node)

    class Watch(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if node is target and target is not None:
                return ast.Call(ast.Name("_redfirst_keep"), [target], [])
            return self.generic_visit(node)

    return ast.unparse(Watch().visit(node))
