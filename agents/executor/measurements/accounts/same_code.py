"""What compiling the two sides, or comparing their shapes, shows about an edit."""

import ast
import copy
import types
import warnings
from collections.abc import Iterator

from ....code.syntax import Function, after_docstring
from .edit import CodeEdit
from .needs import parts_of


def compiles_alike(old: Function, new: Function) -> bool:
    """Whether they differ only in hints, the names of local variables, or a layout that the compiler drops."""
    try:
        return _bytecode(old) == _bytecode(new)
    except (SyntaxError, ValueError):  # such as `nonlocal`, out of its place
        return False


def hints_of(function: Function) -> list[str]:
    hints = [node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    return [ast.dump(hint) if hint else "" for hint in (*hints, function.returns)]


def _bytecode(function: Function) -> object:
    bare = copy.deepcopy(function)
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, Function):
            node.returns = None
            node.body = after_docstring(node) or [ast.Pass()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _parts(compile(ast.unparse(ast.fix_missing_locations(bare)), "", "exec"))


def _parts(code: types.CodeType) -> object:
    count = code.co_argcount + code.co_kwonlyargcount
    constants = [_parts(each) if isinstance(each, types.CodeType) else repr(each) for each in code.co_consts]
    # Code that reads `locals()` sees their names.
    names = code.co_varnames if {"locals", "vars", "eval"} & set(code.co_names) else code.co_varnames[:count]
    signature = (names, code.co_argcount, code.co_posonlyargcount, code.co_flags)
    return code.co_code, code.co_names, code.co_exceptiontable, signature, constants


def changed_literals(edit: CodeEdit) -> Iterator[tuple[object, object]]:
    """The old and the new, if the edit changes nothing else. Those in comparisons are tried at their boundaries."""
    old = list(parts_of(edit, edit.old))
    new = list(parts_of(edit, edit.new))
    if list(map(type, old)) != list(map(type, new)):
        return
    compared = {id(part) for node in new if isinstance(node, ast.Compare) for part in (node.left, *node.comparators)}
    for before, after in zip(old, new, strict=True):
        if not isinstance(before, ast.Constant) or not isinstance(after, ast.Constant) or id(after) in compared:
            continue
        if before.value != after.value:
            yield before.value, after.value
