"""Near-duplicates: texts that share most of their word trigrams."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"\w+")


def likeness(a: str, b: str) -> float:
    """Jaccard similarity of the word trigrams, from 0 to 1. Letter case and punctuation do not count."""
    return _jaccard(_trigrams(a), _trigrams(b))


def groups(texts: Sequence[str], threshold: float) -> list[int]:
    """The connected component of each text, numbered from 0 in order of first appearance."""
    sets = _numbered(texts)
    index = _Index(threshold)
    parents = list(range(len(sets)))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = parents[parents[at]]
            at = parents[at]
        return at

    first: dict[frozenset[int], int] = {}
    for at, grams in enumerate(sets):
        parents[at] = first.setdefault(grams, at)
        if parents[at] == at:  # an exact copy brings no new neighbour
            for other in index.candidates(grams):
                if root(other) != root(at) and _jaccard(grams, sets[other]) >= threshold:
                    parents[root(at)] = root(other)
            index.add(at, grams)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(root(at), len(numbers)) for at in range(len(sets))]


def echoes(texts: Sequence[str], threshold: float, *, keep: int = 0) -> Iterator[tuple[int, int]]:
    """Each text that is like an earlier one that stays, with that one. The first `keep` all stay."""
    sets = _numbered(texts)
    index = _Index(threshold)
    for at, grams in enumerate(sets):
        near = sorted(index.candidates(grams)) if at >= keep else ()
        twin = next((other for other in near if _jaccard(grams, sets[other]) >= threshold), None)
        if twin is None:
            index.add(at, grams)
        else:
            yield at, twin


class _Index:
    """Prefix filtering: two sets that are alike enough must share one of their rarest few members."""

    def __init__(self, threshold: float) -> None:
        if not 0 < threshold <= 1:
            raise ValueError(f"A threshold of likeness is above 0 and at most 1, not {threshold}.")
        self._threshold = threshold
        self._holders: defaultdict[int, list[int]] = defaultdict(list)

    def candidates(self, grams: frozenset[int]) -> set[int]:
        return set[int]().union(*(self._holders.get(gram, ()) for gram in self._prefix(grams)))

    def add(self, at: int, grams: frozenset[int]) -> None:
        for gram in self._prefix(grams):
            self._holders[gram].append(at)

    def _prefix(self, grams: frozenset[int]) -> list[int]:
        return sorted(grams)[: len(grams) - math.ceil(self._threshold * len(grams) - 1e-9) + 1]


def _numbered(texts: Sequence[str]) -> list[frozenset[int]]:
    """The trigrams of each text as numbers, the rarest trigram having the lowest."""
    sets = [_trigrams(text) for text in texts]
    counts = Counter(gram for grams in sets for gram in grams)
    ranks = {gram: rank for rank, gram in enumerate(sorted(counts, key=counts.__getitem__))}
    return [frozenset(map(ranks.__getitem__, grams)) for grams in sets]


def _trigrams(text: str) -> frozenset[str]:
    words = _WORD.findall(text.casefold())
    if len(words) < 3:
        return frozenset([" ".join(words) or text.strip()])
    return frozenset(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def _jaccard(a: frozenset[object], b: frozenset[object]) -> float:
    shared = len(a & b)
    return shared / (len(a) + len(b) - shared)
