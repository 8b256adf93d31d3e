"""Reads the accessibility tree, and says how well a name in it fits a scenario's words."""

from __future__ import annotations

import json
import re
import unicodedata
from typing import Iterable, NamedTuple

EXACT, SAME_CASELESS, SAME, PART, NONE = 4, 3, 2, 1, 0
_LINE = re.compile(r"""\s*- (?P<wrapped>')?(?P<role>[a-z]+)(?: (?P<name>"(?:[^"\\]|\\.)*"))?""")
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
_TURNS = frozenset(["not", "no", "don", "never", "cancel", "undo", "all", "without", "account", "forgot", "everything"])


class Node(NamedTuple):
    role: str
    name: str

    def __str__(self) -> str:
        return f'{self.role} "{self.name[:60]}"' if self.name else self.role


def nodes(snapshot: str) -> list[Node]:
    """The roles and names in one of Playwright's ARIA snapshots."""
    found: list[Node] = []
    for line in filter(None, map(_LINE.match, snapshot.split("\n"))):
        name = (line["name"] or '""').replace("''", "'") if line["wrapped"] else line["name"] or '""'
        found.append(Node(line["role"], json.loads(name, strict=False)))
    return found


def stems(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text)
    plain = "".join(c for c in unicodedata.normalize("NFKD", spaced).casefold() if not unicodedata.combining(c))
    for wording, word in _SYNONYMS:
        plain = re.sub(rf"\b(?:{wording})\b", word, plain)
    found = re.findall(r"\w+[+#]*", re.sub(r"(?<=\w)['\u2019]s\b", "", plain))
    kept = [word for word in found if word not in _FILLER] or found
    return [re.sub(r"(?<=\w\w)ies$", "y", re.sub(r"(?<=\w\w[^s])(?<!ie)s$", "", word)) for word in kept]


def fit(wanted: str, name: str) -> int:
    if wanted.split() == name.split():
        return EXACT
    if wanted.casefold().split() == name.casefold().split():
        return SAME_CASELESS
    ours, theirs = stems(wanted), stems(name)
    if ours and "".join(ours) == "".join(theirs):
        return SAME
    return PART if ours and set(ours) <= set(theirs) and not (set(theirs) - set(ours)) & _TURNS else NONE


def best(wanted: str, among: Iterable[Node], least: int = PART) -> list[Node]:
    """The different nodes that fit best. With no name wanted, all do."""
    scored = {node: fit(wanted, node.name) if wanted else EXACT for node in among}
    top = max([least, *scored.values()])
    return [node for node, score in scored.items() if score == top]
