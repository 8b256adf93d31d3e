"""Which tests a change can have affected through its test side, and which of them it wrote."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ....policies.facts import NO_TIME, Change
from ....policies.gates.results import family, file_of
from ...code.index.nearby import importers, is_test_module
from ...code.syntax import Function, functions_in, module_at
from ..project import Project
from .additions import only_adds_tests
from .cosmetic import essence
from .selection import selection
from .settings import changed_settings
from .statuses import Statuses, merged


@dataclass
class Touched:
    project: Project
    tree: str

    @cached_property
    def changes(self) -> list[Change]:
        workspace = self.project.workspace
        return [c for c in workspace.changes(workspace.base_tree, self.tree) if c.kind in ("tests", "test-config")]

    @cached_property
    def modules(self) -> list[str]:
        """Test files that the change adds or edits."""
        return [c.path for c in self.changes if c.status != "deleted" and self.project.codebase.is_test(c.path)]

    @cached_property
    def is_shared(self) -> bool:
        """Whether it edits settings, data, a helper or a module that others import, and so reaches other tests."""
        codebase, workspace = self.project.codebase, self.project.workspace
        if any(edit.tool == "pytest" for edit in changed_settings(workspace, self.tree, self.changes)):
            return True
        changes = [change for change in self.changes if change.kind == "tests"]
        # Even a new file can: many suites make a test of each file in a folder.
        if not all(is_test_module(codebase, workspace, change) for change in changes):
            return True
        old = [change.path for change in changes if change.status != "added"]
        return bool(importers(codebase, workspace, old))

    @cached_property
    def batches(self) -> list[Sequence[str]]:
        """What to run, with the change's own files in the first run. An empty batch is the whole suite."""
        if self._neighbours is not None:
            return [[*self._neighbours, *self._added_tests, *self._added_files]]
        if not self.is_shared:
            return [self.modules] if self.modules else []
        chosen = selection(self.project, self.tree)
        if chosen.is_whole:
            return [()]
        first, *rest = chosen.batches or [()]
        batches = [dict.fromkeys([*first, *self.modules]), *rest]
        deleted = {change.path for change in self.changes if change.status == "deleted"}
        kept: list[Sequence[str]] = []
        for batch in batches:
            if paths := [path for path in batch if path not in deleted]:
                kept.append(paths)
        return kept

    @cached_property
    def old_batch(self) -> list[str]:
        """What to run on the base, unless the change is shared. Here an empty batch is nothing."""
        if self._neighbours is not None:
            return self._neighbours
        return [c.path for c in self.changes if c.status != "added" and self.project.codebase.is_test(c.path)]

    @cached_property
    def _neighbours(self) -> list[str] | None:
        """The old tests that stand for the edited files, if those are slow and have only been added to."""
        project = self.project
        if project.neighbours is None or self.is_shared or not self._added_tests:
            return None
        for change in self.changes:
            old = module_at(project.workspace, project.workspace.base_tree, change.path)
            new = module_at(project.workspace, self.tree, change.path)
            if change.status != "added" and not (old and new and only_adds_tests(old.body, new.body)):
                return None
        return [test for test in project.neighbours if file_of(test) in self.modules]

    @property
    def _added_files(self) -> list[str]:
        return [change.path for change in self.changes if change.status == "added"]

    @property
    def _added_tests(self) -> list[str]:
        """To old files. A new class is named whole, since it may inherit tests."""
        old_classes = {test.rpartition("::")[0] for test in self.old}
        found: set[str] = set()
        for test in self.edited:
            holder, _, name = test.rpartition("::")
            if name.startswith("test") and file_of(test) not in self._added_files:
                found.add(holder if "::" in holder and holder not in old_classes else test)
        return sorted(found)

    @cached_property
    def after(self) -> Statuses:
        runs = [self.project.once(self.tree, batch, "changed tests") for batch in self.batches]
        return Statuses(merged(self.tree, runs))

    @cached_property
    def old(self) -> dict[str, Function]:
        """The functions of the touched files, by node id."""
        return self._functions(self.project.workspace.base_tree)

    @cached_property
    def new(self) -> dict[str, Function]:
        return self._functions(self.tree)

    @cached_property
    def edited(self) -> set[str]:
        return {name for name, function in self.new.items() if not _same(self.old.get(name), function)}

    def is_new(self, test: str, before: Statuses) -> bool:
        """A test that the base had no time for is old, unless its file is new."""
        if before[test] == NO_TIME:
            return any(change.status == "added" and test.startswith(f"{change.path}::") for change in self.changes)
        return test not in before.results

    def wrote(self, test: str, before: Statuses) -> bool:
        return self.is_new(test, before) or family(test) in self.edited

    def _functions(self, tree: str) -> dict[str, Function]:
        found: dict[str, Function] = {}
        for change in self.changes:
            if change.kind == "tests":
                for name, function in functions_in(self.project.workspace, tree, change.path).items():
                    found[f"{change.path}::{name}"] = function
        return found


def _same(old: Function | None, new: Function) -> bool:
    return old is not None and (ast.dump(old) == ast.dump(new) or essence(old) == essence(new))
