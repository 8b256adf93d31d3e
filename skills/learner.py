"""A linear classifier over TF-IDF features, trained in a fraction of a second. The same examples give the same one.

scikit-learn has such classifiers, but importing it takes several times as long as this training.
"""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Features = Mapping[str, float]
_Vector = tuple[NDArray[np.intp], NDArray[np.float64]]

_RATES = (4.0, 4.0, 2.0)  # one pass over the examples at each
_LEARNED = 0.97  # an example that is this likely teaches nothing more
_FEWEST = 40  # the examples of a label with fewer are repeated, so that it is not drowned
_MOST_REPEATS = 8


class Classifier:
    """Softmax regression, by stochastic gradient descent."""

    def __init__(self, examples: Sequence[tuple[str, Features]]) -> None:
        sizes = Counter(label for label, _ in examples)
        self._labels = sorted(sizes)
        counts = Counter(name for _, features in examples for name in features)
        self._rows = {name: row for row, name in enumerate(counts)}
        self._rarity = np.log((len(examples) + 1) / np.array(list(counts.values()), dtype=np.float64))
        self._weights = np.zeros((len(counts), len(self._labels)))
        lessons: list[tuple[int, _Vector]] = []
        for label, features in examples:
            repeats = min(max(_FEWEST // sizes[label], 1), _MOST_REPEATS)
            lessons += [(self._labels.index(label), self._vector(features))] * repeats
        for turn, rate in enumerate(_RATES):
            for index in _shuffled(len(lessons), turn):
                self._learn(*lessons[index], rate)

    def chances(self, features: Features) -> dict[str, float]:
        """They add up to 1. With no feature that it knows, all are equal."""
        rows, values = self._vector(features)
        return dict(zip(self._labels, _softmax(values @ self._weights[rows]).tolist(), strict=True))

    def _learn(self, label: int, vector: _Vector, rate: float) -> None:
        rows, values = vector
        weights = self._weights.take(rows, axis=0)
        error = _softmax(values @ weights)
        if error[label] < _LEARNED:
            error[label] -= 1
            self._weights[rows] = weights - values[:, None] * (rate * error)

    def _vector(self, features: Features) -> _Vector:
        names = [name for name in features if name in self._rows]
        rows = np.array([self._rows[name] for name in names], dtype=np.intp)
        values = np.array([features[name] for name in names], dtype=np.float64) * self._rarity[rows]
        return rows, values / (float(values @ values) ** 0.5 or 1)


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(scores)  # vectors have length 1, so no score is large enough to overflow
    return odds / odds.sum()


def _shuffled(count: int, seed: int) -> list[int]:
    """By a checksum, since `random` may shuffle differently in another version of Python."""
    return sorted(range(count), key=lambda index: zlib.crc32(b"%d %d" % (seed, index)))
