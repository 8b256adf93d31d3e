"""A real run on a small bundled project."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ...agents.job import Issue
from ...sandbox.git.command import git
from .. import folders
from ..runs import inputs
from ..runs.context import Listener
from ..runs.results import RunResult
from . import run as running

_BUNDLE = Path(__file__).parent / "demo_project"


def issue() -> Issue:
    return inputs.read_issue(_BUNDLE / "issue.md")


def lay_out() -> Path:
    """A repo that stays, so that the user can look at the branch."""
    parent = folders.runs().parent / "demos"
    parent.mkdir(parents=True, exist_ok=True)
    repo = Path(tempfile.mkdtemp(prefix="stopwatch-", dir=parent))
    shutil.copytree(_BUNDLE / "repo", repo, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    who = ("-c", "user.name=redfirst", "-c", "user.email=redfirst@localhost", "-c", "commit.gpgsign=false")
    for step in (
        ("init", "--initial-branch=main"),
        ("add", "--all", "--force"),
        (*who, "commit", "-m", "Add stopwatch"),
    ):
        git(repo, *step)
    return repo


def run(repo: Path, flags: Mapping[str, object], listener: Listener | None = None) -> RunResult:
    """Only a model that is named for the demo itself is used, so it never spends by surprise."""
    patch = None if flags.get("model") else inputs.read_patch(_BUNDLE / "fix.patch")
    flags = {**flags, "model": flags.get("model") or ""}
    result = running.start(repo, issue=issue(), patch=patch, flags=flags, listener=listener)
    if patch is None or result.outcome != "fixed":
        return result
    note = "The test was mined from the issue. The fix is a patch bundled with the demo; no model wrote either."
    return result.model_copy(update={"notes": (note, *result.notes)})
