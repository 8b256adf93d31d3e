"""Tries an environment as it will be used: imports the project, and runs some of its tests with the real runner."""

import json
import posixpath
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...policies.paths import is_python_test
from ..backends.protocol import Limits, Sandbox
from ..git.workspace import Workspace
from ..guest import frameworks
from ..guest.request import Sample
from ..runners.pytest.runner import PytestRunner
from .build_folders import ending
from .candidates import GIVEN, Candidate
from .environment import Environment
from .health import Health
from .project import table

_MOST_MODULES = 20
_MOST_FILES = 40
_SECONDS = 300  # most of which is for a framework's set-up: the sample itself stops after a few seconds
_TEST_SECONDS = 10
_LEAST_SET_UP_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class Trial:
    workspace: Workspace
    tree: str
    sandbox: Sandbox
    serving: Sandbox  # the same, with the project's services
    limits: Limits
    candidates: Sequence[Candidate]
    required: str | None = None  # the only command to try, as text
    find_near: Callable[[], Sequence[str]] = tuple

    @cached_property
    def near(self) -> Sequence[str]:
        """The test files nearest to the work."""
        return self.find_near()

    def choose_command(self, environment: Environment) -> tuple[Environment, Health]:
        """The first command that works. If none does, the one whose failure says most."""
        imported = self.imports(environment)
        tried: list[tuple[Environment, Health]] = []
        required = [each for each in self.candidates if str(each.command) == self.required]
        for candidate in required or self.candidates:
            outcome, health = self._with_sample(with_command(environment, candidate), imported)
            # The few tests that need no framework must not stand for a suite whose framework does not start.
            if any(_needs_a_framework(*earlier) for earlier in tried) and not _needs_a_framework(outcome, health):
                continue
            is_whole = outcome.framework or not _needs_a_framework(outcome, health)
            if (health.works and is_whole) or health.run.out_of_time or not (self.test_files or health.errors):
                return outcome, health
            tried.append((outcome, health))
        return max(tried, key=lambda pair: _rank(*pair))

    def health(self, environment: Environment) -> Health:
        """With the command that the environment has."""
        return self._with_sample(environment, self.imports(environment))[1]

    def imports(self, environment: Environment) -> Health:
        modules = environment.modules[:_MOST_MODULES]
        facts, output = self.probe(environment, "imports", *modules)
        failures = table(facts, "failures") if "failures" in facts else dict.fromkeys(modules, output)
        return Health(modules=modules, failures=failures)

    @cached_property
    def test_files(self) -> list[str]:
        classes = self.workspace.classes
        return [path for path in self.workspace.files(self.tree) if is_python_test(path, classes)]

    def _with_sample(self, environment: Environment, imported: Health) -> tuple[Environment, Health]:
        inside = "" if environment.folder == "." else f"{environment.folder}/"
        files = [path for path in self.test_files if path.startswith(inside)]
        spread = [files[index * len(files) // _MOST_FILES] for index in range(_MOST_FILES)] if files else []
        sample = Sample(files=[*self.near, *spread] if len(files) > _MOST_FILES else [], near=list(self.near))
        with closing(self._runner(environment, self.serving)) as runner:
            sampled = runner.run_sample(self.tree, sample)
            if sample["files"] and not (sampled.run.results or sampled.run.collection_errors):
                sampled = runner.run_sample(self.tree, {**sample, "files": []})  # the suite is a part of those files
        run = sampled.run
        # A sample is stopped on purpose. Only one that never came to a test has run out of time.
        run = run.model_copy(update={"out_of_time": run.out_of_time and not run.results})
        needs_set_up = sampled.framework or environment.before
        environment = replace(
            environment,
            passed=any(result.status == "passed" for result in run.results),
            framework=sampled.framework,
            base_class=sampled.base_class or ("unittest.TestCase" if environment.program else ""),
            set_up_seconds=_LEAST_SET_UP_SECONDS + 2 * round(run.seconds) if needs_set_up else 0,
        )
        # A framework's project need not import before the framework is set up.
        health = Health(modules=imported.modules) if sampled.framework else imported
        return environment, replace(health, run=run, near=self.near)

    def pytest_failure(self, environment: Environment, *, plugins: Sequence[str] | None = None) -> str:
        """Why pytest 7 or later does not start even without the repo's tests; empty if it does."""
        arguments = ["pytest"] if plugins is None else ["pytest-with", *plugins]
        facts, output = self.probe(environment, *arguments)
        return "" if facts.get("pytest_starts") else output

    def probe(self, environment: Environment, *arguments: str) -> tuple[dict[str, Any], str]:
        source = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
        call = f"\nmain({str(self.workspace.folder / 'stage')!r}, {list(arguments)!r})\n"
        with closing(self._runner(replace(environment, framework="", before=()), self.sandbox)) as runner:
            result = runner.run_script(self.tree, source + call, seconds=120)
        facts: dict[str, Any] = {}
        for line in result.stdout.splitlines():
            if line.startswith("redfirst-probe "):
                with suppress(ValueError):
                    facts |= table(json.loads(line.partition(" ")[2]))
        return facts, ending(result.stderr) or f"Python ended with exit code {result.exit_code}."

    def _runner(self, environment: Environment, sandbox: Sandbox) -> PytestRunner:
        limits = replace(self.limits, seconds=_SECONDS)
        return PytestRunner(self.workspace, environment, sandbox, limits, test_seconds=_TEST_SECONDS)


def with_command(environment: Environment, candidate: Candidate) -> Environment:
    command = candidate.command
    folder = command.folder or environment.folder
    paths = [posixpath.normpath(posixpath.join(folder, path)) for path in command.paths]
    return replace(
        environment,
        command=str(command),
        command_source=candidate.source,
        command_is_given=candidate.source == GIVEN,
        folder=folder,
        variables={**environment.variables, **command.variables},
        paths=tuple(path for path in paths if not path.startswith(("/", ".."))),
        before=command.before,
        pytest_arguments=command.arguments,
        program=command.program,
    )


def _needs_a_framework(environment: Environment, health: Health) -> bool:
    """Whether one started, or something failed to load within one."""
    if environment.framework:
        return True
    packages = [f"/{framework.NAME}/" for framework in frameworks.ALL]
    for failure in health.errors:
        for frame in failure.frames:
            if frame.origin == "outside" and any(package in frame.path for package in packages):
                return True
    return False


def _rank(environment: Environment, health: Health) -> tuple[bool, ...]:
    """A command that lacks only a server is the right one, and so is a framework's own that fails in its set-up."""
    found_tests = bool(health.run.results or health.errors)
    is_its_own = bool(environment.program) and _needs_a_framework(environment, health)
    return health.misses_a_server, bool(environment.framework) and found_tests, is_its_own, found_tests
