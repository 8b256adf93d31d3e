"""What a parameter is meant to take, from its type hint, default, documentation, use and name."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import ast
import builtins
import collections.abc as abc
import inspect
import re
import sys
from collections import defaultdict
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Iterable, Mapping

from .cases import Call, Code, File, Kind, Lambda
from .names import path_of, resolve

INT, FLOAT, STR, BOOL, NONE, BYTES = ("int",), ("float",), ("str",), ("bool",), ("NoneType",), ("bytes",)
LIST: Kind = ("list", ())
DICT: Kind = ("dict", (), ())
PATH: Kind = ("class", "pathlib:Path")
TEXT_STREAM: Kind = ("class", "io:StringIO")
BYTE_STREAM: Kind = ("class", "io:BytesIO")
_SEQUENCES = "List Sequence MutableSequence Iterable Iterator Collection Container Sized Reversible Generator"
_WORDS: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(("str", "string", "AnyStr", "Text", "unicode", "basestring", "LiteralString"), (STR,)),
    **dict.fromkeys(("int", "integer", "SupportsInt", "SupportsIndex", "Integral"), (INT,)),
    **dict.fromkeys(("float", "number", "Number", "Real", "SupportsFloat"), (FLOAT, INT)),
    **dict.fromkeys(("bool", "boolean"), (BOOL,)),
    **dict.fromkeys(("None", "NoneType"), (NONE,)),
    **dict.fromkeys(("bytes", "ByteString"), (BYTES,)),
    **dict.fromkeys(("list", "iterable", "sequence", *_SEQUENCES.split()), (LIST,)),
    **dict.fromkeys(("dict", "mapping", "Dict", "Mapping", "MutableMapping"), (DICT,)),
    **dict.fromkeys(("tuple", "Tuple"), (("tuple", ()),)),
    **dict.fromkeys(("set", "Set", "AbstractSet", "MutableSet"), (("set", ()),)),
    **dict.fromkeys(("callable", "function", "Callable"), (("callable", None),)),
    **dict.fromkeys(("IO", "TextIO"), (TEXT_STREAM,)),
    **dict.fromkeys(("PathLike", "Path"), (PATH,)),
    **dict.fromkeys(("type", "Type"), (("type",),)),
    **dict.fromkeys(("Any", "object", "Hashable"), (("any",),)),
    "BinaryIO": (BYTE_STREAM,),
    "Pattern": (("class", "re:Pattern"),),
}
_STANDARD = ("builtins", "collections.abc", "typing", "numbers", "re", "os")
_NAMES: dict[str, tuple[Kind, ...]] = {
    r"(.*_)?(func|function|fn|callback|predicate|pred|factory)|f|method": (("callable", None),),
    r"(is|has|use|allow|include|ignore|strict|reverse|verbose)(_.*)?": (BOOL,),
    r"(.*_)?(n|num|number|count|index|idx|limit|depth|ttl|timeout|digits)|.*(size|length|width)|n_.*|num_.*": (INT,),
    r"(.*_)?(text|word|noun|name|prefix|suffix|sep|separator|delim|fmt|format|url|html|line|s|message)|.*str(ing)?": (
        STR,
    ),
    r"(.*_)?(iterable|seq|sequence|items|values|list|args|lines|words)": (LIST,),
    r"(.*_)?(mapping|map|dict|options|config|cache)": (DICT,),
    r"(.*_)?(date|day)": (("class", "datetime:date"), STR),
    r"(.*_)?(dt|datetime|when|now)": (("class", "datetime:datetime"),),
    r".*(duration|delta)": (("class", "datetime:timedelta"),),
    r"(.*_)?(path|filename|dir|directory|folder|root|encoding)": (STR,),
    r"fp|(.*_)?(stream|fileobj|file_obj)": (TEXT_STREAM,),
    r"(.*_)?key": (STR, INT),
}
_ATTRIBUTES: list[tuple[set[str], Kind]] = [
    ({"decode"}, BYTES),
    (set(dir(str)) - set(dir(list)), STR),
    ({"items", "keys", "values", "get", "setdefault"}, DICT),
    ({"append", "extend", "sort", "insert"}, LIST),
    ({"read", "readline", "readlines", "write", "seek"}, TEXT_STREAM),
    ({"hour", "minute", "tzinfo", "utcoffset", "timestamp", "astimezone"}, ("class", "datetime:datetime")),
    ({"year", "month", "weekday", "isocalendar", "strftime", "isoformat"}, ("class", "datetime:date")),
    ({"days", "total_seconds", "microseconds"}, ("class", "datetime:timedelta")),
]
_STAND_INS = {("int", "float"), ("type", "callable"), ("list", "argv")}
_ACTS_AS: dict[str, Any] = {
    **dict.fromkeys(("list", "tuple", "set"), abc.Iterable),
    **{"dict": abc.Mapping, "callable": abc.Callable, "str": str, "int": int},
}


def unique(kinds: Iterable[Kind]) -> tuple[Kind, ...]:
    return tuple(dict.fromkeys(kinds))


def of_class(kind: Any) -> tuple[Kind, ...]:
    if isinstance(kind, tuple):
        return _of_all(kind)
    if not isinstance(kind, type):
        return ()
    if kind.__module__ in _STANDARD and kind.__name__ in _WORDS:
        return _WORDS[kind.__name__]
    path = path_of(kind)
    return (("class", path),) if path else ()


def _of_all(classes: Any) -> tuple[Kind, ...]:
    return unique(each for item in classes for each in of_class(item))


def of_value(value: Any) -> Kind:
    """For a part of a case, or a live value."""
    kind: Any = type(value)
    if kind is Code:
        return value.kind
    if kind is File and value.form == "stream":
        return BYTE_STREAM if type(value.content) is bytes else TEXT_STREAM
    if kind is File:
        return STR if value.form == "str" else PATH
    if issubclass(kind, type):
        return ("type", path_of(value) or "")
    if kind is Lambda:
        return ("callable", len(value.names))
    if kind is Call:
        return value.api.returns[0] if value.api.returns else ("any",)
    if kind in (list, tuple, set):
        return (kind.__name__, unique(map(of_value, value)))
    if kind is dict:
        return ("dict", unique(map(of_value, value)), unique(map(of_value, value.values())))
    if issubclass(kind, (FunctionType, BuiltinFunctionType, MethodType)):
        return ("callable", arity(value))
    return next(iter(of_class(kind)), ("any",))


def arity(function: Any) -> int | None:
    with suppress(Exception):
        given = inspect.signature(function).parameters.values()
        if not any(each.kind is each.VAR_POSITIONAL for each in given):
            return sum(each.default is each.empty and each.kind is not each.VAR_KEYWORD for each in given)
    return None


def fits(kind: Kind, kinds: Iterable[Kind]) -> bool:
    for wanted in kinds:
        if "any" in (kind[0], wanted[0]) or (wanted[0] == "one of" and kind[0] in ("str", "int")):
            return True
        if kind[0] in ("list", "tuple") and wanted[0] in ("list", "tuple"):
            if not wanted[1] or all(fits(each, wanted[1]) for each in kind[1]):
                return True
        elif kind[0] == wanted[0] == "dict":
            if all(not want or all(fits(each, want) for each in held) for held, want in zip(kind[1:], wanted[1:])):
                return True
        elif kind[0] == "class":
            if _class_fits(kind[1], wanted):
                return True
        elif kind[0] == wanted[0] or (kind[0], wanted[0]) in _STAND_INS:
            return True
    return False


def _class_fits(path: str, wanted: Kind) -> bool:
    with suppress(Exception):
        given = resolve(path)
        if wanted[0] != "class":
            return issubclass(given, _ACTS_AS.get(wanted[0], ()))
        base = resolve(wanted[1])
        return getattr(base, "_is_protocol", False) or issubclass(given, base)
    return False


def of_hint(hint: Any, names: Mapping[str, Any], depth: int = 0) -> tuple[Kind, ...]:
    """Hints are read as text, since many cannot be evaluated: their names exist only for type checkers."""
    if hint is inspect.Parameter.empty or depth > 5:
        return ()
    if isinstance(hint, type) and not hasattr(hint, "__origin__"):
        return of_class(hint)
    if type(hint).__name__ == "TypeVar":
        return (("any",),)
    text = hint if isinstance(hint, str) else re.sub(r"ForwardRef\(('[^']*')\)", r"\1", repr(hint))
    try:
        return _of_node(ast.parse(text.replace("~", "").strip(), mode="eval").body, names, depth)
    except (SyntaxError, ValueError):
        return ()


def _of_node(node: Any, names: Mapping[str, Any], depth: int) -> tuple[Kind, ...]:
    def read(*nodes: Any) -> tuple[Kind, ...]:
        return unique(kind for each in nodes for kind in _of_node(each, names, depth))

    if isinstance(node, ast.Constant):
        return () if node.value is ... else of_hint(str(node.value), names, depth + 1)
    if isinstance(node, ast.BinOp):
        return read(node.left, node.right)
    if not isinstance(node, ast.Subscript):
        word = dotted(node)
        found = lookup(word, names)
        if word.rpartition(".")[2] in _WORDS and not isinstance(found, type):
            return _WORDS[word.rpartition(".")[2]]
        if found is None:
            return (("any",),)
        return of_hint(found, names, depth + 1) or (("any",),)
    index: Any = node.slice
    if type(index).__name__ == "Index":  # Python 3.8
        index = index.value
    items: list[Any] = list(index.elts) if isinstance(index, ast.Tuple) else [index]
    word = dotted(node.value).rpartition(".")[2]
    if word == "Union":
        return read(*items)
    if word == "Optional":
        return (*read(*items), NONE)
    if word in ("Annotated", "Final"):
        return read(items[0])
    if word == "Literal":
        return (("one of", tuple(item.value for item in items if isinstance(item, ast.Constant))),)
    outer = read(node.value)
    name = outer[0][0] if outer else ""
    if name == "callable":
        return (("callable", len(items[0].elts) if isinstance(items[0], ast.List) else None),)
    if name == "type":
        return tuple(("type", kind[1]) for kind in read(items[0]) if kind[0] == "class") or outer
    if name == "dict":
        return (("dict", read(items[0]), read(items[-1])),)
    return ((name, read(*items)),) if name in ("list", "tuple", "set") else outer


def dotted(node: Any) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def lookup(name: str, names: Mapping[str, Any]) -> Any:
    first, *rest = name.split(".")
    for found in (names.get(first), getattr(builtins, first, None), sys.modules.get(first)):
        for part in rest:
            try:
                found = getattr(found, part, None)
            except Exception:  # a lazy proxy
                found = None
        if found is not None:
            return found
    return None


def of_documentation(name: str, text: str, names: Mapping[str, Any]) -> tuple[Kind, ...]:
    """In the Google, Sphinx or NumPy style."""
    said = re.search(rf"^\s*(?:{name} \((.+?)\):|:type {name}: (.+)|:param (.+) {name}:|{name} : (.+))", text, re.M)
    if not said:
        return ()
    outer_type = re.sub(r"\bof\b.*|\[.*", "", said[said.lastindex or 0])
    found: list[Kind] = []
    for word in re.findall(r"[\w.]+", outer_type):
        found += _WORDS.get(word) or of_class(lookup(word, names))
    return unique(found)


def of_name(name: str) -> tuple[Kind, ...]:
    return next((kinds for pattern, kinds in _NAMES.items() if re.fullmatch(pattern, name.lower())), ())


def having(attribute: str) -> list[Kind]:
    """The standard kind that is known by it, if any."""
    return [kind for known, kind in _ATTRIBUTES if attribute in known][:1]


def _as_types(nodes: Iterable[Any], names: Mapping[str, Any]) -> list[Kind]:
    """For a value that is compared with these, if they are classes."""
    found = [lookup(dotted(node), names) for node in nodes]
    return [of_value(each) for each in found if issubclass(type(each), type)]


def of_use(tree: ast.AST, names: Mapping[str, Any], *, attributes: bool) -> dict[str, tuple[Kind, ...]]:
    """By variable, or with `attributes` by attribute of `self`, less its underscores.

    Among the kinds are clues: ("tested", kind), ("has", attribute), ("key", text) and ("passed", callee, place).
    """
    found: dict[str, list[Kind]] = defaultdict(list)

    def note(node: Any, *kinds: Kind) -> None:
        if isinstance(node, ast.Attribute if attributes else ast.Name):
            found[dotted(node).replace("self.", "").strip("_")] += kinds

    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            starred = any(isinstance(argument, ast.Starred) for argument in node.args)
            note(node.func, ("callable", None if starred else len(node.args)))
            for place, argument in enumerate(node.args):
                note(argument, ("passed", dotted(node.func), place))
            for keyword in node.keywords:
                note(keyword.value, ("passed", dotted(node.func), keyword.arg))
            if dotted(node.func) == "isinstance" and len(node.args) == 2:
                tested = node.args[1].elts if isinstance(node.args[1], ast.Tuple) else [node.args[1]]
                classes = [lookup(dotted(each), names) for each in tested]
                note(node.args[0], *(("tested", kind) for kind in _of_all(classes)))
            elif dotted(node.func) == "issubclass" and len(node.args) == 2:
                note(node.args[0], *_as_types(getattr(node.args[1], "elts", node.args[1:]), names))
            elif dotted(node.func) == "hasattr" and isinstance(node.args[-1], ast.Constant):
                note(node.args[0], *(("tested", kind) for kind in having(str(node.args[-1].value))))
            elif dotted(node.func) in ("range", "abs", "round", "divmod", "chr") and node.args:
                note(node.args[0], INT)
        elif isinstance(node, ast.Attribute):
            note(node.value, *having(node.attr) or [("has", node.attr)])
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            if type(node.slice.value) is str:
                note(node.value, DICT, ("key", node.slice.value))
        elif isinstance(node, ast.withitem):
            note(node.context_expr, ("lock",))
        elif isinstance(node, (ast.For, ast.comprehension)):
            note(node.iter, ("list", (("tuple", ()),) if isinstance(node.target, ast.Tuple) else ()))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Sub, ast.Div, ast.FloorDiv, ast.Pow)):
            note(node.left, INT)
            note(node.right, INT)
        elif isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.In, ast.NotIn)):
            note(node.left, *_as_types(node.comparators, names))
            note(node.left, *(of_value(each.value) for each in node.comparators if isinstance(each, ast.Constant)))
    return {name: unique(kinds) for name, kinds in found.items()}


def conforms(value: Any, kinds: Iterable[Kind]) -> bool:
    """Whether a live value could be what a hint promises. In doubt, it could."""
    simple: dict[str, Any] = {
        "int": int,
        "float": (int, float),
        "str": str,
        "bool": bool,
        "NoneType": type(None),
        "dict": abc.Mapping,
        "bytes": (bytes, bytearray, memoryview),
        "tuple": tuple,
    }
    return value is NotImplemented or any(isinstance(value, simple.get(kind[0], object)) for kind in kinds)
