"""Writes a generated test into an existing file. Raises `EditError` where a name would mean something else there."""

import ast
import builtins
from collections.abc import Sequence
from typing import NamedTuple

from ..code import editor, imports
from ..code.codebase import Codebase
from ..code.new_tests import add_tests
from ..code.source import Source
from ..code.syntax import Function, Import, bound_name, line_range
from ..code.text import EditError
from .classes import as_method
from .generated import Generated, free_names, names_bound_by
from .homes import Home


class Moved(NamedTuple):
    source: Source
    name: str  # of the test or of its new class, as the end of a node id


def move(new: Generated, home: Home, codebase: Codebase) -> Moved:
    source = home.source
    helpers = [node for node in new.helpers if ast.dump(node) not in map(ast.dump, source.module.body)]
    code = _test_code(new, home)
    helper_code = [written(new.source, node) for node in helpers]
    statements = imports_for(new, source, "\n".join([*helper_code, code]), codebase, helpers)

    inside = home.holder.name if home.holder else ""
    after = getattr(home.after, "name", "")
    source, (name,) = add_tests(source, statements + code, inside, after=after)
    if helper_code:
        top = name.partition("::")[0]
        holder = next(node for node in reversed(source.module.body) if getattr(node, "name", "") == top)
        source = editor.change(source, editor.Change("above", holder, "\n\n\n".join(helper_code) + "\n\n\n"))
    return Moved(source, name)


def imports_for(new: Generated, source: Source, code: str, codebase: Codebase, helpers: Sequence[ast.stmt] = ()) -> str:
    """The imports of `new` that its `code` needs and the file lacks."""
    used = _names_in(code)
    needed = [node for node in new.imports if _is_needed(node, new, used)]
    wanted = [node for node in needed if not _has(source, node)]
    _refuse_namesakes(codebase, source, [node for node in needed if node not in wanted])
    _refuse_clashes(new, source, helpers, wanted)
    return "".join(f"{ast.unparse(node)}\n" for node in wanted)


def _test_code(new: Generated, home: Home) -> str:
    """At the margin, in the manner of its new place, and under a name that is free there."""
    node = new.test if home.holder and new.test else new.holders[0]
    own = Source(new.source.path, written(new.source, node) + "\n")
    if home.holder and isinstance(new.holders[0], Function):
        own = as_method(own, unittest=home.is_unittest)
    scopes = [home.source.module]
    if home.holder:  # a name that the class inherits would be overridden
        scopes = [each for each in home.source.module.body if isinstance(each, ast.ClassDef)]
    taken = {name for scope in scopes for statement in scope.body for name in names_bound_by(statement)}
    free, number = node.name, 1
    while free in taken:
        number += 1
        free = f"{node.name}{'' if isinstance(node, ast.ClassDef) else '_'}{number}"
    definition = own.module.body[0]
    assert isinstance(definition, Function | ast.ClassDef)
    return editor.replace(own, (own.name_span(definition), free)).text


def written(source: Source, node: ast.stmt) -> str:
    """With its decorators and comments. The lines of a string keep their indentation, which is part of its value."""
    first, last = line_range(node)
    lines = source.unix_text.split("\n")[first - 1 : last]
    in_strings: set[int] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Constant | ast.JoinedStr) and source.of(part).endswith(('"""', "'''")):
            in_strings.update(range(part.lineno + 1, (part.end_lineno or 0) + 1))
    indent = source.indent_of(node)
    return "\n".join(line if at in in_strings else line.removeprefix(indent) for at, line in enumerate(lines, first))


def _names_in(code: str) -> set[str]:
    return editor.used_names(Source("", code))


def _is_needed(node: Import, new: Generated, used: set[str]) -> bool:
    """Not `unittest` or `pytest`, if only the old manner used it. One that was never used is there for its effect."""
    name = bound_name(node.names[0])
    return name in used or name not in editor.used_names(new.source)


def _has(source: Source, wanted: Import) -> bool:
    """Also by a relative import, or by a `*` from the same module."""
    if imports.is_present(source, wanted):
        return True
    if not isinstance(wanted, ast.ImportFrom):
        return False
    alias = wanted.names[0]
    theirs = source.imports.get(bound_name(alias), "")
    if level := len(theirs) - len(theirs.lstrip(".")):
        absolute = ".".join([*source.path.split("/")[:-level], theirs[level:]])
        return f".{absolute}".endswith(f".{wanted.module}.{alias.name}")
    star = ast.ImportFrom(wanted.module, [ast.alias("*")], wanted.level)
    return not alias.asname and imports.is_present(source, star) and alias.name in free_names(source.module)


def _refuse_namesakes(codebase: Codebase, source: Source, present: list[Import]) -> None:
    """A package and one of its modules may offer different things under one name."""
    for node in present:
        if not isinstance(node, ast.ImportFrom) or node.level or not node.module:
            continue
        alias = node.names[0]
        module, _, name = source.imports.get(bound_name(alias), "").rpartition(".")
        if not module or module.startswith(".") or module == node.module:
            continue
        if _origin(codebase, module, name) != _origin(codebase, node.module, alias.name):
            raise EditError(f"{source.path} has another meaning for {bound_name(alias)}.")


def _origin(codebase: Codebase, module: str, name: str) -> object:
    return codebase.imported(module, name) or codebase.modules.get(f"{module}.{name}")


def _refuse_clashes(new: Generated, source: Source, helpers: Sequence[ast.stmt], wanted: list[Import]) -> None:
    bound = names_bound_by(source.module)
    borrowed = free_names(source.module)  # builtins, and what its `*` imports bring
    defined = {name for node in helpers for name in names_bound_by(node)}
    imported = {bound_name(node.names[0]) for node in wanted}
    # The editor imports these inside the test, which is no help to code outside it.
    local = {bound_name(node.names[0]) for node in wanted if imports.clashes(source, node)}
    packages = {name for name in imported if source.imports.get(name) == name} - local
    outside = _names_in("\n".join(map(ast.unparse, helpers)))
    built_in = free_names(new.source.module) & set(dir(builtins))
    clashes = (defined & bound) | ((defined | imported) & borrowed) | (local & outside) | (built_in & bound)
    clashes |= (imported & bound) - local - packages
    if any(imports.module_of(node) == "__future__" for node in wanted):
        clashes.add("__future__")
    if clashes:
        raise EditError(f"{source.path} has another meaning for {', '.join(sorted(clashes))}.")
