"""Small scripts made up from a function's signature. Running them shows which guesses are right."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from ...code.codebase import Codebase, Symbol
from ...code.syntax import Function
from ..one_prompt.imports import imports_for
from .scripts import Script, calls_in
from .subjects import Subject, class_of, function_of
from .workloads import Workload, statements

_ATOMS = {"int": "3", "float": "1.5", "str": "'word'", "bytes": "b'ab'", "bool": "False", "None": "None"}
_ANYTHING = ("Any", "object", "Hashable", "T")
_SEQUENCES = ("list", "sequence", "iterable", "collection", "mutablesequence", "iterator")
_NUMBER = re.compile(r"[nkij]|num\w*|count|size|limit|depth|width|length|steps|amount|\w*_?id|index|total|target")
_TEXT = re.compile(r"s|\w*(?:text|name|title|word|string|line|query|key|prefix|source|content|value|item)")
_ADDER = re.compile(r"(?:add|append|insert|push|put|register|record|store|enqueue|create|set)(?:_\w+)?")
_MOST_GUESSES, _DEEPEST = 5, 3


def from_signature(codebase: Codebase, subject: Subject, about: Workload) -> Iterator[Script]:
    symbol, function = subject.symbol, subject.function
    owner_name = symbol.qualname.rpartition(".")[0]
    owner = next((s for s in codebase.symbols(symbol.path) if s.qualname == owner_name), None)
    marks = {ast.unparse(mark) for mark in function.decorator_list}
    plans: list[list[str]] = []
    if owner is None or marks & {"staticmethod", "classmethod"}:
        plans = [[f"{symbol.qualname}({given})"] for given in _argument_lists(codebase, function)]
    elif symbol.name == "__init__":
        plans = [[made] for made in _instances(codebase, owner, 0)]
    else:
        plans = _method_plans(codebase, subject, owner, is_property=bool(marks & {"property", "cached_property"}))
    top = symbol.qualname.partition(".")[0]
    in_this_file = [other for other in codebase.symbols(symbol.path) if other.qualname == top]
    known = codebase.find(top)[:1] == in_this_file[:1]
    offered = statements([(known and codebase.import_for(top)) or f"from {symbol.module} import {top}"])
    for plan in plans[: 2 * _MOST_GUESSES]:
        *setup, action = body = statements(plan)
        imports = tuple(imports_for(body, codebase, offered, ()))
        yield Script(about=replace(about, origin="its signature", imports=imports), setup=setup, action=[action])


def _method_plans(codebase: Codebase, subject: Subject, owner: Symbol, *, is_property: bool) -> list[list[str]]:
    """Each makes an instance, may put something into it, and calls the method."""
    variable = re.sub(r"(?<!^)(?=[A-Z][a-z])", "_", owner.name).lower()
    if owner.name.islower():  # the variable would hide the class
        variable += "_"
    uses = [""] if is_property else [f"({given})" for given in _argument_lists(codebase, subject.function)]
    fills: list[list[str]] = [[]]
    fills += [[f"{variable}.{call}"] for call in _additions(codebase, owner, subject.symbol)]
    plans: list[list[str]] = []
    for made, fill, use in product(_instances(codebase, owner, 0)[:2], fills, uses[:3]):
        plans.append([f"{variable} = {made}", *fill, f"{variable}.{subject.symbol.name}{use}"])
    return plans


def _additions(codebase: Codebase, owner: Symbol, besides: Symbol) -> list[str]:
    members = [s for s in codebase.symbols(owner.path) if s.qualname == f"{owner.qualname}.{s.name}" and s != besides]
    adders = [member for member in members if _ADDER.fullmatch(member.name)]
    calls: list[str] = []
    for adder in adders[:2]:
        if function := function_of(codebase, adder):
            calls += [f"{adder.name}({given})" for given in _argument_lists(codebase, function)[:2]]
    return calls


def _argument_lists(codebase: Codebase, function: Function, depth: int = 0) -> list[str]:
    """The required arguments, or the first if none is."""
    spec = function.args
    positional = [*spec.posonlyargs, *spec.args]
    required = positional[: len(positional) - len(spec.defaults)]
    bound = int(bool(positional) and positional[0].arg in ("self", "cls"))
    wanted = [("", parameter) for parameter in required[bound:]]
    for parameter, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True):
        if default is None:
            wanted.append((f"{parameter.arg}=", parameter))
    options: list[list[str]] = []
    for label, parameter in wanted:
        options.append([label + value for value in _guesses(codebase, parameter, function, depth)])
    if spec.vararg and not wanted:
        options = [[f"*[{value}]" for value in _guesses(codebase, spec.vararg, function, depth)]]
    # Parameters that are alike tend to be of one type, so the n-th guesses for all go together first.
    alike: list[tuple[str, ...]] = []
    if all(options):
        for at in range(3):
            alike.append(tuple(values[min(at, len(values) - 1)] for values in options))
    lists = [", ".join(values) for values in dict.fromkeys([*alike, *islice(product(*options), _MOST_GUESSES)])]
    if not wanted and not spec.vararg and positional[bound:]:
        lists += _guesses(codebase, positional[bound], function, depth)[:1]
    return lists[:_MOST_GUESSES]


def _guesses(codebase: Codebase, parameter: ast.arg, function: Function, depth: int) -> list[str]:
    items = _items(function)
    if parameter.annotation and (values := _values(codebase, parameter.annotation, items, depth)):
        return values
    lists = [f"[{item}]" for item in items]
    if any(ast.unparse(call.func) == parameter.arg for call in calls_in(function)):
        return ["(lambda *given: given[0])"]
    if _NUMBER.fullmatch(parameter.arg):
        return ["3", "'word'"]
    if re.search(rf"\b{parameter.arg}\.(?:items|keys|values)\(", ast.unparse(function)):
        return ["{'word': 3}", "{'word': 'word'}", "{3: [3]}"]
    return ["'word'", "3", *lists] if _TEXT.fullmatch(parameter.arg) else [*lists, "'word'", "3"]


def _items(function: Function) -> list[str]:
    """What the items of an untyped collection may be. Subscripts in the body give the keys of records."""
    source = ast.unparse(function)
    keys = list(dict.fromkeys(re.findall(r"(?:\w\[|\.get\()'(\w+)'", source)))[:8]
    records: list[str] = []
    if keys:
        for value in ("3", "'word'"):
            entries = ", ".join(f"{key!r}: {value}" for key in keys)
            records.append(f"{{{entries}}}")
    return [*records, "3", "'word'", "[3]", "(3, 4)"]


def _values(codebase: Codebase, annotation: ast.expr, items: list[str], depth: int) -> list[str]:
    def inner(node: ast.expr) -> list[str]:
        return _values(codebase, node, items, depth + 1)

    parts: list[ast.expr] = []
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        quoted = re.fullmatch(r"[\w.]+(?:\[[\w.]+(?:, ?[\w.]+)*\])?", annotation.value)
        return inner(ast.parse(quoted[0], mode="eval").body) if quoted else []
    if isinstance(annotation, ast.BinOp):
        return inner(annotation.left)
    if isinstance(annotation, ast.Subscript):
        parts = annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
        annotation = annotation.value
    name = ast.unparse(annotation).rpartition(".")[2]
    kind = name.lower()
    first = items
    if parts and depth < 2 * _DEEPEST:
        first = inner(parts[0]) or items
    if name in _ATOMS:
        return [_ATOMS[name]]
    if name in _ANYTHING:
        return items
    if name in ("Optional", "Union", "Annotated", "Literal"):
        return [ast.unparse(parts[0])] if name == "Literal" and parts else first
    if kind in _SEQUENCES:
        return [f"[{item}]" for item in first]
    if kind in ("set", "frozenset", "abstractset"):
        return [f"{{{item}}}" for item in first]
    if kind == "tuple":
        fixed = [(inner(part) or items)[0] for part in parts if ast.unparse(part) != "..."] or items[:1]
        return [f"({', '.join(fixed)},)"]
    if kind in ("dict", "mapping", "mutablemapping"):
        key = first[0] if parts else _ATOMS["str"]
        records = [item for item in items if item.startswith("{")] if depth and key == _ATOMS["str"] else []
        values = (inner(parts[1]) if parts[1:] else []) or items
        return records + [f"{{{key}: {value}}}" for value in values[:2]]
    owner = next((symbol for symbol in codebase.find(name) if symbol.kind == "class"), None)
    return _instances(codebase, owner, depth + 1) if owner and depth < _DEEPEST else []


def _instances(codebase: Codebase, owner: Symbol, depth: int) -> list[str]:
    definition = class_of(codebase, owner)
    body = definition.body if definition else []
    if maker := next((node for node in body if isinstance(node, Function) and node.name == "__init__"), None):
        return [f"{owner.qualname}({given})" for given in _argument_lists(codebase, maker, depth)]
    fields = [node for node in body if isinstance(node, ast.AnnAssign) and node.value is None]
    arguments: list[str] = []
    for field in fields:
        options = _values(codebase, field.annotation, ["3"], depth) or ["None"]
        arguments.append(f"{ast.unparse(field.target)}={options[0]}")
    return [f"{owner.qualname}({', '.join(arguments)})"]
