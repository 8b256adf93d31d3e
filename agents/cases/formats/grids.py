"""CSV files and Excel workbooks as rows of text."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice

from ....policies.errors import BadInput
from .columns import columns_of

_SEPARATOR = re.compile(r'\A\s*"?sep=(\\t|[^\n])"?[,;\t ]*\n', re.IGNORECASE)
_EXCEL_ERROR = re.compile(r"#[A-Z/0]+[?!]?")
_TITLE_ROWS = 50
Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Grid:
    rows: list[Row]  # none is blank
    sheet: str = ""

    def place(self, number: int) -> str:
        return f"sheet {self.sheet}, row {number}" if self.sheet else f"line {number}"


def header_in(rows: list[Row], mapping: Mapping[str, str]) -> tuple[int, tuple[bool, int]]:
    """The row most like a header; whether it names a summary, and how many fields."""
    scores: list[tuple[bool, int]] = []
    for _, cells in rows[:_TITLE_ROWS]:
        fields = {column.field for column in columns_of(cells, mapping)} - {"metadata"}
        scores.append(("summary" in fields, len(fields)))
    best = max(scores, default=(False, 0), key=lambda score: (score[1] + score[0], score[0]))
    return scores.index(best) if scores else 0, best


def from_csv(text: str, name: str, mapping: Mapping[str, str]) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if said := _SEPARATOR.match(text):
        separators = [said[1].replace("\\t", "\t")]
        blank_lines = "\n" * said[0].count("\n")  # so that the rows keep their line numbers
        text = blank_lines + text[said.end() :]
    else:
        separators = [",", ";", "\t", "|"]

    def fit(separator: str) -> tuple[int, int]:
        rows = list(islice(_rows(text, separator, name, strict=False), _TITLE_ROWS))
        return sum(header_in(rows, mapping)[1]), max((len(cells) for _, cells in rows[:3]), default=0)

    return Grid(list(_rows(text, max(separators, key=fit), name, strict=True)))


def _rows(text: str, separator: str, name: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        fault = "is never closed" if "end of data" in str(error) else "is not closed at the end of its cell"
        cause = f"{name}: a quotation mark in the row that starts on line {start} {fault}."
        raise BadInput(
            cause, 'Export the file again, or put the cell in quotes and write "" for each one in it.'
        ) from error


def from_excel(data: bytes, name: str) -> list[Grid]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no case
            sheets = _sheets(data, computed=False)
            if any(map(_has_formula, sheets.values())):
                computed = _sheets(data, computed=True)
                sheets = {title: list(map(_filled_in, rows, computed[title])) for title, rows in sheets.items()}
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        cause = f"{name} is not an Excel workbook, or is damaged ({type(error).__name__})."
        raise BadInput(cause, "Save it again as .xlsx or as CSV.") from error
    grids: list[Grid] = []
    for title, rows in sheets.items():
        filled = [(number, cells) for number, cells in enumerate(rows, start=1) if any(cells)]
        grids.append(Grid(filled, title))
    return grids


def _has_formula(rows: list[list[str]]) -> bool:
    return any(cell.startswith("=") for row in rows for cell in row)


def _filled_in(typed: list[str], computed: list[str]) -> list[str]:
    """A formula gives its value. With none, or an error, it was text that happened to start with `=`."""
    cells: list[str] = []
    for cell, value in zip(typed, computed, strict=True):
        has_value = value and not _EXCEL_ERROR.fullmatch(value)
        cells.append(value if has_value else cell)
    return cells


def _sheets(data: bytes, *, computed: bool) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
    sheets: dict[str, list[list[str]]] = {}
    for sheet in book.worksheets:
        getattr(sheet, "reset_dimensions")()  # noqa: B009 - exporters state wrong sizes; the stubs lack this method
        sheets[sheet.title] = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
    book.close()
    return sheets


def _text(value: object) -> str:
    if isinstance(value, str):
        return re.sub(r"_x(00[01][\dA-F]|005F)_", lambda found: chr(int(found[1], 16)), value).strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)
