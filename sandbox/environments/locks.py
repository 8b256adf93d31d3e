"""The versions that a lock file records: those that the project's own tools would install."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from . import declared
from .project import Project, items, table

NAMES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


def pins(project: Project) -> list[str]:
    """From the nearest lock file at or above the project."""
    while project.folder != "." and project.blobs.keys().isdisjoint(NAMES):
        project = project.at(posixpath.pardir)
    present = [name for name in NAMES if name in project.blobs]
    if not present:
        return []
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for package, version in _entries(project, present[0]):
        versions[package].add(version)
    # With several versions, the choice depends on markers that each tool writes in its own way.
    lines = [f"{package}=={min(found)}" for package, found in sorted(versions.items()) if len(found) == 1]
    return list(map(str, declared.parsed(lines)))


def _entries(project: Project, name: str) -> Iterator[tuple[str, str]]:
    if name == "Pipfile.lock":
        with suppress(ValueError):
            content = json.loads(project.text(name))
            for package, about in {**table(content, "develop"), **table(content, "default")}.items():
                yield package, str(table(about).get("version", "")).lstrip("=")
        return
    content = project.toml(name)
    for entry in map(table, items(content.get("package") or content.get("packages"))):
        source = table(entry, "source")
        from_index = not source or "registry" in source or source.get("type") == "legacy"
        if from_index and "version" in entry and not entry.keys() & {"path", "git", "url", "directory", "vcs"}:
            yield str(entry.get("name")), str(entry["version"])
