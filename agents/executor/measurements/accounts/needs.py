"""Finds the edits that must be undone together, because one uses a name that another brings or takes away."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....code.syntax import Definition, Function, bound_name
from ..compare.instrument import header_of
from ..compare.subjects import functions_of, takes_the_same_calls
from .edit import CodeEdit
from .statements import File, key_of

Name = tuple[str, str]  # where it holds, and the name. An attribute holds everywhere.
_ANYWHERE = ""


def link(edits: Sequence[CodeEdit], old: Mapping[str, File], new: Mapping[str, File]) -> None:
    on_base = _all_bound(old.values())
    on_head = _all_bound(new.values())
    restores: dict[Name, list[CodeEdit]] = defaultdict(list)
    users: dict[Name, list[CodeEdit]] = defaultdict(list)
    removed: dict[tuple[str, str], list[CodeEdit]] = defaultdict(list)
    for edit in edits:
        for name in _bound_by(edit, edit.old) - on_head:
            restores[name].append(edit)
        for name in _read_by(edit, edit.new):
            users[name].append(edit)
        for node in () if edit.is_header else edit.old:
            removed[edit.path, key_of(node)].append(edit)
    for edit in edits:
        for name in _read_by(edit, edit.old):
            edit.needs.update(restores[name])
        for name in _bound_by(edit, edit.new) - on_base:
            edit.needs.update(users[name])
        # A statement that has moved must not be there twice, or not at all.
        for node in () if edit.is_header or not edit.function else edit.new:
            _join(edit, [other for other in removed[edit.path, key_of(node)] if other.function == edit.function])
        if name := _with_other_parameters(edit):
            _join(edit, [*users[_ANYWHERE, name], *users[edit.path, name]])
        edit.needs.discard(edit)


def _with_other_parameters(edit: CodeEdit) -> str:
    """The name of a function that its callers must now call in another way."""
    if not edit.is_header:
        return ""
    old, new = edit.old[0], edit.new[0]
    if isinstance(old, Function) and isinstance(new, Function) and not takes_the_same_calls(old, new):
        return new.name
    return ""


def _join(edit: CodeEdit, others: Iterable[CodeEdit]) -> None:
    for other in others:
        edit.needs.add(other)
        other.needs.add(edit)


def parts_of(edit: CodeEdit, nodes: Sequence[ast.stmt]) -> Iterator[ast.AST]:
    """Every node of one side of an edit."""
    for node in nodes:
        if not edit.is_header:
            yield from ast.walk(node)
            continue
        for _, value in header_of(node):
            items: list[object] = value if isinstance(value, list) else [value]  # pyright: ignore
            for item in items:
                if isinstance(item, ast.AST):
                    yield from ast.walk(item)


def names_bound(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that statements bind in their own scope."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(bound_name(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            names |= names_bound(ast.iter_child_nodes(node))
    return names


def _bound_by(edit: CodeEdit, nodes: Sequence[ast.stmt]) -> set[Name]:
    found = {(_ANYWHERE, name) for name in _attributes_set(parts_of(edit, nodes))}
    if edit.function:
        local = f"{edit.path}::{edit.function}"
        return found | {(local, name) for name in local_names(parts_of(edit, nodes))}
    if edit.is_header:
        return found
    for name in names_bound(nodes):
        found.add((f"{edit.path}::{edit.scope}" if edit.scope else edit.path, name))
        found.add((_ANYWHERE, name))
    return found


def _read_by(edit: CodeEdit, nodes: Sequence[ast.stmt]) -> set[Name]:
    scopes = (edit.path, f"{edit.path}::{edit.function or edit.scope}")
    found: set[Name] = set()
    for node in parts_of(edit, nodes):
        if isinstance(node, ast.Name):
            found.update((scope, node.id) for scope in scopes)
        elif isinstance(node, ast.Attribute):
            found.add((_ANYWHERE, node.attr))
        elif isinstance(node, ast.alias):
            found.add((_ANYWHERE, node.name))
        elif isinstance(node, ast.keyword) and node.arg:
            found.add((_ANYWHERE, f"{node.arg}="))
    return found


def _all_bound(files: Iterable[File]) -> set[Name]:
    found: set[Name] = set()
    for file in files:
        found.update((file.path, name) for name in names_bound(file.module.body))
        found.update((_ANYWHERE, name) for name in names_bound(file.module.body))
        found.update((_ANYWHERE, name) for name in _attributes_set(ast.walk(file.module)))
        for name, function in functions_of(file.module).items():
            found.update((f"{file.path}::{name}", local) for local in local_names(ast.walk(function)))
    return found


def local_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name | ast.alias | Definition):
            yield from names_bound([node])
        elif isinstance(node, ast.ExceptHandler) and node.name:
            yield node.name


def _attributes_set(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Parameters count too, as the keywords by which callers give them."""
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.arg):
            yield f"{node.arg}="
        elif isinstance(node, ast.ClassDef):
            yield from names_bound(node.body)
