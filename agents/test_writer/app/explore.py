"""A strategy's way of exploring the running app, and the place for the tests that it writes."""

import posixpath
from collections.abc import Mapping
from typing import Any

from ....policies.errors import BadInput
from ...executor.app import run_with_app
from ...job import Job


def fresh_path(job: Job, stem: str, *, sub: str = "") -> str:
    """A path for a new test file, which the phase's first tree does not have."""
    folder = posixpath.join(job.app_folder, sub)
    taken = set(job.workspace.files(job.start_tree))
    path = posixpath.join(folder, f"{stem}.py")
    number = 1
    while path in taken:
        number += 1
        path = posixpath.join(folder, f"{stem}_{number}.py")
    return path


def explore(
    job: Job, module: str, request: Mapping[str, object], *, purpose: str, seconds: float, tree: str | None = None
) -> dict[str, Any]:
    """Run a module of `sandbox.guest` that calls `with_app`, and return what it found."""
    if job.support is None:
        raise BadInput("This strategy tests a running app.", "Give its skill `needs: [app]`, and the repo an [app].")
    return run_with_app(job.executor, job.support, tree or job.start_tree, module, request, purpose, seconds)
