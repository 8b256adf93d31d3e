"""Text from users and for them: decoding their files, and wording what is wrong with their input."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError

_UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Of Windows' code pages for Latin letters, only the Western one is offered. The library cannot tell them apart in a
# short text, and would read "crème" as "crčme".
_WINDOWS = ["cp874", "cp932", "cp936", "cp949", "cp950", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256"]
_MOST_NOISE = 0.5  # code and tracebacks look noisier than the prose that the library's default is meant for


def encoding_of(data: bytes) -> str | None:
    """None when the bytes fit none of the encodings that redfirst reads."""
    from charset_normalizer import from_bytes

    # An issue may mention "coding: latin-1" without being saved so, hence no preemptive behaviour.
    matches = from_bytes(data, cp_isolation=_UNICODE + _WINDOWS, threshold=_MOST_NOISE, preemptive_behaviour=False)
    best = matches.best()
    return None if best is None else best.encoding


def decode(data: bytes, encoding: str | None = None) -> str | None:
    """The text with Unix line ends, or None when the bytes are not text. Raises if a given encoding does not fit."""
    encoding = encoding or encoding_of(data)
    if encoding is None:
        return None
    text = data.decode(encoding).lstrip("\ufeff")
    if "\0" in text:
        return None
    for line_end in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(line_end, "\n")
    return text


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
