"""Takes refused tests out of a proposal by its syntax tree, so that the rest can be judged without them."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence

from ...policies.evidence import Evidence
from ...policies.findings import Finding
from ...sandbox.git.workspace import Workspace
from ..code.assertions import Function, functions_in, module_at
from ..code.codebase import parse

Edit = tuple[int, int, list[str]]  # a slice of lines, and what takes its place


def prune(workspace: Workspace, start: str, evidence: Evidence, refusals: Sequence[Finding]) -> str | None:
    """The tree without the refused tests. None if something else was refused too, or no test would be left."""
    merits = {merit.id: merit for merit in evidence.gains.tests} if evidence.gains else {}
    refused = {finding.subject for finding in refusals}
    if not refused <= merits.keys():
        return None
    # Only its unsteady cases go from a parametrised test that would otherwise be kept.
    cases = {
        name: [case in merit.unsteady for case in merit.cases]
        for name in refused
        if (merit := merits[name]).unsteady and (merit.spots or merit.kills)
    }
    if refused == merits.keys() and not cases:
        return None
    return _less(workspace, start, evidence, {name: cases.get(name, []) for name in refused})


def prune_named(workspace: Workspace, start: str, evidence: Evidence, objection: str) -> str | None:
    """The tree without the tests, or single cases, that the objection names. None if that is none of them, or all."""
    named: dict[str, list[bool]] = {}
    for merit in evidence.gains.tests if evidence.gains else ():
        name = merit.id.rpartition("::")[2]
        if re.search(rf"\b{re.escape(name)}\b", objection):
            rows = [name + case.removeprefix(merit.id) in objection for case in merit.cases]
            named[merit.id] = rows if any(rows) and not all(rows) else []
    return _less(workspace, start, evidence, named)


def _less(workspace: Workspace, start: str, evidence: Evidence, tests: Mapping[str, Sequence[bool]]) -> str | None:
    tree = evidence.tree
    for path in sorted({name.partition("::")[0] for name in tests}):
        names = {name.partition("::")[2]: cases for name, cases in tests.items() if name.startswith(f"{path}::")}
        tree = without(workspace, start, tree, path, names)
    return None if tree in (evidence.tree, start) else tree


def without(workspace: Workspace, start: str, tree: str, path: str, tests: Mapping[str, Sequence[bool]]) -> str:
    """Each test is named within its file, with the cases to drop, or none for all. An old one is put back."""
    module, new, old = module_at(workspace, tree, path), *(functions_in(workspace, x, path) for x in (tree, start))
    if module is None:
        return workspace.mix(tree, start, [path])
    lines, old_lines = (_lines(workspace.read(each, path) or b"") for each in (tree, start))
    edits: list[Edit] = []
    gone: set[int] = set()
    for name in tests.keys() & new.keys():
        first, last = _span(new[name])
        if name in old:
            edits.append((first, last, old_lines[slice(*_span(old[name]))]))
        elif rows := _rows(new[name], tests[name]):
            edits += rows
        else:
            gone.add(new[name].lineno)
    edits += [(_with_lead(lines, _span(node)[0]), _span(node)[1], []) for node in _emptied(module.body, gone)]
    text = _applied(lines, edits)
    left = parse(text)
    if not old_lines and not (left and any(map(_is_test, ast.walk(left)))):
        return workspace.mix(tree, start, [path])
    text = _without_unused_imports(text, keep="".join(old_lines))
    return workspace.overwrite(tree, {path: text.encode(errors="surrogateescape")})


def _lines(data: bytes) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in data.splitlines(keepends=True)]


def _span(node: Function | ast.ClassDef) -> tuple[int, int]:
    return min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or node.lineno


def _with_lead(lines: Sequence[str], first: int) -> int:
    """Where the comments right above a definition begin, with the blank lines above those."""
    while first and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    while first and not lines[first - 1].strip():
        first -= 1
    return first


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test")


def _emptied(body: Sequence[ast.stmt], gone: set[int]) -> list[Function | ast.ClassDef]:
    """The functions that start on these lines, or their class if they were all its tests."""
    found: list[Function | ast.ClassDef] = []
    for node in body:
        if isinstance(node, Function) and node.lineno in gone:
            found.append(node)
        elif isinstance(node, ast.ClassDef) and (inner := _emptied(node.body, gone)):
            kept = [x for x in node.body if x not in inner and (_is_test(x) or isinstance(x, ast.ClassDef))]
            found += inner if kept else [node]
    return found


def _rows(function: Function, drop: Sequence[bool]) -> list[Edit]:
    """Edits that take cases out of a literal list of parameters, if each has lines of its own."""
    marks = [x for x in function.decorator_list if isinstance(x, ast.Call) and "parametrize" in ast.unparse(x.func)]
    table = marks[0].args[1] if len(marks) == 1 and len(marks[0].args) == 2 and not marks[0].keywords else None
    if not isinstance(table, ast.List | ast.Tuple) or len(table.elts) != len(drop):
        return []
    edges = [table.lineno, *(n for row in table.elts for n in (row.lineno, row.end_lineno or 0)), table.end_lineno or 0]
    if any(end >= start for end, start in zip(edges[::2], edges[1::2], strict=True)):
        return []
    return [(row.lineno - 1, row.end_lineno or 0, []) for row, out in zip(table.elts, drop, strict=True) if out]


def _applied(lines: Sequence[str], edits: Iterable[Edit]) -> str:
    edited = list(lines)
    for first, last, new in sorted(edits, reverse=True):
        edited[first:last] = new
    return "".join(edited)


def _without_unused_imports(text: str, *, keep: str) -> str:
    """Imports that the file had before are in `keep`, and stay."""
    module, before = parse(text), parse(keep)
    if module is None:
        return text
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)} | {"*", "annotations"}
    used |= {node.arg for node in ast.walk(module) if isinstance(node, ast.arg)}  # fixtures
    used |= {_bound(node) for node in (ast.walk(before) if before else ()) if isinstance(node, ast.alias)}
    edits: list[Edit] = []
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and not {_bound(alias) for alias in node.names} <= used:
            node.names = [alias for alias in node.names if _bound(alias) in used]
            end = "\r\n" if "\r\n" in text else "\n"
            edits.append((node.lineno - 1, node.end_lineno or 0, [ast.unparse(node) + end] if node.names else []))
    return _applied(_lines(text.encode(errors="surrogateescape")), edits).lstrip("\r\n")


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
