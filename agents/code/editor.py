"""The one editor of Python source.

Each function takes a `Source` and nodes of its `module`, and returns a new `Source`, whose nodes are new too. Lines
that an edit does not change keep their bytes. New lines get the file's encoding, line ends and indentation. An edit
raises `EditError` if the file does not parse, before or after it.
"""

from __future__ import annotations

import ast
import dataclasses
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from textwrap import dedent
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import imports
from .codebase import parse
from .source import Source
from .syntax import Definition, Function, Import, after_docstring, bound_name
from .text import LINE_END, EditError, Node, Span, replace_spans, split_lines

if TYPE_CHECKING:
    from .cst import Tree

    Plan = Callable[[Tree, dict[ast.stmt, int]], None]  # files its edits, given the number of each statement


class Change(NamedTuple):
    """Whole statements to put by a statement, or in its place. They may begin or end with blank lines.

    "above" is above the comments on top of the statement, and "before" is below them. With "instead", its comments
    stay, and the code may be empty.
    """

    where: Literal["above", "before", "after", "instead"]
    statement: ast.stmt
    code: str


def replace(source: Source, *replacements: tuple[Node | Span, str]) -> Source:
    """Puts text in the place of each node or span."""
    source.require_valid()
    spans: list[tuple[Span, str]] = []
    for place, new in replacements:
        span = place if isinstance(place, Span) else source.places.span(place)
        spans.append((span, LINE_END.sub(source.line_end, new)))
    return _with_text(source, replace_spans(source.text, spans))


def change(source: Source, *changes: Change) -> Source:
    def plan(tree: Tree, numbers: dict[ast.stmt, int]) -> None:
        edits = {
            "above": tree.insert_above,
            "before": tree.insert_before,
            "after": tree.insert_after,
            "instead": tree.replace,
        }
        for where, statement, code in changes:
            edits[where](numbers[statement], code)

    return rewrite(source, plan) if changes else source


def remove(source: Source, statements: Collection[ast.stmt]) -> Source:
    """Takes out statements, such as tests, each with the comments on top of it. An emptied block gets a `pass`."""

    def plan(tree: Tree, numbers: dict[ast.stmt, int]) -> None:
        for statement in statements:
            tree.remove(numbers[statement])

    return rewrite(source, plan) if statements else source


def remove_bases(source: Source, bases: Collection[ast.expr]) -> Source:
    def plan(tree: Tree, numbers: dict[ast.stmt, int]) -> None:
        for node, number in numbers.items():
            if isinstance(node, ast.ClassDef):
                indexes = [index for index, base in enumerate(node.bases) if base in bases]
                if indexes:
                    tree.remove_bases(number, indexes)

    return rewrite(source, plan) if bases else source


def add_at_start(source: Source, function: Function, code: str) -> Source:
    """After the docstring."""
    body = after_docstring(function)
    return change(source, Change("above", body[0], code) if body else Change("after", function.body[0], code))


def add_decorators(source: Source, function: Function, *decorators: str) -> Source:
    return rewrite(source, lambda tree, numbers: tree.add_decorators(numbers[function], decorators))


def add_parameters(source: Source, function: Function, names: Sequence[str]) -> Source:
    """Those that it lacks go after its other required ones."""
    present = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    new = [name for name in dict.fromkeys(names) if name not in present]
    return rewrite(source, lambda tree, numbers: tree.add_parameters(numbers[function], new)) if new else source


def copy_signature(source: Source, function: Function, model: Function) -> Source:
    return rewrite(source, lambda tree, numbers: tree.copy_signature(numbers[function], ast.unparse(model)))


def define(source: Source, name: str, code: str, above: ast.stmt) -> tuple[Source, str]:
    """Adds a top-level definition, in which `NAME` stands for its name, unless the file has it already.

    Returns the name too, which is numbered if the file uses it for something else.
    """
    taken = {getattr(node, "name", None) for node in ast.walk(source.module)}
    separator = "_" if name.islower() else ""
    free, number = name, 1
    while True:
        definition = dedent(code).strip().replace("NAME", free)
        if definition in source.unix_text:
            return source, free
        if free not in taken:
            return change(source, Change("above", above, f"{definition}\n\n\n")), free
        number += 1
        free = f"{name}{separator}{number}"


def add_imports(source: Source, *statements: str) -> Source:
    """Each that the file lacks goes where isort would put it, as far as the imports that are there allow."""
    for statement in statements:
        if not _has_statement(source, statement):
            source = add_import(source, statement)
    return source


def append_imports(source: Source, *statements: str) -> Source:
    """Each that the file lacks goes after its other imports, which may prepare the way, as by changing `sys.path`."""
    top = takewhile(lambda node: not isinstance(node, Definition), source.module.body)
    present = [node for node in top if isinstance(node, Import)]
    if not present:
        return add_imports(source, *statements)
    missing = [statement for statement in statements if not _has_statement(source, statement)]
    return change(source, *(Change("after", present[-1], statement) for statement in missing))


def import_name(source: Source, dotted: str) -> tuple[Source, str]:
    """The file with an import of a module or a class, if it needs one, and what the file calls it."""
    names = {meant: name for name, meant in reversed(source.imports.items())}
    if dotted in names:
        return source, names[dotted]
    parent, _, last = dotted.rpartition(".")
    if parent in names and (parent == "datetime" or _has_statement(source, f"import {dotted}")):
        return source, f"{names[parent]}.{last}"
    statement = f"from {parent} import {last}" if parent else f"import {last}"
    if last in used_names(source) or last in source.imports:
        return add_imports(source, f"{statement} as {last}_"), f"{last}_"
    return add_imports(source, statement), last


def remove_unused_imports(source: Source, names: Iterable[str]) -> Source:
    """Takes out the top-level imports of those of these names that nothing uses."""
    unused = set(names) - used_names(source)

    def plan(tree: Tree, numbers: dict[ast.stmt, int]) -> None:
        for node in source.module.body:
            if isinstance(node, Import):
                indexes = [index for index, alias in enumerate(node.names) if bound_name(alias) in unused]
                if len(indexes) == len(node.names):
                    tree.replace(numbers[node], "")
                elif indexes:
                    tree.remove_imported_names(numbers[node], indexes)

    return rewrite(source, plan) if unused & source.imports.keys() else source


def used_names(source: Source) -> set[str]:
    """Parameters count, since they may name fixtures."""
    nodes = list(ast.walk(source.module))
    variables = {node.id for node in nodes if isinstance(node, ast.Name)}
    return variables | {node.arg for node in nodes if isinstance(node, ast.arg)}


def rewrite(source: Source, plan: Plan) -> Source:
    """For an edit that has no function here."""
    from libcst import CSTValidationError, ParserSyntaxError

    from .cst import Tree

    source.require_valid()
    statements = [node for node in ast.walk(source.module) if isinstance(node, ast.stmt)]
    statements.sort(key=lambda node: (node.lineno, node.col_offset))
    try:
        tree = Tree(source.unix_text)
        plan(tree, {node: number for number, node in enumerate(statements)})
        before, after = tree.unedited(), tree.edited()
    except (ParserSyntaxError, CSTValidationError) as error:
        raise EditError(f"The new code for {source.path} is not valid Python.") from error
    except (EditError, RecursionError) as error:
        raise EditError(f"{source.path} cannot be edited: {error}.") from error
    return _with_text(source, _with_own_lines(source, before, after))


def _with_own_lines(source: Source, before: str, after: str) -> str:
    """The text `after`, in which each line that was there `before` is the file's own.

    This keeps mixed line ends, and what libcst drops: a form feed before a statement, or the space in `except E :`.
    """
    new = after.replace("\n", source.line_end)
    own_lines = split_lines(source.text)
    old_lines = split_lines(before.replace("\n", source.line_end))
    if own_lines == old_lines:
        return new
    if len(own_lines) != len(old_lines):
        raise EditError(f"{source.path} cannot be edited: libcst does not keep its lines.")
    lines = split_lines(new)
    for old_at, new_at, size in SequenceMatcher(None, old_lines, lines, autojunk=False).get_matching_blocks():
        lines[new_at : new_at + size] = own_lines[old_at : old_at + size]
    return "".join(lines)


def _with_text(source: Source, text: str) -> Source:
    """A character that the file's encoding lacks is written as an escape, if that means the same."""
    escaped = text.encode(source.encoding, errors="backslashreplace").decode(source.encoding)
    edited = dataclasses.replace(source, text=escaped)
    if escaped != text:
        wanted = parse(text)
        if wanted and ast.dump(wanted) != ast.dump(edited.module):
            raise EditError(f"{source.path} is in {source.encoding}, which lacks a character of the new code.")
    if edited.problem:
        raise EditError(f"After the edit, {edited.problem}")
    return edited


def _has_statement(source: Source, statement: str) -> bool:
    wanted = parse(statement)
    present = {ast.unparse(node) for node in source.module.body if isinstance(node, Import)}
    return wanted is not None and ast.unparse(wanted) in present


def add_import(source: Source, statement: str) -> Source:
    module = parse(statement)
    if module is None:
        raise EditError(f"`{statement}` is not valid Python.")
    wanted = module.body[0]
    rank = imports.rank(wanted)
    body = after_docstring(source.module)
    if not body:
        return rewrite(source, lambda tree, _: tree.append_to_file(f"\n{statement}"))
    present = list(takewhile(lambda node: isinstance(node, Import), body))
    if not present:
        return change(source, Change("above", body[0], f"{statement}\n\n\n"))
    group = [node for node in present if imports.rank(node).group == rank.group]
    gap = "" if group else "\n"
    # The project's own package often has a block of its own, apart from other packages.
    same_package = [node for node in group if imports.package_of(node) == imports.package_of(wanted)]
    neighbours = group or present
    if same_package and imports.package_of(wanted) not in sys.stdlib_module_names:
        neighbours = same_package
    if earlier := [node for node in neighbours if imports.rank(node) <= rank]:
        return change(source, Change("after", earlier[-1], gap + statement))
    return change(source, Change("before", neighbours[0], f"{statement}\n{gap}"))
