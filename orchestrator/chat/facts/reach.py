"""What one run of the suite under coverage shows: untested code, the tests that run some code, and slow tests."""

import ast
from collections import Counter
from collections.abc import Mapping, Sequence

from ....agents.code.syntax import definitions, line_range, module_at
from ....agents.executor.coverage import coverage_of
from ....agents.executor.strength import Coverage, Spot, branches
from ....agents.executor.targets import target_files
from ....policies import diffs
from ....policies.errors import BadInput, DependencyFailed
from ....policies.facts import Fact
from ....policies.gates.results import file_of
from .trees import Tree


class FileGaps(Fact):
    path: str
    statements: int
    missed: int
    functions_never_run: tuple[str, ...]


class Gap(Fact):
    spot: str  # "path:line", or "path:line->line" for a way out of a branch
    source: str
    is_branch: bool


class Untested(Fact):
    """Only tests that pass count."""

    statements: int
    missed_statements: int
    branches: int
    missed_branches: int
    files: tuple[FileGaps, ...]  # that have a statement which never runs; the most come first
    gaps: tuple[Gap, ...]  # without the branches that lead to or from a statement which never runs
    failing: tuple[str, ...]


class Affected(Fact):
    paths: tuple[str, ...]  # the source files in question
    tests: tuple[str, ...]  # that pass, and run some of the lines in question
    passing: int  # in the whole suite
    failing: tuple[str, ...]  # what these run is not known
    on_import: bool  # some of the lines run on import, and so may affect tests that never run them
    changed_tests: tuple[str, ...] = ()  # files of tests that the change itself edits
    unmeasured: tuple[str, ...] = ()  # changed files that coverage cannot follow, such as templates


class Timed(Fact):
    name: str
    seconds: float


class Timings(Fact):
    """Of one run under coverage, which slows tests down. A test's time includes its fixtures."""

    seconds: float
    start_seconds: float  # to start and to collect the tests
    tests: tuple[Timed, ...]  # the slowest first
    files: tuple[Timed, ...]


def untested(tree: Tree, target: str = ".", symbol: str = "") -> Untested:
    paths = target_files(tree.project, target, tree.id)
    found = _coverage(tree, paths)
    possible = found.possible
    if symbol:
        lines = _lines_of(tree, target, symbol)
        possible = frozenset(spot for spot in possible if spot.line in lines)
    missed = sorted(possible - found.covered, key=lambda spot: (spot.path, spot.line, spot.to or 0))
    dead = {spot for spot in missed if spot.to is None}
    statements = {spot for spot in possible if spot.to is None}
    files = [_file_gaps(tree, path, statements, dead) for path in sorted({spot.path for spot in dead})]
    sources = {path: _source_lines(tree, path) for path in {spot.path for spot in missed}}
    gaps: list[Gap] = []
    for spot in missed:
        if spot.to is None or dead.isdisjoint({Spot(spot.path, spot.line), Spot(spot.path, spot.to)}):
            source = "".join(sources[spot.path][spot.line - 1 : spot.line]).strip()
            gaps.append(Gap(spot=str(spot), source=source[:100], is_branch=spot.to is not None))
    return Untested(
        statements=len(statements),
        missed_statements=len(dead),
        branches=branches(possible),
        missed_branches=branches(missed),
        files=tuple(sorted(files, key=lambda file: -file.missed)),
        gaps=tuple(gaps),
        failing=found.failing,
    )


def affected_by_code(tree: Tree, target: str, symbol: str = "") -> Affected:
    """The tests that run a folder, a file, or one definition in a file."""
    paths = target_files(tree.project, target, tree.id)
    lines = {target: set(_lines_of(tree, target, symbol))} if symbol else None
    return _affected(tree, paths, lines).model_copy(update={"on_import": False})


def affected_by_change(tree: Tree) -> Affected:
    """The tests that run the lines in which a tree from `trees.of_change` differs from its base."""
    workspace = tree.project.workspace
    changes = workspace.changes(workspace.base_tree, tree.id)
    lines: dict[str, set[int]] = {}
    unmeasured: list[str] = []
    for change in changes:
        if change.kind == "source" and change.path.endswith(".py") and change.status != "deleted":
            lines[change.path] = _changed_lines(tree, change.path)
        elif change.kind not in ("tests", "docs"):
            unmeasured.append(change.path)
    if lines:
        found = _affected(tree, tuple(lines), lines)
    else:
        found = Affected(paths=(), tests=(), passing=0, failing=(), on_import=False)
    changed_tests = tuple(change.path for change in changes if change.kind == "tests")
    return found.model_copy(update={"changed_tests": changed_tests, "unmeasured": tuple(unmeasured)})


def timings(tree: Tree, tests: Sequence[str] = ()) -> Timings:
    """Of these files or node ids, or else of the suite."""
    found = _coverage(tree, target_files(tree.project, ".", tree.id), tests)
    by_file: dict[str, float] = {}
    for test, seconds in found.seconds.items():
        by_file[file_of(test)] = by_file.get(file_of(test), 0) + seconds
    return Timings(
        seconds=round(sum(found.seconds.values()), 2),
        start_seconds=round(found.overhead, 2),
        tests=_slowest_first(found.seconds),
        files=_slowest_first(by_file),
    )


def by_file(tests: Sequence[str]) -> list[tuple[str, int]]:
    return Counter(map(file_of, tests)).most_common()


def _coverage(tree: Tree, paths: Sequence[str], tests: Sequence[str] = ()) -> Coverage:
    found = coverage_of(tree.project, tree.id, paths, tests)
    if not found.complete:
        raise DependencyFailed("The tests did not finish.", "Raise `suite_seconds` in the settings.")
    return found


def _affected(tree: Tree, paths: Sequence[str], lines: Mapping[str, set[int]] | None) -> Affected:
    found = _coverage(tree, paths)
    wanted = {spot for spot in found.possible if lines is None or spot.line in lines.get(spot.path, ())}
    return Affected(
        paths=tuple(paths),
        tests=tuple(test for test, spots in found.by_test.items() if not wanted.isdisjoint(spots)),
        passing=len(found.by_test),
        failing=found.failing,
        on_import=any(spot.to is None for spot in wanted & found.on_import),
    )


def _module(tree: Tree, path: str) -> ast.Module:
    return module_at(tree.project.workspace, tree.id, path) or ast.Module([], [])


def _source_lines(tree: Tree, path: str) -> list[str]:
    source = tree.project.workspace.read(tree.id, path) or b""
    return [line.decode(errors="replace") for line in source.splitlines()]


def _lines_of(tree: Tree, path: str, symbol: str) -> range:
    """Of its body: the `def` itself runs on import, whether or not anything calls it."""
    for name, node in definitions(_module(tree, path)):
        if name == symbol:
            return range(node.body[0].lineno, line_range(node)[1] + 1)
    raise BadInput(f"{path} does not define `{symbol}` on {tree.name}.", "Name the file alone, or another definition.")


def _changed_lines(tree: Tree, path: str) -> set[int]:
    """Coverage knows a statement by its first line. For a removal, the lines on both sides stand in."""
    workspace = tree.project.workspace
    diff = workspace.diff(workspace.base_tree, tree.id, [path], context=0)
    edited = set(diffs.added_lines(diff))
    for hunk in diffs.hunks(diff):
        if not hunk.target_length:
            edited.update((hunk.target_start, hunk.target_start + 1))
    owners: dict[int, ast.stmt] = {}
    for node in ast.walk(_module(tree, path)):  # outer statements come first
        if isinstance(node, ast.stmt):
            first, last = line_range(node)
            owners.update(dict.fromkeys(range(first, last + 1), node))
    lines: set[int] = set()
    for node in {owners[line] for line in edited if line in owners}:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):  # a new signature affects each call
            lines.update(range(node.body[0].lineno, line_range(node)[1] + 1))
        else:
            lines.add(node.lineno)
    return lines


def _file_gaps(tree: Tree, path: str, statements: set[Spot], dead: set[Spot]) -> FileGaps:
    own = {spot.line for spot in statements if spot.path == path}
    missed = {spot.line for spot in dead if spot.path == path}
    never_run: list[str] = []
    for name, node in definitions(_module(tree, path)):
        body = own.intersection(range(node.body[0].lineno, line_range(node)[1] + 1))
        if body and body <= missed and not isinstance(node, ast.ClassDef):
            never_run.append(name)
    return FileGaps(path=path, statements=len(own), missed=len(missed), functions_never_run=tuple(never_run))


def _slowest_first(seconds: Mapping[str, float]) -> tuple[Timed, ...]:
    ordered = sorted(seconds, key=lambda name: -seconds[name])
    return tuple(Timed(name=name, seconds=round(seconds[name], 2)) for name in ordered)
