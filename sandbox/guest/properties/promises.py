"""What names and docstrings say of a function's result, with no condition attached."""

from __future__ import annotations

import re
from typing import Iterator

_HEDGED = re.compile(
    r"\b(if|unless|when|whenever|except|provided|assum\w+|optional\w*|default|usually|roughly|may|might|must|should|"
    r"whether|not|n't|given|for|plus|excluding|non-idempotent)\b|n't",
    re.I,
)
_RESULT = re.compile(r"\b(returns?|result|output|gives?|yields?)\b", re.I)
_LOSSY = re.compile(
    r"\b(round(s|ed|ing)?(?![ -]trip)|approximat|truncat|loss|lose|nearest|normali[sz]|ignor|drop)", re.I
)
_END_OF_PROSE = re.compile(r">>>|\n\s*(?:Args|Arguments|Parameters|Examples?):?\n")
_RETURNS_SECTION = re.compile(
    r"(?:^\s*Returns:?\n(?:\s*-+\n)?|:returns?:)(.*(?:\n(?!\s*(?:\n|:|>>>|\w+:\n)).*)*)", re.M
)
_SPHINX_FIELD = re.compile(r"^\s*:\w.*(\n\s+[^:\s].*)*", re.M)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
# The way there, the way back, and whether the pair can mean anything but a round trip.
_PAIRS = (
    ("encode", "decode", True),
    ("encrypt", "decrypt", True),
    ("dumps", "loads", True),
    ("serialize", "deserialize", True),
    ("serialise", "deserialise", True),
    ("compress", "decompress", True),
    ("pack", "unpack", True),
    ("escape", "unescape", True),
    ("quote", "unquote", True),
    ("marshal", "unmarshal", True),
    ("pickle", "unpickle", True),
    ("gzip", "gunzip", True),
    ("to", "from", True),
    ("format", "parse", False),
    ("unparse", "parse", False),
    ("render", "parse", False),
    ("stringify", "parse", False),
    ("dump", "parse", False),
    ("as", "from", False),
    ("dump", "load", False),
    ("split", "join", False),
    ("wrap", "unwrap", False),
    ("pluralize", "singularize", False),
)


def said(doc: str, pattern: str, *, of_result: bool = True) -> re.Match[str] | None:
    """The match's `string` is the whole sentence."""
    prose = _SPHINX_FIELD.sub("", _END_OF_PROSE.split(doc)[0])
    returns = [f"Returns {text}" for text in _RETURNS_SECTION.findall(doc)]
    for part in (prose, *returns):
        for sentence in _SENTENCE_BREAK.split(part):
            sentence = " ".join(re.sub(r"[`*]", "", sentence).split())
            found = re.search(pattern, sentence, re.I)
            if not found or _HEDGED.search(sentence.replace(found[0], "")):
                continue
            if not of_result or _RESULT.search(sentence):
                return found
    return None


def quoted(found: re.Match[str] | None) -> str:
    return f'Its docstring says: "{found.string}"' if found else ""


def is_lossy(*docs: str) -> bool:
    return any(_LOSSY.search(doc) for doc in docs)


def partners(name: str) -> Iterator[tuple[str, bool, bool]]:
    """Names that would undo this one; whether this is the way there; and whether the pair is unmistakable."""
    words = name.split("_")
    for there, back, sure in _PAIRS:
        for own, other in ((there, back), (back, there)):
            if own in words and (own not in ("to", "from", "as") or words[0] == own):
                renamed = {own: other}
                yield "_".join(renamed.get(word, word) for word in words), own == there, sure
            elif len(own) > 4 and name.endswith(own) and not name.endswith(other):  # b64encode
                yield name[: -len(own)] + other, own == there, sure
    if match := re.fullmatch(r"(\w+?)(_to_|2)(\w+)", name):
        yield match[3] + match[2] + match[1], True, False
