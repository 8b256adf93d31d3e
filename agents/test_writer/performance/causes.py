"""Recognises the causes of steep growth that have a known cure. Some problems are quadratic however they are solved."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...code.codebase import Codebase, parse
from ...code.syntax import Function, called
from .claims import Claim
from .profiler import Explained

_BY_NATURE = re.compile(
    r"(?i)\bO\( ?(?:\w ?(?:\^|\*\*) ?\w|\w[²³]|[a-z] ?[*·]? ?[a-z]|\w!) ?\)|quadratic|cubic|exponential|pairwise|brute"
    r"|(?:all|every|each)[ _-]pairs?|dynamic programming|levenshtein|edit[ _]distance|longest[ _]common|\blcs"
)
_TABLES = re.compile(r"\]\[[^\]]*\] [+]?= |\[\w - 1\]")
_COMPARING = re.compile(r"__(?:eq|ne|lt|le|gt|ge|hash)__")
_REGEX_CALL = re.compile(r"\.(?:match|fullmatch|search|sub|findall|split)\(")
_WHOLE_COLLECTION_CALLS = ("min", "max", "sum", "list", "set", "deepcopy")
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Cause:
    text: str = ""  # empty if none is known
    by_nature: bool = False  # the code says that it has this cost, or uses the standard library's answer to it


@dataclass(frozen=True)
class _Line:
    place: str
    count: int
    nodes: list[ast.AST]
    function: Function | None
    source: str  # of the function


def cause_of(claim: Claim, explained: Explained, n: int, codebase: Codebase) -> Cause:
    """`explained` is of a run at size n."""
    lines = list(_lines(explained, codebase))
    hottest = lines[0].count if lines else 0
    quadratic = n * n / 16 if claim.degree else 0
    hot = [line for line in lines if line.count >= max(hottest / 8, quadratic)]
    per_item = [line for line in lines if line.count >= n / 4]
    by_nature = any(_BY_NATURE.search(line.source) for line in hot or per_item)
    if claim.meter == "time" and any("insort" in line.source for line in per_item):
        by_nature = True
    if any(map(_is_fallback, per_item)):
        return Cause(by_nature=True)
    in_python = [line for line in hot if not _is_callback(line)]
    found = [f"`{name}` works out the same answers again and again" for name in recomputed(explained)]
    if not claim.degree:
        if claim.meter == "time":
            matching = [line for line in lines if _REGEX_CALL.search(line.source)]
            found += [f"a regular expression backtracks near {line.place}" for line in matching]
    elif in_python:
        found += [f"{line.place} searches by comparing each with each" for line in in_python if _searches(line)]
    else:
        for line in per_item:
            for step in filter(None, map(_linear, line.nodes)):
                found.append(f"{line.place} {step} for each item")
    return Cause(found[0] if found else "", by_nature)


def recomputed(explained: Explained) -> list[str]:
    """Functions whose repeated calls, with the same arguments and the same result, are nearly all of the work."""
    repeats = explained.repeats
    nearly_all = sum(repeats.values()) >= _NEARLY_ALL * explained.total > 0
    return sorted(repeats, key=repeats.__getitem__, reverse=True) if nearly_all else []


def _lines(explained: Explained, codebase: Codebase) -> Iterator[_Line]:
    trees = {path: parse(codebase.text(path)) for path, _, _ in explained.lines if path in codebase.files}
    nodes = {path: list(ast.walk(tree)) for path, tree in trees.items() if tree}
    for path, number, count in explained.lines[:80]:
        here = [node for node in nodes.get(path, ()) if getattr(node, "lineno", 0) == number]
        functions = [node for node in nodes.get(path, ()) if isinstance(node, Function)]
        around = [function for function in functions if function.lineno <= number <= (function.end_lineno or 0)]
        if not around:
            yield _Line(f"{path}:{number}", count, here, None, "")
            continue
        outermost, innermost = around[0], around[-1]
        text = codebase.text(path).split("\n")[outermost.lineno - 1 : outermost.end_lineno]
        yield _Line(f"{path}:{number}", count, here, innermost, "\n".join(text))


def _is_fallback(line: _Line) -> bool:
    """What is left to do for items that cannot be hashed or sorted."""
    if line.function is None:
        return False
    handlers = [node for node in ast.walk(line.function) if isinstance(node, ast.ExceptHandler) and node in line.nodes]
    return any(handler.type and "TypeError" in ast.unparse(handler.type) for handler in handlers)


def _is_callback(line: _Line) -> bool:
    """A key or a comparison, which C code calls."""
    keyed = any(isinstance(node, ast.keyword) and node.arg == "key" for node in line.nodes)
    return keyed or line.function is None or bool(_COMPARING.fullmatch(line.function.name))


def _searches(line: _Line) -> bool:
    """A loop that only looks for equal things, which a dict would find at once."""
    if line.function is None or _TABLES.search(ast.unparse(line.function)):
        return False
    tests = [node.test for node in line.nodes if isinstance(node, ast.If) and not node.orelse]
    for node in line.nodes:
        if isinstance(node, ast.Return) and node.value:
            tests.append(node.value)
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            tests += node.generators[-1].ifs
            if isinstance(node, ast.GeneratorExp):
                tests.append(node.elt)
    parts = [part for test in tests for part in _conjuncts(test)]
    return any(_compares_items(part, line.function) for part in parts)


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return test.values
    return [test]


def _compares_items(test: ast.expr, function: Function) -> bool:
    if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)):
        return False
    if any(isinstance(side, ast.Constant | ast.BinOp) for side in (test.left, *test.comparators)):
        return False
    return not _are_counters(test, function)


def _are_counters(comparison: ast.Compare, function: Function) -> bool:
    """`if i == j: continue` leaves out the diagonal of work on all pairs."""
    guards = [node for node in ast.walk(function) if isinstance(node, ast.If) and node.test is comparison]
    return any(isinstance(guard.body[0], ast.Continue) for guard in guards)


def _linear(node: ast.AST) -> str | None:
    """What one step in C does that takes as long as a collection is."""
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Name() | ast.Attribute() | ast.Subscript()]):
            return "searches a sequence"
        case ast.Call(func=ast.Attribute(attr="index" | "count" | "remove")):
            return "searches a sequence"
        case ast.Call(func=ast.Attribute(attr="pop" | "insert"), args=[ast.Constant(value=0), *_]):
            return "shifts a whole list"
        case ast.Call() if called(node) in ("sorted", "sort"):
            return "sorts again"
        case ast.Call(args=[ast.Name() | ast.Attribute()]) if called(node) in _WHOLE_COLLECTION_CALLS:
            return "goes through a whole collection"
        case ast.Assign(targets=[target], value=ast.BinOp(op=ast.Add()) as joined):
            parts = [ast.unparse(part) for part in ast.walk(joined) if isinstance(part, ast.expr)]
            grows = ast.unparse(target) in parts
            return "copies all that it has built" if grows else None
        case ast.Subscript(slice=ast.Slice(lower=ast.expr(), upper=None)):
            return "copies the rest of a sequence"
        case _:
            return None
