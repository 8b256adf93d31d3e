"""Finds the exception that a piece of output ends in, and says whether two exceptions are the same."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_ENDINGS = (
    *("Error", "Exception", "Warning", "Iteration", "Interrupt"),
    *("NotFound", "DoesNotExist", "Exceeded", "Failure"),
)
_RAISED = re.compile(r"(?:E +|.{0,300}?:\d+: )?(?:[\w<>]+\.){0,8}([A-Z]\w*|error)(?:: *(.*)|\((.*)\))?")
_FRAME = re.compile(r'^\s{0,20}(?:File ".{1,300}", line \d+|-+> \d+ )|Traceback \(most recent call', re.MULTILINE)
_VALUES = re.compile(r"'[^']*'|\"[^\"]*\"|0x[0-9a-f]+")


@dataclass(frozen=True)
class Raised:
    type: str
    message: str = ""

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


def is_traceback(text: str) -> bool:
    return bool(_FRAME.search(text))


def is_error_name(name: str) -> bool:
    """By convention. An exception that is really raised is known by its name, whatever that is."""
    name = name.rpartition(".")[2]
    is_class = name.isidentifier() and name[0].isupper()
    return is_class and name not in _ENDINGS and name.endswith(_ENDINGS)


def error_in(line: str, *, any_class: bool = False) -> Raised | None:
    found = _RAISED.fullmatch(line.strip())
    if found is None or not (is_error_name(found[1]) or any_class or found[1] == "Exception"):
        return None
    return Raised(found[1], (found[2] or found[3] or "").strip())


def final_error(text: str) -> Raised | None:
    """The exception that escaped: of a chain, the last."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    marked = [line for line in lines if line.startswith("E  ")]
    if marked and marked[0][1:].strip().startswith("assert "):
        return Raised("AssertionError")
    if marked:
        candidates = marked
    elif is_traceback(text):
        candidates = lines[::-1]
    else:
        candidates = lines[:1] + lines[-1:]
    for line in candidates:
        if found := error_in(line):
            return found
    if candidates and (marked or is_traceback(text)):
        return error_in(candidates[0], any_class=True)
    return None


def same_error(reported: Raised, kind: str, message: str) -> bool:
    """Messages may differ in the values that they quote, be cut short, or be reworded a little by another Python."""
    if reported.type != kind:
        return False
    theirs, ours = _skeleton(reported.message), _skeleton(message)
    if not theirs or (ours and (theirs in ours or ours in theirs)):
        return True
    return SequenceMatcher(None, theirs, ours).ratio() >= 0.8


def _skeleton(message: str) -> str:
    line = message.strip().partition("\n")[0][:300].lower()
    if not line.startswith(("{", "[")):
        line = _VALUES.sub("q", line)
    return " ".join("".join(char if char.isalpha() else " " for char in line).split())
