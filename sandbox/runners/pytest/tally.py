"""Adds up the processes of one run. A pass counts once a canary has followed it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ....policies.app import support_folder
from ....policies.facts import CaseResult, Failure, SuiteRun
from ...backends.protocol import Completed
from .events import Process

_BEST_FIRST = ("passed", "xpassed", "skipped", "xfailed", "error", "failed")
_PASSES = ("passed", "xpassed")
_OUTPUT_CHARACTERS = 8000


class Tally:
    def __init__(self, asked: Mapping[str, str]) -> None:
        self.asked = asked  # the normal form of each id, by the way it was written
        self.results: dict[str, CaseResult] = {}
        self.again: set[str] = set()
        self.avoid: set[str] = set()
        self._collected: dict[str, None] = {}
        self._found: set[str] = set()
        self._broken: dict[str, Failure] = {}
        self._honest = True
        self._printed = ""
        self._unlisted: set[str] = set()
        self.framework = ""
        self.base_class = ""

    def add(self, process: Process, completed: Completed) -> bool:
        """Returns whether another process could get further."""
        before = (len(self.results), len(self.avoid), len(self.again))
        self._collected |= dict.fromkeys(process.collected or ())
        self._found |= process.found
        self._unlisted |= process.unlisted
        if process.framework:
            self.framework = process.framework
            self.base_class = process.base_class
        self._broken = process.broken | self._broken
        if process.importing is not None and process.importing in process.broken:
            self.avoid.add(process.importing)
        self._settle(process)
        lines = (completed.stdout + completed.stderr)[-_OUTPUT_CHARACTERS:].splitlines(keepends=True)
        for line in lines:
            if not any(name in line for name in process.canary_names):
                self._printed += line
        left = process.collected is None or any(test not in self.results for test in self._collected)
        return left and not process.ended and before != (len(self.results), len(self.avoid), len(self.again))

    def _settle(self, process: Process) -> None:
        expected = Counter(process.collected or ())
        heard = Counter(result.id for result in process.results)
        # A canary that was skipped matters only if a test beside it passed. One that passed always matters.
        self._honest &= not any(status in _PASSES for status in process.canaries.values())
        for result in process.results:
            if result.id not in expected:
                continue
            if result.status in _PASSES:
                if result.id not in process.canaries or heard[result.id] < expected[result.id]:
                    self.again.add(result.id)
                    continue
                self._honest &= process.canaries[result.id] == "failed"
            if result.id in self._unlisted and not support_folder(result.id):  # an app's tests are pytest's by design
                result = result.model_copy(update={"unlisted": True})
            known = self.results.setdefault(result.id, result)
            if _BEST_FIRST.index(result.status) > _BEST_FIRST.index(known.status):
                self.results[result.id] = known.model_copy(update={"status": result.status, "failure": result.failure})

    def suite_run(self, tree: str, seconds: float, *, out_of_time: bool) -> SuiteRun:
        results = tuple(self.results[test] for test in self._collected if test in self.results)
        missing = [test for test, normal in self.asked.items() if normal not in self._found]
        missing += [test for test in self._collected if test not in self.results]
        return SuiteRun(
            tree=tree,
            results=results,
            unreported=tuple(dict.fromkeys(missing)),
            collection_errors=self._broken,
            canary_failed=self._honest,
            out_of_time=out_of_time,
            seconds=round(seconds, 3),
            output=self._output(results, len(set(missing)), out_of_time),
        )

    def _output(self, results: Sequence[CaseResult], unreported: int, out_of_time: bool) -> str:
        counts = Counter[str](result.status for result in results)
        counts.update({"not collected": len(self._broken), "had no time" if out_of_time else "unreported": unreported})
        parts = [
            self._printed.rstrip(),
            *(f"ERROR collecting {path}\n{failure.text}" for path, failure in self._broken.items()),
            *(f"{result.status.upper()} {result.id}\n{result.failure.text}" for result in results if result.failure),
            ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "no tests ran",
        ]
        return "\n\n".join(filter(None, parts))[-_OUTPUT_CHARACTERS:]
