"""Builds calls for a report that has none: "passing an empty list to median raises IndexError".

A guess counts only if it then raises the very exception, or gives the very result, that the report quotes.
"""

import ast

from ...code.codebase import Codebase, Symbol, parse
from .literals import NOT_LITERAL, literal
from .steps import Quote, Report, Step
from .syntax import all_writes
from .tokens import sentences

_MOST_FUNCTIONS = 30
_MOST_INPUTS = 4
_SMALL_PACKAGE = 25  # public functions; of more, none stands out


def guessed_steps(report: Report, codebase: Codebase) -> list[Step]:
    given = [quote for quote in report.quotes if quote.is_input or quote.role == "neutral"]
    given = [quote for quote in given if quote.form in ("span", "output")]
    messages = [quote.message for quote in report.quotes if quote.form == "error"]
    if messages and not any(messages):  # a class alone is little evidence, so the input must be beyond doubt
        given = [quote for quote in given if _as_argument(quote) == quote.text]
    given.sort(key=lambda quote: quote.block == 0)  # the title's are the least exact
    inputs = list(dict.fromkeys(map(_as_argument, given)))[:_MOST_INPUTS]
    callees = _named(report, codebase)
    if not messages:  # any function raises on some input
        callees += _public(codebase)
    steps: list[Step] = []
    for callee in list(dict.fromkeys(callees))[:_MOST_FUNCTIONS]:
        for text in inputs:
            tree = parse(f"{callee}({text})")
            if tree and isinstance(tree.body[0], ast.Expr):
                steps.append(Step(tree.body[0], block=-1, inline=True, guessed=True))
    return steps


def _as_argument(quote: Quote) -> str:
    return quote.text if quote.form == "span" and literal(quote.text) is not NOT_LITERAL else repr(quote.text)


def _named(report: Report, codebase: Codebase) -> list[str]:
    """The project's functions that the report names, in its order."""
    texts = [token.text.removesuffix("()") for sentence in sentences(report.text[:3000]) for token in sentence]
    found: list[Symbol] = []
    for name in dict.fromkeys(text for text in texts if text.replace(".", "").isidentifier()):
        found += (codebase.find(name) or codebase.find(name.rpartition(".")[2]))[:1]
    # A variable with a capital may be another name for a class.
    callables = [symbol for symbol in found if symbol.kind != "variable" or symbol.name.istitle()]
    public = [symbol for symbol in callables if not symbol.name.startswith("_")]
    return [symbol.qualname.replace(".", "().") for symbol in public if symbol.qualname.count(".") < 2]


def _public(codebase: Codebase) -> list[str]:
    """The functions at the top of a small package."""
    package = next(iter(codebase.packages), "")
    tree = parse(codebase.text(codebase.modules[package])) if package in codebase.modules else None
    names = sorted(name for name in all_writes(tree.body if tree else []) if not name.startswith("_"))
    functions = [name for name in names if (symbol := codebase.imported(package, name)) and symbol.kind == "function"]
    functions.sort(key=lambda name: name not in package)
    return [f"{package}.{name}" for name in functions] if len(functions) <= _SMALL_PACKAGE else []
