"""Reads the diffs that git writes. A patch that a user brings is left to `git apply`."""

import re
from dataclasses import dataclass

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

_START_OF_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_ROUTINE_HEADERS = ("index ", "--- ", "+++ ", "new file mode 100644")
# unidiff raises on some legal paths, such as "a b/c.py", so it is given the hunks under a fixed name.
_FIXED_HEADER = "--- file\n+++ file\n"


@dataclass(frozen=True)
class FileDiff:
    path: str
    notes: tuple[str, ...]  # what else the header says, such as a new mode or that the file is binary
    body: str

    def hunks(self) -> list[Hunk]:
        """Raises ValueError if the diff was cut short or edited."""
        try:
            return [hunk for file in PatchSet(_FIXED_HEADER + self.body) for hunk in file]
        except UnidiffParseError as error:
            raise ValueError(f"The diff of {self.path} is incomplete: {error}") from error


def files(diff: str) -> list[FileDiff]:
    found: list[FileDiff] = []
    for section in _START_OF_FILE.split(diff)[1:]:
        header, first_mark, rest = section.partition("\n@@ ")
        names, *details = header.removesuffix("\n").split("\n")
        notes = tuple(line for line in details if not line.startswith(_ROUTINE_HEADERS))
        body = first_mark.removeprefix("\n") + rest
        found.append(FileDiff(names.rpartition(" b/")[2], notes, body))
    return found


def hunks(diff: str) -> list[Hunk]:
    return [hunk for file in files(diff) for hunk in file.hunks()]


def added_lines(diff: str) -> dict[int, str]:
    """The lines that the diff of one file adds, by their number in the new file."""
    added: dict[int, str] = {}
    for hunk in hunks(diff):
        for line in hunk:
            if line.is_added and line.target_line_no is not None:
                added[line.target_line_no] = line.value.rstrip("\r\n")
    return added
