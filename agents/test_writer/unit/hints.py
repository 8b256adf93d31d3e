"""Asks a model for calls that reach what the search missed. Its answer only seeds the search."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import dedent

from ....sandbox.guest.unit.request import Goal
from ...code.codebase import Codebase, Symbol
from ...llm.client import Model
from ...llm.code_blocks import code_in
from ...llm.short_prompts import conversation, fenced

_SYSTEM = (
    "You are the test-writer. Write a few short calls, with different literal arguments, that make the marked lines "
    "do what their comments say. No assertions and no explanation. Answer with one code block."
)
_EXAMPLE = (
    fenced(
        "from units import parse_size\n\ndef parse_size(text):\n"
        "    if text.endswith('KiB'):  # <-- make this true\n        return int(text[:-3]) * 1024\n    return int(text)"
    ),
    fenced("parse_size('2KiB')\nparse_size('10KiB')\nparse_size('0KiB')"),
)
_MOST_LINES = 50
_ANSWER_TOKENS = 250


def questions(codebase: Codebase, symbols: Iterable[Symbol], wanted: dict[tuple[str, int], str]) -> Iterator[str]:
    """One for each function that holds a wanted line, those with the most first. `wanted` has a remark for each."""
    functions = [symbol for symbol in symbols if symbol.kind != "class"]
    holders = Counter[Symbol]()
    for symbol in functions:
        for path, line in wanted:
            if path == symbol.path and symbol.line <= line <= symbol.end_line:
                holders[symbol] += 1
    for symbol, _ in holders.most_common():
        source = codebase.source_of(symbol)
        docstring = _docstring(source)
        shown: list[str] = []
        for at, text in enumerate(source.split("\n")):
            if not text.strip() or at + 1 in docstring or text.lstrip().startswith("#"):
                continue
            remark = wanted.get((symbol.path, symbol.line + at))
            shown.append(f"{text}  # <-- {remark}" if remark else text)
        last = max((at for at, line in enumerate(shown) if "# <-- " in line), default=0)
        owner, dot, _ = symbol.qualname.partition(".")
        head = f"{codebase.import_for(owner) or ''}\n\n" + (f"class {owner}:\n" if dot else "")
        yield fenced(head + "\n".join(shown[: min(last + 6, _MOST_LINES)]))


def remarks(codebase: Codebase, missed: Iterable[Goal]) -> dict[tuple[str, int], str]:
    found: dict[tuple[str, int], str] = {}
    for path, line, to in sorted(missed, key=lambda goal: (goal[0], goal[1], goal[2] or 0)):
        lines = codebase.text(path).split("\n")
        if to is None:
            found.setdefault((path, line), "reach this line")
        elif found.get((path, line)) is None:
            enters = to > line and _depth(lines[to - 1]) > _depth(lines[line - 1]) and to - line < 4
            if lines[line - 1].lstrip().startswith("for "):
                found[path, line] = "enter this loop" if enters else "let this loop end"
            else:
                found[path, line] = "make this true" if enters else "make this false"
    return found


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _docstring(source: str) -> range:
    try:
        function = ast.parse(dedent(source)).body[0]
    except SyntaxError:
        return range(0)
    if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(function):
        return range(function.body[0].lineno, (function.body[0].end_lineno or 0) + 1)
    return range(0)


def ask(model: Model, question: str) -> str:
    """The code of its answer."""
    answer = model.ask(
        "test-writer", conversation(_SYSTEM, *_EXAMPLE, question), max_tokens=_ANSWER_TOKENS, temperature=0
    )
    return "\n".join(ast.unparse(statement) for statement in code_in(answer.text))
