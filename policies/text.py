"""Text from users and for them: decoding their files, and wording what is wrong with their input."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = ["gb18030", *(f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1259)))]


def encoding_of(data: bytes) -> str | None:
    """None when the bytes are not text in any of the encodings that redfirst reads."""
    import chardet

    found = chardet.detect(
        data.replace(b"\x1b", b" "),  # a pasted log's colour codes would count as signs of a binary file
        max_bytes=len(data) + 1,
        include_encodings=_UNICODE + _WINDOWS,
        no_match_encoding=None,
        compat_names=False,
    )
    return found["encoding"]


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
    problems: list[str] = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"])) or "the top level"
        if problem["type"] == "extra_forbidden":
            problems.append(f"`{key}` is not a known key")
        elif problem["type"] == "missing":
            problems.append(f"`{key}` is missing")
        elif problem["type"] != "too_short" or not problems:  # a list whose items all failed also counts as empty
            message = problem["msg"].removeprefix("Value error, ")
            problems.append(f"`{key}`: {message.replace('tuple', 'list').replace('Tuple', 'List')}")
    return "; ".join(problems[:5])


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = get_close_matches(word, choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(choices)}."
