"""For `--diff`: the edits of a change that no test pins, as `check` finds them, and a test for each."""

import ast
import copy
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....policies import diffs
from ....policies.events import Noted
from ....policies.evidence import Evidence
from ....policies.gates.accounts import Account, Difference
from ....policies.gates.results import family
from ....policies.mutants import Mutant
from ....policies.wording import counted
from ....sandbox.guest.unit.request import Line, Test
from ...code.codebase import parse
from ...code.syntax import Function, called, calls_in, definitions
from ...code.text import Text
from ...executor.measurements.accounts import accounts
from ...executor.mutation.rules import readable
from ...executor.mutation.text import Edit, apply, mutant_for
from ...job import Job
from .join import Addition
from .names import snake

_MOST_WORDS = 5
_SEARCH_SHARE = 0.3  # `accounts` takes up to three times its `search_seconds`
# What a test that `check` wrote may use without importing it.
_IMPORTS = {
    "pytest": "import pytest",
    "asyncio": "import asyncio",
    "datetime": "import datetime",
    "Decimal": "from decimal import Decimal",
}


def undoings(job: Job, paths: Sequence[str]) -> list[Mutant]:
    """A mutant for each changed piece of an old function, which puts the old lines back. Its killer pins that edit."""
    project, workspace = job.project, job.workspace
    found: list[Mutant] = []
    for path in paths if project.since else ():
        source = readable(project, workspace.base_tree, path) or ""
        text, module = Text(source), parse(source) or ast.Pass()
        functions = [(name, node) for name, node in definitions(module) if isinstance(node, Function)]
        diff = workspace.diff(workspace.tree_of(project.since or ""), workspace.base_tree, [path], context=0)
        for first, last, old in _pieces(diff) if functions else ():
            name = next((name for name, f in functions if f.lineno < first and last <= (f.end_lineno or 0)), None)
            if name is None or last < 1:
                continue
            end = text.starts[last - 1] + len(text.lines[last - 1])
            edit = Edit("undo", text.starts[first - 1], end, "\n".join(old))
            if last < first:  # the old lines were only removed
                edit = Edit("undo", end, end, "".join(f"\n{line}" for line in old))
            mutant = mutant_for(text, path, name, edit)
            undone = parse(apply(source, mutant))
            if undone and ast.dump(undone) != ast.dump(module):
                found.append(mutant)
    return found


def _pieces(diff: str) -> Iterator[tuple[int, int, list[str]]]:
    """The first and last of some new lines, and the old lines in their place. Lines that pair off are also one each."""
    for hunk in diffs.hunks(diff):
        old = [line.value.rstrip("\r\n") for line in hunk if line.is_removed]
        first = hunk.target_start if hunk.target_length else hunk.target_start + 1
        yield first, first + hunk.target_length - 1, old
        if 1 < len(old) == hunk.target_length:
            yield from ((number, number, [line]) for number, line in enumerate(old, first))


def pinning_tests(
    job: Job, paths: Sequence[str], undone: Sequence[Mutant], seconds: float
) -> tuple[list[Test], list[Addition]]:
    """Plain calls in the form of the search's tests, and copies of the suite's tests that are to go beside those."""
    tests: list[Test] = []
    additions: list[Addition] = []
    unpinned = [edit for edit in _accounts(job, seconds) if edit.status == "unpinned" and edit.path in paths]
    for edit in unpinned:
        module = parse(edit.difference.test) if edit.difference and edit.difference.certain else None
        if not (edit.difference and module and module.body and isinstance(function := module.body[0], Function)):
            continue
        own = [mutant for mutant in undone if mutant.path == edit.path]
        own = [mutant for mutant in own if mutant.function == edit.function] or own
        kills = [mutant.id for mutant in own]
        if edit.difference.copied_from:
            additions.append(_beside(job, edit.difference, function, kills))
        elif test := _as_found(job, function, kills):
            tests.append(test)
    if unpinned:
        edits = counted(len(unpinned), "edit")
        job.record(Noted(text=f"No test pins {edits}; the comparison gave tests for {len(tests) + len(additions)}."))
    return tests, additions


def _accounts(job: Job, seconds: float) -> Sequence[Account]:
    """Of the change that led to the run's base. Nothing if that takes longer than `seconds`."""
    earlier = copy.copy(job.workspace)
    earlier.base = job.project.since or earlier.base
    earlier.base_tree = earlier.tree_of(earlier.base)
    project = replace(job.project, workspace=earlier, search_seconds=seconds * _SEARCH_SHARE, stored=None, affected={})
    head = job.workspace.base_tree
    evidence = Evidence(tree=head, changes=earlier.changes(earlier.base_tree, head), may_edit=())
    with job.executor.for_at_most(seconds):
        return accounts(project, evidence, asks_for_red=False).edits
    job.record(Noted(text="There was no time to compare the old code with the new; raise --budget."))
    return ()


def _beside(job: Job, difference: Difference, function: Function, kills: Sequence[str]) -> Addition:
    path, _, name = family(difference.copied_from).partition("::")
    inside, _, after = name.rpartition("::")
    outcome = "_".join(snake(difference.new.partition("(")[0]).split("_")[:_MOST_WORDS]) or "nothing"
    function.name = f"{after}_{outcome}" if outcome.startswith("raises") else f"{after}_can_give_{outcome}"
    known = {getattr(node, "id", "") for node in ast.walk(parse(job.codebase.text(path)) or ast.Pass())}
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    imports = [_IMPORTS.get(name) or job.codebase.import_for(name) for name in sorted(used - known)]
    stored = {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    lines = [line for line in imports if line and line.rpartition(" ")[2] not in stored]
    code = "\n".join([*lines, ast.unparse(function)]) + "\n"
    return Addition(path=path, inside=inside, after=after, name=function.name, code=code, kills=tuple(kills))


def _as_found(job: Job, function: Function, kills: list[str]) -> Test | None:
    """The test imports one function, calls it, and checks the result or the error."""
    first, *steps = function.body
    if not isinstance(first, ast.ImportFrom):
        return None
    subject = first.names[0].name
    marker = _Marker(job, {subject: f"{first.module}:{subject}", "Decimal": "decimal:Decimal"})
    calls = [call for call in calls_in(function) if called(call) == subject]
    given = {each.arg: ast.unparse(each.value) for call in calls for each in call.keywords if each.arg}
    lines: list[Line] = []
    for step in steps:
        match step:
            case ast.Assert(test=ast.Compare(left=left, ops=[operator], comparators=[right])):
                check = "is" if isinstance(operator, ast.Is) else "=="
                lines.append(Line(code=marker.code(left), check=check, expected=marker.code(right)))
            case ast.With(items=[ast.withitem(context_expr=ast.Call(args=[error]))], body=[call]):
                lines.append(Line(code=marker.code(call), check="raises", expected=marker.code(error)))
            case _:
                lines.append(Line(code=marker.code(step)))
    if not any("check" in line for line in lines):
        return None
    return Test(
        lines=lines,
        subject=subject,
        before=[],
        returns="",
        options=given,
        variables={},
        documented=False,
        reaches=[],
        kills=kills,
    )


class _Marker(ast.NodeTransformer):
    """Writes code as the search does: with `__("module:name")` for what must be imported, and v0 for the result."""

    def __init__(self, job: Job, origins: dict[str, str]) -> None:
        self._codebase = job.codebase
        self._origins = origins

    def code(self, node: ast.AST) -> str:
        return ast.unparse(self.visit(node))

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and node.value.isprintable():  # in double quotes, as in the other tests
            return ast.Name(json.dumps(node.value, ensure_ascii=False))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node.value) == "datetime":
            return ast.Name(f'__("datetime:{node.attr}")')
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        origin = self._origins.get(node.id)
        if origin is None and node.id[:1].isupper():  # the project's own exception
            origin = next((f"{symbol.module}:{node.id}" for symbol in self._codebase.find(node.id)), None)
        if origin:
            return ast.Name(f'__("{origin}")')
        return ast.Name("v0") if node.id == "result" else node
