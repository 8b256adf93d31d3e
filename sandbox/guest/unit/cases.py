"""A case is a few steps, each a value or a call. It is run from the very text that a test would show."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Callable, Iterator, Tuple

from .request import SETS_ARGV, slot

Kind = Tuple[Any, ...]  # ("int",), ("list", kinds), ("dict", kinds, kinds), ("class", path), ("callable", arity), ...

_BINARY = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_BINARY.update({"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "matmul": "@"})
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILT_IN = ("len", "str", "repr", "bool", "int", "float", "bytes", "abs", "next", "iter", "reversed", "round")
OPERATORS = {
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1} in {0})",
    "__enter__": "_enter({0})",
    "__aenter__": "await _enter_async({0})",
    "__aiter__": "[item async for item in {0}]",
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__format__": "format({0}, {1})",
    "__divmod__": "divmod({0}, {1})",
    "__hash__": '(hash({0}) == hash(__("copy:copy")({0})))',
    "__copy__": '__("copy:copy")({0})',
    "__deepcopy__": '__("copy:deepcopy")({0})',
    **dict.fromkeys(("__reduce__", "__getstate__", "__setstate__"), '__("pickle:loads")(__("pickle:dumps")({0}))'),
    **{f"__{name}__": f"{name}({{0}})" for name in _BUILT_IN},
    **{f"__{name}__": f"({{0}} {sign} {{1}})" for name, sign in _COMPARISONS.items()},
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in _BINARY.items()},
    **{f"__r{name}__": f"({{1}}) {sign} {{0}}" for name, sign in _BINARY.items()},
    **{f"__i{name}__": f"{{0}} {sign}= {{1}}" for name, sign in _BINARY.items()},
}
STATEMENTS = {"__setitem__", "__delitem__", *(f"__i{name}__" for name in _BINARY)}


@dataclass(frozen=True)
class Param:
    name: str
    style: str = "either"  # or "position", "keyword", "*", "**", or "argv" for what is given through sys.argv
    required: bool = True
    kinds: tuple[Kind, ...] = ()  # what it is meant to take, if anything says so
    typed: bool = False  # the kinds are those of a type hint
    default: str = ""
    guessed: bool = False  # the kinds go by its name alone


@dataclass(frozen=True)
class Api:
    label: str  # as in "Version.parse"
    form: str  # "function", "constant", "method", "operator", "get", "set", "enter", "command", or "call" of a value
    head: str  # code for a function; else the member's name
    params: tuple[Param, ...] = ()
    returns: tuple[Kind, ...] = ()  # by its type hint
    answers: bool = True  # it has a `return` with a value, or a `raise`
    setup: str = ""  # a definition that `head` needs

    @property
    def is_private(self) -> bool:
        return self.form == "function" and self.label.startswith("_")

    @property
    def is_statement(self) -> bool:
        return self.form in ("set", "enter") or self.head in STATEMENTS


@dataclass(frozen=True)
class Ref:
    """What an earlier step made."""

    number: int


@dataclass(frozen=True)
class Code:
    text: str
    kind: Kind
    setup: str = ""  # a definition that it needs


@dataclass(frozen=True)
class File:
    form: str  # how it is given: "path", "str" for the path as text, or "stream"
    name: str  # under tmp_path; empty for that folder itself
    content: Any = None  # None if it does not exist; for the folder, a tuple of the names in it

    @property
    def path(self) -> str:
        return f"tmp_path / {spell(self.name)}" if self.name else "tmp_path"


@dataclass(frozen=True)
class Lambda:
    names: tuple[str, ...]
    body: Any


@dataclass(frozen=True, eq=False)
class Call:
    api: Api
    args: dict[str, Any]  # by parameter; a list for *args and a dict for **kwargs
    receiver: Ref | None = None

    def given(self, name: str, value: Any) -> Call:
        return replace(self, args={**self.args, name: value})

    def without(self, name: str) -> Call:
        return replace(self, args={key: value for key, value in self.args.items() if key != name})


Step = Tuple[int, Any]
Case = Tuple[Step, ...]


def spell(value: Any, slots: bool = False) -> str:
    kind: Any = type(value)
    if kind is str or kind is bytes:
        text = repr(value)
        start = int(kind is bytes)
        swap = text[start] == "'" and '"' not in text
        return f'{text[:start]}"{text[start + 1 : -1]}"' if swap else text
    if kind is Call:
        return _spell_call(value, slots)
    if kind is Ref:
        return f"v{value.number}"
    if kind is Code:
        return value.text
    if kind is File:
        return _spell_file(value)
    if kind is Lambda:
        return f"lambda {', '.join(value.names)}".rstrip() + f": {spell(value.body)}"
    if kind is list:
        return f"[{', '.join(map(spell, value))}]"
    if kind is tuple:
        items = ", ".join(map(spell, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if kind is dict:
        return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
    if kind is set:
        return "{" + ", ".join(sorted(map(spell, value))) + "}" if value else "set()"
    if kind is float and not math.isfinite(value):
        return f'float("{value}")'
    if kind is int and abs(value) >= 10**9 and str(value).strip("-0") == "1":
        sign = "-" if value < 0 else ""
        return f"{sign}10**{str(value).count('0')}"
    return f"{value:_}" if kind is int and abs(value) >= 10**6 else repr(value)


def _spell_file(file: File) -> str:
    if file.form == "stream":
        stream = "BytesIO" if type(file.content) is bytes else "StringIO"
        return f'__("io:{stream}")({spell(file.content) if file.content else ""})'
    return f"str({file.path})" if file.form == "str" else file.path


def setup_of(step: Any) -> Iterator[tuple[str, str]]:
    """The statements that must run before it, each with a name for what it makes."""
    for part in parts(step):
        kind: Any = type(part)
        if kind is File and part.form != "stream":
            yield from _file_setup(part)
        elif kind is Code and part.setup:
            yield part.text, part.setup
        elif kind is Call and part.api.setup:
            yield part.api.head, part.api.setup
        elif kind is Call and part.api.params and part.api.params[0].style == "argv":
            words = spell(part.args["argv"])
            yield words, SETS_ARGV + words


def _file_setup(file: File) -> Iterator[tuple[str, str]]:
    if type(file.content) is tuple:
        for name in file.content:
            folder = name.rpartition("/")[0]
            if folder:
                yield folder, f"(tmp_path / {spell(folder)}).mkdir()"
            yield name, f"(tmp_path / {spell(name)}).touch()"
    elif type(file.content) is bytes:
        yield file.name, f"({file.path}).write_bytes({spell(file.content)})"
    elif file.content is not None:
        encoding = "" if file.content.isascii() else ', encoding="utf-8"'
        yield file.name, f"({file.path}).write_text({spell(file.content)}{encoding})"


def _is_local(part: Any) -> bool:
    """Whether it has a meaning only inside a test's body."""
    return type(part) in (Ref, Lambda, File) or (type(part) is Code and bool(part.setup))


def is_plain(call: Call, param: Param) -> bool:
    """Whether it is what the call is about, and no option. A decorator may take its function in an option's place."""
    given = call.args.get(param.name)
    is_function = type(given) is Lambda or (type(given) is Code and given.kind[0] == "callable")
    return param.required or (is_function and param is call.api.params[0] and not call.receiver)


def _spell_call(call: Call, slots: bool) -> str:
    def one(name: str, value: Any) -> str:
        varies = slots and not any(map(_is_local, parts(value)))
        return slot(name, spell(value)) if varies else spell(value)

    api, args = call.api, call.args
    receiver = spell(call.receiver)
    if api.form == "operator":
        return OPERATORS[api.head].format(receiver, *(one(each.name, args[each.name]) for each in api.params))
    if api.form == "constant":
        return api.head
    if api.form == "get":
        return f"{receiver}.{api.head}"
    if api.form == "set":
        return f"{receiver}.{api.head} = {one('value', args['value'])}"
    if api.form == "enter":
        return f"with {receiver}: pass"
    if api.form == "command":
        runner = '__("click.testing:CliRunner")()'
        return f"{runner}.invoke({api.head}, {one('args', args['args'])}, catch_exceptions=False)"
    words: list[str] = []
    starred = any(each.style == "*" and args.get(each.name) for each in api.params)
    in_order = True
    for each in api.params:
        if each.name not in args or each.style == "argv":
            in_order = False
        elif each.style == "*":
            words += [one(f"{each.name}_{index}", item) for index, item in enumerate(args[each.name], start=1)]
        elif each.style == "**":
            words += [f"{key}={one(key, item)}" for key, item in args[each.name].items()]
        elif each.style == "position" or (each.style == "either" and in_order and (starred or is_plain(call, each))):
            words.append(one(each.name, args[each.name]))
        else:
            words.append(f"{each.name}={one(each.name, args[each.name])}")
    if api.form == "function" and api.head:
        head = api.head
    elif api.form == "call":
        head = receiver
    else:
        head = f"{receiver}.{api.head}"
    return f"{head}({', '.join(words)})"


def parts(value: Any) -> list[Any]:
    """A value and all that it holds."""
    found = [value]
    for part in found:  # which grows meanwhile
        kind: Any = type(part)
        if kind is Call:
            found += [part.receiver, *part.args.values()] if part.receiver else part.args.values()
        elif kind is dict:
            found += [*part, *part.values()]
        elif kind in (list, tuple, set):
            found += part
        elif kind is Lambda:
            found.append(part.body)
    return found


def rewritten(value: Any, change: Callable[[Any], Any]) -> Any:
    """With `change` applied to each value that holds no other."""
    kind: Any = type(value)
    if kind is Call:
        return replace(value, args={name: rewritten(item, change) for name, item in value.args.items()})
    if kind is dict:
        return {key: rewritten(item, change) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(rewritten(item, change) for item in value)
    return change(value)


def swapped(value: Any, old: Any, new: Any) -> Any:
    """With `new` wherever that very object `old` is."""
    kind: Any = type(value)
    if value is old:
        return new
    if kind is Call:
        call = value
        for param in value.api.params:
            given = value.args.get(param.name)
            if param.name in value.args and not (given is old and "*" in param.style):
                call = call.given(param.name, swapped(given, old, new))
        return call
    if kind is dict:
        return {key: swapped(item, old, new) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(swapped(item, old, new) for item in value)
    return value


def all_parts(case: Case) -> list[Any]:
    return parts([value for _, value in case])[1:]


def used(case: Case) -> set[int]:
    return {part.number for part in all_parts(case) if type(part) is Ref}


def text_of(case: Case) -> str:
    return "\n".join(f"{number}:{spell(value)}" for number, value in case)


def with_step(case: Case, index: int, value: Any) -> Case:
    return (*case[:index], (case[index][0], value), *case[index + 1 :])


def calls(case: Case) -> list[Call]:
    return [value for _, value in case if type(value) is Call]


def label_of(case: Case) -> str:
    return next((value.api.label for _, value in reversed(case) if type(value) is Call), "")
