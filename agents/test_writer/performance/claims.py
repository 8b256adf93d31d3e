"""What the measurements allow a test to assert. Each limit lies well clear of both the slow cost and a sound one."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from .profiler import Explained, Ladder, Meter

FLOOR = 10  # counted steps for each item. A warm cache can make the small input free, and any growth look huge.
YARDSTICK = 2000
COUNT_MARGIN, TIME_MARGIN = 1.3, 1.6
_QUADRATIC, _CUBIC, _EXPLOSIVE = 3.3, 6.5, 24  # the least growth for twice the input
_EXPLOSIVE_LIMIT = 16  # any fix of degree three or less is within it
_NOTICEABLE = 0.04  # CPU seconds, below which a timing is not worth a test
_MOST_COUNTED = 400_000
_FEWEST_COUNTED = 200


@dataclass(frozen=True, kw_only=True)
class Claim:
    """ "growth" bounds cost(large) / cost(small), "extra" their difference, and "budget" cost(large) itself."""

    form: Literal["growth", "extra", "budget"]
    meter: Meter
    small: int
    large: int
    limit: float
    degree: int = 0  # of the growth; 0 if it is beyond any low power


def extra_queries(ladder: Ladder) -> Iterator[Claim]:
    """A query for each item. A page size may cap it, so smaller sizes are tried too."""
    counts = ladder.of("queries")
    for large in (64, 32, 16):
        if {4, large} <= counts.keys() and counts[large] - counts[4] >= (large - 4) / 2:
            yield Claim(form="extra", meter="queries", small=4, large=large, limit=(large - 4) // 4, degree=1)
            return


def steep_counts(ladder: Ladder) -> Iterator[Claim]:
    """By the first meter that shows it. Comparisons come first, since moving them into C does not hide them."""
    for meter in ("comparisons", "lines", "calls"):
        counts = ladder.of(meter)
        large = max(counts, default=0)
        if large // 2 not in counts or _levels_off(ladder, large):
            continue
        doubling = counts[large] / max(counts[large // 2], 1)
        if doubling < _QUADRATIC:
            continue
        degree = int(math.log2(doubling) + 0.3)
        if doubling >= _EXPLOSIVE:
            factors, degree = (2,), 0
        elif doubling >= _CUBIC:
            factors = (16, 8, 4)
        else:
            factors = (16, 8)
        for factor in factors:
            small = large // factor
            if small not in counts:
                continue
            claim = _growth(meter, small, large, degree)
            if counts[large] / max(counts[small], FLOOR * small) >= COUNT_MARGIN * claim.limit:
                yield claim
                return


def steep_times(ladder: Ladder) -> Iterator[Claim]:
    """Only a lead: the two sizes were not timed in turns, so the machine's speed may have changed between them."""
    times = ladder.of("time")
    large = max(times, default=0)
    if large // 2 not in times or not (ladder.ran_away or times[large] >= _NOTICEABLE):
        return
    if large <= 64 and (ladder.ran_away or times[large] / times[large // 2] >= _EXPLOSIVE):
        yield _growth("time", large // 2, large, 0)
    elif large // 16 in times and times[large] / times[large // 4] >= 7:
        yield _growth("time", large // 16, large, 2)


def _growth(meter: Meter, small: int, large: int, degree: int) -> Claim:
    """The limit is half a power below what was seen."""
    limit = round((large / small) ** (degree - 0.5)) if degree else _EXPLOSIVE_LIMIT
    return Claim(form="growth", meter=meter, small=small, large=large, limit=limit, degree=degree)


def _levels_off(ladder: Ladder, large: int) -> bool:
    """Work within a window or a batch is quadratic only until that is full. Timings reach further than counts."""
    times = ladder.of("time")
    top = max(times, default=0)
    return top >= 4 * large > 0 and times[top] / times[large] < (top / large) ** 1.3


def outgrown_by(claim: Claim, explained: Explained) -> str | None:
    """What else grows faster than n, so that the cost must: the input, the output or the workload's own work."""
    if len(explained.weights) != 3 or not all(weight.sizes for weight in explained.weights):
        return "unknown"
    least, small, large = (weight.sizes for weight in explained.weights)
    factor = claim.large / claim.small
    for name in ("result", "digits", "written", "given", "handed", "own"):
        base = least.get(name, 0)
        if (large.get(name, 0) - base) / max(small.get(name, 0) - base, claim.small) > 1.5 * factor**1.2:
            return name
    return None


def regressions(slow: Ladder, fast: Ladder, least: float) -> Iterator[Claim]:
    """Counts that are at least `least` times what they were."""
    for meter in ("queries", "lines", "calls", "comparisons"):
        now, then = slow.of(meter), fast.of(meter)
        large = max((n for n in now.keys() & then.keys() if now[n] <= _MOST_COUNTED), default=0)
        fewest = 4 if meter == "queries" else _FEWEST_COUNTED
        if large and now[large] >= max(least * then[large], fewest):
            limit = round(between(now[large], then[large]))
            yield Claim(form="budget", meter=meter, small=large, large=large, limit=limit)


def between(slow: float, fast: float) -> float:
    """Halfway as ratios go, but a fix need not be more than three times as quick."""
    return max(math.sqrt(slow * fast), slow / 3)


def shape_of(costs: Mapping[int, float]) -> str:
    large = max(costs, default=0)
    if not costs.get(large // 2):
        return ""
    return f"{costs[large] / costs[large // 2]:.1f} times as much from n={large // 2} to n={large}"
