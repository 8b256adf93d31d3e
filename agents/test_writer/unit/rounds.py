"""Runs the search in the sandbox, a few seconds at a time, so that there is always a result to deliver."""

import json
import re
import time
from collections.abc import Iterable, Sequence

from ....policies.mutants import Mutant
from ....sandbox.guest.unit.request import Answer, Goal, Round
from ...executor.strength import Spot
from ...job import Job

_GRACE = 25.0  # beyond a round's own time, for importing and for settling its finds
_LATER_GRACE = 5.0
_MOST_FILES = 20


def goal_of(spot: Spot) -> Goal:
    return spot.path, spot.line, spot.to and max(spot.to, -1)


class Search:
    def __init__(
        self, job: Job, paths: Sequence[str], goals: Iterable[Spot], mutants: Sequence[Mutant] | None = None
    ) -> None:
        codebase = job.codebase
        self._job = job
        self.answer = Answer(tests=[], suspects=[], runs=0, idle=0, unloaded={}, avoided={}, state="")
        self.trouble = ""  # why the last round gave nothing
        self.overtime = 1.0  # seconds by which the last round outlasted its time
        symbols = [symbol for path in paths for symbol in codebase.symbols(path)]
        self.symbols = [symbol for symbol in symbols if symbol.kind != "variable"]
        top_level = [symbol for symbol in self.symbols if "." not in symbol.qualname]
        self.near = codebase.nearest_tests(top_level[:40], limit=8)
        modules = [codebase.module_name(path) for path in paths]
        self._request = Round(
            paths=list(paths),
            modules=[name for name in modules if name and "__main__" not in name],
            sources=list(codebase.modules.values()),
            documents=self._mentioning(path for path in codebase.files if path.endswith((".md", ".rst"))),
            callers=[*self.near, *self._mentioning(codebase.modules.values())[:8]],
            snippets=[],
            goals=sorted(map(goal_of, goals), key=str),
            mutants=None if mutants is None else [mutant.model_dump() for mutant in mutants],
            seconds=0,
            state="",
        )

    def _mentioning(self, paths: Iterable[str]) -> list[str]:
        names = {symbol.name for symbol in self.symbols if "." not in symbol.qualname and symbol.name[0] != "_"}
        called = re.compile(rf"\b(?:{'|'.join(sorted(names))})[(.]")
        nearest = sorted(paths, key=lambda path: (path.count("/"), path))[:200]
        return [path for path in nearest if names and called.search(self._job.codebase.text(path))][:_MOST_FILES]

    def advance(self, seconds: float, snippets: Sequence[str] = ()) -> bool:
        """One more round, seeded also by the calls in `snippets`. False if it gave no answer."""
        job, began = self._job, time.monotonic()
        request = {**self._request, "snippets": list(snippets), "seconds": seconds, "state": self.answer["state"]}
        # Once there is something to deliver, a round that does not end is not waited for.
        grace = min(2 * self.overtime + _LATER_GRACE, _GRACE) if self.answer["tests"] else _GRACE
        done, data = job.executor.call(
            job.workspace.base_tree, "unit.main", request, purpose="search for inputs", seconds=seconds + grace
        )
        self.overtime = max(time.monotonic() - began - seconds, 0.5)
        try:
            self.answer = json.loads(data)
        except ValueError:
            last = "".join(done.stderr.strip().splitlines()[-1:]) or f"it ended with code {done.exit_code}"
            self.trouble = f"it was stopped after {time.monotonic() - began:.0f} s" if done.timed_out else last
            return False
        return True
