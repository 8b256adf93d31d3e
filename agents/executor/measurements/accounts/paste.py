"""Writes the test that would pin what the new code does on an input."""

import ast
import copy

from ....code.codebase import parse
from ....code.syntax import Function, called, calls_in, functions_in
from ...project import Project
from ..compare.outcomes import Outcome, Pair


def pinning_test(project: Project, tree: str, pair: Pair) -> str:
    """Empty if the input or the result has no source."""
    path, _, name = pair.function.partition("::")
    call = _expression(pair.new.input)
    if call and is_plain_call(pair):
        module = project.codebase.module_name(path)
        checks = _checks(pair, ast.unparse(call), {})
        head = f"def test_{name.strip('_')}_on_this_input():\n    from {module} import {name}\n\n"
        return head + _indented(checks) if checks and module else ""
    return _from_its_test(project, tree, pair)


def is_plain_call(pair: Pair) -> bool:
    """Of a function, with literals, so that its test needs nothing of the suite's."""
    call = _expression(pair.new.input)
    is_function = "." not in pair.function.partition("::")[2]
    return is_function and isinstance(call, ast.Call) and all(_is_literal(each.value) for each in call.keywords)


def _from_its_test(project: Project, tree: str, pair: Pair) -> str:
    """A copy of the test that makes the call, as far as that call."""
    outcome = pair.new
    path, _, name = outcome.seed.test.partition("::")
    test = functions_in(project.workspace, tree, path).get(name.partition("[")[0])
    method = pair.function.rpartition("::")[2].rpartition(".")[2]
    if test is None or not outcome.site:
        return ""
    before = [node for node in test.body if (node.end_lineno or 0) < outcome.site]
    statement = test.body[min(len(before), len(test.body) - 1)]
    calls = [call for call in calls_in(statement) if called(call) == method and call.lineno <= outcome.site]
    if not calls:
        return ""
    call = copy.deepcopy(calls[-1])
    receivers = {"self": ast.unparse(call.func.value)} if isinstance(call.func, ast.Attribute) else {}
    setting = _apply_changes(call, outcome, receivers)
    source = ast.unparse(call)
    if any(isinstance(node, ast.Await) and node.value is calls[-1] for node in ast.walk(statement)):
        source = f"await {source}"
    elif any(calls[-1] in outer.args and called(outer) == "run" for outer in calls_in(statement)):
        source = f"asyncio.run({source})"
    checks = _checks(pair, source, receivers)
    if setting is None or not checks or (body := parse("\n".join([*setting, *checks]))) is None:
        return ""
    pinned: Function = copy.copy(test)
    pinned.name = f"test_{method.strip('_')}_on_this_input"
    pinned.body = [*before, *body.body]
    return ast.unparse(pinned).strip() + "\n"


def _apply_changes(call: ast.Call, outcome: Outcome, receivers: dict[str, str]) -> list[str] | None:
    """Puts changed arguments into the call, and returns the statements that set the rest. None if it cannot."""
    shown = _expression(outcome.input)
    order = [keyword.arg for keyword in shown.keywords] if isinstance(shown, ast.Call) else []
    statements: list[str] = []
    if len(outcome.changed) < len(outcome.changes):
        return None
    for place, text in outcome.changed.items():
        value = _expression(text)
        root, dot, rest = place.partition(".")
        if value is None or not _is_literal(value) or not (place.isidentifier() or root in receivers):
            return None
        if dot:
            statements.append(f"{receivers[root]}.{rest} = {text}")
        elif place in order[: len(call.args)]:
            call.args[order.index(place)] = value
        else:
            call.keywords = [*(each for each in call.keywords if each.arg != place), ast.keyword(place, value)]
    return statements


def _checks(pair: Pair, call: str, receivers: dict[str, str]) -> list[str]:
    new = pair.new
    if new.error:
        return [f"with pytest.raises({new.error}):", f"    {call}"] if "error" in pair.differing else []
    result = _expression(new.shown)
    if any(path.startswith(("result", "error")) for path in pair.differing) and result and _is_literal(result):
        operator = "is" if new.shown in ("None", "True", "False") else "=="
        return [f"assert {call} {operator} {new.shown}"]
    checks: list[str] = []
    for path in sorted(pair.differing, key=len):
        root, dot, rest = path.partition(".")
        value = _expression(new.parts.get(path, ""))
        subject = {**receivers, "result": "result"}.get(root.partition("[")[0])
        if subject and value and _is_literal(value):
            target = f"{subject}{dot}{rest}" if root in receivers else path
            checks.append(f"assert {target} == {new.parts[path]}")
    if checks:
        return [f"result = {call}", *checks[:3]]
    return [call] if pair.old.error else []


def _expression(text: str) -> ast.expr | None:
    module = parse(text)
    statement = module.body[0] if module and len(module.body) == 1 else None
    return statement.value if isinstance(statement, ast.Expr) else None


def _is_literal(node: ast.expr) -> bool:
    """Dates and decimals count, though the test then has to import them."""
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    is_cut = any(isinstance(part, ast.Constant) and part.value is ... for part in ast.walk(node))
    return names <= {"datetime", "Decimal"} and not is_cut


def _indented(lines: list[str]) -> str:
    return "".join(f"    {line}\n" for line in lines)
