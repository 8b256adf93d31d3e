"""Parts a library 70/15/15 for training, validation and testing, with near-duplicates on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import duplicates
from .schema import Case

NEAR = 0.5  # of word trigrams in common; a looser bound than a duplicate's, since half a case is already a leak


@dataclass(frozen=True)
class Split:
    train: list[Case]
    validation: list[Case]
    test: list[Case]
    family: dict[str, int]  # by digest; near-duplicates share one


def digest(case: Case) -> str:
    return hashlib.sha256(f"{case.module}\0{case.priority}\0{case.text}".encode(errors="replace")).hexdigest()[:16]


def data_hash(cases: Iterable[Case]) -> str:
    return hashlib.sha256(" ".join(sorted(map(digest, cases))).encode()).hexdigest()


def split(cases: Sequence[Case], seed: int) -> Split:
    """Families are ordered by a hash and not shuffled, so that most keep their side as the library grows."""
    cases = sorted((case for case in cases if case.steps), key=digest)
    numbers = duplicates.groups([case.text for case in cases], NEAR)
    families: dict[int, list[Case]] = defaultdict(list)
    for case, number in zip(cases, numbers, strict=True):
        families[number].append(case)
    parts: tuple[list[Case], list[Case], list[Case]] = [], [], []
    placed = 0
    for members in sorted(families.values(), key=lambda group: _drawn(group[0], seed)):
        share = placed / len(cases)
        parts[(share >= 0.7) + (share >= 0.85)].extend(members)
        placed += len(members)
    train, validation, test = (sorted(part, key=lambda case: _drawn(case, seed + 1)) for part in parts)
    return Split(train, validation, test, dict(zip(map(digest, cases), numbers, strict=True)))


def _drawn(case: Case, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {digest(case)}".encode()).digest()
