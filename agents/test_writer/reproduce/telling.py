"""Puts a step and its outcome into a few words."""

import ast

from .probe import Trial
from .ties import Ties

_WRAPPERS = ("print", "str", "repr", "list", "len", "sorted", "next")


def callee(trial: Trial, index: int) -> str:
    """The last function that a step calls, or the attribute that it reads."""
    step = trial.report.steps[index]
    for node in ast.walk(step.subject or step.node):
        named = node.func if isinstance(node, ast.Call) else node
        if isinstance(named, ast.Attribute):
            return named.attr
        if isinstance(node, ast.Call) and isinstance(named, ast.Name) and named.id not in _WRAPPERS:
            return named.id
    return ""


def brief(ties: Ties, index: int) -> str:
    step = ties.trial.report.steps[index]
    shown = step.subject if step.subject and not isinstance(step.node, ast.Assert) else step.node
    return _short(ast.unparse(shown).partition("\n")[0])


def gave(ties: Ties, index: int) -> str:
    outcome = ties.trial.outcomes[index]
    value = outcome.value
    if outcome.stuck:
        return "no answer in time"
    if outcome.error and not value:
        return str(outcome.error)
    if value and not (value.type == "NoneType" and outcome.printed):
        return _short(value.repr or f"a {value.type}")
    return _short(repr(outcome.printed.strip())) if outcome.printed else "no error"


def _short(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:117]}..."
