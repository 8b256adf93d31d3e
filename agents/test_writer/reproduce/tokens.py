"""Finds the values, calls and exceptions in prose, whether or not anyone marked them as code."""

import ast
import re
from dataclasses import dataclass
from typing import Any, Literal

from ...code.codebase import parse
from .document import straighten
from .syntax import has_call
from .tracebacks import ERROR_LINE, ERROR_NAME

MARK = "\0"
NOT_LITERAL: Any = object()
_EMPTY = {"list": "[]", "string": "''", "str": "''", "dict": "{}", "dictionary": "{}", "tuple": "()", "set": "set()"}
_START = re.compile(
    r"(?P<ticks>`{1,3})(?P<code>[^`]{1,600})(?P=ticks)|\{\{(?P<jira>[^\n]{1,300}?)\}\}"
    r"|<code>(?P<tag>[^\n]{1,300}?)</code>"
    r"|(?P<url>https?://\S+)"
    rf"|(?<![\w.])(?:\w{{1,40}}\.){{0,6}}(?P<error>{ERROR_NAME})\b(?:: (?P<message>[^\n`]{{1,200}}?)(?=\n|$|[.,] "
    rf"| instead| when| but))?"
    r"|(?<![\w.])(?P<call>[A-Za-z_][\w.]{0,120})(?=\((?!s\)))"
    r"|(?<!\w)(?P<quoted>b?'[^'\n]{0,300}'|b?\"[^\"\n]{0,300}\")(?!\w)"
    r"|(?P<bracket>[\[{(])"
    r"|(?<![\w.#/:-])(?P<number>-?\d{1,60}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?|True|False|None)(?![\w%]|[.,:/-]\d)"
    rf"|\b(?:[Aa]n |the )?[Ee]mpty (?P<empty>{'|'.join(_EMPTY)})\b"
)


@dataclass(frozen=True)
class Token:
    kind: Literal["value", "code", "error", "name"]
    text: str
    message: str = ""
    statement: bool = False


def literal(text: str) -> Any:
    """The value of a Python literal, or NOT_LITERAL."""
    node = expression(text)
    try:
        return NOT_LITERAL if node is None or has_ellipsis(node) else ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        return NOT_LITERAL


def expression(text: str) -> ast.expr | None:
    tree = parse(text.strip()) if len(text) < 20_000 else None
    return tree.body[0].value if tree and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr) else None


def has_ellipsis(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Constant) and part.value is ... for part in ast.walk(node))


def masked(text: str) -> tuple[str, list[Token]]:
    """The text with a MARK in the place of each token, and the tokens."""
    plain = text.translate({ord(mark): straighten(mark) for mark in "\u201c\u201d\u201e\u2018\u2019\u00a0\u2212"})
    words: list[str] = []
    tokens: list[Token] = []
    at = 0
    while found := _START.search(plain, at):
        end = _chain_end(plain, found.end() - bool(found["bracket"])) if found["call"] or found["bracket"] else 0
        marked = next((text[slice(*found.span(group))] for group in ("code", "jira", "tag") if found[group]), None)
        new = _marked(marked.strip()) if marked else _unmarked(found, plain[found.start() : end])
        words.append(plain[at : found.start()])
        if new:
            words.append(" == ".join(MARK * len(new)))
        elif not found["url"]:
            words.append(found[0])
        tokens += new
        at = end if new and end else found.end()
    return "".join(words) + plain[at:], tokens


def _unmarked(found: re.Match[str], bracketed: str) -> list[Token]:
    if found["error"]:
        if found["error"] in ("Error", "Warning"):
            return []
        return [Token("error", found["error"], found["message"] or "")]
    if found["call"]:
        return _marked(bracketed) if expression(bracketed) else []
    if found["bracket"]:
        aside = bracketed.startswith("(") and "," not in bracketed
        return [] if aside or literal(bracketed) is NOT_LITERAL else [Token("value", bracketed)]
    if found["quoted"] and (error := ERROR_LINE.fullmatch(found["quoted"][1:-1])):
        return [Token("error", error[1], (error[2] or "").strip())]
    text = found["quoted"] or found["number"] or _EMPTY.get(found["empty"])
    return [Token("value", text)] if text else []


def _marked(text: str) -> list[Token]:
    text = text.removeprefix(">>> ")
    if error := ERROR_LINE.fullmatch(text) or re.fullmatch(rf"(?:\w+\.)*({ERROR_NAME})\((.*)\)", text):
        return [Token("error", error[1], (error[2] or "").strip() if ":" in text.partition("(")[0] else "")]
    tree = parse(text) or parse(straighten(text))
    if not tree or not tree.body or literal(text) is not NOT_LITERAL:
        return [Token("value", text)]
    text = text if parse(text) else straighten(text)
    node = tree.body[0]
    calls = has_call(tree)
    if len(tree.body) > 1 or not isinstance(node, ast.Expr):
        if calls or isinstance(node, ast.Import | ast.ImportFrom) or " = " in text:
            return [Token("code", text, statement=True)]
        return [Token("value" if ":" in text else "name", text)]
    if calls and isinstance(node.value, ast.Compare) and isinstance(node.value.ops[0], ast.Eq):
        right = ast.unparse(node.value.comparators[0])
        if literal(right) is not NOT_LITERAL:
            return [Token("code", ast.unparse(node.value.left)), Token("value", right)]
    return [Token("code", text)]


def _chain_end(text: str, at: int) -> int:
    """The end of the brackets that open here, and of any `.attribute`, call or index that follows."""
    depth, quote = 0, ""
    for index in range(at, min(at + 400, len(text))):
        char = text[index]
        if quote:
            if char == quote and text[index - 1] != "\\":
                quote = ""
        elif depth and char in "'\"":
            quote = char
        elif char in "([{":
            depth += 1
            if depth > 12:
                return 0
        elif depth:
            if char in ")]}":
                depth -= 1
        elif not (char.isalnum() or char == "_" or (char == "." and text[index + 1 : index + 2].isalpha())):
            return index
    return len(text) if not depth and len(text) <= at + 400 else 0
