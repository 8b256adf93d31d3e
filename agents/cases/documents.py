"""Finds the requirements in a document: its headings are their modules."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .requirement import Requirement, columns_in

_ID = re.compile(
    r"\W*([A-Z][A-Z0-9]*(?:[-_][A-Z][A-Z0-9]*)*[-_.]?\d+(?:[-.]\d+)*)(?:[\]):.]+|\s+[-\u2013\u2014|]|(?=\s+[A-Z]))\s+(\S.*)"
)
_NUMBER = re.compile(r"^\d+(?:\.\d+)*\.?\s+")
_DEMANDS = re.compile(
    r"\b(shall|must|should|can|cannot|may|will|needs? to|ha(?:s|ve) to|required|able to)\b|^as an? .*\bi\b|^given\b",
    re.IGNORECASE,
)
_NON_REQUIREMENT_HEADING = re.compile(
    r"(table of )?contents|intro(duction)?|background|purpose|glossary|definitions|references|open questions|"
    r"(revision|document|change) (history|log)|out of scope|non-goals|motivation",
    re.IGNORECASE,
)
# These may as well be parts of the product, so what they demand counts.
_AMBIGUOUS_HEADING = re.compile(r"authors?|context", re.IGNORECASE)
_NEXT_GHERKIN_STEP = re.compile(r"(when|then|and|but)\b", re.IGNORECASE)
_GENERIC = re.compile(r"((non-)?functional )?requirements|acceptance criteria|user stories|description", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+(?=[A-Z])")
_BULLET = re.compile(r"^([ \t]*)[\u2022\u25e6\u25aa\u2013\uf0b7][ \t]*", re.MULTILINE)


@dataclass(frozen=True)
class _Block:
    headings: tuple[str, ...]
    text: str
    listed: bool  # an item of a list or a row of a table


def requirements_in(markdown: str) -> list[Requirement]:
    """List items, rows, and sentences that have an id or make a demand. Failing those, every line."""
    blocks = [block for block in _blocks(markdown) if not any(map(_NON_REQUIREMENT_HEADING.fullmatch, block.headings))]
    blocks = [
        block
        for block in blocks
        if _DEMANDS.search(block.text) or not any(map(_AMBIGUOUS_HEADING.fullmatch, block.headings))
    ]
    titled = len({block.headings[:1] for block in blocks}) == 1 and any(block.headings[1:] for block in blocks)
    # A file of one sentence a line is a batch, with no prose to leave out.
    batch = not any(
        block.headings or block.listed or _SENTENCE_END.search(block.text.replace("\n", ";")) for block in blocks
    )
    found = [each for block in blocks for each in _of(block, titled, strict=not batch)]
    found = found or [each for block in blocks for each in _of(block, titled, strict=False)]
    return list(dict.fromkeys(found))


def _of(block: _Block, titled: bool, *, strict: bool) -> list[Requirement]:
    headings = block.headings[1:] if titled else block.headings
    owner = next(filter(None, map(_ID.fullmatch, reversed(headings))), None)
    module = " / ".join(name for name in headings if not (_GENERIC.fullmatch(name) or _ID.fullmatch(name)))
    passages = [" ".join(block.text.split())] if block.listed else _passages(block.text)
    sentences = [text for passage in passages for text in _SENTENCE_END.split(passage)]
    # A sentence a line is a list without bullets.
    taken = not strict or owner or block.listed or 1 < len(passages) == len(sentences)
    found: list[Requirement] = []
    for passage in passages:
        named = _ID.fullmatch(passage)
        if named:
            texts = [named[2]]
        elif block.listed:
            texts = [passage]
        else:
            texts = _SENTENCE_END.split(passage)
        for text in texts:
            if not re.search(r"[^\W\d]", text) or text.endswith(":"):
                continue
            if taken or named or _DEMANDS.search(text):
                summary, *rest = _SENTENCE_END.split(text, maxsplit=1)
                source = named or owner
                found.append(
                    Requirement(id=source[1] if source else "", module=module, summary=summary, detail="".join(rest))
                )
            elif found:
                found[-1] = found[-1].model_copy(update={"detail": f"{found[-1].detail} {text}".strip()})
    return found


def _passages(paragraph: str) -> list[str]:
    """Joins lines that were only wrapped, and those of one Given, When, Then."""
    passages: list[str] = []
    last = ""
    for line in map(str.strip, paragraph.split("\n")):
        follows_on = line[:1].islower() and not paragraph.lstrip()[:1].islower()
        wrapped = follows_on or (len(last) > 70 and not last.endswith((".", "!", "?", ":")))
        wrapped = wrapped or (passages and passages[-1].lower().startswith("given ") and _NEXT_GHERKIN_STEP.match(line))
        if passages and wrapped and not _ID.fullmatch(line):
            passages[-1] += f" {line}"
        else:
            passages.append(line)
        last = line
    return passages


def _blocks(markdown: str) -> Iterator[_Block]:
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(_plain(markdown))
    headings: dict[str, str] = {}
    leads: list[str] = []  # for each open list, the words that its items complete, as in "A user can:"
    header: list[str] = []
    cells: list[str] = []
    last = ""
    for before, token in itertools.pairwise(tokens):
        if before.type in ("bullet_list_open", "ordered_list_open"):
            leads.append(_lead(last))
        if token.type in ("bullet_list_close", "ordered_list_close"):
            leads.pop()
        text = _text(token)
        place = tuple(headings.values())
        if before.type == "heading_open":
            headings = {tag: name for tag, name in headings.items() if tag < before.tag}
            headings[before.tag], last = _NUMBER.sub("", text), ""
        elif before.type in ("th_open", "td_open"):
            cells.append(text)
        elif token.type == "tr_close":
            if before.type == "th_close":
                header = cells
            else:
                yield _Block(place, _row(header, cells), listed=True)
            cells = []
        elif before.type == "paragraph_open":
            last = re.sub(r"^\[[ xX]\]\s*", "", text)
            yield _Block(place, f"{leads[-1]} {last}".strip() if leads else last, listed=bool(leads))


def _lead(text: str) -> str:
    sentence = _SENTENCE_END.split(text)[-1]
    if not (sentence.endswith(":") and _DEMANDS.search(sentence)):
        return ""
    return sentence[:-1] if _DEMANDS.search(sentence[-20:]) else sentence


def _row(header: list[str], cells: list[str]) -> str:
    column = columns_in(header).get("summary")
    text = max(cells, key=len) if column is None else cells[column]
    return f"{cells[0]}: {text}" if text and text != cells[0] and _ID.fullmatch(f"{cells[0]}: x") else text


def _plain(markdown: str) -> str:
    markdown = re.sub(r"\A---\n.*?\n---\n|<!--.*?-->", "", markdown.replace("\u00a0", " "), flags=re.DOTALL)
    return _BULLET.sub(r"\1- ", markdown)


def _text(token: Token) -> str:
    text = ""
    for part in token.children or ():
        if part.type in ("softbreak", "hardbreak"):
            text += "\n"
        elif part.type in ("text", "code_inline"):
            text += part.content
    return text
