"""Cuts prose into sentences of words and spans. A span is code or a value, whether or not anyone marked it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .document import straighten
from .literals import NOT_LITERAL, expression, literal
from .tracebacks import is_error_name

_TOKEN = re.compile(
    r"(?P<ticks>`{1,3})(?P<code>[^`]{1,600})(?P=ticks)|\{\{(?P<jira>[^\n]{1,300}?)\}\}"
    r"|<code>(?P<tag>[^\n]{1,300}?)</code>"
    r"|https?://\S+"
    r"|(?<!\w)(?P<quoted>[bu]?'[^'\n]{0,300}'|[bu]?\"[^\"\n]{0,300}\")(?!\w)"
    r"|(?<![\w#])(?P<number>-?\d{1,60}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?)(?![\w%]|[.,:/-]\d)"
    r"|[-=]{1,2}>|==|\w+(?:[.'/:-]\w+)*|\S|\n"
)
_EMPTY = {"list": "[]", "string": "''", "str": "''", "dict": "{}", "dictionary": "{}", "tuple": "()", "set": "set()"}
_MOST_CHARS = 20_000


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int
    is_span: bool = False

    @property
    def word(self) -> str:
        return "" if self.is_span else self.text.lower()


def sentences(text: str) -> Iterator[list[Token]]:
    tokens = list(_tokens(text[:_MOST_CHARS]))
    sentence: list[Token] = []
    for at, token in enumerate(tokens):
        if token.word != "\n":
            sentence.append(token)
        following = tokens[at + 1] if at + 1 < len(tokens) else None
        if sentence and (following is None or _ends_sentence(token, sentence, following)):
            yield sentence
            sentence = []


def _ends_sentence(token: Token, sentence: list[Token], following: Token) -> bool:
    if token.word == "\n":
        last = sentence[-1]
        is_wrapped = last.word.isalpha() or last.word in (",", ":")
        starts_anew = following.text.istitle() and following.text != "I" and not following.is_span
        return starts_anew or following.word == "*" or (following.is_span and not is_wrapped)
    is_abbreviation = len(sentence) > 1 and sentence[-2].word in ("e.g", "i.e", ".")
    is_spaced = following.start > token.end or following.word == "\n"
    return token.word in (".", "?", "!") and is_spaced and not is_abbreviation


def _tokens(text: str) -> Iterator[Token]:
    plain = "".join(straighten(char) or " " for char in text)  # of the same length, so that offsets hold
    at = 0
    while found := _TOKEN.search(plain, at):
        token = _token(found, text, plain)
        at = token.end
        yield token


def _token(found: re.Match[str], text: str, plain: str) -> Token:
    start, end = found.span()
    for group in ("code", "jira", "tag"):
        if found[group]:
            return Token(text[slice(*found.span(group))].strip().removeprefix(">>> "), start, end, is_span=True)
    word = found[0]
    if found["quoted"] or found["number"] or word in ("True", "False", "None"):
        return Token(word, start, end, is_span=True)
    is_call = plain.startswith("(", end) and not plain.startswith("(s)", end) and word[0].isidentifier()
    if is_call or word in ("[", "{", "("):
        whole = plain[start : _chain_end(plain, end if is_call else start)]
        is_value = literal(whole) is not NOT_LITERAL and (word != "(" or "," in whole)
        if expression(whole) if is_call else is_value:
            return Token(whole, start, start + len(whole), is_span=True)
    if word.lower() == "empty" and (noun := _TOKEN.search(plain, end)) and noun[0] in _EMPTY:
        return Token(_EMPTY[noun[0]], start, noun.end(), is_span=True)
    return Token(word, start, end, is_span=is_error_name(word))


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
