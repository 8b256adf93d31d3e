"""Finds the definitions that a report is about, by the names, tracebacks and imports in it."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Iterator

from ...policies.paths import matches
from ..code.codebase import Codebase, Symbol

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w{0,80}(?:\.[A-Za-z_]\w{0,80}){0,6}|(?<=[)\]]\.)[A-Za-z_]\w{0,80}")
_FRAME = re.compile(r'^\s{0,12}(?:File ")?([^\s"]{1,300}\.py)"?(?:, line \d+,| ?:\d+:?)? in (\w+)', re.MULTILINE)
_IMPORT = re.compile(r"\bfrom ([\w.]{1,200}) import ([\w, ]{1,200})")
_ASSIGNED = re.compile(r"= *(\w+)(?:\(|$)")
_COMMON = {*keyword.kwlist, *dir(builtins)}
_MOST_LOCATIONS = 5
_MANY_MODULES = 200
_MOST_NAMESAKES = 4

# What each kind of mention adds to a definition's score.
_IN_TARGET = 20
_LAST_FRAME = 12
_OTHER_FRAME = 5
_IMPORTED = 4
_WRITTEN_AS_CODE = 4
_IN_NAMED_CLASS_OR_MODULE = 3
_PLAIN_WORD = 1
_TITLE_FACTOR = 2


def locate(codebase: Codebase, title: str, text: str, target: str | None = None) -> list[Symbol]:
    """Definitions ranked by how surely the report names them."""
    scores = _scores(codebase, title, text, target)
    ranked = [symbol for symbol, _ in scores.most_common(_MOST_LOCATIONS)]
    if len(codebase.modules) > _MANY_MODULES:  # where nearly every word of the prose is some function's name
        sure = [symbol for symbol in ranked if scores[symbol] >= _WRITTEN_AS_CODE]
        ranked = sure or ranked
    if not ranked and target is not None and target in codebase.files:
        return codebase.symbols(target)[:_MOST_LOCATIONS]
    return ranked


def _scores(codebase: Codebase, title: str, text: str, target: str | None) -> Counter[Symbol]:
    scores = Counter[Symbol]()
    for symbol, weight in _in_tracebacks(codebase, text):
        scores[symbol] += weight
    for symbol, weight in _named(codebase, title):
        scores[symbol] += weight * _TITLE_FACTOR
    for symbol, weight in _named(codebase, text):
        scores[symbol] += weight
    for symbol in _imported(codebase, text):
        scores[symbol] += _IMPORTED
    # In a large repo, many things share a name. The classes and modules that the report names say which is meant.
    modules = tuple(f"{name}." for name in _NAME.findall(text) if "." in name and name in codebase.modules)
    classes = {(symbol.path, symbol.name) for symbol in scores if symbol.kind == "class"}
    for symbol in list(scores):
        owner = symbol.qualname.partition(".")[0]
        if symbol.kind == "method" and (symbol.path, owner) in classes:
            scores[symbol] += _IN_NAMED_CLASS_OR_MODULE
        if f"{symbol.module}.".startswith(modules):
            scores[symbol] += _IN_NAMED_CLASS_OR_MODULE
        if target and matches(symbol.path, [f"/{target}"]):
            scores[symbol] += _IN_TARGET
    return scores


def _in_tracebacks(codebase: Codebase, text: str) -> Iterator[tuple[Symbol, int]]:
    frames = list(dict.fromkeys(_FRAME.findall(text)))[-20:]
    for depth, (file, function) in enumerate(reversed(frames)):
        module = file.replace("\\", "/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for symbol in codebase.find(function):
            if f".{module}".endswith(f".{symbol.module}"):
                yield symbol, _LAST_FRAME if depth == 0 else _OTHER_FRAME


def _imported(codebase: Codebase, text: str) -> Iterator[Symbol]:
    """Which of several namesakes a report imports. If that is `metre = Unit(...)`, it is about `Unit`."""
    for module, names in _IMPORT.findall(text)[:20]:
        for name in re.findall(r"\w+", names)[:10]:
            symbol = codebase.imported(module, name)
            if symbol is None:
                continue
            if symbol.kind == "variable":
                yield from _assigned_from(codebase, symbol)
            elif len(codebase.find(name)) > 1:
                yield symbol


def _assigned_from(codebase: Codebase, symbol: Symbol) -> list[Symbol]:
    """The class or function that a variable is made by, or is another name for."""
    if symbol.kind != "variable":
        return []
    found = _ASSIGNED.search(codebase.source_of(symbol))
    if found is None:
        return []
    return [origin for origin in codebase.find(found[1])[:1] if origin.kind != "variable"]


def _named(codebase: Codebase, text: str) -> Iterator[tuple[Symbol, int]]:
    for name, weight in _mentions(codebase, text).items():
        parts = name.split(".")
        is_dotted = len(parts) > 1
        exact = [] if name in _COMMON else codebase.find(name)
        namesakes = exact or codebase.find(parts[-1])
        symbols = [symbol for symbol in namesakes if symbol.kind != "variable" and symbol.name != "__init__"]
        if len(symbols) <= _MOST_NAMESAKES or (exact and is_dotted):
            for symbol in symbols[:_MOST_NAMESAKES]:
                yield symbol, weight
        if weight == _WRITTEN_AS_CODE and len(name) > 3:
            for symbol in exact[:_MOST_NAMESAKES]:
                for origin in _assigned_from(codebase, symbol):
                    yield origin, weight
        if is_dotted:
            for owner in codebase.find(parts[-2])[:1]:
                if owner.kind == "class":
                    yield owner, _PLAIN_WORD


def _mentions(codebase: Codebase, text: str) -> dict[str, int]:
    """Each name in the text, with the weight of its surest mention."""
    weights: dict[str, int] = {}
    for found in _NAME.finditer(text):
        name = found[0]
        following = text[found.end() : found.end() + 1]
        if "." in name and name in codebase.modules and following != "(":
            continue
        if following in ("(", "`") or "." in name or "_" in name:
            weights[name] = _WRITTEN_AS_CODE
        elif len(name) > 3 and name not in _COMMON:
            weights.setdefault(name, _PLAIN_WORD)
    return weights
