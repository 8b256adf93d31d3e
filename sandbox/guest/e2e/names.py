"""Reads the accessibility tree, and says how well a name in it fits a scenario's words."""

from __future__ import annotations

import json
import re
import unicodedata
from typing import Iterable, NamedTuple

EXACT, SAME_CASELESS, SAME, PART, NONE = 4, 3, 2, 1, 0
_LINE = re.compile(r"""\s*- (?P<wrapped>')?(?P<role>[a-z]+)(?: (?P<name>"(?:[^"\\]|\\.)*"))?""")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")
_PLURAL_S = re.compile(r"(?<=\w\w[^s])(?<!ie)s$")
_PLURAL_IES = re.compile(r"(?<=\w\w)ies$")
_SYNONYMS = (
    (r"(log|sign)[- ]?(in|on)", "signin"),
    (r"(log|sign)[- ]?(out|off)", "signout"),
    (r"sign[- ]?up|register|registration", "signup"),
    (r"e-?mail( address)?", "email"),
    (r"user[- ]?(name|id)", "username"),
    (r"(tele)?phone( number)?", "phone"),
    (r"qty", "quantity"),
)
_FILLER = frozenset(["the", "a", "an", "my", "your", "his", "her", "their", "this", "required", "optional"])
# With one of these more, a name means something else: "Save" is not "Don't save", nor "Delete" "Delete all".
_CHANGES_MEANING = frozenset(
    ["not", "no", "don", "never", "cancel", "undo", "all", "without", "account", "forgot", "everything"]
)


class Node(NamedTuple):
    role: str
    name: str

    def __str__(self) -> str:
        return f'{self.role} "{self.name[:60]}"' if self.name else self.role


def nodes(snapshot: str) -> list[Node]:
    """The roles and names in one of Playwright's ARIA snapshots."""
    found: list[Node] = []
    for line in filter(None, map(_LINE.match, snapshot.split("\n"))):
        name = line["name"] or '""'
        if line["wrapped"]:
            name = name.replace("''", "'")
        found.append(Node(line["role"], json.loads(name, strict=False)))
    return found


def stems(text: str) -> list[str]:
    spaced = _WORD_BREAK.sub(" ", text)
    plain = "".join(c for c in unicodedata.normalize("NFKD", spaced).casefold() if not unicodedata.combining(c))
    for wording, word in _SYNONYMS:
        plain = re.sub(rf"\b(?:{wording})\b", word, plain)
    found = re.findall(r"\w+[+#]*", _POSSESSIVE.sub("", plain))
    kept = [word for word in found if word not in _FILLER] or found
    return [_PLURAL_IES.sub("y", _PLURAL_S.sub("", word)) for word in kept]


def fit(wanted: str, name: str) -> int:
    if wanted.split() == name.split():
        return EXACT
    if wanted.casefold().split() == name.casefold().split():
        return SAME_CASELESS
    ours, theirs = stems(wanted), stems(name)
    if ours and "".join(ours) == "".join(theirs):
        return SAME
    extra = set(theirs) - set(ours)
    if ours and set(ours) <= set(theirs) and not extra & _CHANGES_MEANING:
        return PART
    return NONE


def best(wanted: str, among: Iterable[Node], least: int = PART) -> list[Node]:
    """The different nodes that fit best. With no name wanted, all do."""
    scored: dict[Node, int] = {}
    for node in among:
        scored[node] = fit(wanted, node.name) if wanted else EXACT
    top = max([least, *scored.values()])
    return [node for node, score in scored.items() if score == top]
