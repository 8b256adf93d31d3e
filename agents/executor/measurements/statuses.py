"""How each test ended in a run: as the runner says, "unloadable" if its file did not load, NO_TIME or "missing"."""

from collections.abc import Sequence

from ....policies.facts import NO_TIME, OUTSIDE_TESTS, Failure, SuiteRun


class Statuses:
    def __init__(self, run: SuiteRun) -> None:
        self.run = run
        self.results = {result.id: result for result in run.results}
        self._unreported = set(run.unreported)
        self._listed_its_tests = any("::" in test for test in run.unreported)

    def __getitem__(self, test: str) -> str:
        if test in self.results:
            return self.results[test].status
        if self.broken_by(test):
            return "unloadable"
        if test.endswith(f"::{OUTSIDE_TESTS}") and not self.run.out_of_time:
            return "passed"
        return NO_TIME if self._had_no_time(test) else "missing"

    def _had_no_time(self, test: str) -> bool:
        """A run that was stopped after it had listed its tests still shows which ones are gone."""
        if not self.run.out_of_time:
            return False
        return not self._listed_its_tests or test in self._unreported or test.partition("::")[0] in self._unreported

    def broken_by(self, test: str) -> str | None:
        """The file whose failure to load kept the test from running."""
        file = test.partition("::")[0]
        for path in self.run.collection_errors:
            folder = path.removesuffix("conftest.py").removesuffix("__init__.py")
            if path in (file, ".") or file.startswith(folder if folder != path else f"{path}/"):
                return path
        return None

    def failure(self, test: str) -> Failure | None:
        if test in self.results:
            return self.results[test].failure
        return self.run.collection_errors.get(self.broken_by(test) or "")

    def text(self, test: str) -> str:
        failure = self.failure(test)
        return (failure.text or failure.message)[-1500:] if failure else ""

    def having(self, *statuses: str) -> list[str]:
        return [test for test, result in self.results.items() if result.status in statuses]

    @property
    def believable(self) -> bool:
        return self.run.trusted or not self.having("passed")


def merged(tree: str, runs: Sequence[SuiteRun]) -> SuiteRun:
    """Several runs on one tree, as one."""
    if len(runs) == 1:
        return runs[0]
    results = {result.id: result for run in runs for result in run.results}
    unreported: list[str] = []
    for run in runs:
        unreported += [test for test in run.unreported if test not in results]
    return SuiteRun(
        tree=tree,
        results=tuple(results.values()),
        unreported=tuple(dict.fromkeys(unreported)),
        collection_errors={path: why for run in runs for path, why in run.collection_errors.items()},
        canary_failed=all(Statuses(run).believable for run in runs),
        unguarded=bool(runs) and all(run.unguarded for run in runs),
        out_of_time=any(run.out_of_time for run in runs),
        seconds=sum(run.seconds for run in runs),
        output=runs[-1].output if runs else "",
    )
