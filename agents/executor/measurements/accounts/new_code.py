"""New functions cannot be undone, only taken away. They are pinned if a test fails when their bodies are broken."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from .....policies.gates.accounts import Account
from .....policies.gates.results import file_of
from .....sandbox.guest.compare.request import Break, Subject
from ....code.syntax import Definition, Function, after_docstring, called, definitions, line_range
from ...project import Project
from ..compare.rounds import Broken, Rounds
from ..compare.sides import key_of, side_of
from ..compare.subjects import is_private, subject, words_in
from ..cosmetic import is_prose
from .change import SourceChange
from .edit import CodeEdit, account
from .statements import key_of as code_of


def new_functions(edit: CodeEdit) -> dict[str, Function]:
    """Those that an edit adds to a module or a class, and that have code."""
    if edit.function or edit.is_header or edit.old:
        return {}
    found = definitions(ast.Module(edit.new, []), edit.scope)
    return {name: node for name, node in found if isinstance(node, Function) and has_code(node)}


def has_code(function: Function) -> bool:
    """An abstract method has none."""
    code = [statement for statement in function.body if not is_prose(statement)]
    return not all(
        isinstance(statement, ast.Raise) and "NotImplemented" in ast.unparse(statement) for statement in code
    )


def account_for_new_code(
    project: Project, change: SourceChange, edits: Sequence[CodeEdit], tests: Sequence[str]
) -> Iterator[Account]:
    subjects: dict[str, Subject] = {}
    breaks: list[Break] = []
    texts = [project.workspace.read(change.tree, path) or b"" for path in set(map(file_of, tests))]
    words = set(re.findall(r"\w+", b" ".join(texts).decode(errors="replace")))
    for edit in edits:
        for name, function in new_functions(edit).items():
            key = key_of(edit.path, name)
            module = project.codebase.module_name(edit.path) or ""
            subjects[key] = subject(module, name, [], [function], make_up=False)
            breaks.append(Break(function=key, how=_how(name, function, function.name in words), tests=[]))
    modules = {edit.path: change.module_without(edit.path, ()) for edit in edits}
    side = side_of(project.workspace, change.tree, modules, subjects, set())
    Rounds(project, subjects, project.search_seconds).try_breaks(
        side, [{**each, "tests": list(tests)} for each in breaks]
    )
    moved = _old_bodies(change)
    for edit in edits:
        for name, function in new_functions(edit).items():
            text = change.new[edit.path].text([function])
            part = replace(edit, line=line_range(function)[0], new_text=text, function=name)
            yield _account(part, function, side.breaks.get(key_of(edit.path, name)), _body(function) in moved)


def _how(name: str, function: Function, is_named_by_tests: bool) -> Literal["empty", "raise", "other"]:
    """What a function does must be checked. A private procedure, which may only write a log, has to be needed."""
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    if name.endswith("__") or (is_private(name) and not results):
        return "raise"
    # A test that names a helper may replace it where it matters, and then a bare object would fail it elsewhere.
    if is_private(name) and is_named_by_tests:
        return "other"
    is_declared_bool = function.returns is not None and ast.unparse(function.returns) == "bool"
    return "other" if is_declared_bool or any(map(_is_a_truth, results)) else "empty"


def _is_a_truth(node: ast.expr) -> bool:
    """A bare object would pass for True."""
    if isinstance(node, ast.Call):
        return called(node) in ("any", "all", "bool", "isinstance", "startswith", "endswith", "exists")
    is_flag = isinstance(node, ast.Constant) and isinstance(node.value, bool)
    return is_flag or isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp)


def _account(edit: CodeEdit, function: Function, broken: Broken | None, is_moved: bool) -> Account:
    if is_moved:
        return account([edit], "no-difference", "The base has this same body under another name or in another file.")
    if broken is None:
        return account([edit], "not-run", "There was no time to see whether a test needs this new function.")
    if not broken.called:
        return account([edit], "not-run", "None of the change's tests runs this new function.")
    if not broken.failed:
        return account([edit], "unpinned", "Tests run this new function, but they also pass when its body is broken.")
    if "." not in edit.function and _ignores_its_arguments(function):
        evidence = "It reads none of its arguments and returns what the test expects, as a stub would."
        return account([edit], "unpinned", evidence)
    return account([edit], "pinned", f"With its body broken, {broken.failed} fails.", tests=[broken.failed])


def _ignores_its_arguments(function: Function) -> bool:
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    used = {word for statement in after_docstring(function) for word in words_in(statement)}
    return bool(parameters) and not used and not function.decorator_list


def _old_bodies(change: SourceChange) -> set[str]:
    """Of the functions that the change takes from their places."""
    bodies: set[str] = set()
    for edit in change.edits:
        if isinstance(edit, CodeEdit) and not edit.is_header and any(isinstance(x, Definition) for x in edit.old):
            found = definitions(ast.Module(edit.old, []))
            bodies.update(_body(node) for _, node in found if isinstance(node, Function))
    return bodies


def _body(function: Function) -> str:
    parts = [function.args, *function.decorator_list]
    return str([*map(ast.dump, parts), *(code_of(node) for node in function.body if not is_prose(node))])
