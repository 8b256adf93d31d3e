"""A file of any format, as cases and an account of every row that gave none."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....policies.text import decode, encoding_of, suggestion
from ..normalize import one_line
from ..schema import Case
from . import grids, tables, trees
from .columns import key_of, mapping_of
from .markup import Markup
from .options import DOCUMENTS, Hints, container_of, parse_format
from .records import Builder, Record

_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or one with a password",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
}
_SAVE_AGAIN = "Give CSV, Excel (.xlsx), XML, JSON or JSON Lines."


class Origin(Fact):
    file: str
    place: str
    rows: int


class Dropped(Origin):
    reason: str
    detail: str = ""
    summary: str = ""


class Source(Fact):
    path: str
    format: str
    rows: int  # without the header, a title and blank rows; in JSON and XML, a case is a row
    cases: int
    columns: dict[str, str]  # the field of each


class Reading(Fact):
    source: Source
    cases: tuple[Case, ...]
    origins: tuple[Origin, ...]  # of each case
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]


def read(
    path: Path,
    format: str | None = None,
    *,
    mapping: Mapping[str, str] | None = None,
    markup: str | None = None,
    encoding: str | None = None,
    any_type: bool = False,
) -> Reading:
    """Normalises, but keeps duplicates and cases of any length. `mapping` goes from column to field."""
    tool, container = parse_format(format)
    hints = Hints(tool=tool, mapping=mapping_of(mapping or {}), markup=_markup(markup), any_type=any_type)
    notes: list[str] = []
    container, records = _records(path, container, hints, encoding, notes)
    _drop_other_issues(records, hints)
    cases: list[Case] = []
    origins: list[Origin] = []
    dropped: list[Dropped] = []
    converted = 0
    for record in records:
        origin = Origin(file=str(path), place=record.place, rows=len(record.rows))
        if not record.fault and (case := (builder := Builder(record)).case()).summary:
            cases.append(case)
            origins.append(origin)
            converted += builder.had_markup and not record.ours
            continue
        reason, detail = record.fault or ("no summary", "")
        if reason:
            summary = one_line(record.first("summary"))[:100]
            dropped.append(Dropped(**origin.model_dump(), reason=reason, detail=detail, summary=summary))
    if converted:
        notes.append(f"{path}: markup became plain text in {converted} of the cases; `--markup none` keeps it.")
    if linked := sum(isinstance(case.metadata.get("testScript"), dict) and not case.steps for case in cases):
        notes.append(f'{path}: {linked} of the cases have only a link to their steps. Put those under "steps".')
    tool = next((record.tool for record in records if record.tool != "table"), "")
    headers = {id(record.columns): record.columns for record in records}.values()
    source = Source(
        path=str(path),
        format=f"{tool}-{container}" if tool else container,
        rows=sum(len(record.rows) for record in records),
        cases=len(cases),
        columns={column.name: column.field for columns in headers for column in columns},
    )
    return Reading(
        source=source, cases=tuple(cases), origins=tuple(origins), dropped=tuple(dropped), notes=tuple(notes)
    )


def _markup(name: str | None) -> Markup | None:
    known: tuple[Markup, ...] = get_args(Markup)
    if name and name not in known:
        raise BadInput(f"`{name}` is not a kind of markup.", suggestion(name, known))
    return next((markup for markup in known if markup == name), None)


def _records(
    path: Path, container: str, hints: Hints, encoding: str | None, notes: list[str]
) -> tuple[str, list[Record]]:
    name = str(path)
    data = _bytes(path)
    suffix = container_of(path.suffix.lower()[1:])
    if (container or suffix) in DOCUMENTS:
        raise BadInput(f"{name}: Gherkin and Markdown are written, but not read.", _SAVE_AGAIN)
    if kind := next((kind for start, kind in _OTHER_FILES.items() if data.startswith(start)), None):
        raise BadInput(f"{name} is {kind}.", _SAVE_AGAIN)
    if container == "xlsx" or data.startswith(b"PK\x03\x04"):
        return "xlsx", _tabular(grids.from_excel(data, name), name, hints, notes)
    text = _decoded(data, name, encoding, notes)
    if not text.strip():
        raise BadInput(f"{name} is empty.", "Export it again.")
    if re.match(r"\s*<(!doctype html|html|table)\b", text, re.IGNORECASE):
        raise BadInput(f"{name} is a web page.", f"{_SAVE_AGAIN} If Excel opens it, save it from there.")
    container = container or _container(text, suffix)
    if container == "csv":
        return container, _tabular([grids.from_csv(text, name, hints.mapping)], name, hints, notes)
    if container == "xml":
        return container, trees.from_xml(data if not encoding else _undeclared(text), name, hints)
    records = trees.from_json(text, name, hints)
    if records and not any(column.field == "summary" for record in records for column in record.columns):
        raise _no_summary(name, [column.name for column in records[0].columns], hints)
    return container, records


def _undeclared(text: str) -> bytes:
    return re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode()


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error


def _decoded(data: bytes, name: str, encoding: str | None, notes: list[str]) -> str:
    chosen = encoding or encoding_of(data)
    try:
        text = decode(data, chosen)
    except (LookupError, UnicodeError) as error:
        raise BadInput(f"{name} cannot be read as {chosen}: {error}.", "Give another --encoding.") from error
    if chosen is None or text is None:
        raise BadInput(f"{name} is not text.", _SAVE_AGAIN)
    if not encoding and not chosen.startswith(("ascii", "utf")):
        notes.append(f"{name} is not UTF-8, so its encoding was guessed. If letters look wrong, give --encoding.")
    return text


def _container(text: str, suffix: str) -> str:
    """By the content, since files get renamed. A title such as `[Shop] Tests` does not make a table JSON."""
    if re.match(r'\s*(\[\s*)*(\{\s*["}]|\]\s*$)', text):
        return "jsonl" if suffix == "jsonl" else "json"
    if re.match(r"\s*<[?!]", text) or (suffix != "csv" and text.lstrip().startswith("<")):
        return "xml"
    return suffix if suffix in ("json", "jsonl", "xml") and not re.match(r"\W*sep=|[^{[\n]*[,;\t]", text) else "csv"


def _tabular(sheets: list[grids.Grid], name: str, hints: Hints, notes: list[str]) -> list[Record]:
    found = [(grid, *grids.header_in(grid.rows, hints.mapping)) for grid in sheets if grid.rows]
    if not found:
        raise BadInput(f"{name} is empty.", "Export it again.")
    best, header, (has_summary, fields) = max(found, key=lambda one: one[2])
    if not has_summary or (fields == 1 and header and len(best.rows[0][1]) > 1 and any(best.rows[0][1][1:])):
        names = best.rows[header][1] if fields > 1 else max((cells for _, cells in best.rows[:5]), key=_filled)
        raise _no_summary(name, names, hints)
    records: list[Record] = []
    for grid, header, (has_summary, count) in found:
        if has_summary and count >= min(fields, 2):
            records += tables.records_in(grid, header, hints)
        else:
            notes.append(f"{name}: the sheet {grid.sheet} has no header of cases, and was left out.")
    return records


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _no_summary(name: str, columns: list[str], hints: Hints) -> BadInput:
    shown = ", ".join(f"`{one_line(column)[:40]}`" for column in columns[:20] if column) or "none"
    mapped = "The one given with --map is not there. " if "summary" in hints.mapping.values() else ""
    cause = f"{name} has no column for a case's summary, such as Summary, Name or Title. {mapped}It has: {shown}."
    return BadInput(cause, "Name the column with --map 'COLUMN=summary'.")


def _drop_other_issues(records: list[Record], hints: Hints) -> None:
    """Beside tests, a story is no case. In a file with no issue of the type Test, every issue is one."""
    kinds = [key_of(record.first("kind")) for record in records]
    helpers = ("precondition", "testset", "testplan", "testexecution", "subtestexecution")
    has_tests = any("test" in kind and kind not in helpers for kind in kinds)
    for record, kind in zip(records, kinds, strict=True):
        if not hints.any_type and not record.fault and (kind in helpers or (has_tests and kind and "test" not in kind)):
            record.fault = "not a test", f"its type is {record.first('kind')}; --any-type keeps it"
