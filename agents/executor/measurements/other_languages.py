"""Follows each old test of a repo that is not Python to what stands in its place."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ....policies.facts import Change
from ....policies.gates.suite_changes import Loss
from ...code.languages import source_at
from ..project import Project
from .rework.losses import lacks_only_a_name
from .statuses import Statuses
from .touched import Touched

if TYPE_CHECKING:
    from ...code.languages.language import Test
    from ...code.languages.source import Source


@dataclass(frozen=True)
class _Written:
    """A test as it is written, which may have many cases."""

    name: str
    source: Source
    test: Test
    values: frozenset[str]

    def is_same(self, other: _Written | None) -> bool:
        same_text = other and self.source.essence(self.test.node) == other.source.essence(other.test.node)
        return bool(other and same_text and self.values == other.values)

    def dropped_by(self, other: _Written) -> str:
        return self.source.dropped(self.test, other.source, other.test)


def touched_by(project: Project, tree: str) -> Touched:
    return Touched(project, tree) if project.codebase.language == "python" else ForeignTouched(project, tree)


class ForeignTouched(Touched):
    @cached_property
    def is_shared(self) -> bool:
        """Any setting may choose which tests run, or how they are compiled."""
        return any(change.kind == "test-config" or self._reaches_others(change) for change in self.changes)

    def _reaches_others(self, change: Change) -> bool:
        if not self.project.codebase.is_test(change.path):
            return True
        if change.status == "added":
            return False
        users = self.project.workspace.grep(self.tree, PurePosixPath(change.path).stem)
        return any(self.project.workspace.classes.of(path) == "tests" and path not in self.modules for path in users)

    def wrote(self, test: str, before: Statuses) -> bool:
        if self.is_new(test, before):
            return True
        new = self._written(self.tree, test)
        return new is not None and not new.is_same(self._written(self.project.workspace.base_tree, test))

    def losses(
        self, watched: Sequence[str], before: Statuses, offered: set[str], broken: dict[str, Statuses]
    ) -> Iterator[Loss]:
        """By their syntax. Those in `broken` fail on the new source as they were written, in that run."""
        after, base = self.after, self.project.workspace.base_tree
        running = [test for test in after.having("passed", "failed") if after[test] == "passed" or test in offered]
        replacements: list[_Written] = []
        for test in running:
            if self.wrote(test, before) and (written := self._written(self.tree, test)):
                replacements.append(written)

        def is_replaced(old: _Written) -> bool:
            return any(_replaces(new, old) for new in replacements)

        told: set[str] = set()
        for test in watched:
            old, new = self._written(base, test), self._written(self.tree, test)
            if test not in running and (after[test] != "missing" or old is None or old.is_same(new)):
                if after[test] != "missing" or old is None or not is_replaced(old) or test in broken:
                    detail = "It is not collected." if after[test] == "missing" else f"It is {after[test]}."
                    yield Loss(subject=test, how="not-running", passed=True, broken=test in broken, detail=detail)
                continue
            name = old.name if old else test
            is_broken = test in broken and not lacks_only_a_name(broken[test], test)
            if name not in told and (is_broken or (old and not old.is_same(new) and not is_replaced(old))):
                told.add(name)
                yield self._loss(name, old, new, replacements, broken=is_broken)
        for change in self.changes:
            is_read = self.project.codebase.is_test(change.path) and self._source(base, change.path)
            if change.kind == "tests" and change.status != "added" and not is_read:
                yield Loss(subject=change.path, how="removed" if change.status == "deleted" else "rewritten")

    def _loss(
        self, name: str, old: _Written | None, new: _Written | None, others: list[_Written], *, broken: bool
    ) -> Loss:
        lost = old.values.difference(*(each.values for each in others)) if old else frozenset[str]()
        gained = new.values - old.values if old and new else frozenset[str]()
        if old and new:
            reviewed = [each.source.essence(each.test.node) for each in (old, new)]
        else:
            blobs = self.project.workspace.blobs(self.tree)
            reviewed = [] if old else [blobs.get(change.path, "") for change in self.changes]
        return Loss(
            subject=name,
            how="removed" if old and not new else "rewritten",
            passed=bool(lost) or broken,
            broken=broken,
            old=_shown(lost),
            new=_shown(gained),
            like_for_like=0 < len(_shown(lost)) == len(_shown(gained)),
            functions=tuple(sorted(value[:-2] for value in old.values if value.endswith("()"))) if old else (),
            detail=old.dropped_by(new) if old and new else "",
            digest=hashlib.sha256(repr((reviewed, sorted(lost))).encode(errors="replace")).hexdigest(),
        )

    def _written(self, tree: str, test: str) -> _Written | None:
        """None for a test in a file that the change leaves alone, or one that has no syntax of its own."""
        path, _, name = test.partition("::")
        source = self._source(tree, path)
        if source is None or (found := source.test_named(name)) is None:
            return None
        reading = source.read(found)
        calls = (f"{call}()" for call in set(reading.calls) if self.project.codebase.find(call))
        return _Written(f"{path}::{found.name}", source, found, frozenset({*reading.values, *calls}))

    def _source(self, tree: str, path: str) -> Source | None:
        return self._sources.get((tree, path))

    @cached_property
    def _sources(self) -> dict[tuple[str, str], Source | None]:
        workspace = self.project.workspace
        paths = [change.path for change in self.changes if change.kind == "tests"]
        return {
            (tree, path): source_at(workspace, tree, path)
            for tree in (workspace.base_tree, self.tree)
            for path in paths
        }


def _replaces(new: _Written, old: _Written) -> bool:
    return old.values <= new.values and not old.dropped_by(new)


def _shown(lost: frozenset[str]) -> tuple[str, ...]:
    """A value that is gone need not be said to be gone on every run too."""
    from ...code.languages.source import ALWAYS

    return tuple(sorted(value for value in lost if not (value.endswith(ALWAYS) and value[: -len(ALWAYS)] in lost)))
