"""Adds tests to a file, with the imports that they need. It keeps the promises of `editor`."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from . import imports
from .codebase import parse
from .editor import Change, add_import, append_imports, change, replace, rewrite
from .margins import moved_strings
from .source import Source
from .syntax import Definition, Function, Import, after_docstring, bound_name, definitions, functions_of
from .text import LINE_END, EditError, Span, Text, is_indented, split_lines

if TYPE_CHECKING:
    from .cst import Tree


class NewTests(NamedTuple):
    """The arguments of `add_tests`."""

    code: str
    inside: str = ""
    after: str = ""


def add_tests(source: Source, code: str, inside: str = "", *, after: str = "") -> tuple[Source, list[str]]:
    """Adds definitions at the end of the file, or of the class named `inside`. The code may begin with imports.

    With `after`, they follow the definition of that name there.
    The imports are merged into the file's own. One whose name the file has for something else goes inside the new
    functions. Returns what was added too, as the ends of node ids.
    """
    return add_all_tests(source, [NewTests(code, inside, after)])


def add_all_tests(source: Source, groups: Sequence[NewTests]) -> tuple[Source, list[str]]:
    """As `add_tests`, for several places in one file."""
    source.require_valid()
    classes = {name: node for name, node in definitions(source.module) if isinstance(node, ast.ClassDef)}
    blocks: dict[tuple[ast.ClassDef | None, ast.stmt | None], str] = {}  # by class, and by the definition to follow
    users: dict[str, tuple[Import, list[str]]] = {}  # each import, and the new definitions that it is for
    given: dict[str, tuple[str, Definition]] = {}  # each new definition, and the code that it came in
    names: list[str] = []
    for code, inside, after in groups:
        inside = inside.replace("::", ".")
        statements, body = split_imports(LINE_END.sub("\n", code))
        added = _definitions_in(body)
        owner = classes.get(inside)
        if owner is None and (inside or any(map(_takes_self, added))):
            known = ", ".join(classes) or "none"
            raise EditError(f"A method needs `inside` to name one of the file's classes: {known}.")
        present = dict(definitions(owner or source.module))
        if taken := sorted(node.name for node in added if node.name in present):
            raise EditError(f"{', '.join(taken)} is already there. Choose another name.")
        place = (owner, present.get(after))
        blocks[place] = blocks.get(place, "") + (f"\n{body}" if owner else f"\n\n{body}")
        prefix = f"{inside.replace('.', '::')}::" if inside else ""
        own = [prefix + node.name for node in added]
        names += own
        given |= {prefix + node.name: (body, node) for node in added}
        for statement in statements:
            for wanted in imports.one_to_a_name(statement):
                users.setdefault(ast.unparse(wanted), (wanted, []))[1].extend(own)

    def plan(tree: Tree, numbers: dict[ast.stmt, int]) -> None:
        others = [node for node in source.module.body if not _is_main_block(node)]
        # What follows the file's last test comes before what goes at its end.
        for (owner, after), code in sorted(blocks.items(), key=lambda block: block[0][1] is None):
            if after:
                tree.insert_after(numbers[after], code)
            elif owner:
                tree.append_to_class(numbers[owner], code)
            elif others:
                tree.insert_after(numbers[others[-1]], code)
            else:
                tree.append_to_file(code)

    edited = _with_strings_moved(rewrite(source, plan), given)
    for wanted, tests in users.values():
        edited = _merge_import(edited, wanted, tests)
    return edited, names


def split_imports(code: str) -> tuple[list[Import], str]:
    """Imports may stand at the margin above an indented method, so they are taken off before the rest is parsed."""
    found: list[Import] = []
    lines = split_lines(code)
    start = 0
    for end in range(1, len(lines) + 1):
        head = "".join(lines[start:end]).lstrip()
        if head and not head.startswith(("import ", "from ")):
            break
        if module := parse(head):
            if not all(isinstance(node, Import) for node in module.body):
                break
            found += [node for node in module.body if isinstance(node, Import)]
            start = end
    return found, "".join(lines[start:]).rstrip() + "\n"


def _definitions_in(code: str) -> list[Definition]:
    body: list[ast.stmt] = []
    if is_indented(code):
        module = parse(f"if 1:\n{code}")
        if module and len(module.body) == 1 and isinstance(module.body[0], ast.If):
            body = module.body[0].body
    elif module := parse(code):
        body = module.body
    found = [node for node in body if isinstance(node, Definition)]
    if not found:
        raise EditError("`code` must be valid Python that defines at least one whole function or class.")
    return found


def _with_strings_moved(source: Source, given: Mapping[str, tuple[str, Definition]]) -> Source:
    """libcst indents statements, and leaves the lines of a string where they were."""
    placed = dict(definitions(source.module))
    replacements: list[tuple[Span, str]] = []
    for name, (code, node) in given.items():
        text = Text(f"if 1:\n{code}" if is_indented(code) else code)  # as `_definitions_in` parsed it
        replacements += moved_strings(text, node, source.places, placed[name.replace("::", ".")])
    return replace(source, *replacements)


def _takes_self(node: Definition) -> bool:
    return isinstance(node, Function) and [argument.arg for argument in node.args.args[:1]] == ["self"]


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def _merge_import(source: Source, wanted: Import, added: Collection[str]) -> Source:
    """`wanted` imports one name, for the definitions that were `added`."""
    if imports.is_present(source, wanted):
        return source
    if imports.clashes(source, wanted):
        return _import_locally(source, wanted, added)
    if host := imports.host_for(source, wanted):
        return replace(source, (host, imports.with_name(source, host, wanted.names[0])))
    top = list(takewhile(lambda node: not isinstance(node, Definition), after_docstring(source.module)))
    leading = list(takewhile(lambda node: isinstance(node, Import), top))
    # Code between the imports may prepare the way for this one, unless its package is imported before that code.
    is_interrupted = any(isinstance(node, Import) for node in top[len(leading) :])
    if is_interrupted and imports.package_of(wanted) not in map(imports.package_of, leading):
        return append_imports(source, ast.unparse(wanted))
    return add_import(source, ast.unparse(wanted))


def _import_locally(source: Source, wanted: Import, added: Collection[str]) -> Source:
    name = bound_name(wanted.names[0])
    changes: list[Change] = []
    for test, function in functions_of(source.module).items():
        is_new = test in added or test.rpartition("::")[0] in added
        if is_new and any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(function)):
            changes += [Change("above", first, ast.unparse(wanted)) for first in after_docstring(function)[:1]]
    return change(source, *changes)
