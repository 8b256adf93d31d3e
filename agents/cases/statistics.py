"""Sums up scores, with their uncertainty."""

from collections.abc import Sequence
from statistics import fmean

from ...policies.facts import Fact
from .hub import heavy

_RESAMPLES = 5000


class Estimate(Fact):
    mean: float
    low: float  # a 95% bootstrap interval
    high: float


class Comparison(Fact):
    difference: Estimate
    t_test: float | None  # two-sided p-values; None where the scores do not differ, or differ by a constant
    wilcoxon: float | None


class Latency(Fact):
    mean: float
    median: float
    p90: float
    cases: int


def estimate(values: Sequence[float]) -> Estimate:
    mean = fmean(values)
    if len(set(values)) < 2:
        return Estimate(mean=mean, low=mean, high=mean)
    numpy = heavy("numpy")
    how = {"n_resamples": _RESAMPLES, "method": "percentile", "random_state": numpy.random.default_rng(0)}
    low, high = heavy("scipy.stats").bootstrap((values,), numpy.mean, **how).confidence_interval
    return Estimate(mean=mean, low=float(low), high=float(high))


def compare(ours: Sequence[float], theirs: Sequence[float]) -> Comparison:
    """Paired: both are scores of the same cases."""
    stats = heavy("scipy.stats")
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    varies = len({round(value, 12) for value in differences}) > 1
    return Comparison(
        difference=estimate(differences),
        t_test=float(stats.ttest_rel(ours, theirs).pvalue) if varies else None,
        wilcoxon=float(stats.wilcoxon(differences).pvalue) if varies else None,
    )


def latency(seconds: Sequence[float]) -> Latency:
    median, p90 = map(float, heavy("numpy").percentile(seconds, [50, 90]))
    return Latency(mean=fmean(seconds), median=median, p90=p90, cases=len(seconds))
