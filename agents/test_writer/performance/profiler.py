"""Has workloads measured in the sandbox. The code under test could write the answers too, so they are validated."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from ...job import Job
from .workloads import Workload

Meter = Literal["queries", "lines", "comparisons", "calls", "time"]
View = Literal["plain", "unordered", "outline"]
EXAMPLE = 8
_SECONDS = 300
_VIEWS = 3


class Answer(BaseModel):
    error: str = ""
    stopped: bool = False

    @property
    def trouble(self) -> str:
        if self.stopped and not self.error:
            return "It did not come to an end."
        return self.error


class Vetted(Answer):
    entered: list[tuple[str, str]] = []
    view: str = ""
    trivial: bool = False  # its result is empty, or is its input


class Rung(BaseModel):
    """The cost at one size."""

    n: int
    seconds: float
    counts: dict[Meter, int]


class Ladder(Answer):
    """The costs at ever larger sizes."""

    rungs: list[Rung] = []
    ran_away: bool = False  # at the size after the last rung

    def of(self, meter: Meter) -> dict[int, float]:
        if meter == "time":
            return {rung.n: max(rung.seconds, 1e-7) for rung in self.rungs}
        return {rung.n: rung.counts[meter] for rung in self.rungs if meter in rung.counts}


class Weight(Answer):
    sizes: dict[str, int] = {}  # of the input, the output, and the workload's own work
    share: float = 0  # of the time, spent beneath the project's code


class Explained(Answer):
    weights: list[Weight] = []
    lines: list[tuple[str, int, int]] = []  # path, line and count, the hottest first
    total: int = 0
    repeats: dict[str, int] = {}  # lines that ran beneath a call whose answer had been worked out before


class Expected(BaseModel):
    digest: str
    text: str  # JSON, if it is short


class Results(Answer):
    views: dict[View, tuple[Expected, Expected]] = {}


class Timed(Answer):
    ratio: float = 0


A = TypeVar("A", bound=Answer)


class Profiler:
    def __init__(self, job: Job, tree: str) -> None:
        self._job, self._tree = job, tree
        self.packages = [name for name in job.codebase.packages if name != "__main__"]

    def vet(self, workloads: Sequence[Workload]) -> list[tuple[Workload, Vetted]]:
        """Each at a small size, after it has been made to give a result that can be checked."""
        found = list(zip(workloads, self._order(Vetted, "vet", workloads, "try the workloads"), strict=True))
        for _ in range(_VIEWS):
            lacking: dict[int, Workload] = {}
            for at, (workload, seen) in enumerate(found):
                if seen.view not in ("", "None"):
                    lacking[at] = workload.viewed(seen.view)
            again = self._order(Vetted, "vet", list(lacking.values()), "look at what they did")
            for (at, workload), seen in zip(lacking.items(), again, strict=True):
                found[at] = workload, seen
        return found

    def climb(self, workload: Workload, sizes: Sequence[int]) -> Ladder:
        counting = workload.counting()
        purpose = "measure how the cost grows"
        return self._order(Ladder, "climb", [workload], purpose, sizes=sizes, counting=counting and counting.source)[0]

    def explain(self, workload: Workload, sizes: Sequence[int], profiled: int) -> Explained:
        return self._order(Explained, "explain", [workload], "look for the cause", sizes=sizes, profiled=profiled)[0]

    def results(self, workload: Workload, large: int) -> Results:
        return self._order(Results, "results", [workload], "note the results", sizes=[EXAMPLE, large])[0]

    def time(self, workload: Workload, large: int, small: int, *, yardstick: bool = False) -> float:
        """The time at `large` over that at `small`, or over the yardstick's at `small`. 0 if it cannot be had."""
        return self._order(Timed, "time", [workload], "time it", sizes=[large, small], fixed=yardstick)[0].ratio

    def _order(self, kind: type[A], order: str, workloads: Sequence[Workload], purpose: str, **more: object) -> list[A]:
        if not workloads:
            return []
        request = {"order": order, "workloads": [w.source for w in workloads], "packages": self.packages, **more}
        done, answer = self._job.executor.call(
            self._tree, "performance.main", request, purpose=purpose, seconds=_SECONDS
        )
        lines = answer.splitlines()[: len(workloads)]
        why = "It ran out of time." if done.timed_out else f"Python ended early. {done.stderr[-300:].strip()}"
        return [_read(kind, line) for line in lines] + [kind(error=why)] * (len(workloads) - len(lines))


def _read(kind: type[A], line: bytes) -> A:
    try:
        return kind.model_validate_json(line)
    except ValidationError:
        return kind(error="Its measurements cannot be read.")
