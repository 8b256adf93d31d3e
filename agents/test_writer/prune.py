"""Takes refused tests out of a proposal, so that the rest can be judged without them."""

import ast
import re
from collections.abc import Mapping, Sequence
from itertools import compress

from ...policies.evidence import Evidence
from ...policies.findings import Finding
from ...sandbox.git.workspace import Workspace
from ..code import editor
from ..code.source import Source
from ..code.syntax import Function, bound_name, functions_of, line_range
from ..code.text import EditError, Span


def prune(workspace: Workspace, start: str, evidence: Evidence, refusals: Sequence[Finding]) -> str | None:
    """The tree without the refused tests. None if something else was refused too, or no test would be left."""
    merits = {merit.id: merit for merit in evidence.gains.tests} if evidence.gains else {}
    refused = {finding.subject for finding in refusals}
    if not refused <= merits.keys():
        return None
    # Only its unsteady cases go from a parametrised test that would otherwise be kept.
    cases: dict[str, list[bool]] = {}
    for name in refused:
        merit = merits[name]
        if merit.unsteady and (merit.spots or merit.kills):
            cases[name] = [case in merit.unsteady for case in merit.cases]
    if refused == merits.keys() and not cases:
        return None
    return _tree_without(workspace, start, evidence, {name: cases.get(name, []) for name in refused})


def prune_named(workspace: Workspace, start: str, evidence: Evidence, objection: str) -> str | None:
    """The tree without the tests, or single cases, that the objection names. None if that is none of them, or all."""
    named: dict[str, list[bool]] = {}
    for merit in evidence.gains.tests if evidence.gains else ():
        name = merit.id.rpartition("::")[2]
        if re.search(rf"\b{re.escape(name)}\b", objection):
            rows = [name + case.removeprefix(merit.id) in objection for case in merit.cases]
            named[merit.id] = rows if any(rows) and not all(rows) else []
    return _tree_without(workspace, start, evidence, named)


def _tree_without(
    workspace: Workspace, start: str, evidence: Evidence, tests: Mapping[str, Sequence[bool]]
) -> str | None:
    tree = evidence.tree
    for path in sorted({name.partition("::")[0] for name in tests}):
        names = {name.partition("::")[2]: cases for name, cases in tests.items() if name.startswith(f"{path}::")}
        tree = without(workspace, start, tree, path, names)
    return None if tree in (evidence.tree, start) else tree


def without(workspace: Workspace, start: str, tree: str, path: str, tests: Mapping[str, Sequence[bool]]) -> str:
    """Each test is named within its file, with the cases to drop, or none for all. An old one is put back.

    So is the whole file, if it cannot be edited.
    """
    old, new = Source.read(workspace, start, path), Source.read(workspace, tree, path)
    if not path.endswith(".py") or not new.text:
        return workspace.mix(tree, start, [path])
    try:
        pruned = _pruned(old, new, tests)
    except EditError:
        return workspace.mix(tree, start, [path])
    if not old.text and not any(map(_is_test, ast.walk(pruned.module))):
        return workspace.mix(tree, start, [path])
    return pruned.write(workspace, tree)


def _pruned(old: Source, source: Source, tests: Mapping[str, Sequence[bool]]) -> Source:
    source.require_valid()
    old_functions, functions = functions_of(old.module), functions_of(source.module)
    restored: list[tuple[Span, str]] = []
    rows: list[Span] = []
    removed: list[str] = []
    for name in tests.keys() & functions.keys():
        if name in old_functions:
            start, end = _span(old, old_functions[name])
            restored.append((_span(source, functions[name]), old.text[start:end]))
        elif found := _rows(functions[name], tests[name]):
            rows += [source.places.span_with_line_end(row) for row in found]
        else:
            removed.append(name)
    source = editor.replace(source, *restored, *((row, "") for row in rows))
    functions = functions_of(source.module)
    source = editor.remove(source, _to_remove(source.module.body, [functions[name] for name in removed]))
    imported_before = {bound_name(node) for node in ast.walk(old.module) if isinstance(node, ast.alias)}
    return editor.remove_unused_imports(source, source.imports.keys() - imported_before - {"*", "annotations"})


def _span(source: Source, function: Function) -> Span:
    return source.places.span_of_lines(*line_range(function))


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test")


def _to_remove(body: Sequence[ast.stmt], functions: Sequence[Function]) -> list[ast.stmt]:
    """The functions, or their class if they were all its tests."""
    found: list[ast.stmt] = []
    for node in body:
        if node in functions:
            found.append(node)
        elif isinstance(node, ast.ClassDef) and (members := _to_remove(node.body, functions)):
            others = [member for member in node.body if member not in members]
            has_tests = any(_is_test(member) or isinstance(member, ast.ClassDef) for member in others)
            found += members if has_tests else [node]
    return found


def _rows(function: Function, drop: Sequence[bool]) -> list[ast.expr]:
    """The cases to take out of a literal list of parameters, if each case has lines of its own."""
    calls = [mark for mark in function.decorator_list if isinstance(mark, ast.Call)]
    match [call for call in calls if "parametrize" in ast.unparse(call.func)]:
        case [ast.Call(args=[_, ast.List() | ast.Tuple() as table], keywords=[])] if len(table.elts) == len(drop):
            ends = [table.lineno, *(row.end_lineno or 0 for row in table.elts)]
            starts = [*(row.lineno for row in table.elts), table.end_lineno or 0]
            if all(end < start for end, start in zip(ends, starts, strict=True)):
                return list(compress(table.elts, drop))
            return []
        case _:
            return []
