"""Rows into records: the header, and which rows belong to one case."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..normalize import one_line
from .columns import STEP_FIELDS, Column, columns_of, key_of, marked, tool_of
from .grids import Grid
from .markup import Markup, plain, text_of
from .options import Hints, usual_markup
from .records import Record

GUARDED = re.compile(r"'+[=+@-]")
_QUOTATION = re.compile(r"'[^']*'(?!\w)")
_FOOTER = re.compile(
    r"(generated|exported|printed) (at|on|by|from)\b.*\d|totals?:? *\d*$|\d+ (rows|records|issues|test cases)$|"
    r"page \d+( ?(of|/) ?\d+)?$|(?-i:(Generated|Exported|Printed) (by|from):?( [A-Z]\S*)+$)",
    re.IGNORECASE,
)
_ONE_A_CASE = ("module", "description", "preconditions", "priority")
_A_STEP = (*STEP_FIELDS, "steps")


def records_in(grid: Grid, header: int, hints: Hints) -> list[Record]:
    names = [one_line(name) for name in grid.rows[header][1]]
    rows = grid.rows[header + 1 :]
    width = max([len(names), *(len(cells) for _, cells in rows)])
    labelled = [name or f"Column {at}" for at, name in enumerate([*names, *[""] * (width - len(names))], start=1)]
    padded = [cells + [""] * (width - len(cells)) for _, cells in rows]
    table = _Table(columns_of(labelled, hints.mapping), hints, padded)
    keys = set(map(key_of, names))
    for number, cells in rows:
        filled = [cell for cell in cells if cell]
        row = [_unguarded(cell, ours=table.ours) for cell in cells] + [""] * (width - len(cells))
        place = grid.place(number)
        if len(filled) * 2 > len(keys) and all(key_of(cell) in keys for cell in filled) and not table.is_case(row):
            table.drop(place, row, "repeated header", "")
        elif not table.ours and table.is_footer(row, filled):
            table.drop(place, row, "not a case", filled[0])
        else:
            record = table.add(place, row)
            if not grid.sheet and any(cells[len(names) :]):  # a separator in a cell without quotes shifts the rest
                record.fault = "more cells than the header", f"{place} has {len(cells)}, and the header {len(names)}"
    return table.finished()


def _unguarded(cell: str, *, ours: bool) -> str:
    """Without the apostrophe that keeps a spreadsheet from seeing a formula. `'+' adds a row` has none."""
    return cell[1:] if GUARDED.match(cell) and (ours or not _QUOTATION.match(cell)) else cell


class _Table:
    def __init__(self, columns: list[Column], hints: Hints, rows: list[list[str]]) -> None:
        self.ours = marked(columns) is not None
        self._columns = columns
        self._tool = hints.tool or tool_of(columns)
        usual = usual_markup(self._tool)
        exact: Markup = "none" if self._tool == "table" else "html"
        if usual == "wiki":
            exact = "wiki"
        self._markup: Markup = hints.markup_or(exact if self.ours else usual)
        self._records: list[Record] = []
        self._dropped: list[Record] = []
        self._named: dict[tuple[int, str], Record] = {}
        self._places: dict[str, list[int]] = {}
        for column in columns:
            self._places.setdefault(column.field, []).append(column.at)
        # Some exports repeat the case's cells on each row. In one that leaves them blank, a summary starts a case.
        blank = any(any(self._get(row, *_A_STEP)) and not any(self._get(row, "summary")) for row in rows)
        self._repeats = not self.ours and not blank

    def _get(self, row: list[str], *fields: str) -> list[str]:
        return [row[at] for name in fields for at in self._places.get(name, ())]

    def _new(self, place: str, row: list[str]) -> Record:
        return Record(place, self._columns, [row], self._tool, self._markup, tabular=True, packed=False)

    def is_case(self, row: list[str]) -> bool:
        """Its cells may all be names of columns, but the summary's own is not among them."""
        return self._columns[self._places["summary"][0]].key not in map(key_of, row)

    def is_footer(self, row: list[str], filled: list[str]) -> bool:
        alone = all(cell.isdigit() for cell in filled[1:]) and not any(self._get(row, *_A_STEP))
        return alone and bool(self._records) and bool(_FOOTER.match(filled[0]))

    def drop(self, place: str, row: list[str], reason: str, detail: str) -> None:
        self._dropped.append(replace(self._new(place, row), fault=(reason, detail)))

    def add(self, place: str, row: list[str]) -> Record:
        ids = [(at, row[at]) for at in self._places.get("id", ()) if row[at]]
        if record := self._continued(row, ids):
            record.rows.append(row)
            return record
        record = self._new(place, row)
        self._records.append(record)
        self._named |= dict.fromkeys(ids, record)
        return record

    def _continued(self, row: list[str], ids: list[tuple[int, str]]) -> Record | None:
        """The case of which this row is a further step."""
        if ids:
            record = self._named.get(ids[0])
        elif self._records:
            record = self._records[-1]
        else:
            return None
        if record is None:
            return None
        head = record.rows[0]
        summary = self._get(row, "summary")
        pairs = zip(self._get(row, *_ONE_A_CASE), self._get(head, *_ONE_A_CASE), strict=True)
        agrees = all(not new or new == old for new, old in pairs)
        has_step = any(self._get(row, *_A_STEP))
        if not any(summary):
            return record if ids or (agrees and any(self._get(row, *_A_STEP, "labels"))) else None
        if not self._repeats or not has_step or not agrees or self._get(head, "summary") != summary:
            return None
        numbers = [*self._get(record.rows[-1], "step-number"), *self._get(row, "step-number")]
        if len(numbers) == 2 and all(number.isdecimal() for number in numbers):
            return record if int(numbers[1]) > int(numbers[0]) else None
        whole = any(self._get(row, "steps")) and (not ids or "\n" in "".join(self._get(row, "steps")))
        nameless = not ids and (self._tool != "table" or any(self._get(head, "id")))
        return None if whole or nameless or record is not self._records[-1] else record

    def finished(self) -> list[Record]:
        records = [copy for record in self._records for copy in self._copies(record)]
        packed = not self.ours and all(len(record.rows) == 1 for record in records)
        for record in records:  # TestRail mixes templates in one file, and only its stepwise one has rows
            record.packed = packed or (not self.ours and len(record.rows) == 1 and self._is_script(record))
        self._link_preconditions(records)
        return records + self._dropped

    def _is_script(self, record: Record) -> bool:
        return "action" in self._places and not record.filled("action")

    def _copies(self, record: Record) -> Iterator[Record]:
        """A case pasted twice in a row is two cases, one of them a duplicate, and not one of twice the steps."""
        rows = record.rows
        said: list[list[list[str]]] = []
        for row in rows:
            cells = self._get(row, "summary", "step-number", *_A_STEP)
            said.append([cell.casefold().split() for cell in cells])
        sizes = (size for size in range(1, len(rows)) if len(rows) % size == 0 and said[size] == said[0])
        size = next((size for size in sizes if said == said[:size] * (len(rows) // size)), len(rows))
        return (replace(record, rows=rows[at : at + size]) for at in range(0, len(rows), size))

    def _link_preconditions(self, records: list[Record]) -> None:
        """In Xray a precondition is an issue, and a test lists the ids of those that it needs."""
        named: dict[str, Record] = {}
        for record in records:
            if key_of(record.first("kind")) == "precondition":
                for name in filter(None, self._get(record.rows[0], "id")):
                    named[name] = record
        if not named:
            return
        for record in records:
            names: list[str] = []
            for cell in self._get(record.rows[0], "preconditions"):
                names += [name.strip() for name in re.split("[;,]", cell)]
            if not any(name in named for name in names):
                continue
            texts: list[str] = []
            for name in names:
                if name in named:
                    texts.append(self._precondition(named[name]))
                    named[name].fault = "", ""  # part of its tests, and so not dropped
                elif name:
                    texts.append(name)
            record.preconditions = "\n".join(texts)

    def _precondition(self, record: Record) -> str:
        stated = [column for column in self._columns if column.key == "preconditionspecification"]
        cells: list[str] = []
        for column in (*stated, *record.filled("description")):
            cells += record.values(column)[:1]
        text = text_of(cells, self._markup)
        if self.ours:
            return text
        title = plain(record.first("summary"), "none" if self._markup == "none" else "auto")
        return text if text.startswith(title) else f"{title}\n{text}".strip()
