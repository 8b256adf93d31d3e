"""Finds the cases nearest to a request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .embeddings import Encoder
from .hub import heavy
from .schema import Case
from .split import digest

if TYPE_CHECKING:
    from .embeddings import Vectors


@dataclass(frozen=True)
class Neighbour:
    case: Case
    similarity: float


def heading(module: str, summary: str) -> str:
    """A case is found by what a request has too."""
    return f"{module}: {summary}" if module else summary


def index_of(vectors: Vectors) -> Any:
    """Exact search: it is fast enough at the size of any library, and has nothing to tune."""
    index = heavy("faiss").IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


class Retriever:
    def __init__(self, cases: Sequence[Case], encoder: Encoder) -> None:
        self.cases = cases
        self._encoder = encoder
        self._index = index_of(encoder([heading(case.module, case.summary) for case in cases])) if cases else None

    def nearest(self, headings: Sequence[str], count: int, *, keep: bool = False) -> list[list[Neighbour]]:
        if self._index is None or not headings or not count:
            return [[] for _ in headings]
        scores, rows = self._index.search(self._encoder(headings, keep=keep), min(count, len(self.cases)))
        found: list[list[Neighbour]] = []
        for similarities, places in zip(scores, rows, strict=True):
            pairs = zip(similarities, places, strict=True)
            found.append([Neighbour(self.cases[int(row)], float(score)) for score, row in pairs])
        return found

    def strangers(self, cases: Sequence[Case], count: int, family: Mapping[str, int]) -> list[list[Neighbour]]:
        """For cases whose answer is known: never the case itself, nor one of its near-duplicates."""
        kin = max(Counter(family.values()).values(), default=0)
        families = {id(case): family[digest(case)] for case in (*self.cases, *cases)}
        found: list[list[Neighbour]] = []
        for start in range(0, len(cases), 256):
            batch = cases[start : start + 256]
            headings = [heading(case.module, case.summary) for case in batch]
            for case, near in zip(batch, self.nearest(headings, count + kin, keep=True), strict=True):
                found.append([other for other in near if families[id(other.case)] != families[id(case)]][:count])
        return found
