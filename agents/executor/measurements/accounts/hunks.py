"""Cuts the change to any other file into runs of lines."""

import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher

from ....code.languages import parsed
from .edit import TextEdit

_MOST_HUNKS = 40
_MOST_LINES = 20_000


def text_edits(path: str, old: bytes | None, new: bytes | None) -> list[TextEdit]:
    """A file that is new, gone, binary or very large is one edit."""
    whole = [TextEdit(path=path, line=1, old_text=_shown(old), new_text=_shown(new))]
    if old is None or new is None or b"\0" in old + new or new.count(b"\n") > _MOST_LINES:
        return whole
    before = old.splitlines(keepends=True)
    after = new.splitlines(keepends=True)
    hunks = [opcode[1:] for opcode in SequenceMatcher(None, before, after).get_opcodes() if opcode[0] != "equal"]
    if not hunks or len(hunks) > _MOST_HUNKS:
        return whole
    edits: list[TextEdit] = []
    opened: tuple[int, int] | None = None
    for count, (first, end, new_first, new_end) in enumerate(hunks, start=1):
        first, new_first = opened or (first, new_first)
        removed = b"".join(before[first:end])
        added = b"".join(after[new_first:new_end])
        edit = TextEdit(
            path=path,
            line=new_first + 1,
            old_text=_shown(removed),
            new_text=_shown(added),
            span=(new_first, new_end),
            old_bytes=removed,
        )
        # Lines that leave a bracket open when they are undone go with the next.
        source = parsed(path, undone(new, [edit]))
        if source and not source.is_sound and count < len(hunks):
            opened = (first, new_first)
        else:
            opened = None
            edits.append(edit)
    return edits


def undone(new: bytes, edits: Sequence[TextEdit]) -> bytes:
    lines = new.splitlines(keepends=True)
    for edit in sorted(edits, key=lambda edit: edit.line, reverse=True):
        if edit.span:
            lines[edit.span[0] : edit.span[1]] = [edit.old_bytes]
    return b"".join(lines)


def _shown(data: bytes | None) -> str:
    if data and b"\0" in data:
        return f"{len(data)} bytes, with the checksum {zlib.crc32(data):08x}"
    return (data or b"").decode(errors="replace").rstrip("\r\n")
