"""Diffs and test output as lines, each with a kind for the page to colour. The text itself is left as it is."""

import re
from dataclasses import dataclass

from ...policies import diffs

_MOST_LINES = 1500
_LONGEST_LINE = 2000
_ROW_KINDS = {"+": "add", "-": "del", " ": "same"}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_KINDS = (
    ("bad", re.compile(r"E {2,}|E$|FAILED|ERROR|\w*(?:Error|Exception)\b|.*\b[0-9]+ (?:failed|errors?)\b")),
    ("good", re.compile(r"PASSED|.*\b[0-9]+ passed\b")),
    ("mark", re.compile(r"> {2,}")),
)


@dataclass(frozen=True)
class Row:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class File:
    path: str
    added: int
    removed: int
    left_out: int
    rows: list[Row]


def diff(text: str) -> list[File]:
    files: list[File] = []
    room = _MOST_LINES
    for file in diffs.files(text):
        rows = _rows(file)
        kinds = [row.kind for row in rows]
        shown = rows[:room]
        room -= len(shown)
        files.append(File(_cut(file.path), kinds.count("add"), kinds.count("del"), len(rows) - len(shown), shown))
    return files


def _rows(file: diffs.FileDiff) -> list[Row]:
    rows = [Row("hunk", _cut(note)) for note in file.notes]
    try:
        hunks = file.hunks()
    except ValueError:  # a long diff is cut, and a secret may have been taken out; then lines have no numbers
        return rows + [_row(line) for line in file.body.removesuffix("\n").split("\n")]
    for hunk in hunks:
        heading = str(hunk).partition("\n")[0]
        rows.append(_row(heading))
        rows += [_row(str(line), line.source_line_no, line.target_line_no) for line in hunk]
    return rows


def _row(line: str, old: int | None = None, new: int | None = None) -> Row:
    text = line.removesuffix("\n").removesuffix("\r")
    return Row(_ROW_KINDS.get(line[:1], "hunk"), _cut(text), old, new)


def output(text: str) -> list[Row]:
    lines = [_cut(line) for line in re.split(r"\r?\n", _COLOURS.sub("", text).strip("\r\n"))[-_MOST_LINES:]]
    return [Row(_kind_of(line), line) for line in lines]


def _kind_of(line: str) -> str:
    for kind, start in _KINDS:
        if start.match(line[:200]):
            return kind
    return "same"


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}… ({len(line):,} characters in all)"
