"""Reads calls out of code that people wrote: examples in docstrings and documents, tests, and other source."""

from __future__ import annotations

import ast
import doctest
import re
from contextlib import suppress
from typing import Any, Iterator, NamedTuple

from . import files, kinds, samples
from .cases import Api, Call, Case, Code, Lambda, Ref, spell, used
from .catalogue import Catalogue
from .names import path_of, refer, spelled
from .runner import Runner

_WRAPPERS = ("print", "list")  # the first shows a result; the second is put back wherever a result is lazy
_OPERATORS = {"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "BitOr": "or", "BitAnd": "and", "Lt": "lt"}
_OPERATORS.update({"Gt": "gt", "LtE": "le", "GtE": "ge", "Eq": "eq", "NotEq": "ne"})
_FOREIGN = ("datetime", "decimal", "fractions", "uuid", "re", "io", "collections", "operator")
_BUILT_IN = {"range", "float", "int", "str", "len", "bytes", "bytearray", "set", "dict", "list", "tuple", "sum", "bool"}
_HUGE_POWER = re.compile(r"\*\*.*\*\*|\*\* ?\d{4}")
_CODE_FENCE = re.compile(r"(?m)^\s*(```|~~~).*$")


class Example(NamedTuple):
    case: Case
    shown: str | None  # the output that a document gives for it
    printed: bool = False


class _Unreadable(Exception):
    pass


class Reader:
    """For one docstring or function. Steps are run as they are read, since methods are found on live values."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._catalogue = runner.catalogue
        self._steps: list[tuple[int, Any]] = []
        self._variables: dict[str, Any] = {}
        self._source = ""
        self.exact = True  # nothing has been left out so far

    def read(self, statement: ast.AST, source: str = "") -> list[Case]:
        """A case for each call in it that can be made."""
        self._source = source
        start = len(self._steps)
        try:
            self._statement(statement)
            return [self._case(len(self._steps))] if len(self._steps) > start else []
        except _Unreadable:
            del self._steps[start:]
            self.exact = False
        found: list[Case] = []
        for node in [node for node in ast.walk(statement) if isinstance(node, ast.Call)][:6]:
            with suppress(_Unreadable):
                value = self._value(node)
                if type(value) is Call:
                    self._step(value)
                    found.append(self._case(len(self._steps)))
            del self._steps[start:]
        return found

    def _case(self, end: int) -> Case:
        """The last step, with the steps that made or may have changed what it uses."""
        kept = [self._steps[end - 1]]
        for number, value in reversed(self._steps[: end - 1]):
            needed = used(tuple(kept))
            acts = type(value) is Call and value.api.form != "get" and used(((0, value),)) & needed
            if number in needed or (acts and number not in self._bound()):
                kept.insert(0, (number, value))
        return tuple(kept)

    def _bound(self) -> set[int]:
        return {value.number for value in self._variables.values() if type(value) is Ref}

    def _step(self, value: Any) -> Ref:
        if type(value) is Ref:
            return value
        number = len(self._steps)
        self._steps.append((number, value))
        return Ref(number)

    def _statement(self, node: Any) -> None:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return
        target: Any = node.targets[0] if isinstance(node, ast.Assign) else None
        if isinstance(target, ast.Name):
            self._variables.pop(target.id, None)
            value = self._value(node.value)
            self._variables[target.id] = self._step(value) if type(value) in (Call, list, dict) else value
        elif isinstance(target, ast.Subscript):
            self._step(self._member(target.value, "__setitem__", [_index(target), node.value]))
        elif isinstance(node, ast.Expr):
            value: Any = node.value
            while isinstance(value, ast.Call) and kinds.dotted(value.func) in _WRAPPERS and len(value.args) == 1:
                value = value.args[0]
            value = self._value(value)
            if type(value) is not Call:
                raise _Unreadable
            self._step(value)
        else:
            raise _Unreadable

    def _value(self, node: Any) -> Any:
        if isinstance(node, (ast.List, ast.Tuple)):
            items = [self._value(item) for item in node.elts]
            return items if isinstance(node, ast.List) else tuple(items)
        if isinstance(node, ast.Name) and node.id in self._variables:
            return self._variables[node.id]
        if isinstance(node, ast.Await):
            return self._value(node.value)  # which is put back wherever a result is awaitable
        if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
            return {self._value(key): self._value(item) for key, item in zip(node.keys, node.values)}
        if known := self._named(node):
            return known
        with suppress(ValueError, TypeError, SyntaxError):
            value = ast.literal_eval(node)
            if value is not ...:
                return value
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Subscript):
            return self._member(node.value, "__getitem__", [_index(node)])
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        if names <= _BUILT_IN:
            return self._verbatim(node, ("callable", 1) if isinstance(node, ast.Name) else kinds.INT)
        if isinstance(node, ast.Lambda):
            given = tuple(each.arg for each in node.args.args)
            if names <= {*_BUILT_IN, *given} and len(given) < len(samples.PARAMETERS):
                return Lambda(given, self._verbatim(node.body, ("any",)))
        if isinstance(node, ast.Attribute):
            return self._member(node.value, node.attr, [], "get")
        if isinstance(node, (ast.BinOp, ast.Compare)):
            sign, right = (node.op, node.right) if isinstance(node, ast.BinOp) else (node.ops[0], node.comparators[0])
            return self._member(node.left, f"__{_OPERATORS.get(type(sign).__name__)}__", [right])
        raise _Unreadable

    def _named(self, node: Any) -> Code | None:
        """A class or function of the repo, or a constant of such a class."""
        first, _, rest = kinds.dotted(node).partition(".")
        thing = self._catalogue.public.get(first) if first not in self._variables else None
        head = refer(thing) if thing else None
        if not head or rest.startswith("_") or (rest and not hasattr(thing, rest)):
            return None
        return (
            Code(f"{head}.{rest}", kinds.of_value(getattr(thing, rest))) if rest else Code(head, kinds.of_value(thing))
        )

    def _verbatim(self, node: Any, kind: Any) -> Code:
        text = ast.get_source_segment(self._source, node) if self._source else None
        if not text or "\n" in text or _HUGE_POWER.search(text):
            raise _Unreadable
        return Code(text, kind)

    def _call(self, node: ast.Call) -> Any:
        name = kinds.dotted(node.func)
        words = name.split(".")
        find = self._catalogue.find
        if words[0] and words[0] not in self._variables:
            api = find(".".join(words[-2:]))
            if not api and self._is_module(words[:-1]):
                api = find(words[-1])
            if api:
                return self._bind(api, None, node.args, node.keywords)
            for module in _FOREIGN:
                thing = getattr(__import__(module), words[-1], None)
                if callable(thing) and (words[0] == module or isinstance(thing, type)) and len(words) < 3:
                    path = path_of(thing, module, words[-1]) or ""
                    return self._foreign(spelled(path), node, ("class", path if module != "re" else "re:Pattern"))
        if name in ("len", "str", "repr") and len(node.args) == 1:
            with suppress(_Unreadable):
                return self._member(node.args[0], f"__{name}__", [])
        if name in _BUILT_IN:
            return self._foreign(name, node, next(iter(kinds.of_hint(name.replace("range", "list"), {}))))
        if isinstance(node.func, ast.Attribute):
            return self._member(node.func.value, node.func.attr, node.args, keywords=node.keywords)
        return self._member(node.func, "", node.args, keywords=node.keywords)

    def _is_module(self, words: list[str]) -> bool:
        return not words or any(words[-1] in module.__name__.split(".") for module in self._catalogue.modules)

    def _foreign(self, head: str, node: ast.Call, kind: Any) -> Code:
        given = [(None, each) for each in node.args] + [(each.arg, each.value) for each in node.keywords]
        values = [(name, self._value(each)) for name, each in given]
        if used(tuple((0, value) for _, value in values)):
            raise _Unreadable
        arguments: list[str] = []
        for name, value in values:
            arguments.append(f"{name}={spell(value)}" if name else spell(value))
        return Code(f"{head}({', '.join(arguments)})", kind)

    def _member(self, owner: Any, name: str, args: list[Any], form: str = "", keywords: Any = ()) -> Call:
        value = self._value(owner)
        if type(value) not in (Call, Ref):
            raise _Unreadable
        receiver = self._step(value)
        case = self._case(receiver.number + 1)
        outcome = self._runner.run(case)
        if moved := files.relocated(case, outcome.looked):
            for step in moved:
                self._steps[step[0]] = step
            outcome = self._runner.run(moved)
        live = outcome.values.get(receiver.number)
        for api in filter(None, [*self._catalogue.members(live), self._catalogue.member(live, name)]):
            if api.head == name and (api.form == "get") == (form == "get") and api.form != "set":
                return self._bind(api, receiver, args, keywords)
        raise _Unreadable

    def _bind(self, api: Api, receiver: Ref | None, nodes: list[Any], keywords: Any) -> Call:
        args: dict[str, Any] = {}
        values = [self._value(node) for node in nodes]
        named = {each.arg: self._value(each.value) for each in keywords}
        for param in api.params:
            if param.style == "*" and values:
                args[param.name], values = values, []
            elif param.style == "**" and named and None not in named:
                args[param.name], named = named, {}
            elif values and param.style in ("either", "position"):
                args[param.name] = values.pop(0)
            elif param.name in named and "*" not in param.style:
                args[param.name] = named.pop(param.name)
            elif param.required:
                raise _Unreadable
        if values or named:
            raise _Unreadable
        return Call(api, args, receiver)


def _index(node: Any) -> Any:
    return node.slice.value if type(node.slice).__name__ == "Index" else node.slice  # Python 3.8


def documented(runner: Runner, text: str) -> Iterator[Example]:
    reader = Reader(runner)
    examples: list[doctest.Example] = []
    for paragraph in _CODE_FENCE.sub("", text).split("\n\n"):
        with suppress(ValueError):  # one that is badly indented leaves the others
            examples += doctest.DocTestParser().get_examples(paragraph + "\n")
    for example in examples:
        with suppress(SyntaxError, ValueError):
            statements: Any = ast.parse(example.source).body
            want = example.want
            last = getattr(statements[-1], "value", None) if statements else None
            if want.strip() == "True" and isinstance(last, ast.Compare) and isinstance(last.ops[0], ast.Eq):
                with suppress(ValueError):
                    want = repr(ast.literal_eval(last.comparators[0]))
                    statements[-1].value = last.left
            cases: list[Case] = []
            for statement in statements:
                cases += reader.read(statement, example.source)
            for case in cases:
                shown = want if want and not example.options and reader.exact and len(statements) == 1 else None
                yield Example(case, shown, example.source.startswith("print"))


def docstrings(catalogue: Catalogue) -> Iterator[str]:
    for module in catalogue.modules:
        if module.__file__ not in catalogue.targets:
            continue
        for node in ast.walk(catalogue.tree(module.__file__)):
            if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
                yield from filter(None, [ast.get_docstring(node)])


def in_code(runner: Runner, source: str) -> Iterator[Example]:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    short = source if len(source) < 5000 else ""  # finding a node's text takes time in proportion to the file
    for holder in [module, *(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))]:
        reader = Reader(runner)
        for statement in holder.body[:150]:
            if not isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
                yield from (Example(case, None) for case in reader.read(statement, short))
