"""Atlassian Document Format as Markdown. Code comes out exactly, in fences at the margin, wherever it stood."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from .markup import fenced, inline, row
from .values import items, table, words

_LISTS = ("bulletList", "orderedList", "taskList", "decisionList")
_INLINE = ("text", "hardBreak", "mention", "status", "emoji", "date", "inlineCard", "mediaInline", "placeholder")
Block = tuple[str, bool]  # its text, and whether it is code


def from_adf(document: dict[str, Any]) -> str:
    return "\n\n".join(text for text, _ in _blocks(document) if text.strip())


def _blocks(node: dict[str, Any]) -> Iterator[Block]:
    kind = node.get("type")
    about = table(node.get("attrs"))
    children = _children(node)
    if kind == "codeBlock":
        yield fenced("".join(map(_plain, children)), words(about.get("language"))), True
    elif kind == "heading":
        level = str(about.get("level"))[:1]
        depth = int(level) if "1" <= level <= "6" else 2
        yield f"{'#' * depth} {_line(children)}", False
    elif kind == "rule":
        yield "---", False
    elif kind in _LISTS:
        yield from _list(node)
    elif kind == "table":
        yield from _table(children)
    elif kind in ("blockCard", "embedCard"):
        yield words(about.get("url")), False
    elif kind == "paragraph" and _is_listing(children):
        yield fenced("".join(map(_plain, children))), True
    elif children and all(child.get("type") in _INLINE for child in children):
        yield _line(children), False
    else:  # panels, quotations, columns, and whatever Jira adds: their content counts
        if title := words(about.get("title")):
            yield f"**{title}**", False
        for child in children:
            for text, is_code in _blocks(child):
                if kind == "blockquote" and not is_code:
                    text = "\n".join(f"> {line}" for line in text.split("\n"))
                yield text, is_code


def _list(node: dict[str, Any]) -> Iterator[Block]:
    start = table(node.get("attrs")).get("order")
    parts: list[Block] = []
    for number, item in enumerate(_children(node), start=start if isinstance(start, int) else 1):
        box = {"DONE": "[x] ", "TODO": "[ ] "}.get(words(table(item.get("attrs")).get("state")), "")
        marker = f"{number}. " if node.get("type") == "orderedList" else "- "
        indent = " " * len(marker)
        lead = indent if item.get("type") in _LISTS else marker + box
        for text, is_code in _blocks(item):
            if not is_code:
                text = lead + text.replace("\n", "\n" + indent)
            parts.append((text, is_code))
            lead = indent
    for is_code, run in groupby(parts, key=lambda part: part[1]):
        yield ("\n\n" if is_code else "\n").join(text for text, _ in run), is_code


def _table(rows: list[dict[str, Any]]) -> Iterator[Block]:
    cells = [_cells(one) for one in rows]
    if not any(map(_holds_code, cells)):
        lines: list[str] = []
        for number, one in enumerate(cells):
            lines.append(row([_joined(cell) for cell in one], first=number == 0))
        yield "\n".join(lines), False
        return
    # No Markdown cell can hold a block of code, so each cell stands alone, under its column's name.
    headed = len(rows) > 1 and all(cell.get("type") == "tableHeader" for cell in _children(rows[0]))
    names: list[str] = []
    if headed:
        names = [_joined(cell).strip("*") for cell in cells.pop(0)]
    for one in cells:
        for index, cell in enumerate(one):
            if index < len(names) and names[index]:
                yield f"**{names[index]}**", False
            yield from cell


def _cells(table_row: dict[str, Any]) -> list[list[Block]]:
    return [list(_blocks(cell)) for cell in _children(table_row)]


def _holds_code(cells: list[list[Block]]) -> bool:
    return any(is_code for cell in cells for _, is_code in cell)


def _joined(cell: list[Block]) -> str:
    return " ".join(text for text, _ in cell)


def _is_listing(children: list[dict[str, Any]]) -> bool:
    """Several lines that someone has marked as inline code."""
    texts = [child for child in children if child.get("type") != "hardBreak"]
    return 1 < len(texts) < len(children) and all("code" in _marks(child) for child in texts)


def _line(children: list[dict[str, Any]]) -> str:
    parts: list[str] = []
    for marks, run in groupby(children, key=_marks):
        text = "".join(map(_plain, run))
        core = shown = text.strip()
        if "code" in marks:
            shown = inline(core)
        for name, sign in (("strong", "**"), ("em", "*"), ("strike", "~~")):
            if name in marks:
                shown = f"{sign}{shown}{sign}"
        address = words(marks.get("link", {}).get("href"))
        # Jira turns a name such as `setup.py` into a link to itself.
        if address and not address.rstrip("/").endswith(core.rstrip("/")):
            shown = f"[{shown}]({address})"
        parts.append(text.replace(core, shown, 1) if core else text)
    return "".join(parts)


def _plain(node: dict[str, Any]) -> str:
    about = table(node.get("attrs"))
    if node.get("type") == "hardBreak":
        return "\n"
    if node.get("type") == "date":
        with suppress(ValueError, TypeError, OverflowError, OSError):
            return f"{datetime.fromtimestamp(int(about.get('timestamp', '')) / 1000, UTC):%Y-%m-%d}"
    return words(node.get("text")) or words(about.get("text") or about.get("shortName") or about.get("url"))


def _marks(node: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {words(mark.get("type")): table(mark.get("attrs")) for mark in map(table, items(node.get("marks")))}


def _children(node: dict[str, Any]) -> list[dict[str, Any]]:
    return [table(child) for child in items(node.get("content"))]
