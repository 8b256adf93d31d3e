"""Turns the bytes of a user's file into text, however an editor saved it."""

import codecs
from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str | None:
    """The text with Unix line ends, or None when the bytes are not text."""
    text = _text(data)
    if text is None or "\0" in text:
        return None
    controls = sum(character < " " and character not in "\t\n\r\f\x1b" for character in text)
    if controls * 50 > len(text):
        return None
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def _text(data: bytes) -> str | None:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data.count(0) * 4 > len(data):  # UTF-16 without its mark
        encoding = "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8" or b"\0" in data:
            return None
    # A few accents or curly quotes are too little for detection, and nearly always mean Windows' Western page.
    if sum(byte > 127 for byte in data) * 10 < len(data):
        return data.decode("cp1252", errors="replace")
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return str(best) if best else None


def explain(error: ValidationError) -> str:
    """A validation error on one line, naming each key at fault."""
    told: list[str] = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"])) or "the top level"
        if problem["type"] == "extra_forbidden":
            told.append(f"`{key}` is not a known key")
        elif problem["type"] == "missing":
            told.append(f"`{key}` is missing")
        elif problem["type"] != "too_short" or not told:  # a list whose items all failed also counts as empty
            said = problem["msg"].removeprefix("Value error, ")
            told.append(f"`{key}`: {said.replace('tuple', 'list').replace('Tuple', 'List')}")
    return "; ".join(told[:5])


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(choices)}."
