"""Text search over code: BM25, on whole names and on the words that they are made of."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
NAME = re.compile(r"\b[^\W\d]\w{0,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) (\w+(?:\.\w+)+)", re.MULTILINE)
_TEST = re.compile(r"\bdef test")
HAS_TESTS = "def test"  # the term for a text that defines a test
# BM25's k1 and b. Long files are held back less than is usual, since they also hold more of the bugs.
_SATURATION = 1.2
_LENGTH_EFFECT = 0.6


@lru_cache(maxsize=100_000)
def whole(name: str) -> str:
    """The term for a name. Case and endings are dropped, so that "Parsing" finds `parse`."""
    return _ENDING.sub("", name.lower())


@lru_cache(maxsize=100_000)
def _terms_of(name: str) -> tuple[str, ...]:
    parts = [whole(part) for part in _PART.findall(name) if len(part) > 1]
    return tuple(dict.fromkeys([whole(name), *parts]))


def terms(text: str) -> dict[str, int]:
    """How often a text has each term. The dotted name of a module that it imports is a term too."""
    counts: dict[str, int] = {}
    for name, count in Counter[str](NAME.findall(text)).items():
        for term in _terms_of(name):
            counts[term] = counts.get(term, 0) + count
    for module in _IMPORTED.findall(text):
        counts[module] = counts.get(module, 0) + 1
    if _TEST.search(text):
        counts[HAS_TESTS] = 1
    return counts


def query(text: str, weight: float = 1.0) -> dict[str, float]:
    """A word counts for more when it is repeated, but not in proportion."""
    return {term: weight * (1 + math.log(count) / 2) for term, count in terms(text).items()}


def added(*queries: Mapping[str, float]) -> dict[str, float]:
    total: dict[str, float] = {}
    for one in queries:
        for term, weight in one.items():
            total[term] = total.get(term, 0.0) + weight
    return total


def relative(scores: Mapping[K, float]) -> dict[K, float]:
    """Each score as a share of the best, so that scores of different kinds can be added."""
    best = max(scores.values(), default=0.0)
    return {key: score / best for key, score in scores.items() if score > 0}


class Search(Generic[K]):
    """Some documents, such as files or functions, each given as its `terms`."""

    def __init__(self, documents: Mapping[K, Mapping[str, int]]) -> None:
        self._documents = documents
        self._holders: dict[str, list[K]] = {}
        lengths = {key: sum(counts.values()) for key, counts in documents.items()}
        mean = sum(lengths.values()) / max(len(lengths), 1) or 1
        self._damping: dict[K, float] = {}
        for key, length in lengths.items():
            self._damping[key] = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / mean)

    def holders(self, term: str) -> list[K]:
        if term not in self._holders:
            self._holders[term] = [key for key, counts in self._documents.items() if term in counts]
        return self._holders[term]

    def rarity(self, term: str) -> float:
        """1 for a term that at most one document has, and towards 0 for one that all have."""
        size = len(self._documents) + 1
        if size == 1:
            return 1.0
        return math.log(size / max(len(self.holders(term)), 1)) / math.log(size)

    def scores(self, wanted: Mapping[str, float]) -> dict[K, float]:
        scores: dict[K, float] = {}
        for term, weight in wanted.items():
            worth = weight * self.rarity(term)
            for key in self.holders(term):
                count = self._documents[key][term]
                scores[key] = scores.get(key, 0.0) + worth * count / (count + self._damping[key])
        return scores
