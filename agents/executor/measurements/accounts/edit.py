"""The smallest part of a change that can be undone."""

import ast
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from .....policies.gates.accounts import Account, Difference, EditStatus

_MOST_LINES = 12
_LONGEST_LINE = 200


@dataclass(eq=False, kw_only=True)
class Edit:
    path: str
    line: int
    old_text: str
    new_text: str
    number: int = 0  # its place among the change's edits
    needs: set["Edit"] = field(default_factory=set["Edit"])  # what must be undone with it

    @property
    def holder(self) -> str:
        """The function that it is in, if it is in one."""
        return ""


@dataclass(eq=False, kw_only=True)
class TextEdit(Edit):
    """Lines of a file that is not read as Python, or the whole of one."""

    span: tuple[int, int] | None = None  # of the new file's lines, from 0
    old_bytes: bytes = b""


@dataclass(eq=False, kw_only=True)
class CodeEdit(Edit):
    """Python statements that take the place of others, or a new first line for a compound statement."""

    scope: str  # the classes around it, as in "Outer.Inner."
    function: str  # the qualified name of the outermost function around it, or of the one whose header it is
    block: list[ast.stmt]  # in the new module
    index: int
    old: list[ast.stmt]
    new: list[ast.stmt]
    is_header: bool = False
    is_in_moved_code: bool = False  # it is within a function that has a new name or file

    @property
    def holder(self) -> str:
        return self.function


def account(
    edits: Sequence[Edit],
    status: EditStatus,
    evidence: str,
    *,
    tests: Sequence[str] = (),
    difference: Difference | None = None,
    completes: bool = False,
) -> Account:
    """One account for edits of one file."""
    edits = sorted(edits, key=lambda edit: edit.line)
    old = "\n".join(edit.old_text for edit in edits if edit.old_text)
    new = "\n".join(edit.new_text for edit in edits if edit.new_text)
    whole = "\0".join([edits[0].holder, old, new])
    return Account(
        path=edits[0].path,
        line=edits[0].line,
        status=status,
        evidence=evidence,
        old=_shortened(old),
        new=_shortened(new),
        digest=hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:16],
        function=edits[0].holder,
        tests=tuple(tests[:20]),
        difference=difference,
        completes=completes,
    )


def _shortened(text: str) -> str:
    lines = [line[:_LONGEST_LINE] for line in text.splitlines()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more lines"]
    return "\n".join(lines)
