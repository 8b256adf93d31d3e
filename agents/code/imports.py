"""Works out how a new import fits among those that a file has. `editor.py` makes the edit."""

import ast
import sys
from collections.abc import Callable, Sequence
from textwrap import fill
from typing import NamedTuple

from .source import Source
from .syntax import Definition, Import, bound_name

_PEP_8, _BLACK = 79, 88  # line lengths


class Rank(NamedTuple):
    group: int
    is_from: bool
    module: str


def rank(node: ast.stmt) -> Rank:
    """An import's place in isort's order."""
    module = module_of(node)
    groups = (("__future__",), sys.stdlib_module_names, ("pytest", "numpy"))
    group = next((number for number, names in enumerate(groups) if package_of(node) in names), len(groups))
    if module.startswith("."):
        group += 1
    return Rank(group, isinstance(node, ast.ImportFrom), module.lower())


def module_of(node: ast.stmt) -> str:
    if isinstance(node, ast.ImportFrom):
        return "." * node.level + (node.module or "")
    return node.names[0].name if isinstance(node, ast.Import) else ""


def package_of(node: ast.stmt) -> str:
    return module_of(node).partition(".")[0]


def one_to_a_name(node: Import) -> list[Import]:
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]


def is_present(source: Source, wanted: Import) -> bool:
    """A package that offers a name of one of its own modules is taken to offer the same thing."""
    text = ast.unparse(wanted.names[0])
    for node in source.module.body:
        if not isinstance(node, Import) or type(node) is not type(wanted) or text not in map(ast.unparse, node.names):
            continue
        outer, inner = sorted((module_of(node), module_of(wanted)), key=len)
        if isinstance(node, ast.Import) or outer == inner or (text != "*" and inner.startswith(f"{outer}.")):
            return True
    return False


def clashes(source: Source, wanted: Import) -> bool:
    """Whether the file has the name for something else, so that importing it at the top would change old tests."""
    alias = wanted.names[0]
    name = bound_name(alias)
    if name in source.imports and name != "*":
        is_same_package = isinstance(wanted, ast.Import) and not alias.asname and source.imports[name] == name
        return not is_same_package
    for node in source.module.body:
        if isinstance(node, Definition) and node.name == name:
            return True
        if isinstance(node, ast.Assign | ast.AnnAssign) and name in _assigned(node):
            return True
    return False


def _assigned(statement: ast.stmt) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def host_for(source: Source, wanted: Import) -> ast.ImportFrom | None:
    """The statement that the name should join. There is none in a file that gives each name a line of its own."""
    if not isinstance(wanted, ast.ImportFrom) or wanted.names[0].name == "*":
        return None
    statements = [node for node in source.module.body if isinstance(node, ast.ImportFrom)]
    modules = [module_of(node) for node in statements]
    if len(set(modules)) < len(modules) and all(len(node.names) == 1 for node in statements):
        return None
    for node in statements:
        if module_of(node) == module_of(wanted) and node.names[0].name != "*":
            return node
    return None


def with_name(source: Source, host: ast.ImportFrom, alias: ast.alias) -> str:
    """The statement's text with one more name, in its own order and layout."""
    names = [ast.unparse(each) for each in host.names]
    new = ast.unparse(alias)
    index = _index(names, new)
    lines = source.of(host).split("\n")
    inserted = _inserted(lines, host, index, new)
    width = _width(source)
    has_comments = any("#" in line for line in lines)
    if has_comments or _is_vertical(host) or max(map(len, inserted)) <= width:
        return "\n".join(inserted)
    names.insert(index, new)
    return _wrapped(source, host, names, width)


def _by_kind(name: str) -> tuple[int, str]:
    """isort's default: constants, then classes, then the rest."""
    if name.isupper() and len(name) > 1:
        return 0, name.lower()
    return (1 if name[0].isupper() else 2), name.lower()


def _index(names: Sequence[str], new: str) -> int:
    """By the first usual order that the names are in. In a list with no order, it goes last."""
    orders: tuple[Callable[[str], tuple[int, str]], ...] = (_by_kind, lambda name: (0, name), lambda n: (0, n.lower()))
    for order in orders:
        if list(names) == sorted(names, key=order):
            return sorted([*names, new], key=order).index(new)
    return len(names)


def _is_vertical(node: ast.ImportFrom) -> bool:
    lines = {alias.lineno for alias in node.names}
    return len(lines) == len(node.names) and node.lineno not in lines


def _inserted(lines: Sequence[str], host: ast.ImportFrom, index: int, new: str) -> list[str]:
    is_last = index == len(host.names)
    beside = host.names[-1 if is_last else index]
    row = beside.lineno - host.lineno
    line = lines[row].encode()  # `ast` counts columns in bytes
    column = beside.end_col_offset if is_last else beside.col_offset
    before, after = line[:column].decode(), line[column:].decode()
    indent = lines[row].removesuffix(lines[row].lstrip())
    if not _is_vertical(host):
        rows = [f"{before}, {new}{after}" if is_last else f"{before}{new}, {after}"]
    elif not is_last:
        rows = [f"{indent}{new},", lines[row]]
    elif after.startswith(",") and row + 1 < len(lines):
        rows = [lines[row], f"{indent}{new},"]
    else:
        rows = [f"{before},", f"{indent}{new}{after}"]
    return [*lines[:row], *rows, *lines[row + 1 :]]


def _long_statements(source: Source) -> list[ast.ImportFrom]:
    statements = [node for node in source.module.body if isinstance(node, ast.ImportFrom)]
    return [node for node in statements if node.end_lineno != node.lineno and len(node.names) > 1]


def _width(source: Source) -> int:
    """The longest line that the file's imports show to be allowed."""
    is_packed = any(not _is_vertical(node) for node in _long_statements(source))
    lengths = [_PEP_8 if is_packed else _BLACK]
    for node in source.module.body:
        if isinstance(node, Import):
            lengths += map(len, source.of(node).split("\n"))
    return max(lengths)


def _wrapped(source: Source, host: ast.ImportFrom, names: Sequence[str], width: int) -> str:
    """Laid out as the statement was, or else as the file's first long import is, or else as Black would."""
    head = f"from {module_of(host)} import ("
    examples = _long_statements(source)
    example = host if host in examples else next(iter(examples), None)
    if example is None or _is_vertical(example):
        return "\n".join([head, *(f"    {name}," for name in names), ")"])
    second = source.of(example).split("\n")[1]
    indent = second.removesuffix(second.lstrip())
    listed = ", ".join(name.replace(" ", "\0") for name in names)  # `a as b` stays on one line
    if example.names[0].lineno > example.lineno:
        body = fill(f"{listed},", width, initial_indent=indent, subsequent_indent=indent, break_long_words=False)
        text = f"{head}\n{body}\n)"
    else:
        if len(indent) == example.names[0].col_offset:
            indent = " " * len(head)
        text = fill(f"{listed})", width, initial_indent=head, subsequent_indent=indent, break_long_words=False)
    return text.replace("\0", " ")
