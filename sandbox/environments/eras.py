"""When a tree may date from, and the Python of that time."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from ..git.command import git, text
from ..git.workspace import Workspace
from .project import Project
from .resolver import Resolver

_YEAR = timedelta(days=365)
_RECENT = timedelta(days=30)  # the newest releases are then those of the code's own time
_FIRST_WHEELS = timedelta(days=60)  # after a release of Python, before most packages have wheels for it


def may_be_old(workspace: Workspace, project: Project) -> bool:
    """Without asking the index."""
    return "PKG-INFO" in project.blobs or any(map(_is_past, [_committed(workspace), _last_logged(project)]))


def eras(workspace: Workspace, project: Project, resolver: Resolver, release: str, *, guess: bool) -> Iterator[date]:
    """The likeliest first. `release` is the project's `name==version`; with `guess`, some years follow."""
    seen: list[date] = []
    for day in _days(workspace, project, resolver, release, guess):
        if day and _is_past(day) and all(abs(day - other) > _RECENT for other in seen):
            seen.append(day)
            yield day


def _days(
    workspace: Workspace, project: Project, resolver: Resolver, release: str, guess: bool
) -> Iterator[date | None]:
    committed = _committed(workspace)
    released = None
    # Where a release was imported, the commit's day says only when that was done.
    if release and ("PKG-INFO" in project.blobs or not _has_parent(workspace)):
        released = resolver.release_day(*release.split("==", 1))
    yield released or committed
    if not released and (guess or not _is_past(committed)):
        yield _last_logged(project)
    if guess:
        yield from (date.today() - _YEAR * years for years in (2, 4, 6))


def python_of(day: date, current: str, versions: Sequence[str]) -> str | None:
    """None if the current version was in use on that day. Else the newest that was, or failing that the oldest."""
    older = sorted((version for version in versions if _in_use_from(version) < _in_use_from(current)), key=_in_use_from)
    if not older or _in_use_from(current) <= day:
        return None
    in_use = [version for version in older if _in_use_from(version) <= day]
    return in_use[-1] if in_use else older[0]


def _in_use_from(version: str) -> date:
    """Since 3.8 of 2019, there has been one release each October."""
    return date(2011 + int(version.split(".")[1]), 10, 15) + _FIRST_WHEELS


def _is_past(day: date | None) -> bool:
    return day is not None and date.today() - day > _RECENT


def _committed(workspace: Workspace) -> date:
    seconds = text(git(workspace.folder / "git", "show", "-s", "--format=%ct", workspace.base))
    return date.fromtimestamp(int(seconds))


def _has_parent(workspace: Workspace) -> bool:
    header = git(workspace.folder / "git", "cat-file", "commit", workspace.base).partition(b"\n\n")[0]
    return b"\nparent " in header


def _last_logged(project: Project) -> date | None:
    years = [int(year) for year in re.findall(r"\b20[12]\d\b", project.changelog)]
    return date(max(years), 12, 31) if years else None
