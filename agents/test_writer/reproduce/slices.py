"""Finds the statements that others depend on.

Deleting statements for as long as the test still fails would be wrong: a total that is stuck at 0 is still wrong
without the additions, but the expected total then no longer follows.
"""

import ast
import re
from collections.abc import Collection, Mapping

from .probe import Trial
from .syntax import DEFINITIONS, IMPORTS, all_writes, as_print, globals_in, reads, writes

_VARYING = re.compile(r"\brandom\.|\b(?:now|utcnow|today|uuid[14]|urandom|randint|getcwd|getpid)\(|\btime\.time\(")


def needed(trial: Trial, targets: Collection[int], names: Collection[str] = (), *, generous: bool = False) -> list[int]:
    """The targets and what they need, in order. `generous` keeps calls that matter only through hidden state."""
    steps = trial.report.steps
    made = all_writes(step.node for step in steps if not isinstance(step.node, IMPORTS))
    shown = {quote.step for quote in trial.report.quotes if not quote.is_in_words}
    blocks = {steps[index].block for index in targets if not steps[index].inline}
    helpers = {step.node.name: step.node for step in steps if isinstance(step.node, DEFINITIONS)}
    kept: list[int] = []
    wanted = set(names)
    rebound: set[str] = set()
    for index in range(max(targets), -1, -1):
        step, outcome = steps[index], trial.outcomes.get(index)
        used, bound = _touched(step.node, helpers), writes(step.node)
        if index not in targets:
            is_replaced = isinstance(step.node, DEFINITIONS) and not bound & wanted and bound & rebound
            is_not_python = outcome and outcome.error and outcome.error.type == "SyntaxError" and not outcome.entered
            if isinstance(step.node, IMPORTS) or is_replaced or is_not_python:
                continue
            failed = outcome is None or outcome.error is not None
            near = step.block in blocks or not blocks
            looks = bool(as_print(step.node)) or isinstance(step.node, ast.Assert) or index in shown
            changes = bool(used & wanted & made) and _may_change_things(step.node) and (near or not looks)
            result = outcome.value.type if outcome and outcome.value else ""
            sets_up = not looks and near and _sets_up(step.node, result, made)
            acts = not looks and _may_change_things(step.node)  # a row is stored by the framework's code alone
            hidden = bool(outcome and (outcome.wrote or (generous and (outcome.entered or acts))))
            if not bound & wanted and (failed or (step.inline and looks) or not (changes or sets_up or hidden)):
                continue
        kept.append(index)
        rebound |= bound
        if isinstance(step.node, (ast.Assign, *DEFINITIONS)):
            wanted -= bound
        wanted |= used
    return kept[::-1]


def _touched(node: ast.stmt, helpers: Mapping[str, ast.stmt]) -> set[str]:
    """The names that it uses, itself or through the report's own functions."""
    names: set[str] = set()
    rest = reads(node)
    while rest:
        name = rest.pop()
        names.add(name)
        if helper := helpers.get(name):
            rest |= (reads(helper) | globals_in(helper)) - names
    return names


def spans_a_gap(trial: Trial, targets: Collection[int]) -> bool:
    """Whether code that the reporter left out may have changed what the targets use."""
    steps = trial.report.steps
    first = min(
        index for index in needed(trial, targets) if index in targets or not isinstance(steps[index].node, DEFINITIONS)
    )
    return any(step.after_gap for step in steps[first + 1 : max(targets) + 1])


def varies(trial: Trial, index: int) -> bool:
    """Whether its input comes from the clock or from chance, so that the reporter's result cannot recur."""
    code = "\n".join(trial.report.steps[earlier].source for earlier in needed(trial, [index]))
    return bool(_VARYING.search(code)) and "seed(" not in code


def _may_change_things(node: ast.stmt) -> bool:
    if isinstance(node, DEFINITIONS):
        return bool(node.decorator_list)
    calls = [ast.unparse(part.func) for part in ast.walk(node) if isinstance(part, ast.Call)]
    stores = any(
        isinstance(p, ast.Attribute | ast.Subscript) and not isinstance(p.ctx, ast.Load) for p in ast.walk(node)
    )
    return stores or bool(set(calls) - {"print", "pprint", "repr", "str", "len", "type", "isinstance", "id"})


def _sets_up(node: ast.stmt, result: str, made: set[str]) -> bool:
    """A statement that is there only for its effect, such as `configure(...)` or `module.FLAG = True`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and result == "NoneType" and ast.unparse(node.value.func) not in made
    if isinstance(node, ast.Assign):
        return not writes(node)
    return isinstance(node, DEFINITIONS) and any("regist" in ast.unparse(line) for line in node.decorator_list)


def reaches_project(trial: Trial, index: int) -> bool:
    step = trial.report.steps[index]
    if isinstance(step.node, IMPORTS) or "__version__" in step.source:
        return False
    return any(trial.outcomes[earlier].entered for earlier in needed(trial, [index]) if earlier in trial.outcomes)
