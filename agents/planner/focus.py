"""What a command is about, and the tests nearest to that, before there is an environment to run them in."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...sandbox.git.workspace import Workspace
from ..code.codebase import Codebase, shared_folders

_MOST = 3
_MOST_PATHS = 50


@dataclass(frozen=True)
class Focus:
    title: str = ""
    text: str = ""  # of an issue
    paths: tuple[str, ...] = ()  # a target, or the files of a change


def nearest_tests(workspace: Workspace, focus: Focus, cache: Path) -> list[str]:
    if focus == Focus():
        return []
    codebase = Codebase(workspace, ("src", "."), cache)
    if not focus.paths:
        from .locate import locate

        return codebase.nearest_tests(locate(codebase, focus.title, focus.text), _MOST, focus.text)
    scores: dict[str, tuple[bool, bool, int]] = {}
    for test in codebase.test_files:
        score = max(_nearness(test, path) for path in focus.paths[:_MOST_PATHS])
        if any(score):
            scores[test] = score
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST]


def _nearness(test: str, path: str) -> tuple[bool, bool, int]:
    """By paths alone, so that nothing has to be read."""
    is_named_after = PurePosixPath(path).stem.strip("_") in PurePosixPath(test).stem
    return test == path, is_named_after, shared_folders(test, path)
