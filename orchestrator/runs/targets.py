"""What can be said of the target of new tests from the repo's files alone, before any environment is built."""

import posixpath

from ...policies.errors import BadInput
from ...policies.paths import PathClasses, language_of
from ...sandbox.git.repository import Repository
from ...sandbox.runners.harnesses.suite import Suite

_ONLY_PYTHON = "New tests are searched for, and their coverage and mutants measured, only in Python."


def changed_target(repository: Repository, since: str, head: str, target: str | None, classes: PathClasses) -> str:
    """The target, or with none the file or folder that holds all the Python source that has changed."""
    changed = [path for path in repository.changed(since, head) if classes.of(path) == "source"]
    changed = [path for path in changed if target in (None, ".", path) or path.startswith(f"{target}/")]
    if python := [path for path in changed if path.endswith(".py")]:
        return target or posixpath.commonpath(python) or "."
    if other := next(filter(language_of, changed), None):
        raise BadInput(f"The change is to {other}, and to no Python source.", _ONLY_PYTHON)
    cause = f"No Python source{f' of {target}' if target else ''} differs between {since[:12]} and the last commit."
    raise BadInput(cause, "Commit the change, and give --diff a revision from before it.")


def require_python(repository: Repository, base: str, target: str) -> None:
    files = repository.files(base, target)
    if not any(path.endswith(".py") for path in files):
        raise BadInput(f"The target {target} holds no Python source.", _ONLY_PYTHON)


def not_for_this_suite(suite: Suite) -> BadInput:
    """For a target in Python, in a repo whose suite is not."""
    remedy = 'If the target has Python tests of its own, name their project with --project, or set runner = "pytest".'
    return BadInput(f"The repo's tests are run by {suite.kind}. {_ONLY_PYTHON}", remedy)
