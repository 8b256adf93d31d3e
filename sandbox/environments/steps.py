"""What each set-up command read of the tree and added to it, seen from the files' dates."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from ...policies.facts import Fact
from . import cache as store

FORMAT = 1  # in the key of each environment that has set-up commands
_RECORD = "setup.json"


class Step(Fact):
    line: str
    read: dict[str, str]  # a part of `contents`
    made: tuple[str, ...]
    failed: bool = False

    def holds_for(self, contents: Mapping[str, str]) -> bool:
        return all(contents.get(path) == content for path, content in self.read.items())


_FORM = TypeAdapter(list[Step])


def contents_of(blobs: Mapping[str, str]) -> dict[str, str]:
    """Each file's blob, and a digest of the names in each folder, since a command may list one."""
    names: dict[str, set[str]] = defaultdict(set)
    for file in blobs:
        path = PurePosixPath(file)
        for entry in (path, *path.parents[:-1]):
            names[str(entry.parent)].add(entry.name)
    return {**blobs, **{folder: store.digest(sorted(inside)) for folder, inside in names.items()}}


def mark_unread(copy: Path, contents: Mapping[str, str]) -> None:
    """Even under `relatime`, reading a file updates an access time that is older than its last change."""
    for _, file in _present(copy, contents):
        with suppress(OSError):  # it then counts as read
            os.utime(file, ns=(0, file.stat().st_mtime_ns))


def read_since_marked(copy: Path, contents: Mapping[str, str]) -> dict[str, str]:
    if not _keeps_access_times(copy.parent):
        return dict(contents)
    unread = {path for path, file in _present(copy, contents) if file.stat().st_atime_ns == 0}
    return {path: content for path, content in contents.items() if path not in unread}


def load(folder: Path) -> list[Step]:
    try:
        return _FORM.validate_json((folder / _RECORD).read_bytes())
    except (OSError, ValueError):
        return []


def save(folder: Path, steps: list[Step]) -> None:
    """A build may run its commands again, and `make` then finds nothing to do. So each run adds to the record."""
    steps = list(steps)
    for index, old in enumerate(load(folder)[: len(steps)]):
        new = steps[index]
        steps[index] = new.model_copy(update={"read": old.read | new.read, "made": tuple({*old.made, *new.made})})
    (folder / _RECORD).write_bytes(_FORM.dump_json(steps))


def _present(copy: Path, contents: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """A command may have left a link, which must not lead out of the copy."""
    for path in contents:
        file = copy / path
        if os.path.realpath(file) == str(file) and file.exists():
            yield path, file


def _keeps_access_times(folder: Path) -> bool:
    probe = folder / "probe"
    probe.write_bytes(b"x")
    os.utime(probe, ns=(0, probe.stat().st_mtime_ns))
    probe.read_bytes()
    return probe.stat().st_atime_ns != 0
