"""Makes the two instrumented trees of a comparison."""

import ast
from collections.abc import Mapping

from .....sandbox.git.workspace import Workspace
from .....sandbox.guest.compare.request import Subject
from .instrument import Instrumenter, Marks, edited_code
from .rounds import Side


def key_of(path: str, name: str) -> str:
    return f"{path}::{name}"


def side_of(
    workspace: Workspace,
    tree: str,
    modules: Mapping[str, ast.Module],
    subjects: Mapping[str, Subject],
    on_the_other_side: set[str],
) -> Side:
    """The modules are changed."""
    marks = Marks()
    instrumenter = Instrumenter(marks, on_the_other_side)
    present = workspace.blobs(tree)
    files: dict[str, bytes] = {}
    for path, module in modules.items():
        watched = {each["name"]: key for key, each in subjects.items() if key == key_of(path, each["name"])}
        if path in present:
            files[path] = instrumenter.text(module, watched)
    return Side(workspace.overwrite(tree, files), marks)


def both_sides(
    workspace: Workspace,
    trees: tuple[str, str],
    old: Mapping[str, ast.Module],
    new: Mapping[str, ast.Module],
    subjects: Mapping[str, Subject],
) -> tuple[Side, Side]:
    old_code = edited_code(old.values())
    new_code = edited_code(new.values())
    return side_of(workspace, trees[0], old, subjects, new_code), side_of(workspace, trees[1], new, subjects, old_code)
