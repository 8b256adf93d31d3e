"""Direct calls of the target's functions, with the objects that a test has at hand."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import inspect
import sys
from dataclasses import replace
from enum import Enum
from itertools import islice, product
from typing import Any, Iterator

from . import orm
from .programs import Program, expression, last_name, loads, unparse
from .scope import Scope, variable_for
from .target import Function
from .values import Values

_MOST_CALLS = 3
_SPECIAL = {"__str__": "str({})", "__repr__": "repr({})", "__len__": "len({})", "__iter__": "list({})"}
_REQUEST = '__("django.test:RequestFactory")().get("/")'
_ANONYMOUS = '__("django.contrib.auth.models:AnonymousUser")()'
_COMMONPLACE = ("builtins", "pathlib", "datetime", "decimal", "uuid")
_SIMPLE = ("str", "int", "float", "bool")
_OF_TEXT = {*dir(str)} - {*dir(list), "join", "format"}
_PLAIN = {*_SIMPLE, "Optional", "Union", "typing", "t", ""}


class Calls:
    def __init__(self, base: Program, scope: Scope, values: Values) -> None:
        self._base = base
        self._scope = scope
        self._values = values
        self._module: Any = None  # of the function
        self._owner: Any = None  # its class, or else its module

    def of(self, function: Function) -> Iterator[Program]:
        owner, _, name = function.name.rpartition(".")
        module = self._module = self._scope.target.module(function.path)
        holder = getattr(module, owner, None) if owner else module
        is_private = name.startswith("_") and name not in (*_SPECIAL, "__init__")
        is_view = hasattr(holder, "as_view")  # which only a request should reach
        if is_private or is_view or (owner and not isinstance(holder, type)):
            return
        self._owner = holder
        member = inspect.getattr_static(holder, name, None)
        invoking = list(self._command(member, self._scope.host.member_of(module, name)))
        if invoking or hasattr(type(member), "make_context"):
            yield from invoking
            return
        for steps, head in self._heads(holder if owner else None, name, member, function):
            for action in islice(self._actions(head, name, member, function.node), _MOST_CALLS):
                if not owner and not orm.is_in_use() and loads(action).isdisjoint({*self._scope.things, "self"}):
                    continue  # it needs nothing of the suite's, and the search for inputs is better at those
                yield from (
                    self._with_request(action, steps) if _REQUEST in action else [self._base.doing(action, *steps)]
                )

    def _with_request(self, action: str, steps: list[str]) -> Iterator[Program]:
        users = self._scope.where(orm.is_user)
        options = [("as a user", code) for code, _ in islice(users, 1)] + [("when signed out", _ANONYMOUS)]
        for change, user in options:
            making = (f"request = {_REQUEST}", f"request.user = {user}")
            yield replace(self._base.doing(action.replace(_REQUEST, "request"), *steps, *making), changes=(change,))

    def _heads(self, kind: Any, name: str, member: Any, function: Function) -> Iterator[tuple[list[str], str]]:
        """Steps, and the code of the function or of the object that it belongs to."""
        host = self._scope.host
        named = host.name_of(kind) if kind else host.member_of(self._module, name)
        if kind is None or name == "__init__" or isinstance(member, (classmethod, staticmethod)):
            if named and (kind or callable(member)):
                yield [], named
            return
        found = [code for code, _ in islice(self._scope.where(lambda thing: isinstance(thing, kind)), 2)]
        if any(base.__name__ in ("Manager", "QuerySet") for base in kind.__mro__):
            found += self._managers(kind)
        for code in found:
            yield [], code
        is_abstract = inspect.isabstract(kind) or getattr(getattr(kind, "_meta", None), "abstract", False)
        if named and not found and not is_abstract:
            variable = self._scope.free_name(variable_for(kind))
            for arguments in islice(self._constructions(kind, function), 1):
                yield [f"{variable} = {named}({arguments})"], variable

    def _managers(self, kind: type) -> list[str]:
        models = [model for model in sys.modules["django.apps"].apps.get_models() if self._scope.target.is_ours(model)]
        found: list[str] = []
        for model in models:
            manager = getattr(model, "objects", None)
            if isinstance(manager, kind) or getattr(manager, "_queryset_class", None) is kind:
                ending = "" if isinstance(manager, kind) else ".all()"
                found.append(f"{self._scope.host.name_of(model)}.objects{ending}")
        return found

    def _constructions(self, kind: Any, function: Function) -> Iterator[str]:
        if orm.is_model(kind):  # with the fields that the method reads
            read = {node.attr for node in ast.walk(function.node) if isinstance(node, ast.Attribute)}
            given: list[str] = []
            for name, type_name in orm.fields(kind).items():
                related = orm.related_model(kind, name)
                if name in read and related:
                    rows = self._scope.where(lambda thing, related=related: isinstance(thing, related))
                    given += [f"{name}={code}" for code, _ in islice(rows, 1)]
                elif name in read and name != "id" and "Date" not in type_name:
                    given.append(f"{name}={self._values.sample(name, type_name)}")
            yield ", ".join(given)
            return
        initialiser = next(
            (each for each in self._scope.target.functions if each.name == f"{kind.__name__}.__init__"), None
        )
        if initialiser:
            yield from self._arguments(initialiser.node)
        elif kind.__init__ is object.__init__:
            yield ""

    def _actions(self, head: str, name: str, member: Any, node: Any) -> Iterator[str]:
        if name in _SPECIAL:
            yield _SPECIAL[name].format(head)
            return
        is_named = name == "__init__" or head.endswith((name, f'{name}")'))
        callee = head if is_named else f"{head}.{name}"
        if "property" in type(member).__name__.lower():
            yield callee
            return
        for arguments in self._arguments(node):
            call = f"{callee}({arguments})"
            if isinstance(node, ast.AsyncFunctionDef):
                yield f"await {call}" if self._scope.host.is_async else f'__("asyncio:run")({call})'
            else:
                yield (
                    f"list({call})" if any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in ast.walk(node)) else call
                )

    def _arguments(self, node: Any) -> Iterator[str]:
        given = node.args
        positional = [each for each in (*given.posonlyargs, *given.args) if each.arg not in ("self", "cls")]
        required = positional[: len(positional) - len(given.defaults)]
        named = [each for each, default in zip(given.kwonlyargs, given.kw_defaults) if default is None]
        options = [self._options(each, node) for each in required]
        options += [[f"{each.arg}={code}" for code in self._options(each, node)] for each in named]
        for chosen in sorted(islice(product(*map(enumerate, options)), 200), key=lambda each: sum(r for r, _ in each)):
            yield ", ".join(code for _, code in chosen)

    def _options(self, parameter: ast.arg, function: Any) -> list[str]:
        """By its hint, by what the suite has passed for it, or by what the function does with it. Never by a guess."""
        name, scope = parameter.arg, self._scope
        hint = unparse(parameter.annotation) if parameter.annotation else ""
        hinted = {last_name(node) for node in ast.walk(ast.parse(hint.strip("'\"")))}
        used = {n.attr for n in ast.walk(function) if isinstance(n, ast.Attribute) and unparse(n.value) == name}
        types = tuple(self._values.types.get(name, ()))

        alike = self._kinds_with(used)

        def fits(thing: Any) -> bool:
            if type(thing).__module__.partition(".")[0] in _COMMONPLACE:
                return False  # one path or date is not as good as another
            if hinted & {kind.__name__.lstrip("_") for kind in type(thing).__mro__} or (
                types and isinstance(thing, types)
            ):
                return True
            is_named = scope.is_subject(thing) and name.endswith(variable_for(type(thing)))
            return not hint and not types and (is_named or [type(thing)] == alike)

        found = [code for code in scope.things if code.rpartition(".")[2] == name and not hint]
        found += [code for code, _ in scope.where(fits)]
        found += [code for code in scope.things if code == "tmp_path" and "Path" in hinted]
        found += [_REQUEST] if name == "request" and "django.test" in sys.modules else []
        found += self._records(hinted)
        found += self._values.seen(f"{function.name}.{name}")[:2]
        simple = next((kind for kind in _SIMPLE if kind in hinted), "") if hinted <= _PLAIN else ""
        simple = simple if hint else _type_by_use(name, function)
        if simple:
            own = [repr(each) for each in self._base.literals() if isinstance(each, str) and each.isalnum()]
            usual = [*self._values.seen(name), *own[-1:], self._values.sample(name, simple)]
            found += [code for code in usual if type(getattr(expression(code), "value", None)).__name__ == simple]
        return list(dict.fromkeys(found))[:3]

    def _kinds_with(self, attributes: set[str]) -> list[type]:
        """Of the test's objects. Any row has a key, so that alone points to another one like the method's own."""
        having = self._scope.where(
            lambda thing: self._scope.is_subject(thing) and all(hasattr(thing, a) for a in attributes)
        )
        kinds = list(dict.fromkeys(type(thing) for _, thing in having)) if attributes else []
        return [kind for kind in kinds if kind is self._owner] or (kinds if attributes - {"pk", "id"} else [])

    def _records(self, hinted: set[str]) -> Iterator[str]:
        """A new object of a hinted class of pydantic's or of an enum's."""
        for kind in filter(inspect.isclass, (getattr(self._module, name, None) for name in hinted)):
            named = self._scope.host.name_of(kind)
            if named and issubclass(kind, Enum):
                yield from (f"{named}.{member.name}" for member in list(kind)[:2])
            elif named and hasattr(kind, "model_fields"):
                declared: dict[str, Any] = getattr(kind, "model_fields", {})
                fields = {name: field for name, field in declared.items() if field.is_required()}
                kinds = {name: getattr(field.annotation, "__name__", "") for name, field in fields.items()}
                yield f"{named}({', '.join(f'{name}={self._values.sample(name, kinds[name])}' for name in kinds)})"

    def _command(self, member: Any, named: str | None) -> Iterator[Program]:
        """One of click's or Typer's, invoked as the host invokes another."""
        call = self._scope.host.last_call("invoke")
        if call is None:
            return
        group = self._scope.value_of(call.args[0])
        if type(group).__name__ == "Typer":
            group = sys.modules["typer.main"].get_command(group)
        words, command = _path_to(member, group) or ([], member)
        if not hasattr(type(command), "make_context"):
            return
        if not words and command is not group:
            call.args[0] = expression(named or "None")
        for parameter in command.params:
            if parameter.required:
                choices = getattr(parameter.type, "choices", None)
                sample = ast.literal_eval(self._values.sample(parameter.name, parameter.type.name))
                words += [each for each in parameter.opts[-1:] if each.startswith("-")]
                words.append(str(choices[0] if choices else sample))
        call.args[1:] = [expression(repr(words))] if words else []
        call.keywords = [each for each in call.keywords if each.arg not in ("args", "input")]
        yield self._base.doing(unparse(call))


def _type_by_use(name: str, function: ast.AST) -> str:
    """Of a parameter that meets a method which only text has, or is compared with a plain value. Else empty."""
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _OF_TEXT:
            if name in map(unparse, [node.func.value, *node.args[:1]]):
                return "str"
        elif isinstance(node, ast.Compare) and unparse(node.left) == name:
            kind = type(getattr(node.comparators[0], "value", None)).__name__
            if kind in _SIMPLE and isinstance(node.comparators[0], ast.Constant):
                return kind
    return ""


def _path_to(member: Any, command: Any) -> tuple[list[str], Any] | None:
    """The words that lead from a group to a command, or to that of a function; and the command."""
    if member is command or getattr(getattr(command, "callback", None), "__wrapped__", None) is member:
        return [], command
    for name, inner in getattr(command, "commands", {}).items():
        found = _path_to(member, inner)
        if found:
            return [name, *found[0]], found[1]
    return None
