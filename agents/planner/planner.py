"""The planner: finds the code that a report is about, and the tests nearest to it."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ...policies.paths import matches
from ..code.codebase import Codebase, Symbol
from ..job import GiveUp, Job, Location, Plan
from ..llm.fallback import with_tools

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w{0,80}(?:\.[A-Za-z_]\w{0,80}){0,6}|(?<=[)\]]\.)[A-Za-z_]\w{0,80}")
_FRAME = re.compile(r'^\s{0,12}(?:File ")?([^\s"]{1,300}\.py)"?(?:, line \d+,| ?:\d+:?)? in (\w+)', re.MULTILINE)
_IMPORT = re.compile(r"\bfrom ([\w.]{1,200}) import ([\w, ]{1,200})")
_COMMON = {*keyword.kwlist, *dir(builtins)}
_MOST_LOCATIONS = 5
_MANY_MODULES = 200


def plan(job: Job, skill: str, choices: Mapping[str, str]) -> Plan | GiveUp:
    """A model with tools improves on the draft, and may pick another of the `choices` (name and description)."""
    symbols = locate(job.codebase, job.issue.title, job.issue.text, job.target)
    draft = Plan(
        skill=skill,
        locations=tuple(Location(path=symbol.path, symbol=symbol.qualname) for symbol in symbols),
        nearest_tests=tuple(job.codebase.nearest_tests(symbols)),
    )

    def by_model() -> Plan | GiveUp:
        from .model import improve  # LangChain is slow to import

        return improve(job, draft, choices)

    return with_tools(job, by_model, lambda: draft)


def locate(codebase: Codebase, title: str, text: str, target: str | None = None) -> list[Symbol]:
    """Definitions ranked by how surely the report names them."""
    scores = Counter[Symbol]()
    for symbol, weight in (*_in_tracebacks(codebase, text), *_named(codebase, title, 2), *_named(codebase, text, 1)):
        scores[symbol] += weight
    for symbol in _behind_imports(codebase, text):
        scores[symbol] += 4
    # In a large repo, many things share a name. The report's imports say which part is meant.
    parts = tuple(f"{name}." for name in _NAME.findall(text) if "." in name and name in codebase.modules)
    owners = {(symbol.path, symbol.name) for symbol in scores if symbol.kind == "class"}
    for symbol in list(scores):
        scores[symbol] += 3 * ((symbol.path, symbol.qualname.partition(".")[0]) in owners and symbol.kind == "method")
        scores[symbol] += 3 * f"{symbol.module}.".startswith(parts)
        scores[symbol] += 20 * bool(target and matches(symbol.path, [f"/{target}"]))
    ranked = [symbol for symbol, _ in scores.most_common(_MOST_LOCATIONS)]
    if len(codebase.modules) > _MANY_MODULES:  # where nearly every word of the prose is some function's name
        ranked = [symbol for symbol in ranked if scores[symbol] >= 4] or ranked
    if not ranked and target in codebase.files and target:
        return codebase.symbols(target)[:_MOST_LOCATIONS]
    return ranked


def _in_tracebacks(codebase: Codebase, text: str) -> Iterator[tuple[Symbol, int]]:
    frames = list(dict.fromkeys(_FRAME.findall(text)))[-20:]
    for depth, (file, function) in enumerate(reversed(frames)):
        module = file.replace("\\", "/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for symbol in codebase.find(function):
            if f".{module}".endswith(f".{symbol.module}"):
                yield symbol, 12 if depth == 0 else 5


def _behind_imports(codebase: Codebase, text: str) -> Iterator[Symbol]:
    """Which of several namesakes a report imports. If that is `metre = Unit(...)`, it is about `Unit`."""
    for module, names in _IMPORT.findall(text)[:20]:
        for name in re.findall(r"\w+", names)[:10]:
            if symbol := codebase.imported(module, name):
                ambiguous = symbol.kind != "variable" and len(codebase.find(name)) > 1
                yield from [symbol] if ambiguous else _behind(codebase, symbol)


def _behind(codebase: Codebase, symbol: Symbol) -> list[Symbol]:
    """The class or function that a variable is made by, or is another name for."""
    found = re.search(r"= *(\w+)(?:\(|$)", codebase.source_of(symbol)) if symbol.kind == "variable" else None
    return [maker for maker in codebase.find(found[1])[:1] if maker.kind != "variable"] if found else []


def _named(codebase: Codebase, text: str, weight: int) -> Iterator[tuple[Symbol, int]]:
    best: dict[str, int] = {}
    for found in _NAME.finditer(text):
        name = found[0]
        if "." in name and name in codebase.modules and text[found.end() : found.end() + 1] != "(":
            continue
        is_code = text[found.end() : found.end() + 1] in ("(", "`") or "." in name or "_" in name
        if is_code or (len(name) > 3 and name not in _COMMON):
            best[name] = max(best.get(name, 0), 4 if is_code else 1)
    for name, strength in best.items():
        parts = name.split(".")
        exact = codebase.find(name) if name not in _COMMON else []
        symbols = [s for s in exact or codebase.find(parts[-1]) if s.kind != "variable" and s.name != "__init__"]
        if len(symbols) <= 4 or (exact and len(parts) > 1):
            yield from ((symbol, weight * strength) for symbol in symbols[:4])
        if strength > 1 and len(name) > 3:
            yield from ((maker, weight * strength) for symbol in exact[:4] for maker in _behind(codebase, symbol))
        if len(parts) > 1:
            yield from ((symbol, weight) for symbol in codebase.find(parts[-2])[:1] if symbol.kind == "class")
