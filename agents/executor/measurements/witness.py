"""Reads the tests of a running app: is what starts the app ours, and do their checks look at what it gave back?"""

import ast
import re
from collections.abc import Iterable, Iterator

from ....policies.app import support_folder
from ....policies.evidence import Evidence
from ....policies.facts import CaseResult
from ....policies.gates.app import Witness
from ...code.shapes import is_check
from ...code.syntax import Function, functions_in
from ..app import code_files
from ..project import Project


def witness(project: Project, evidence: Evidence) -> Witness:
    first_results = evidence.runs[0].results if evidence.runs else ()
    results = [result for result in first_results if result.answers]
    found = {support_folder(result.id) for result in results}
    folders = sorted(folder for folder in found if folder)
    ours = {f"{folder}/{name}": data for folder in folders for name, data in code_files().items()}
    return Witness(
        tree=evidence.tree,
        altered=tuple(path for path, data in ours.items() if project.workspace.read(evidence.tree, path) != data),
        blind=tuple(result.id for result in results if _is_blind(project, evidence.tree, result)),
    )


def _is_blind(project: Project, tree: str, result: CaseResult) -> bool:
    """The statement that failed, or in a test that passed every check, uses nothing that came from a fixture."""
    path, _, name = result.id.partition("::")
    neighbours = functions_in(project.workspace, tree, path)
    if (function := neighbours.get(name.partition("[")[0])) is None:
        return False
    live = _from_fixtures(function)
    frames = result.failure.frames if result.failure else ()
    if line := next((x.line for x in frames if (x.path, x.function) == (path, function.name)), None):
        return not _reads_at(function.body, line) & live
    checks = [node for node in ast.walk(function) if isinstance(node, ast.stmt) and is_check(node, neighbours)]
    return not any(_reads_at(function.body, node.lineno) & live for node in checks)


def _from_fixtures(function: Function) -> set[str]:
    parametrized: set[str] = set()
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and "parametrize" in ast.unparse(decorator.func) and decorator.args:
            parametrized.update(re.findall(r"\w+", ast.unparse(decorator.args[0])))
    live = {argument.arg for argument in (*function.args.args, *function.args.kwonlyargs)} - parametrized
    flows = list(_flows(function))
    while True:
        reached: set[str] = set()
        for sources, targets in flows:
            if sources is None or sources & live:
                reached |= targets
        if reached <= live:
            return live
        live |= reached


def _flows(function: Function) -> Iterator[tuple[set[str] | None, set[str]]]:
    """Which names pass something on to which. A callback may be handed anything, so it has no known sources."""
    for node in _walk(function.body):
        if isinstance(node, Function | ast.Lambda):
            yield None, _changed(node) - _names(*_assigned(node))
            if isinstance(node, Function):
                yield _names(node), {node.name, *_names(*_assigned(node))}
        elif isinstance(node, ast.stmt):
            yield _names(*_own_parts(node)), _changed(node)


def _assigned(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


def _changed(node: ast.AST) -> set[str]:
    """Names that are assigned, or whose objects are changed, as `seen` is by `seen.append(answer)`."""
    changed: set[str] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
            changed |= _names(part)
        elif isinstance(part, ast.Expr | ast.Lambda):
            call = part.value if isinstance(part, ast.Expr) else part.body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
                changed |= _names(call.func.value) if isinstance(call.func.value, ast.Name) else set()
    return changed - {"pytest"}


def _reads_at(block: list[ast.stmt], line: int) -> set[str]:
    """The names that the statement on a line reads, with those of the conditions and loops around it."""
    nodes = [node for node in _walk(block) if isinstance(node, ast.stmt)]
    around = [node for node in nodes if node.lineno <= line <= (node.end_lineno or node.lineno)]
    names = _names(*(part for node in around for part in _own_parts(node)))
    whole = (node for node in around if isinstance(node, ast.With | ast.Try) and not _is_inside(node, line))
    return names | _names(*whole)


def _is_inside(node: ast.With | ast.Try, line: int) -> bool:
    """Otherwise it failed on leaving the block or in a handler, and so on all that the block did."""
    return node.body[0].lineno <= line <= (node.body[-1].end_lineno or line)


def _own_parts(statement: ast.stmt) -> list[ast.AST]:
    if isinstance(statement, ast.Assert):
        return [statement.test]  # its message decides nothing
    return [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr | ast.withitem)]


def _names(*nodes: ast.AST) -> set[str]:
    return {part.id for part in _walk(nodes) if isinstance(part, ast.Name)}


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)
