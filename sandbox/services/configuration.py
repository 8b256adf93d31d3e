"""A repo's configuration as one flat list of names and values, whatever the format. None of it is run."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from ..environments.project import items
from .files import tables

_SECTION = re.compile(r"\s*\[++([^\]]*)\]+\s*$")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)["']?\s*(?:[?:]?=|:\s)\s*["']?([\w.-]+)(?=["',;}\s]|$)""")
_WITH_DEFAULT = re.compile(r"\{env:\w+:([^{}\n]*)\}")  # tox's


class Setting(NamedTuple):
    within: str  # the names of what holds it: `DATABASES default`
    name: str  # `PORT`
    value: str


def settings_in(path: str, text: str) -> Iterator[Setting]:
    if path.endswith(".py"):
        yield from _in_python(text)
    elif path.endswith((".yml", ".yaml", ".json")):
        yield from _in_yaml(text)
    else:
        yield from in_lines(text)


def in_lines(text: str, within: str = "") -> Iterator[Setting]:
    """`name = value`, as in .env, INI, TOML, properties and make files, and in libpq's connection strings."""
    for line in _WITH_DEFAULT.sub(r"\1", text).splitlines():
        if section := _SECTION.match(line):
            within = section[1]
        elif not line.lstrip().startswith("#"):
            earlier = line.partition("=")[0][:100]  # DATABASE_DSN="host=db port=5433"
            for name, value in _ASSIGNMENT.findall(line):
                yield Setting(f"{within} {earlier}", name, value)


def _in_yaml(text: str) -> Iterator[Setting]:
    for keys, table in tables(text):
        for name, value in table.items():
            for line in items(value):  # of a script, or of a list such as `environment: [DB_PORT=5433]`
                if isinstance(line, str):
                    yield Setting(keys, name, line)
                    yield from in_lines(line)


def _in_python(text: str) -> list[Setting]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_in_node(ast.parse(text), "", ""))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _in_node(node: ast.AST, within: str, name: str) -> Iterator[Setting]:
    """Each constant counts for the nearest name, so `PORT = int(env("X", default=5433))` needs no rule of its own."""
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str | int):
            yield Setting(within, name, str(node.value))
            yield from in_lines(str(node.value), f"{within} {name}")
        return
    if isinstance(node, ast.Call):
        within = f"{within} {_name_of(node.func)}"
    elif isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        within = f"{within} {node.name}"
    for label, child in _children(node):
        if label:
            yield from _in_node(child, f"{within} {name}", label)
        else:
            yield from _in_node(child, within, name)


def _children(node: ast.AST) -> list[tuple[str, ast.AST]]:
    """Each with the name that this node gives it, if any."""
    match node:
        case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            return [(_name_of(target), value)]
        case ast.Dict(keys=keys, values=values):
            return [(_name_of(key), value) for key, value in zip(keys, values, strict=True)]
        case ast.keyword(arg=str(name), value=value) if name != "default":
            return [(name, value)]
        case ast.Call(args=[ast.Constant(value=str(variable)), *defaults], keywords=keywords) if variable.isupper():
            # In `PORT = env("DB_PORT", 5433)`, either name may be the one that tells.
            values = [*defaults, *(keyword.value for keyword in keywords)]
            constants = [value for value in values if isinstance(value, ast.Constant)]
            children: list[tuple[str, ast.AST]] = [(variable, value) for value in values]
            children += [("", constant) for constant in constants]
            return children
        case _:
            return [("", child) for child in ast.iter_child_nodes(node)]


def _name_of(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return name
        case ast.Attribute(value=value, attr=name):
            return f"{_name_of(value)} {name}"
        case ast.Subscript(value=value, slice=key):
            return f"{_name_of(value)} {_name_of(key)}"
        case _:
            return ""
