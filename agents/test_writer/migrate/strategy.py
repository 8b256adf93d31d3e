"""Turns TestCase classes into plain pytest classes. One that needs more of unittest is left whole."""

import ast
import re
import unittest
from collections.abc import Iterator

from ...code.assertions import Function
from ...code.editor import Source, Splice
from ...executor.measurements.maintenance.kept import successors
from ...executor.measurements.maintenance.scope import tests_meant
from ...executor.measurements.maintenance.trials import Trial
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from .assertions import statement_for, waiting_for

_HOOKS = {
    "setUp": "setup_method",
    "tearDown": "teardown_method",
    "setUpClass": "setup_class",
    "tearDownClass": "teardown_class",
}
_MARKS = {
    "skip": "skip(reason={0})",
    "skipIf": "skipif({0}, reason={1})",
    "skipUnless": "skipif(not {0}, reason={1})",
    "expectedFailure": "xfail(strict=True)",
}
_OF_UNITTEST = {name for name in dir(unittest.TestCase) if name[0] != "_"} | {"_testMethodName", "__init__"}


class _Unfit(Exception):
    """Names what a class uses that has no plain counterpart."""


def to_pytest(job: Job) -> Proposal | GiveUp:
    tree, left, done = job.start_tree, list[str](), list[str]()
    for path in tests_meant(job.project, job.target):
        source = Source.at(job.project, tree, path)
        migrated, reasons = migrate(source)
        left += reasons
        if migrated == source or any(path in told for told in job.feedback):
            continue
        edited, trial = migrated.into(job.project, tree), Trial(None, (path,))
        before, after = trial.run(job.project, tree), trial.run(job.project, edited)
        if lost := [old for old, new in successors(before, after).items() if before[old] != after[new]]:
            left.append(f"{lost[0]} would end differently")
        else:
            tree = edited
            done.append(path)
    told = f"Left as they were: {'; '.join(left[:10])}." if left else ""
    if not done or (job.notes / f"offered-{tree}-{job.attempt - 1}").exists():
        reason = f"No rule moves these tests to pytest. {told}".strip()
        nothing = not left and not job.feedback
        return Handover(reason="The target has no TestCase class." if nothing else reason, findings=told, final=nothing)
    (job.notes / f"offered-{tree}-{job.attempt}").touch()
    job.workspace.restore(tree)
    return Proposal(summary=f"Move {len(done)} test file(s) from unittest to pytest. {told}".strip())


def migrate(source: Source) -> tuple[Source, list[str]]:
    splices, left = list[Splice](), list[str]()
    for group in _families(source):
        try:
            splices += [splice for node in group for splice in _of_class(source, node, group)]
        except _Unfit as unfit:
            left.append(f"{source.path}::{group[0].name} uses {unfit}")
    if not splices:
        return source, left
    for node in source.module.body[-1:] if not left else ():
        if isinstance(node, ast.If) and re.fullmatch(
            r"if __name__ == '__main__':\s+[\w.]*main\(.*\)", ast.unparse(node)
        ):
            splices.append((len(source.text[: source.top_of(node)].rstrip()) + 1, len(source.text), ""))
    written = "\n".join(new for _, _, new in splices)
    needed = [f"import {name}" for name in ("pytest", "re") if re.search(rf"\b{name}\.(?:search|[a-z]+\b)", written)]
    migrated = source.spliced(splices).importing(*(each for each in needed if each.split()[1] not in source.imports))
    return migrated.without_unused(["unittest", "TestCase", "main", *_MARKS]), left


def _is_test_case(source: Source, base: ast.expr) -> bool:
    first, *rest = ast.unparse(base).split(".")
    return ".".join([source.imports.get(first, first), *rest]) == "unittest.TestCase"


def _families(source: Source) -> list[list[ast.ClassDef]]:
    """Classes that inherit from one another go together, or not at all."""
    groups: list[list[ast.ClassDef]] = []
    for node in (node for node in source.module.body if isinstance(node, ast.ClassDef)):
        bases = {ast.unparse(base) for base in node.bases}
        related = [group for group in groups if bases & {each.name for each in group}]
        groups = [*(group for group in groups if group not in related), [*(c for g in related for c in g), node]]
    return [group for group in groups if any(ast.unparse(b).endswith("TestCase") for c in group for b in c.bases)]


def _new_name(node: ast.ClassDef, group: list[ast.ClassDef]) -> str:
    """pytest finds a plain class by its name."""
    has_tests = any(isinstance(each, Function) and each.name.startswith("test") for each in node.body)
    parents = [other for other in group if other.name in map(ast.unparse, node.bases)]
    is_parent = any(node.name in map(ast.unparse, other.bases) for other in group)
    if node.name.startswith("Test") or not node.bases or not (has_tests or (parents and not is_parent)):
        return node.name
    return "Test" + re.sub(r"_?Test(?:Case)?s?$", "", node.name)


def _of_class(source: Source, owner: ast.ClassDef, group: list[ast.ClassDef]) -> Iterator[Splice]:
    names, span = {each.name: _new_name(each, group) for each in group}, source.places.span
    bases = [base for base in owner.bases if not _is_test_case(source, base)]
    if foreign := [source.of(base) for base in bases if source.of(base) not in (*names, "object")]:
        raise _Unfit(f"the base {foreign[0]}")
    if owner.bases:
        end = source.text.index(")", span(owner.bases[-1])[1]) + 1
        kept = ", ".join(names.get(source.of(base), "object") for base in bases)
        yield span(owner)[0], end, f"class {names[owner.name]}" + f"({kept})" * bool(kept)
    inherited = {m.name for c in group if c is not owner and bases for m in c.body if isinstance(m, Function)}
    yield from _marks(source, owner)
    for node in owner.body:
        if isinstance(node, Function):
            if isinstance(node, ast.AsyncFunctionDef) or node.name in _OF_UNITTEST - _HOOKS.keys():
                raise _Unfit(f"its own {node.name}")
            if node.name in _HOOKS:
                at = source.text.index(node.name, span(node)[0])
                yield at, at + len(node.name), _HOOKS[node.name]
            yield from _marks(source, node)
            yield from _within(source, node, node, names, inherited)
        elif isinstance(node, ast.Assign) and source.of(node.targets[0]) == "maxDiff" and len(owner.body) > 1:
            end = source.end_of(node)
            yield source.top_of(node), end + (source.text[end : end + 1] == "\n"), ""


def _marks(source: Source, node: Function | ast.ClassDef) -> Iterator[Splice]:
    for mark in node.decorator_list:
        first, *rest = source.of(mark.func if isinstance(mark, ast.Call) else mark).split(".")
        name = ".".join([source.imports.get(first, ""), *rest]).removeprefix("unittest.")
        given = [*mark.args, *(each.value for each in mark.keywords)] if isinstance(mark, ast.Call) else []
        if name in _MARKS:
            if len(given) < _MARKS[name].count("{"):
                raise _Unfit(f"{name} with no reason")
            texts = [source.of(each) for each in given]
            if name == "skipUnless" and isinstance(given[0], ast.BoolOp | ast.Compare | ast.IfExp):
                texts[0] = f"({texts[0]})"
            yield *source.places.span(mark), "pytest.mark." + _MARKS[name].format(*texts)


def _own_call(node: ast.AST | None) -> tuple[ast.Call, str] | None:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)) if name in _OF_UNITTEST:
            return node, name
        case _:
            return None


def _within(
    source: Source, owner: ast.AST, method: Function, names: dict[str, str], inherited: set[str]
) -> Iterator[Splice]:
    span = source.places.span
    waits = (item for node in ast.walk(method) if isinstance(node, ast.With) for item in node.items)
    caught = {source.of(item.optional_vars) for item in waits if item.optional_vars and _own_call(item.context_expr)}
    for node in ast.iter_child_nodes(owner):
        code = ast.unparse(node) if isinstance(node, ast.Expr | ast.Assign) else ""
        upwards = re.fullmatch(r"(?:super\(.*?\)|[\w.]*TestCase)\.(\w+)\((?:self)?\)", code)
        idle = code.startswith("self.maxDiff =") or (upwards and upwards[1] in _HOOKS.keys() - inherited)
        if isinstance(node, ast.stmt) and idle:
            alone = len(getattr(owner, "body", ())) == 1
            yield (*span(node), "pass") if alone else (source.top_of(node), source.end_of(node), "")
        elif isinstance(node, ast.Expr) and (own := _own_call(node.value)) and own[1] not in _HOOKS:
            has_comment = re.search(r"#[^\n'\"]*\n", source.of(node))
            new = statement_for(source, node, *own)
            if new is None or (has_comment and has_comment[0] not in new):
                raise _Unfit(f"{own[1]} at line {node.lineno}")
            for name in caught:
                new = re.sub(rf"\b{re.escape(name)}\.exception\b", f"{name}.value", new)
            yield *span(node), new
        elif isinstance(owner, ast.withitem) and (own := _own_call(node)) and (wait := waiting_for(source, *own)):
            yield *span(own[0]), wait
        elif isinstance(node, ast.Attribute) and node.attr == "exception" and source.of(node.value) in caught:
            yield *span(node), f"{source.of(node.value)}.value"
        elif isinstance(node, ast.Attribute) and node.attr in _HOOKS:
            yield span(node)[1] - len(node.attr), span(node)[1], _HOOKS[node.attr]
            yield from _within(source, node, method, names, inherited)
        elif isinstance(node, ast.Attribute) and source.of(node.value) in ("self", "cls") and node.attr in _OF_UNITTEST:
            raise _Unfit(node.attr)
        elif isinstance(node, ast.Name) and names.get(node.id, node.id) != node.id:
            yield *span(node), names[node.id]
        else:
            yield from _within(source, node, method, names, inherited)
