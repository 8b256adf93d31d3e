"""A real runner on a small repo, in the Python that runs these tests."""

import sys
import weakref
from pathlib import Path

import pytest
from repos import git, make_repo

from redfirst.sandbox.backends.protocol import Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.environment import Environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.pytest.runner import PytestRunner

PYTHON = Path(sys.executable)
READABLE = (Path(sys.prefix), Path(sys.base_prefix))
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # those of redfirst's own dependencies take seconds to load


class SampleRepo:
    warm = True

    def __init__(self, folder, files, /, *, memory_mb=2048, **environment):
        repo = make_repo(folder / "repo", files)
        self.workspace = Workspace.create(Repository(repo), git(repo, "rev-parse", "HEAD"), folder / "work")
        self.tree = self.workspace.base_tree
        variables = {**NO_PLUGINS, **environment.pop("variables", {})}
        self._environment = Environment(
            **{"python": PYTHON, "readable": READABLE, "variables": variables, **environment}
        )
        self._limits = Limits(seconds=240, memory_mb=memory_mb)
        self.runner = self.another(warm=self.warm)

    def another(self, *, warm, sandbox=None, **options):
        """A runner on the same workspace."""
        sandbox = sandbox or open_sandbox("bubblewrap")
        runner = PytestRunner(self.workspace, self._environment, sandbox, self._limits, warm=warm, **options)
        weakref.finalize(self, runner.close)
        return runner

    def run(self, *tests, tree=None, **options):
        return self.runner.run_tests(tree or self.tree, tests, **options)


@pytest.fixture(autouse=True, params=[True, False], ids=["warm", "cold"])
def warm_and_cold(request, monkeypatch):
    """A file that imports this runs each of its tests both ways."""
    monkeypatch.setattr(SampleRepo, "warm", request.param)


def statuses(run):
    """By the id without its file."""
    return {result.id.partition("::")[2]: result.status for result in run.results}
