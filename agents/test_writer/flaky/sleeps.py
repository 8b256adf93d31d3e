"""Repairs a test that sleeps in the hope that a thread will have finished."""

import ast
from collections.abc import Iterator

from ...code import editor
from ...code.source import Source
from ...code.syntax import called
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project

_MOST_CANDIDATES = 3


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """It waits for the thread or the future itself."""
    source = Source.of_test(project.workspace, tree, flake.test)
    function = source.function(flake.test)
    made: list[ast.Assign] = []  # the latest first
    for node in function.body if function else ():
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            made.insert(0, node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and called(node.value) == "sleep":
            for assignment in made[:_MOST_CANDIDATES]:
                wait = "result" if ".submit(" in source.of(assignment) else "join"
                edited = editor.replace(source, (node, f"{source.of(assignment.targets[0])}.{wait}(timeout=10)"))
                yield editor.remove_unused_imports(edited, ["time", "sleep"]).write(project.workspace, tree)
