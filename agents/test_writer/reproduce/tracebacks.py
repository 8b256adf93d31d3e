"""Finds the exception that a piece of output ends in, and says whether two exceptions are the same."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

ERROR_NAME = (
    r"(?:[A-Z]\w{0,60})?(?:Error|Exception|Warning)|Stop(?:Async)?Iteration|KeyboardInterrupt"
    r"|[A-Z]\w{1,40}(?:NotFound|DoesNotExist|Exceeded|Failure)|Invalid[A-Z]\w{1,40}"
)
ERROR_LINE = re.compile(rf"(?:E +)?(?:\w+\.){{0,8}}({ERROR_NAME})(?::(.*))?")
_ANY_CLASS = re.compile(r"(?:E +)?(?:[\w<>]+\.){0,8}([A-Z]\w*[a-z]\w*|error)(?:: (.*))?")
_WARNING = re.compile(r".{0,300}?:\d+: (\w*Warning): (.*)")
_FRAME = re.compile(r'^\s{0,20}(?:File ".{1,300}", line \d+|-+> \d+ )|Traceback \(most recent call', re.MULTILINE)
_CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")


@dataclass(frozen=True)
class Raised:
    type: str
    message: str = ""

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


def is_traceback(text: str) -> bool:
    return bool(_FRAME.search(text))


def final_error(text: str) -> Raised | None:
    """The exception that escaped: of a chain, the last."""
    lines = [line.strip() for line in _CHAINED.split(text)[-1].split("\n") if line.strip()]
    framed = is_traceback(text)
    marked = [line for line in lines if line.startswith("E  ")]
    if marked and marked[0][1:].strip().startswith("assert "):
        return Raised("AssertionError")
    if marked:
        candidates = marked
    elif framed:
        candidates = lines[::-1]
    else:
        candidates = lines[:1] + lines[-1:]
    for line in candidates:
        found = ERROR_LINE.fullmatch(line) or _WARNING.fullmatch(line)
        if found and found[1] != "Error":
            return Raised(found[1], (found[2] or "").strip())
    if not (candidates and (marked or framed)):
        return None
    found = _ANY_CLASS.fullmatch(candidates[0])
    return Raised(found[1], (found[2] or "").strip()) if found else None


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
        line = re.sub(r"'[^']*'|\"[^\"]*\"", "q", line)
    return " ".join(re.findall(r"[a-z]+", re.sub(r"0x[0-9a-f]+", "", line)))
