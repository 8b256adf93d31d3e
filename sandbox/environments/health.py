"""What a trial showed of an environment."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...policies.causes import causes
from ...policies.facts import CaseResult, Failure, SuiteRun
from .build_folders import BuildFailed, ending

_MANY = 0.1  # of the tests that ran
_WHOLE_FILE = 3  # a file that does not load counts as this many failures
_SURELY_BROKEN = 10  # failures, where none passes
_MISSING_MODULE = re.compile(r"No module named '\w+'")
_UNREACHABLE = re.compile(
    r"(?i)connection refused|connect call failed|is the server running|name resolution|could not translate host"
    r"|name or service not known|network is unreachable"
)


@dataclass(frozen=True, kw_only=True)
class Health:
    modules: Sequence[str] = ()
    failures: Mapping[str, str] = field(default_factory=dict[str, str])  # of imports, by module
    run: SuiteRun = field(default_factory=lambda: SuiteRun(tree=""))  # of a sample of the suite
    near: Sequence[str] = ()  # the test files nearest to the work

    @cached_property
    def passed(self) -> int:
        return sum(result.status == "passed" for result in self.run.results)

    @cached_property
    def failed(self) -> list[Failure]:
        return _failures(self.run.results)

    @property
    def skipped(self) -> int:
        return sum(result.status == "skipped" for result in self.run.results)

    @property
    def skips_many(self) -> bool:
        return self.skipped >= max(2, _MANY * len(self.run.results))

    @property
    def errors(self) -> list[Failure]:
        return list(self.run.collection_errors.values())

    @property
    def imports(self) -> bool:
        return not self.failures or len(self.failures) < len(self.modules)

    @property
    def works(self) -> bool:
        """Whether most of what the command found has passed."""
        return self.passed > len(self.failed) + _WHOLE_FILE * len(self.errors)

    @property
    def messages(self) -> list[str]:
        return [*self.failures.values(), *map(_text, (*self.errors, *self.failed))]

    @property
    def misses_a_module(self) -> bool:
        return any("No module named" in message for message in self.messages)

    @property
    def misses_a_server(self) -> bool:
        return any(map(_UNREACHABLE.search, self.messages))

    @property
    def suspect(self) -> bool:
        """Whether other versions might do better. None brings a package that is not installed, or a server."""
        loading = [*self.failures.values(), *map(_text, self.errors)]
        near = [result for result in self.run.results if result.id.partition("::")[0] in self.near]
        return _many_fail(self.run.results) or _many_fail(near) or not all(map(_lacks_something, loading))

    @property
    def _loading(self) -> tuple[int, bool, bool, int]:
        """How far it is from loading everything. Lower is better."""
        return len(self.failures), not self.passed, "." in self.run.collection_errors, len(self.errors)

    def is_better_than(self, other: "Health") -> bool:
        """By enough that a flaky test cannot be the reason."""
        if self._loading != other._loading:
            return self._loading < other._loading
        if other.failed and len(other.failed) >= 2 * len(self.failed):
            return True
        return self.skipped < other.skipped and self.passed > other.passed and len(self.failed) <= len(other.failed)

    @property
    def fault(self) -> str:
        """Why the suite cannot run. A few tests that fail by themselves are no such reason."""
        if self.passed or not (self.errors or self.failed):
            return ""
        ran = [each.failure for each in self.run.results if each.status == "failed" and each.failure]
        if any(not _lacks_something(_text(failure)) for failure in ran) and len(ran) < _SURELY_BROKEN:
            return ""
        first = causes(self.run)[0]
        return f"{first.summary}\n{ending(first.example.text)}"

    def notes(self) -> list[str]:
        notes = [f"`import {name}` fails: {ending(error, 1)}" for name, error in self.failures.items()]
        if self.errors and not self.fault:
            first = causes(self.run.model_copy(update={"results": ()}))[0]
            notes.append(f"Not every test file can be collected. {first.tests[0]}: {first.summary}")
        return notes

    def require_imports(self, context: Sequence[str] = ()) -> None:
        if not self.imports:
            name, error = next(iter(self.failures.items()))
            raise BuildFailed(
                "\n".join([f"{ending(error, 1)}\nThe project does not import (`import {name}`):", error, *context, ""]),
                "Pass `--python` the path of an environment in which it works, or the Python version that it needs, "
                "or give the commands that it lacks in `setup`.",
            )


def _failures(results: Sequence[CaseResult]) -> list[Failure]:
    """A test that is only slow says nothing of the environment."""
    failed = [result.failure for result in results if result.status in ("failed", "error")]
    return [failure for failure in failed if failure and failure.kind != "timeout"]


def _many_fail(results: Sequence[CaseResult]) -> bool:
    unexplained = [failure for failure in _failures(results) if not _lacks_something(_text(failure))]
    return len(unexplained) >= max(2, _MANY * len(results))


def _text(failure: Failure) -> str:
    said = failure.text if failure.kind == "crash" else ""
    return "\n".join([f"{failure.type}: {failure.message}", *failure.causes, said])


def _lacks_something(message: str) -> bool:
    return bool(_MISSING_MODULE.search(message) or _UNREACHABLE.search(message))
