"""Which tests a change can have affected through its test side, and which of them it wrote."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from ...policies.facts import Change, SuiteRun
from ...policies.rules.reporting import family
from ..shapes import Function, functions_in
from .cosmetic import essence
from .selection import selection
from .settings import changed_settings
from .site import Site
from .statuses import Statuses


@dataclass
class Touched:
    site: Site
    tree: str

    @cached_property
    def changes(self) -> list[Change]:
        workspace = self.site.workspace
        return [c for c in workspace.changes(workspace.base_tree, self.tree) if c.kind in ("tests", "test-config")]

    @cached_property
    def modules(self) -> list[str]:
        """Test files that the change adds or edits."""
        return [c.path for c in self.changes if c.status != "deleted" and self.site.codebase.is_test(c.path)]

    @cached_property
    def is_shared(self) -> bool:
        """Whether it edits a helper, a fixture, data or settings, which can reach any test."""
        settings = changed_settings(self.site.workspace, self.tree, self.changes)
        return any(edit.tool == "pytest" for edit in settings) or any(map(self._reaches_others, self.changes))

    def _reaches_others(self, change: Change) -> bool:
        if change.kind != "tests":
            return False
        if not self.site.codebase.is_test(change.path):
            return True  # even a new file can: many suites make a test of each file in a folder
        users = self.site.workspace.grep(self.tree, PurePosixPath(change.path).stem)
        return change.status != "added" and any(p.endswith(".py") and p not in self.modules for p in users)

    @cached_property
    def scope(self) -> Sequence[str] | None:
        """What to run: nothing (None), some files, or the whole suite (empty)."""
        if not self.is_shared:
            return self.modules or None
        if not (chosen := selection(self.site, self.tree).scope):
            return ()
        deleted = {change.path for change in self.changes if change.status == "deleted"}
        return [path for path in dict.fromkeys([*chosen, *self.modules]) if path not in deleted]

    @cached_property
    def after(self) -> Statuses:
        empty = SuiteRun(tree=self.tree)
        return Statuses(empty if self.scope is None else self.site.once(self.tree, self.scope, "changed tests"))

    @cached_property
    def old(self) -> dict[str, Function]:
        """The functions of the touched files, by node id."""
        return self._functions(self.site.workspace.base_tree)

    @cached_property
    def new(self) -> dict[str, Function]:
        return self._functions(self.tree)

    @cached_property
    def edited(self) -> set[str]:
        return {name for name, function in self.new.items() if not _same(self.old.get(name), function)}

    def wrote(self, test: str, before: Statuses) -> bool:
        return test not in before.results or family(test) in self.edited

    def _functions(self, tree: str) -> dict[str, Function]:
        paths = (change.path for change in self.changes if change.kind == "tests")
        found = ((path, functions_in(self.site.workspace, tree, path)) for path in paths)
        return {f"{path}::{name}": function for path, functions in found for name, function in functions.items()}


def _same(old: Function | None, new: Function) -> bool:
    return old is not None and (ast.dump(old) == ast.dump(new) or essence(old) == essence(new))
