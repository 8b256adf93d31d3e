"""Builds calls for a report that has none: "passing an empty list to median raises IndexError".

A guess counts only if it then raises the very exception, or gives the very value, that the report names.
"""

import ast
import re
from itertools import chain

from ...code.codebase import Codebase, Symbol, parse
from .steps import Report, Step
from .tokens import NOT_LITERAL, literal

_MAX_GUESSES = 8


def guessed_steps(report: Report, codebase: Codebase) -> list[Step]:
    seen = [claim for claim in report.claims if claim.role == "seen" and claim.sentence >= 0]
    symptoms = {claim.sentence: claim for claim in seen if claim.form == "error" or not report.steps}
    codes: list[str] = []
    for number, claim in list(symptoms.items())[:5]:
        sentence = report.sentences[number]
        words = re.findall(r"[A-Za-z_][\w.]*\w", " ".join([*sentence.code, sentence.words, report.title]))
        symbols: list[Symbol] = []
        for word in dict.fromkeys(words[:60]):
            symbols += _callables(word, codebase)[:1]
        marked = [symbol for symbol in symbols if _stands_out(symbol.name, sentence.code, report.title)]
        labelled = [s.inputs for s in report.sentences[:number][-2:] if s.words.lower().strip("*").startswith("input")]
        inputs = [text for text in claim.inputs or chain(*labelled) if literal(text) is not NOT_LITERAL]
        if claim.form != "error" and (len(marked) != 1 or len(inputs) != 1):
            continue  # values agree by chance more easily than exceptions
        codes += [f"{_callee(symbol)}({text})" for symbol in (marked or symbols)[:2] for text in inputs[:2]]
    steps: list[Step] = []
    for code in list(dict.fromkeys(codes))[:_MAX_GUESSES]:
        tree = parse(code)
        if tree and isinstance(tree.body[0], ast.Expr):
            steps.append(Step(tree.body[0], block=-1, inline=True, guessed=True))
    return steps


def _callables(word: str, codebase: Codebase) -> list[Symbol]:
    found = codebase.find(word) or [s for s in codebase.find(word.rpartition(".")[2]) if "." in word]
    if not found and word[0].isupper() and codebase.import_for(word):
        return [Symbol(word, word, "class", "", "", 0, 0)]
    return [symbol for symbol in found if not symbol.name.startswith("_") and symbol.qualname.count(".") < 2]


def _stands_out(name: str, code: list[str], title: str) -> bool:
    return "_" in name or any(name in text for text in code) or name in title


def _callee(symbol: Symbol) -> str:
    return symbol.qualname.replace(".", "().")
