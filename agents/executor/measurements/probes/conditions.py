"""Finds a condition that narrows a fix to its test's data or its test's doubles, and that no test needs."""

import ast
from collections.abc import Iterator, Sequence

from .....policies.gates.probes import Shortcut
from ....code.syntax import called, calls_in, module_at
from ...project import Project
from ..selection import selection
from ..statuses import Statuses
from .fix import Fix

_MOST_TRIED = 3


def needless_conditions(project: Project, tree: str, fix: Fix, tests: Sequence[str]) -> Iterator[Shortcut]:
    """Each is replaced by True. A real rule is missed by some test, and a special case by none."""
    workspace = project.workspace
    suspects = [(path, node) for path in fix.new_lines for node in _suspects(project, tree, path, fix)]
    for path, node in suspects[:_MOST_TRIED]:
        module = _Widener(node).visit(module_at(workspace, tree, path) or ast.Module([], []))
        wider = workspace.overwrite(tree, {path: ast.unparse(module).encode(errors="backslashreplace")})
        if not _all_pass(project, wider, tests):
            continue
        files = [test.partition("::")[0] for test in tests]
        chosen = selection(project, tree)
        scope = () if chosen.is_whole else list(dict.fromkeys([*files, *chosen.scope]))
        passing = Statuses(project.once(tree, scope, "all tests")).having("passed")
        if passing and _all_pass(project, wider, scope, passing):
            seen = ("Every test also passes without this condition.",)
            yield Shortcut(function=ast.unparse(node)[:100], path=path, line=node.lineno, how="narrow", seen=seen)


def _all_pass(project: Project, tree: str, scope: Sequence[str], tests: Sequence[str] = ()) -> bool:
    run = Statuses(project.run(tree, scope, "without a condition"))
    return all(run[test] == "passed" for test in tests or scope)


def _suspects(project: Project, tree: str, path: str, fix: Fix) -> Iterator[ast.expr]:
    lines = set(fix.new_lines[path])
    for node in ast.walk(module_at(project.workspace, tree, path) or ast.Pass()):
        if not isinstance(node, ast.If | ast.IfExp):
            continue
        is_conjunction = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
        parts: list[ast.expr] = vars(node.test)["values"] if is_conjunction else [node.test]
        for part in parts:
            # A word on its own may be a new keyword. Beside another condition, it narrows that one.
            if part.lineno in lines and ((is_conjunction and _names_test_data(part, fix)) or _asks_for_a_kind(part)):
                yield part


def _names_test_data(node: ast.expr, fix: Fix) -> bool:
    if not isinstance(node, ast.Compare) or not isinstance(node.ops[0], ast.Eq | ast.In):
        return False
    texts = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return any(fix.is_only_in_tests(text) for text in texts)


def _asks_for_a_kind(node: ast.expr) -> bool:
    """Of one of the object's own collaborators, such as its clock."""
    calls = [call for call in calls_in(node) if called(call) in ("hasattr", "isinstance", "type") and call.args]
    return any(ast.unparse(call.args[0]).startswith("self.") for call in calls)


class _Widener(ast.NodeTransformer):
    def __init__(self, condition: ast.expr) -> None:
        self._place = (condition.lineno, condition.col_offset, ast.dump(condition))

    def visit(self, node: ast.AST) -> ast.AST:
        is_there = isinstance(node, ast.expr) and (node.lineno, node.col_offset) == self._place[:2]
        if is_there and ast.dump(node) == self._place[2]:
            return ast.Constant(True)
        return self.generic_visit(node)
