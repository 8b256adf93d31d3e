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
# The way there, the way back, and whether the pair can mean anything but a round trip.
_PAIRS = (
    *((there, back, True) for there, back in (("encode", "decode"), ("encrypt", "decrypt"), ("dumps", "loads"))),
    *((word, f"de{word}", True) for word in ("serialize", "serialise", "compress")),
    *((word, f"un{word}", True) for word in ("pack", "escape", "quote", "marshal", "pickle")),
    ("gzip", "gunzip", True),
    ("to", "from", True),
    *((there, "parse", False) for there in ("format", "unparse", "render", "stringify", "dump")),
    *(
        (there, back, False)
        for there, back in (("as", "from"), ("dump", "load"), ("split", "join"), ("wrap", "unwrap"))
    ),
    ("pluralize", "singularize", False),
)


def said(doc: str, pattern: str, *, of_result: bool = True) -> re.Match[str] | None:
    """The match's `string` is the whole sentence."""
    prose = re.split(r">>>|\n\s*(?:Args|Arguments|Parameters|Examples?):?\n", doc)[0]
    tail = re.findall(r"(?:^\s*Returns:?\n(?:\s*-+\n)?|:returns?:)(.*(?:\n(?!\s*(?:\n|:|>>>|\w+:\n)).*)*)", doc, re.M)
    prose = re.sub(r"^\s*:\w.*(\n\s+[^:\s].*)*", "", prose, flags=re.M)
    for part in (prose, *(f"Returns {text}" for text in tail)):
        for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n", part):
            sentence = " ".join(re.sub(r"[`*]", "", sentence).split())
            found = re.search(pattern, sentence, re.I)
            rest = sentence.replace(found[0], "") if found else ""
            if found and not _HEDGED.search(rest) and (not of_result or _RESULT.search(sentence)):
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
                yield "_".join(other if word == own else word for word in words), own == there, sure
            elif len(own) > 4 and name.endswith(own) and not name.endswith(other):  # b64encode
                yield name[: -len(own)] + other, own == there, sure
    if match := re.fullmatch(r"(\w+?)(_to_|2)(\w+)", name):
        yield match[3] + match[2] + match[1], True, False
