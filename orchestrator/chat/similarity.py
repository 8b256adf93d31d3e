"""Which topic's examples a request is most like. It covers the wordings that no pattern foresaw."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path

from .words import stems

_SMOOTHING = 0.2
_TEMPERATURE = 3  # words are not independent, so naive Bayes is far too sure of itself


def _features(said: str) -> set[str]:
    words = stems(re.sub(r"\b(?:code_|X)\b", " ", said.replace("n't", " not").replace("%", " percent")))
    return {*words, *map(" ".join, pairwise(words))}


@cache
def _counts() -> dict[str, Counter[str]]:
    topics: dict[str, str] = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))["topics"]
    counts: dict[str, Counter[str]] = {}
    for topic, text in topics.items():
        counts[topic] = Counter()
        for example in re.split(r"[|\n]", text.replace("f(1)", "call_")):
            counts[topic].update(_features(example))
    return counts


def likeness(said: str, priors: Mapping[str, float] | None = None) -> dict[str, float]:
    """Shares that add up to 1, by topic."""
    counts = _counts()
    known = set[str]().union(*counts.values())
    seen = _features(said) & known
    scores: dict[str, float] = {}
    for topic, found in counts.items():
        total = found.total() + _SMOOTHING * len(known)
        scores[topic] = sum(math.log((found[word] + _SMOOTHING) / total) for word in seen)
    best = max(scores.values())
    priors = priors or {}
    odds = {topic: priors.get(topic, 1) * math.exp((score - best) / _TEMPERATURE) for topic, score in scores.items()}
    return {topic: each / sum(odds.values()) for topic, each in odds.items()}
