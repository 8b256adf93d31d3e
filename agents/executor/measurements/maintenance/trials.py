"""Experiments: runs of some tests that differ from a control in one thing."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain, zip_longest

from .....policies.gates.flaky import Cause
from .....policies.gates.results import family
from .....sandbox.runners.protocol import Conditions
from ...project import Project
from ..statuses import Statuses

CONTROL = Conditions(random_seed=0)
LAG = 0.3
# The first two are a day apart at every hour, so one of them is on another date than UTC.
_ZONES = {"LINT-14": "UTC+14", "SST11": "UTC-11", "EST5EDT,M3.2.0,M11.1.0": "US Eastern", "NPT-5:45": "UTC+5:45"}
_SEEDS, _HASHES, _SHUFFLES, _ALONE = 12, 5, 3, 12  # in each round


@dataclass(frozen=True)
class Trial:
    varies: Cause | None
    tests: tuple[str, ...]  # in order
    conditions: Conditions = CONTROL

    def of(self, *tests: str) -> "Trial":
        return replace(self, tests=tests)

    def run(self, project: Project, tree: str) -> Statuses:
        purpose = f"vary the {self.varies}" if self.varies else "control"
        return Statuses(project.executor.run_tests(tree, self.tests, purpose=purpose, conditions=self.conditions))

    def __str__(self) -> str:
        given = self.conditions
        if given.clock_at is not None:
            return f"on {datetime.fromtimestamp(given.clock_at, UTC):%A %Y-%m-%d at %H:%M:%S} UTC"
        told = {
            "randomness": f"with random seed {given.random_seed}",
            "time zone": f"in {_ZONES.get(given.time_zone, 'UTC')}",
            "hash seed": f"with PYTHONHASHSEED={given.hash_seed}",
            "timing": "when threads and timers are late" if given.lag else "when nothing is late",
        }
        return told.get(self.varies or "", "as it is")


def passed(run: Statuses, test: str) -> bool | None:
    """None if the run says nothing of it."""
    return {"passed": True, "failed": False, "error": False}.get(run[test])


def round_of(number: int, tests: Sequence[str], others: Sequence[str], today: date) -> list[Trial]:
    """Interleaved, so that a round that is cut short has still tried everything. `others` are the other test files."""
    whole = Trial(None, tuple(tests))

    def varied(cause: Cause, name: str, values: Iterable[object]) -> list[Trial]:
        return [replace(whole, varies=cause, conditions=replace(CONTROL, **{name: value})) for value in values]

    def share(count: int) -> range:
        return range(number * count + 1, (number + 1) * count + 1)

    orders: list[tuple[str, ...]] = []
    if not number:
        orders.append(tuple(tests[::-1]))
        if others:
            orders.append((*others, *tests))
    orders += [_shuffled(tests, seed) for seed in share(_SHUFFLES)]
    firsts = list({family(test): test for test in tests[::-1]}.values())
    orders += [(test,) for test in firsts[number * _ALONE :][:_ALONE]]
    groups = [
        [Trial("order", order) for order in dict.fromkeys(orders) if order != whole.tests],
        varied("hash seed", "hash_seed", share(_HASHES)),
        varied("randomness", "random_seed", share(_SEEDS)),
        varied("clock", "clock_at", (moment.timestamp() for moment in _moments(today, number))),
        varied("time zone", "time_zone", list(_ZONES)[2 * number :][:2]),
        varied("timing", "lag", [] if number else [LAG]),
    ]
    return [trial for trial in chain.from_iterable(zip_longest(*groups)) if trial]


def _shuffled(tests: Sequence[str], seed: int) -> tuple[str, ...]:
    """Files and classes stay together, as with the plugins that shuffle."""

    def place(test: str) -> list[float]:
        parts = family(test).split("::")
        owners = ["::".join(parts[:count]) for count in range(1, len(parts))]
        return [random.Random(f"{seed} {name}").random() for name in (*owners, test)]

    return tuple(sorted(tests, key=place))


def _moments(today: date, number: int) -> list[datetime]:
    """The first is as plain as can be, and near: a test that fails even then objects to any set clock."""

    def on(day: date, at: time) -> datetime:
        return datetime.combine(day, at, UTC)

    def coming(weekday: int) -> date:
        return today + timedelta((weekday - today.weekday()) % 7)

    if number > 1:
        dice = random.Random(number)
        return [on(today, time()) + timedelta(seconds=dice.randrange(4 * 365 * 86_400)) for _ in range(4)]
    if number:
        return [
            on(coming(6), time(20, 30, 29, 250_000)),
            on(coming(0), time(8, 5, 3)),
            on(coming(4), time(17, 59, 59, 999_990)),
            on(date(today.year + 1, 1, 1), time()),
            on(date(today.year + 1, 3, 31), time(2, 30)),
            on(date(today.year + 1, 7, 15), time(14, 45)),
        ]
    leap = next(year for year in range(today.year + 1, today.year + 9) if year % 4 == 0 and year % 100)
    return [
        on(coming(2), time(12)),
        on(coming(5), time(3, 17, 21, 700_001)),
        on(date(today.year, 12, 31), time(23, 59, 59, 999_990)),
        on(date(leap + 4, 2, 29), time(19, 41, 7, 123_457)),
        on(today - timedelta(800), time(10, 30)),
    ]
