"""Names a test after the behaviour that it asks for."""

import ast
import re

from .findings import Finding
from .layout import slug
from .probe import Trial
from .telling import callee

_MOST_CHARS = 24  # of a value in a name


def name_of(finding: Finding, trial: Trial) -> str:
    index = finding.checks[-1].step if finding.checks else finding.steps[-1]
    called = [callee(trial, step) for step in range(index, -1, -1)]
    subject = _snake(next(filter(None, called), "")) or slug(trial.report.title)
    step = trial.report.steps[index]
    constants = [node.value for node in ast.walk(step.subject or step.node) if isinstance(node, ast.Constant)]
    given = _snake(" ".join(map(str, constants))) if len(constants) <= 2 else ""
    name = f"{subject}_{_behaviour(finding)}"
    return f"{name}_for_{given}" if given and len(name + given) <= 2 * _MOST_CHARS else name


def _behaviour(finding: Finding) -> str:
    value = _snake(finding.checks[-1].value) if len(finding.checks) == 1 else ""
    if finding.unlike:
        return "explains_its_error"
    if finding.oracle == "differs-from-reported":
        return f"does_not_give_{value or 'the_reported_result'}"
    if finding.raises:
        return f"raises_{_snake(finding.raises[0].rpartition('.')[2]) or 'an_error'}"
    if finding.bounded:
        return "ends"
    if finding.oracle == "no-crash":
        verb = "warn_with" if finding.quiet else "raise"
        return f"does_not_{verb}_{_snake(finding.fails_with) or 'the_reported_error'}"
    return f"gives_{value or 'the_expected_result'}"


def _snake(text: str) -> str:
    """Empty if it would be too long to read, or mean little without its punctuation."""
    if not set(text).isdisjoint("<>*\\`[{("):
        return ""
    name = "_".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", text)).lower()
    return name if len(name) <= _MOST_CHARS else ""
