"""What a decorator can do is not seen in the function beneath it, unless it is one of Python's own."""

import ast
from itertools import takewhile

from ....code.syntax import Function

# These neither keep what they are given nor evaluate its hints.
_PASSIVE = {
    *("property", "staticmethod", "classmethod", "setter", "deleter", "cached_property", "abstractmethod"),
    *("override", "final", "wraps", "contextmanager", "asynccontextmanager", "cache", "lru_cache", "dataclass"),
}
_DESCRIPTORS = ("property", "staticmethod", "classmethod", "cached_property")
_FOR_TYPE_CHECKERS = ("override", "final")
_CACHES = ("cache", "lru_cache")
_PLAIN_TYPES = ("int", "float", "str", "bool", "bytes", "Decimal")


def may_register(node: ast.AST) -> bool:
    """Whether something other than its name may lead to a definition, or read its hints."""
    return any(_name(decorator) not in _PASSIVE for decorator in getattr(node, "decorator_list", ()))


def are_alike(old: ast.AST, new: ast.AST) -> bool:
    """A cache may be added to a function from plain values to a plain value, which callers cannot change."""
    before = _acting(old)
    after = _acting(new)
    if isinstance(new, Function) and _has_plain_types(new):
        after = [each for each in after if _name(each) not in _CACHES or ast.dump(each) in map(ast.dump, before)]
    return list(map(ast.dump, before)) == list(map(ast.dump, after))


def differ_by(old: ast.AST, new: ast.AST) -> set[str]:
    """The names of the decorators that only one side has."""
    before, after = ({ast.dump(each): _name(each) for each in _acting(node)} for node in (old, new))
    return {name for key, name in (before | after).items() if key not in before or key not in after}


def descriptors_on(function: Function) -> int:
    """How many of its first decorators make something that cannot be called."""
    return len(list(takewhile(lambda each: _name(each) in _DESCRIPTORS, function.decorator_list)))


def _acting(node: ast.AST) -> list[ast.expr]:
    return [each for each in getattr(node, "decorator_list", ()) if _name(each) not in _FOR_TYPE_CHECKERS]


def _name(decorator: ast.expr) -> str:
    function = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(function).rpartition(".")[2]


def _has_plain_types(function: Function) -> bool:
    hints = [function.returns, *(node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg))]
    return len(hints) > 1 and all(hint and ast.unparse(hint) in _PLAIN_TYPES for hint in hints)
