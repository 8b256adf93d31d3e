"""Repairs a test that sleeps in the hope that a thread will have finished."""

import ast
from collections.abc import Iterator

from ...code.assertions import called
from ...code.editor import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """It waits for the thread or the future itself."""
    source = Source.at(project, tree, flake.test.partition("::")[0])
    function = source.function(flake.test)
    body = function.body if function else []
    for index, node in enumerate(body):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and called(node.value) == "sleep":
            made = [each for each in body[:index] if isinstance(each, ast.Assign) and isinstance(each.value, ast.Call)]
            for each in made[::-1][:3]:
                wait = "result" if ".submit(" in source.of(each) else "join"
                edited = source.replacing((node, f"{source.of(each.targets[0])}.{wait}(timeout=10)"))
                yield edited.without_unused(["time", "sleep"]).into(project, tree)
