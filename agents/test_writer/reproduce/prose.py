"""Takes the quotes and the code out of a sentence or a comment."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from ...code.codebase import parse
from . import words as english
from .document import straighten
from .literals import NOT_LITERAL, expression, has_ellipsis, literal
from .steps import Quote
from .syntax import IMPORTS, has_call
from .tokens import Token, sentences
from .tracebacks import error_in
from .words import Role, Verdict

_BARE_WORDS = 8
_PREDICATES = {"to", "should", "shouldn't", "is", "was", "does", "not", "works"} | english.GIVES


@dataclass(frozen=True)
class Sentence:
    words: list[str]
    quotes: list[tuple[Quote, str]]  # each with the code that it is said of, if the sentence has some
    code: list[str]
    role: Role  # of what follows it
    release: tuple[int, ...]
    wants_success: bool

    @property
    def verdict(self) -> Verdict:
        return english.verdict(self.words)

    @property
    def first_verdict(self) -> Verdict:
        return english.verdict(list(takewhile(lambda word: word != "but", self.words)))

    @property
    def announces(self) -> bool:
        return ":" in self.words[-3:]


def read(text: str, role: Role = "neutral", *, is_comment: bool = False) -> Iterator[Sentence]:
    """`role` is that of the section: under "Expected", "it returns 5" is a wish."""
    for tokens in sentences(text):
        yield _sentence(text, tokens[:300], role, is_comment=is_comment)


def _sentence(text: str, tokens: list[Token], role: Role, *, is_comment: bool) -> Sentence:
    words = english.words_of(tokens)
    quotes: list[tuple[Quote, str]] = []
    code: list[str] = []
    release: tuple[int, ...] = ()
    for at, token in enumerate(tokens):
        cue = english.cue_at(words, at, role)
        is_result = cue.is_result or (is_comment and at == 0)
        following = words[at + 1] if at + 1 < len(words) else "."
        base = Quote(text=token.text, role=cue.role, is_hedged=cue.is_hedged, is_input=not is_result, release=release)
        base = replace(base, is_of_the_call=cue.is_of_the_call)
        about = code[-1] if code else ""
        is_label = at == 0 and following == "," and not is_comment
        if (named := _release(token.text)) and (is_label or not is_result or len(named) == 3):
            release = named
        elif error := _error(token, tokens[at + 1 :], text):
            # "Should not raise X" was seen; "does not raise X" and "no X is raised" say what is missed, or is not.
            own: Role = "seen" if cue.is_denied or cue.role == "neutral" else cue.role
            if cue.is_denied and english.role_after(words[:at], role) != "wanted" and not _has_wish(words[:at]):
                own = "wanted" if english.ERRORS.intersection(words[max(at - 3, 0) : at]) else own
            quotes.append((replace(base, form="error", text=error[0], message=error[1], role=own), about))
        elif token.is_span:
            is_code = _is_code(token.text)
            is_said_to_come_out = is_result and (bool(code) or words[at - 1] in english.GIVES)
            if is_code and (following in _PREDICATES or not is_said_to_come_out):
                code.append(token.text)
            if not (is_code and following in _PREDICATES):
                is_unit = token.text[-1:].isdigit() and following.isalpha() and following not in english.LINKS
                unit = following if is_unit and following not in ("and", "where", "for", "in", "here") else ""
                quotes.append((replace(base, unit=unit), about))
        if is_result and (bare := _bare(text, tokens[at:], words[at:])):
            quotes.append((replace(base, form="bare", text=bare), about))
    wants_error, wants_success = _wish_about_errors(words, role)
    if wants_error and not any(quote.form == "error" and quote.role == "wanted" for quote, _ in quotes):
        is_hedged = bool({"or", "either", "maybe", "perhaps"}.intersection(words))
        quotes.append((Quote(text="", form="error", role="wanted", is_hedged=is_hedged), code[-1] if code else ""))
    if "either" in words:
        quotes = [(replace(quote, is_hedged=True), about) for quote, about in quotes]
    wants_success = wants_success or (bool(release) and "works" in words)
    only = code[0] if len(code) == 1 else ""
    quotes = [(quote, "" if quote.text == only else about or only) for quote, about in quotes]
    return Sentence(words, quotes, code, english.cue_at([*words, ""], len(words), role).role, release, wants_success)


def _has_wish(words: list[str]) -> bool:
    return not english.WISH.isdisjoint(words) or "shouldn't" in words


def _wish_about_errors(words: list[str], role: Role) -> tuple[bool, bool]:
    """Whether the sentence asks for an error, and whether it asks for there to be none."""
    wants_error = False
    wants_success = bool({"previously", "worked", "regression"}.intersection(words))
    for at, word in enumerate(words):
        if word not in english.ERRORS and word not in english.SUCCESS:
            continue
        cue = english.cue_at(words, at, role)
        is_forbidden = cue.is_denied and _has_wish(words[max(at - 5, 0) : at])
        is_told = word in english.GIVES and english.role_after(words[: at + 1], role) == "seen"  # "expected 2, raises"
        if (cue.role != "wanted" or is_told) and not is_forbidden:
            continue
        if (word in english.ERRORS) != cue.is_denied:
            wants_error = wants_error or word != "return"
        else:
            wants_success = True
    return wants_error, wants_success


def _release(text: str) -> tuple[int, ...]:
    parts = text.lower().rpartition("=")[2].removeprefix("v").removesuffix(".x").split(".")
    if len(parts) > 1 and all(part.isdecimal() and len(part) < 5 for part in parts):
        return tuple(map(int, parts))
    return ()


def _error(token: Token, rest: list[Token], text: str) -> tuple[str, str] | None:
    """The class and the message of an exception that begins here."""
    found = error_in(token.text.strip("'\"")) if token.is_span else None
    if found is None:
        return None
    if not found.message and len(rest) > 1 and rest[0].word == ":" and rest[0].start == token.end:
        return found.type, text[rest[1].start : rest[-1].end].partition("\n")[0]
    return found.type, found.message


def _is_code(text: str) -> bool:
    """Whether it is worth running. A name alone, or a call with nothing in it, only points at something."""
    tree = parse(text) or parse(straighten(text))
    if tree is None or not tree.body or has_ellipsis(tree) or literal(text) is not NOT_LITERAL:
        return False
    node = tree.body[0]
    if isinstance(node, ast.Expr):
        return has_call(tree) or isinstance(node.value, ast.Attribute | ast.Subscript | ast.BinOp)
    return has_call(tree) or isinstance(node, IMPORTS) or " = " in text


def _bare(text: str, tokens: list[Token], words: list[str]) -> str:
    """The unmarked rest of a clause, as in "it should be 2 days ago"."""
    if words[0] in english.LINKS or words[0] in english.FILLERS - {"a", "an"}:
        return ""
    end = len(tokens)
    for at, token in enumerate(tokens[1:], start=1):
        is_spaced = at + 1 == len(tokens) or tokens[at + 1].start > token.end
        if words[at] in ("but", "versus", "instead", "when") or (token.word in (",", ".", "!", ";") and is_spaced):
            end = at
            break
    written = text[tokens[0].start : tokens[end - 1].end]
    is_one_span = end == 1 and tokens[0].is_span
    is_words = len(written.split()) <= _BARE_WORDS or expression(written) is not None
    return written if is_words and tokens[0].word not in (".", ",") and not is_one_span and "`" not in written else ""
