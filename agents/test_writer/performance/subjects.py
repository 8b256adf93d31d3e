"""Which functions to measure, and whether anyone has said that they are slow."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....policies.paths import matches
from ...code.codebase import Codebase, Symbol, parse
from ...code.syntax import Function, functions_in
from ...job import Job
from .revisions import Revision

_COST = re.compile(
    r"(?i)slow|sluggish|quadratic|exponential|\bO\(|\bn ?\+ ?1\b|perform|\bperf\b|latency|\bscal(?:e|es|ing)\b|\bcpu\b"
    r"|\b(?:takes?|took|taking)\b|\d ?(?:m?s|secs?|seconds|minutes?)\b|time[sd]? ?out|queries|cach|\bfast|speed|crawl"
)
_MOST = 40


@dataclass(frozen=True)
class Subject:
    symbol: Symbol
    function: Function
    reported: bool


def speaks_of_cost(report: str) -> bool:
    return _COST.search(report) is not None


def subjects_of(job: Job, revisions: Sequence[Revision]) -> list[Subject]:
    """What the report names; failing that, what the target holds or what changed."""
    codebase = job.codebase
    located: list[Symbol] = []
    for place in job.plan.locations:
        if job.issue.text and place.path in codebase.files:
            located += [symbol for symbol in codebase.symbols(place.path) if symbol.qualname == place.symbol]
    complains = speaks_of_cost(job.issue.text)
    named = [symbol for symbol in located if _is_named(symbol, job.issue.title, job.issue.text)]
    symbols = [symbol for symbol in named if symbol.kind != "class"]
    reported = set(symbols) if complains else set[Symbol]()
    if not symbols:
        members: list[Symbol] = []
        for owner in named:
            prefix = f"{owner.qualname}."
            members += [symbol for symbol in codebase.symbols(owner.path) if symbol.qualname.startswith(prefix)]
        symbols = list(filter(_is_public, [*members, *located, *_others(job, revisions)]))
    found: list[Subject] = []
    for symbol in dict.fromkeys(symbols):
        if symbol.module and (function := function_of(codebase, symbol)):
            found.append(Subject(symbol, function, symbol in reported))
    return found[:_MOST]


def function_of(codebase: Codebase, symbol: Symbol) -> Function | None:
    return next((node for node in _at(codebase, symbol) if isinstance(node, Function)), None)


def class_of(codebase: Codebase, symbol: Symbol) -> ast.ClassDef | None:
    return next((node for node in _at(codebase, symbol) if isinstance(node, ast.ClassDef)), None)


def _at(codebase: Codebase, symbol: Symbol) -> list[ast.stmt]:
    source = codebase.source_of(symbol)
    if not source[:1].isspace():
        tree = parse(source)
        return tree.body if tree else []
    tree = parse(f"if 1:\n{source}")  # indented code parses only inside a block
    return vars(tree.body[0])["body"] if tree else []


def _is_named(symbol: Symbol, title: str, text: str) -> bool:
    """A plain word in the prose may be a function's name by chance."""
    name = re.escape(symbol.name)
    as_code = rf"[`.]{name}\b|\b{name}[(`]"
    if "_" in symbol.name:
        as_code += rf"|\b{name}\b"
    return bool(re.search(as_code, text) or re.search(rf"(?i)\b{name}\b", title))


def _is_public(symbol: Symbol) -> bool:
    return not re.search(r"(?:^|\.)_(?!_init__)", symbol.qualname)


def _others(job: Job, revisions: Sequence[Revision]) -> Iterator[Symbol]:
    codebase = job.codebase
    paths = [path for path in codebase.modules.values() if not job.target or matches(path, [f"/{job.target}"])]
    for revision in [revision for revision in revisions if revision.named][:1]:
        old = job.workspace.tree_of(revision.commit)
        changed = [change.path for change in job.workspace.changes(old, job.start_tree) if change.path in paths]
        for path in changed[:_MOST]:
            before, after = (functions_in(job.workspace, tree, path) for tree in (old, job.start_tree))
            edited = {name for name in before.keys() & after.keys() if ast.dump(before[name]) != ast.dump(after[name])}
            yield from (symbol for symbol in codebase.symbols(path) if symbol.qualname.replace(".", "::") in edited)
        yield from (symbol for path in changed[:_MOST] for symbol in codebase.symbols(path))
    if job.target:
        symbols = [symbol for path in paths[: 5 * _MOST] for symbol in codebase.symbols(path)]
        functions = [symbol for symbol in symbols if symbol.kind != "class"]
        yield from sorted(functions, key=lambda symbol: -_loop_count(codebase.source_of(symbol), symbol.name))


def _loop_count(source: str, name: str) -> int:
    """Loops, searches and recursive calls, up to five."""
    return min(len(re.findall(rf"\b(?:for|while|in)\b|\b{re.escape(name)}\(", source)), 5)
