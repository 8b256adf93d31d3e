"""Runs a report's statements in the sandbox, and reads back what each one did."""

import ast
import copy
import json
import re
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from typing import Any

from pydantic import ValidationError

from ....policies.facts import Fact
from ...code.codebase import Codebase
from ...executor.executor import Executor
from .names import bindings
from .probe_script import MARKER
from .steps import Report, Step
from .syntax import IMPORTS, reaches_out, subject
from .tokens import NOT_LITERAL, expression, has_ellipsis, literal

STEP_SECONDS = 5
_MAX_EXPRESSIONS = 20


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
    in_source: bool
    deliberate: bool  # from a `raise` in the project

    @property
    def type(self) -> str:
        return self.types[0]

    def __str__(self) -> str:
        first_line = self.message.partition("\n")[0]
        return f"{self.type}: {first_line[:160]}".rstrip(": ")


class Outcome(Fact):
    step: int
    printed: str = ""
    entered: bool = False
    wrote: bool = False
    stuck: bool = False
    warnings: tuple[tuple[str, str], ...] = ()
    value: Value | None = None
    error: Error | None = None


class Evaluated(Fact):
    expression: str
    value: Value
    comparable: bool  # two of it are equal
    equal: tuple[int, ...]  # the steps whose values it equals


@dataclass
class Trial:
    """A report and what its code really does."""

    report: Report
    outcomes: dict[int, Outcome] = field(default_factory=dict[int, Outcome])
    evaluated: dict[str, Evaluated] = field(default_factory=dict[str, Evaluated])
    imports: dict[str, str] = field(default_factory=dict[str, str])  # the statement that works, by name
    missing: dict[str, str] = field(default_factory=dict[str, str])  # the statement that should, by name
    trouble: str = ""  # why the run ended early


def probe(codebase: Codebase, executor: Executor, tree: str, report: Report) -> Trial:
    values = [claim.text for claim in report.claims if claim.form != "error" and _is_evaluable(claim.text)]
    errors = [claim.text for claim in report.claims if claim.form == "error" and claim.text]
    for step in report.steps:
        errors += [name for name in step.catches if re.fullmatch(r"[\w.]+", name)]
    expressions = list(dict.fromkeys(values + errors))[:_MAX_EXPRESSIONS]
    needed = bindings(codebase, [step.node for step in report.steps], expressions)
    task = {
        "packages": codebase.packages,
        "seconds": STEP_SECONDS,
        "bindings": [asdict(binding) for binding in needed],
        "steps": [{"code": _watched(step), "aside": isinstance(step.node, IMPORTS)} for step in report.steps],
        "expressions": expressions,
    }
    # The script has a namespace of its own, and leaves `__main__` to the report, so that its classes can be pickled.
    source = files(__name__.rpartition(".")[0]).joinpath("probe_script.py").read_text(encoding="utf-8")
    source += f"\nmain({json.dumps(task)!r})"
    script = f"exec({source!r}, {{'__name__': 'probe'}})"
    done = executor.run_script(tree, script, purpose="try the report's code", seconds=90)
    trial = Trial(report)
    for line in done.stdout.split("\n"):
        if line.startswith(MARKER):
            _take(trial, line.removeprefix(MARKER))
    for binding in needed:
        if binding.name not in trial.imports and binding.options:
            trial.missing[binding.name] = binding.written or binding.options[0]
    if done.exit_code:
        trial.trouble = "it ran out of time" if done.timed_out else f"Python ended with status {done.exit_code}"
    return trial


def _take(trial: Trial, line: str) -> None:
    """The report's code shares the probe's output, so a line may be anything."""
    try:
        facts: dict[str, Any] = json.loads(line)
        if "statement" in facts:
            trial.imports[str(facts["name"])] = str(facts["statement"])
        elif "expression" in facts:
            trial.evaluated[facts["expression"]] = Evaluated.model_validate(facts)
        elif facts["step"] in range(len(trial.report.steps)):
            trial.outcomes[facts["step"]] = Outcome.model_validate(facts)
    except (ValueError, ValidationError, KeyError, TypeError):
        return


def _is_evaluable(text: str) -> bool:
    node = expression(text) if len(text) < 2000 else None
    if node is None or isinstance(node, ast.Name) or has_ellipsis(node) or reaches_out(node):
        return False
    return literal(text) is not NOT_LITERAL or not isinstance(node, ast.Compare | ast.BoolOp)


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
