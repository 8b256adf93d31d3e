"""How the members of a class are used: as methods, operators or attributes."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import inspect
import re
from dataclasses import replace
from types import FunctionType
from typing import Any, Iterator

from . import kinds
from .cases import OPERATORS, Api, Param


def answers(definition: Any) -> bool:
    if definition is None:
        return True
    for node in ast.walk(definition):
        if isinstance(node, ast.Raise) or (isinstance(node, ast.Return) and node.value):
            return True
    return False


def is_lazy_attribute(member: Any) -> bool:
    """A project's own kind of cached property."""
    is_descriptor = hasattr(type(member), "__get__") and not callable(member)
    return is_descriptor and isinstance(getattr(member, "func", None), FunctionType)


def completed(constructor: Api, kind: Any) -> Api:
    """For an abstract class that the repo does not complete: the least subclass that can be made."""
    name = f"Minimal{kind.__name__}"
    lines = [f"class {name}({constructor.head}):"]
    for method in sorted(kind.__abstractmethods__):
        member = inspect.getattr_static(kind, method)
        if isinstance(member, FunctionType):
            given = ", ".join(_without_hints(member))
            opening = "async def" if inspect.iscoroutinefunction(member) else "def"
            lines += [f"    {opening} {method}({given}):", "        pass", ""]
        else:
            lines += [f"    {method} = None", ""]
    return replace(constructor, head=name, setup="\n".join(lines).rstrip())


def _without_hints(function: Any) -> Iterator[str]:
    for each in inspect.signature(function).parameters.values():
        default = each.empty if each.default is each.empty else None
        yield str(each.replace(annotation=each.empty, default=default))


def form_of(method: str) -> str:
    if method == "__call__":
        return "call"
    return "operator" if method in OPERATORS else "method"


def container_members(kind: type, defined: dict[str, Any]) -> list[Api]:
    """What fills a subclass of dict, list or set, where it has no way of its own."""
    found: list[Api] = []
    key, value = Param("key", "position"), Param("value", "position")
    for base in (dict, list, set):
        if not issubclass(kind, base):
            continue
        for name in ("__setitem__", "__getitem__", "append", "add"):
            if name not in defined and hasattr(base, name):
                params = (key, value) if name == "__setitem__" else (key,)
                found.append(Api(f"{kind.__name__}.{name}", form_of(name), name, params))
    return found


def with_operands(api: Api, kind: type) -> Api:
    """With just the parameters that the operator's syntax fills. But for a key, an operand is of the same class."""
    takes_key = "item" in api.head or "contains" in api.head
    own = () if takes_key else kinds.of_class(kind)
    count = len(set(re.findall(r"\{[12]\}", OPERATORS[api.head])))
    params = [
        replace(param, kinds=param.kinds or own, guessed=not param.kinds, required=True) for param in api.params[:count]
    ]
    return replace(api, params=tuple(params))
