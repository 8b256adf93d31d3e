"""A real runner on a small repo, in the Python that runs these tests."""

import sys
from pathlib import Path

from repos import git, make_repo

from redfirst.sandbox.backends import open_sandbox
from redfirst.sandbox.environment import Environment
from redfirst.sandbox.isolation import Limits
from redfirst.sandbox.pytest_runner import PytestRunner
from redfirst.sandbox.repository import Repository
from redfirst.sandbox.workspace import Workspace

PYTHON = Path(sys.executable)
READABLE = (Path(sys.prefix), Path(sys.base_prefix))


class Project:
    def __init__(self, folder, files, *, memory_mb=2048, **environment):
        repo = make_repo(folder / "repo", files)
        self.workspace = Workspace.create(Repository(repo), git(repo, "rev-parse", "HEAD"), folder / "work")
        self.tree = self.workspace.base_tree
        # The plugins of redfirst's own dependencies take seconds to load.
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **environment.pop("variables", {})}
        environment = Environment(**{"python": PYTHON, "readable": READABLE, "variables": variables, **environment})
        limits = Limits(seconds=240, memory_mb=memory_mb)
        self.runner = PytestRunner(self.workspace, environment, open_sandbox("bubblewrap"), limits)

    def run(self, *tests, tree=None, **options):
        return self.runner.run_tests(tree or self.tree, tests, **options)


def statuses(run):
    """By the id without its file."""
    return {result.id.partition("::")[2]: result.status for result in run.results}
