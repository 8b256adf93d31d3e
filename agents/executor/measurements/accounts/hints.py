"""A type hint makes no difference unless something evaluates it, as web frameworks and command-line parsers do."""

import ast
from collections.abc import Sequence

from ...project import Project
from ..compare.instrument import Instrumenter, Marks
from ..compare.rounds import Rounds, Side
from ..compare.subjects import functions_of
from .change import SourceChange


def whose_hints_are_read(
    project: Project, change: SourceChange, functions: Sequence[tuple[str, str]], tests: Sequence[str]
) -> set[tuple[str, str]]:
    """Each hint of these functions, given by path and name, is replaced by one that tells when it is evaluated."""
    marks = Marks()
    modules = {path: change.module_without(path, ()) for path, _ in functions}
    numbers = {place: marks.add(set()) for place in functions}
    for (path, name), number in numbers.items():
        function = functions_of(modules[path])[name]
        is_lazy = any(getattr(node, "module", "") == "__future__" for node in modules[path].body)
        text = f"_redfirst.hint({number})"
        hint = ast.parse(text, mode="eval").body if is_lazy else ast.Constant(text)
        function.returns = hint
        for node in ast.walk(function.args):
            if isinstance(node, ast.arg):
                node.annotation = hint
    files = {path: Instrumenter(marks, ()).text(module, {}) for path, module in modules.items()}
    side = Side(project.workspace.overwrite(change.tree, files), marks)
    modules_to_import = [project.codebase.module_name(path) or "" for path in modules]
    Rounds(project, {}, project.search_seconds / 2).survey(side, tests, imports=modules_to_import)
    if not side.tests:  # the suite no longer loads
        return set(functions)
    reached = {mark for ran in side.tests.values() for mark in ran.marks}
    return {place for place, number in numbers.items() if number in reached}
