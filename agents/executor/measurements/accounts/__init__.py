"""Accounts for every edit to the source: a test pins it, it makes no difference, it does, or it was not run."""

from collections.abc import Iterator, Sequence

from .....policies.evidence import Evidence
from .....policies.gates.accounts import Account, Accounts
from .....policies.symptoms import is_slip
from ...project import Project
from ..source_files import is_loaded
from ..statuses import Statuses
from .change import SourceChange, code_edits
from .completion import what_it_completes
from .edit import CodeEdit, Edit, TextEdit, account
from .loose import LooseEdits
from .new_code import account_for_new_code, new_functions
from .other_files import same_meaning
from .packaging import packaging
from .pins import Failures, Pins

_MISSING = ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError")


def accounts(project: Project, evidence: Evidence, *, asks_for_red: bool) -> Accounts:
    workspace = project.workspace
    tree = evidence.tree
    packaged = packaging(project, tree)
    changes = [change for change in workspace.changes(workspace.base_tree, tree) if change.kind == "source"]
    changes = [change for change in changes if change.path not in packaged.paths and not change.submodule]
    found = list(packaged.accounts)
    if changes:
        change = SourceChange(workspace, tree, changes)
        found += _Accountant(project, evidence, change, packaged.releases).accounts()
    found.sort(key=lambda each: (each.path, each.line))
    return Accounts(tree=tree, edits=tuple(found), asks_for_red=asks_for_red)


class _Accountant:
    def __init__(
        self, project: Project, evidence: Evidence, change: SourceChange, releases: tuple[str, str] | None
    ) -> None:
        self._project = project
        self._evidence = evidence
        self._change = change
        self._releases = releases
        self._pins = Pins(project, change, _on_old_source(project, evidence), project.search_seconds)
        self._entered = {call.partition(".<locals>")[0] for each in evidence.first_results for call in each.calls}
        self._loaded = {path: is_loaded(project, change.tree, path) for path in change.changes}

    def accounts(self) -> Iterator[Account]:
        pins = self._pins
        pins.find(self._is_idle)
        loose = self._loose_edits()
        if more := loose.search():
            pins.add_tests(more)
            pins.find(self._is_idle)
            loose = self._loose_edits()
            loose.search()
        yield from loose.accounts()
        yield from self._pinned()
        yield from self._others()

    def _is_idle(self, edit: Edit) -> bool:
        """Whether the red tests are unlikely to need it. This only decides what is undone first."""
        if isinstance(edit, CodeEdit) and edit.function and self._entered:
            return f"{edit.path}::{edit.function}" not in self._entered
        return not self._loaded[edit.path] or (isinstance(edit, CodeEdit) and not edit.function and not edit.new)

    def _loose_edits(self) -> LooseEdits:
        return LooseEdits(self._project, self._change, self._to_compare(), self._reworded(), self._releases)

    def _to_compare(self) -> frozenset[Edit]:
        edits = [edit for edit in self._pins.loose if self._loaded[edit.path] and not self._completes(edit)]
        return self._change.with_needs(edits)

    def _reworded(self) -> list[str]:
        """The Python files that changed and have no edit."""
        edited = {edit.path for edit in self._change.edits}
        return [path for path in self._change.new if path not in edited and self._loaded[path]]

    def _completes(self, edit: Edit) -> str:
        return what_it_completes(edit, self._pins.pinned)

    def _pinned(self) -> Iterator[Account]:
        pinned = self._pins.pinned
        additions = [edit for edit in code_edits(pinned) if new_functions(edit) and _is_only_missed(pinned[edit])]
        for edit, failed in pinned.items():
            if edit not in additions:
                tests = list(failed)
                undone = "this edit and those that go with it" if edit.needs else "this edit"
                yield account([edit], "pinned", f"With {undone} undone, {tests[0]} fails.", tests=tests)
        if additions:
            tests = list(dict.fromkeys([*self._pins.tests, *self._evidence.tests]))
            yield from account_for_new_code(self._project, self._change, additions, tests)

    def _others(self) -> Iterator[Account]:
        """All but the pinned edits and those that were run side by side."""
        compared = self._to_compare()
        for edit, why in self._pins.untried.items():
            yield account([edit], "not-run", why)
        unloaded: dict[str, list[Edit]] = {}
        for edit in self._pins.loose:
            if isinstance(edit, CodeEdit) and edit in compared:
                continue
            if not self._loaded[edit.path]:
                unloaded.setdefault(edit.path, []).append(edit)
            elif isinstance(edit, TextEdit) and (same := same_meaning(self._change, edit, self._releases)):
                yield same
            elif completed := self._completes(edit):
                yield account([edit], "not-run", f"No test pins it. {completed}", completes=True)
            else:
                yield account([edit], "not-run", "No test pins it, and only Python is run side by side.")
        for edits in unloaded.values():
            yield account(edits, "no-difference", "No code of the project imports this file or names it.")


def _on_old_source(project: Project, evidence: Evidence) -> Failures:
    tests: Sequence[str] = evidence.frozen_tests
    seen = project.seen(evidence.red_tree, tests) if tests and evidence.red_tree else None
    return {test: Statuses(seen).failure(test) if seen else None for test in tests}


def _is_only_missed(failed: Failures) -> bool:
    """Whether the tests fail for lack of a name. A method that overrides another is missed on behaviour."""
    return all(failure is None or is_slip(failure) or failure.type in _MISSING for failure in failed.values())
