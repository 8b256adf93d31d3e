"""Diffs and test output as lines, each with a kind for the page to colour. The text itself is left as it is."""

import re
from dataclasses import dataclass, field

_MOST_LINES = 1500
_LONGEST_LINE = 2000
_HUNK = re.compile(r"@@ -([0-9]{1,9})(?:,[0-9]+)? \+([0-9]{1,9})")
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


@dataclass
class File:
    path: str
    added: int = 0
    removed: int = 0
    left_out: int = 0
    rows: list[Row] = field(default_factory=list[Row])


def diff(text: str) -> list[File]:
    files: list[File] = []
    old = new = shown = 0
    inside = False  # of a hunk, where "--- x" is a line that was removed
    for line in text.removesuffix("\n").split("\n") if text else ():
        line = _cut(line.removesuffix("\r"))
        if line.startswith("diff --git ") or not files:
            files.append(File(line.rpartition(" b/")[2].removeprefix("diff --git ")))
            inside = False
            continue
        file = files[-1]
        if hunk := _HUNK.match(line):
            row, old, new, inside = Row("hunk", line), int(hunk[1]), int(hunk[2]), True
        elif not inside:
            if line.startswith(("index ", "--- ", "+++ ", "new file mode 100644")):
                continue
            row = Row("hunk", line)
        elif line.startswith("+"):
            row, new, file.added = Row("add", line, None, new), new + 1, file.added + 1
        elif line.startswith("-"):
            row, old, file.removed = Row("del", line, old), old + 1, file.removed + 1
        elif line.startswith("\\"):
            row = Row("hunk", line)
        else:
            row, old, new = Row("same", line, old, new), old + 1, new + 1
        if (shown := shown + 1) <= _MOST_LINES:
            file.rows.append(row)
        else:
            file.left_out += 1
    return files


def output(text: str) -> list[Row]:
    lines = [_cut(line) for line in re.split(r"\r?\n", _COLOURS.sub("", text).strip("\r\n"))[-_MOST_LINES:]]
    return [Row(next((kind for kind, start in _KINDS if start.match(line[:200])), "same"), line) for line in lines]


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}… ({len(line):,} characters in all)"
