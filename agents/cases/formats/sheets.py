"""A table as CSV or Excel, in which no cell is a formula."""

import csv
import io
import re

from ....policies.errors import BadInput
from .tables import GUARDED

_FORMULA = re.compile(r"'*[=+@-]")
_LONGEST_CELL = 32_767


def to_csv(rows: list[list[str]], separator: str = ",") -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator)
    for row in rows:
        writer.writerow(map(_without_formula, row))
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel reads another encoding


def _without_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def to_excel(rows: list[list[str]], title: str) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    texts = [list(map(_escaped, row)) for row in rows]
    for number, row in enumerate(texts, start=1):
        for name, text in zip(rows[0], row, strict=True):
            if len(text) > _LONGEST_CELL:  # openpyxl would cut it without a word
                cause = (
                    f"An Excel cell holds {_LONGEST_CELL:,} characters, and `{name}` in row {number} has {len(text):,}."
                )
                raise BadInput(f"{cause} It starts: {text[:60]}", "Export as CSV, or shorten that case.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"

    def typed(text: str) -> Cell | str | None:
        if not text.startswith(("=", "+", "-", "@", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", "@"  # text now, and still after a person edits it
        return cell

    for row in texts:
        sheet.append([typed(text) for text in row])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def _escaped(text: str) -> str:
    """Excel reads `_x0041_` as `A`; and the reader takes one apostrophe off `'=`."""
    return re.sub(r"_(?=x[\dA-Fa-f]{4}_)", "_x005F_", f"'{text}" if GUARDED.match(text) else text)
