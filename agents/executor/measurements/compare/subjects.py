"""Tells the sandbox which functions to observe, and what their code speaks of."""

import ast
import re
from collections import Counter
from collections.abc import Sequence

from .....sandbox.guest.compare.request import Subject
from ....code.syntax import Function, after_docstring, definitions

_MOST_CONSTANTS = 30
_QUOTED = re.compile(r"'([^']{1,30})'")  # the values within a query


def functions_of(module: ast.Module) -> dict[str, Function]:
    """By qualified name. A property's setter has the name of its getter, and is left to its callers."""
    found: dict[str, Function] = {}
    for name, node in definitions(module):
        if isinstance(node, Function) and not (name in found and node.decorator_list):
            found[name] = node
    return found


def closures_of(function: Function) -> dict[str, Function]:
    """The functions within it, such as a decorator's wrapper, if their names tell them apart."""
    inner = [node for node in ast.walk(function) if isinstance(node, Function) and node is not function]
    names = Counter(node.name for node in inner)
    return {node.name: node for node in inner if names[node.name] == 1}


def is_private(name: str) -> bool:
    parts = re.split(r"[./]", name)
    return any(part.startswith("_") and not part.removesuffix(".py").endswith("__") for part in parts)


def takes_the_same_calls(old: Function, new: Function) -> bool:
    """A parameter may have been added, if it has a default."""
    before = [node.arg for node in (*old.args.posonlyargs, *old.args.args)]
    after = [node.arg for node in (*new.args.posonlyargs, *new.args.args)]
    if type(old) is not type(new) or after[: len(before)] != before:
        return False
    added = len(after) - len(before)
    if len(new.args.defaults) < len(old.args.defaults) + added or (added and old.args.vararg):
        return False
    if len(new.args.posonlyargs) > len(old.args.posonlyargs):
        return False
    if (old.args.vararg and not new.args.vararg) or (old.args.kwarg and not new.args.kwarg):
        return False
    return _keywords(old) <= _keywords(new) and _keywords(new, required=True) <= _keywords(old, required=True)


def _keywords(function: Function, *, required: bool = False) -> set[str]:
    pairs = zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True)
    return {node.arg for node, default in pairs if default is None or not required}


def words_in(node: ast.AST) -> set[str]:
    """The names and attributes that code uses. Strings count, for `getattr` and the like."""
    words: set[str] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            words.add(part.id)
        elif isinstance(part, ast.Attribute):
            words.add(part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value.isidentifier():
            words.add(part.value)
    return words


def own_words(statement: ast.stmt) -> set[str]:
    """Without those of the statements within it, and of its hint."""
    parts = [part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.stmt | ast.arguments)]
    skipped = (getattr(statement, "annotation", None), getattr(statement, "returns", None))
    return {word for part in parts if part not in skipped for word in words_in(part)}


def subject(module: str, name: str, old: Sequence[Function], new: Sequence[Function], *, make_up: bool) -> Subject:
    """`old` and `new` each have the function itself first, and then the helpers that it calls."""
    before = {word for function in old for word in words_in(function)}
    after = {word for function in new for word in words_in(function)}
    constants = [value for function in (*new[:1], *old, *new[1:]) for value in _constants(function)]
    return Subject(
        module=module,
        name=name,
        words=sorted(before | after),
        shared_words=sorted(before & after),
        constants=list(dict.fromkeys(constants))[:_MOST_CONSTANTS],
        may_make_up=make_up,
        has_other_state=_own_attributes(old) != _own_attributes(new) or _has_other_decorators(old, new),
    )


def _own_attributes(functions: Sequence[Function]) -> set[str]:
    """Those of `self` that are not called."""
    nodes = [node for function in functions for node in ast.walk(function)]
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute) and node not in callees]
    return {node.attr for node in attributes if isinstance(node.value, ast.Name) and node.value.id == "self"}


def _has_other_decorators(old: Sequence[Function], new: Sequence[Function]) -> bool:
    """One of them may be a cache."""
    return bool(old) and len(old[0].decorator_list) != len(new[0].decorator_list)


def with_helpers(functions: dict[str, Function], name: str) -> list[Function]:
    """A function, and those of its file that it leads to in two steps."""
    found = {name: functions[name]}
    for _ in range(2):
        words = {word for function in found.values() for word in words_in(function)}
        found |= {other: node for other, node in functions.items() if node.name in words}
    return list(found.values())


def _constants(function: Function) -> list[object]:
    found: list[object] = []
    for statement in after_docstring(function):
        if isinstance(statement, ast.Raise):
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and type(node.value) in (int, float) and abs(vars(node)["value"]) < 1e18:
                found.append(node.value)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                found += _QUOTED.findall(node.value)
                if len(node.value.split()) < 3:
                    found.append(node.value)
    return found
