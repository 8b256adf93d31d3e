"""How each test ended in a run: as the runner says, "unloadable" if its file did not load, or "missing"."""

from ...policies.facts import Failure, SuiteRun


class Statuses:
    def __init__(self, run: SuiteRun) -> None:
        self.run = run
        self.results = {result.id: result for result in run.results}

    def __getitem__(self, test: str) -> str:
        if test in self.results:
            return self.results[test].status
        return "unloadable" if self.broken_by(test) else "missing"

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
