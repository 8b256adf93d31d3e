"""Reads requirements from a document, a table or an issue."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, cast

from ...policies.errors import BadInput, RedfirstError
from ...policies.text import decode
from ..job import Issue
from .documents import requirements_in
from .formats import grids, html, markup
from .formats.columns import mapping_of
from .hub import heavy
from .requirement import COLUMNS, Requirement, columns_in

LARGEST = 50_000_000  # bytes
SUFFIXES = (".md", ".txt", ".rst", ".html", ".docx", ".pdf", ".csv", ".tsv", ".xlsx", ".json", ".jsonl")
_HEADING = re.compile(r"^(?:#{1,6} |h[1-6]\. |[*_]{1,2}(?!scenario|given)\w[^*_\n]*[*_]{1,2}:?\s*$)", re.I | re.M)
_CRITERIA = re.compile(r"^[#*_h\d. ]*(acceptance criteria|requirements|done when|definition of done)\W*$", re.I | re.M)


def parse(data: bytes, name: str) -> list[Requirement]:
    found = _requirements(data, name, PurePath(name).suffix.lower())
    if not found:
        raise BadInput(f"{name} holds no requirement.", "Give a sentence, a list item or a row for each.")
    return found


def of_issue(issue: Issue) -> list[Requirement]:
    """Its acceptance criteria, if it has any; else the issue is the one requirement."""
    body = issue.text.partition("\n")[2].strip() if issue.title in issue.text.partition("\n")[0] else issue.text
    if heading := _CRITERIA.search(body):
        section = _HEADING.split(body[heading.end() :], maxsplit=1)[0]
        context = f"From the issue: {issue.title}\n{body[: heading.start()].strip()[:4000]}"
        if found := requirements_in(section):
            return [each.model_copy(update={"detail": f"{each.detail}\n{context}".strip()}) for each in found]
    return [Requirement(summary=issue.title, detail=body[:8000])] if issue.title else []


def _requirements(data: bytes, name: str, suffix: str) -> list[Requirement]:
    if data.startswith(b"PK\x03\x04") and b"word/" not in data:
        sheets: list[list[list[str]]] = []
        for grid in grids.from_excel(data, name):
            sheets.append([cells for _, cells in grid.rows])
        return _of_sheets(sheets, name)
    if data.startswith((b"PK\x03\x04", b"%PDF")):
        return requirements_in(_extracted(data, name))
    text = decode(data)
    if text is None:
        raise BadInput(f"{name} is not a kind of file that requirements are read from.", f"Give {', '.join(SUFFIXES)}.")
    if suffix in (".json", ".jsonl") or re.match(r'\s*\[?\s*\{\s*"', text):
        return _of_json(text, name)
    if suffix in (".csv", ".tsv"):
        known = mapping_of(dict.fromkeys(COLUMNS["summary"], "summary"))
        rows = [cells for _, cells in grids.from_csv(text, name, known).rows]
        return _of_sheets([rows], name) if rows else []
    if suffix in (".html", ".htm"):
        text = _of_html(text)
    return requirements_in(text)


def _of_html(text: str) -> str:
    """As Markdown."""
    parts = re.split(r"(<table\b.*?</table>)", text, flags=re.DOTALL | re.IGNORECASE)
    for at, part in enumerate(parts):
        if at % 2:
            rows = re.split(r"<tr\b[^>]*>", part, flags=re.IGNORECASE)[1:]
            cells = (re.split(r"<t[dh]\b[^>]*>", row, flags=re.IGNORECASE)[1:] for row in rows)
            parts[at] = _table([[*map(html.from_html, row)] for row in cells if row])
        else:
            parts[at] = html.from_html(re.sub(r"<h([1-6])[^>]*>", _with_heading_marks, part))
    return "\n\n".join(parts)


def _with_heading_marks(tag: re.Match[str]) -> str:
    return f"{tag[0]}{'#' * int(tag[1])} "


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _table(rows: list[list[str]]) -> str:
    rows = [list(map(_cell, row)) for row in rows]
    if not rows:
        return ""
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["-"] * width, *rows[1:]))


def _extracted(data: bytes, name: str) -> str:
    try:
        if data.startswith(b"%PDF"):
            return "\n\n".join(page.extract_text() for page in heavy("pypdf").PdfReader(io.BytesIO(data)).pages)
        return "\n\n".join(_word_blocks(heavy("docx").Document(io.BytesIO(data))))
    except RedfirstError:
        raise
    except Exception as error:  # neither library has one error for a damaged file
        cause = f"{name} is damaged, or has a password ({type(error).__name__})."
        raise BadInput(cause, "Save it again, or as text.") from error


def _word_blocks(document: Any) -> Iterator[str]:
    """As Markdown."""
    for block in document.iter_inner_content():
        if hasattr(block, "rows"):
            rows: list[list[str]] = []
            for row in block.rows:
                rows.append([cell.text for cell in row.cells])
            yield _table(rows)
        elif level := re.fullmatch(r"Heading ([1-5])|Title", block.style.name or ""):
            yield f"{'#' * (int(level[1] or 0) + 1)} {block.text}"
        elif "List" in (block.style.name or "") or block._p.xpath("./w:pPr/w:numPr"):
            yield f"- {block.text}"
        else:
            yield block.text


def _of_json(text: str, name: str) -> list[Requirement]:
    try:
        try:
            value: Any = json.loads(text)
        except ValueError:
            value = [json.loads(line) for line in text.split("\n") if line.strip()]
    except ValueError as error:
        raise BadInput(f"{name} is not JSON or JSON Lines: {error}.", "Mend that place.") from error
    if isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        value = fields.get("requirements") or fields.get("issues") or [fields]
    found: list[Requirement] = []
    for item in cast("list[Any]", value) if isinstance(value, list) else [value]:
        fields = cast("dict[str, Any]", item) if isinstance(item, dict) else {"requirement": item}
        if isinstance(fields.get("fields"), dict):  # an issue of Jira's API
            fields = {"key": fields.get("key"), **fields["fields"]}
        found += _of_sheets([[list(fields), [markup.text_of(each) for each in fields.values()]]], name)
    return found


def _of_sheets(sheets: Sequence[Sequence[Sequence[str]]], name: str) -> list[Requirement]:
    found: list[Requirement] = []
    headed = False
    for rows in sheets:
        columns = [columns_in(row) for row in rows[:50]]
        top = max(range(len(columns)), key=lambda at: ("summary" in columns[at], len(columns[at])), default=0)
        if not columns or "summary" not in columns[top]:
            continue
        headed = True
        for row in rows[top + 1 :]:
            if columns_in(row) == columns[top]:  # the header, repeated
                continue
            cells: dict[str, str] = {}
            for field, at in columns[top].items():
                if at < len(row):
                    cells[field] = html.from_html(row[at]) if html.is_html(row[at]) else row[at]
            if summary := " ".join(cells.pop("summary", "").split()):
                detail = f"{cells.pop('detail', '')}\n{cells.pop('criteria', '')}".strip()
                found.append(Requirement(summary=summary, detail=detail, **cells))
    if not headed:
        remedy = "Call it Requirement or Summary; ID, Module and Description are read too."
        raise BadInput(f"{name} has no column of requirements.", remedy)
    return found
