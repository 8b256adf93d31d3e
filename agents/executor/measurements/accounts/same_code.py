"""What compiling the two sides, or comparing their shapes, shows about an edit."""

import ast
import copy
import types
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ....code.syntax import Function, after_docstring, called
from .decorators import may_register
from .edit import CodeEdit
from .needs import local_names, names_bound, parts_of

Constants = Mapping[str, ast.Constant]


def constants_of(module: ast.Module) -> Constants:
    """The names that stand for one literal throughout a module."""
    bindings = Counter(local_names(ast.walk(module)))
    found: dict[str, ast.Constant] = {}
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            found |= {name: node.value for name in names_bound([node]) if bindings[name] == 1}
    return found


def compiles_alike(old: Function, new: Function, constants: tuple[Constants, Constants]) -> bool:
    """Whether they differ only in hints, in the names of local variables and of literals, or in layout."""
    before, after = constants
    try:
        return _bytecode(old, _only_in(before, after)) == _bytecode(new, _only_in(after, before))
    except (SyntaxError, ValueError):  # such as `nonlocal`, out of its place
        return False


def hints_of(function: Function) -> list[str]:
    hints = [node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    return [ast.dump(hint) if hint else "" for hint in (*hints, function.returns)]


def _only_in(constants: Constants, others: Constants) -> Constants:
    """A name that both sides have may be set from outside, as a setting is."""
    return {name: value for name, value in constants.items() if name not in others}


class _Inliner(ast.NodeTransformer):
    def __init__(self, constants: Constants) -> None:
        self._constants = constants

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._constants.get(node.id, node)


def _bytecode(function: Function, constants: Constants) -> object:
    bare = _Inliner(constants).visit(copy.deepcopy(function))
    for node in [node for node in ast.walk(bare) if isinstance(node, Function)]:
        node.body = after_docstring(node) or [ast.Pass()]
        if node is bare or not may_register(node):  # the caller looks after the outer function's hints
            node.returns = None
            for parameter in ast.walk(node.args):
                if isinstance(parameter, ast.arg):
                    parameter.annotation = None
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
    """The old and the new, where they stand in the same place. Those in comparisons are tried at their boundaries."""
    old = list(parts_of(edit, edit.old))
    new = list(parts_of(edit, edit.new))
    if list(map(type, old)) != list(map(type, new)):
        before, after = _numbers_given(old), _numbers_given(new)
        yield from ((before[key], after[key]) for key in before.keys() & after.keys() if before[key] != after[key])
        return
    compared = {id(part) for node in new if isinstance(node, ast.Compare) for part in (node.left, *node.comparators)}
    for before, after in zip(old, new, strict=True):
        if not isinstance(before, ast.Constant) or not isinstance(after, ast.Constant) or id(after) in compared:
            continue
        if before.value != after.value:
            yield before.value, after.value


def _numbers_given(nodes: Sequence[ast.AST]) -> dict[tuple[str, object], object]:
    """By the name of the function, and the position or keyword."""
    found: dict[tuple[str, object], object] = {}
    for call in [node for node in nodes if isinstance(node, ast.Call)]:
        for place, value in [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]:
            if isinstance(value, ast.Constant) and isinstance(value.value, int | float):
                found[called(call), place] = value.value
    return found
