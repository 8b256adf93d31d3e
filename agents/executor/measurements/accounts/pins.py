"""Undoes as much of a change as the tests allow. What is left is pinned by them."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from .....policies.facts import NO_TIME, Failure
from ...project import Project
from ..statuses import Statuses
from .change import SourceChange, code_edits
from .edit import CodeEdit, Edit
from .members import count_members, with_members

Failures = dict[str, Failure | None]  # by test
_MOST_MEMBERS = 12


class Pins:
    def __init__(self, project: Project, change: SourceChange, on_old_source: Failures, seconds: float) -> None:
        """`on_old_source` has the tests that pass on the new source only."""
        self.tests = list(on_old_source)
        self.loose: frozenset[Edit] = frozenset()  # can be undone together, with no test failing
        self.pinned: dict[Edit, Failures] = {}
        self.untried: dict[Edit, str] = {}  # with the reason
        self._project = project
        self._change = change
        self._on_old_source = on_old_source
        self._seconds = seconds
        self._deadline = 0.0
        self._known: dict[frozenset[Edit], Failures | None] = {frozenset(change.edits): on_old_source}

    def find(self, is_idle: Callable[[Edit], bool]) -> None:
        """Edits that the tests were not seen to run are undone first, and all at once."""
        self.loose = frozenset()
        self.untried = {}
        self._deadline = time.monotonic() + self._seconds
        edits = [edit for edit in self._change.edits if edit not in self.pinned]  # more tests unpin nothing
        if not self.tests:
            self.loose = frozenset(edits)
            return
        idle = [edit for edit in edits if all(map(is_idle, self._change.with_needs([edit])))]
        self._undo(idle)
        self._undo([edit for edit in edits if edit not in idle])
        self._undo_accomplices()
        self.pinned = {edit: failed for edit, failed in self.pinned.items() if edit not in self.loose}
        self.untried = {edit: why for edit, why in self.untried.items() if edit not in self.loose}
        for edit in code_edits(self.pinned):
            self._undo_members(edit)

    def add_tests(self, tests: Collection[str]) -> None:
        """Tests that pass on both sides, but not with only a part of the change."""
        self.tests += tests
        self._known = {}

    def _undo(self, edits: Sequence[Edit]) -> None:
        edits = [edit for edit in edits if edit not in self.loose]
        if not edits:
            return
        undone = self._change.with_needs([*self.loose, *edits])
        if undone not in self._known and time.monotonic() > self._deadline:
            self.untried |= dict.fromkeys(edits, "There was no time to try it.")
            return
        failed = self._failing(undone)
        if failed == {}:
            self.loose = undone
        elif len(edits) > 1:
            # The later half first: what uses a name comes after what brings it.
            for half in reversed(_halves(edits)):
                self._undo(half)
        elif failed is None:
            self.untried[edits[0]] = "It cannot be undone alone, or the tests did not end when it was."
        else:
            self.pinned[edits[0]] = failed

    def _undo_accomplices(self) -> None:
        """The parts of a refactoring break the tests one by one, in new ways, but not all together."""
        suspects = [edit for edit, failed in self.pinned.items() if not self._fails_as_before(failed)]
        if 1 < len(suspects) < len(self.pinned) and time.monotonic() < self._deadline:
            undone = self._change.with_needs([*self.loose, *suspects])
            if self._failing(undone) == {}:
                self.loose = undone

    def _undo_members(self, edit: CodeEdit) -> None:
        """What the tests do not need of a pinned statement becomes an edit of its own."""
        count = count_members(edit)
        if any(other.is_in_moved_code for other in code_edits(edit.needs)):
            return
        chosen: list[int] = []
        number = len(self._change.edits) + len(self.loose)
        for member in range(count):
            if member >= _MOST_MEMBERS or time.monotonic() > self._deadline:
                del self.pinned[edit]
                self.untried[edit] = f"A test needs some of it, but only {member} of its {count} parts were tried."
                return
            if self._failing(self.loose | {with_members(edit, [*chosen, member], number)}) == {}:
                chosen.append(member)
        if chosen:
            self.loose |= {with_members(edit, chosen, number)}

    def _fails_as_before(self, failed: Failures) -> bool:
        for test, failure in failed.items():
            before = self._on_old_source.get(test)
            if before and failure and (before.type, before.headline) == (failure.type, failure.headline):
                return True
        return False

    def _failing(self, undone: frozenset[Edit]) -> Failures | None:
        if undone not in self._known:
            try:
                tree = self._change.without(undone)
            except SyntaxError:
                return None
            run = Statuses(self._project.run(tree, self.tests, "undo edits"))
            failed = {test: run.failure(test) for test in self.tests if run[test] not in ("passed", NO_TIME)}
            is_unfinished = not failed and any(run[test] == NO_TIME for test in self.tests)
            self._known[undone] = None if is_unfinished else failed
        return self._known[undone]


def _halves(edits: Sequence[Edit]) -> tuple[Sequence[Edit], Sequence[Edit]]:
    """Cut between files if there are several, else between functions."""
    keys: tuple[Callable[[Edit], object], ...] = (lambda edit: edit.path, lambda edit: edit.holder)
    edits = sorted(edits, key=lambda edit: (edit.path, edit.line))
    for key in keys:
        sizes = [len(list(group)) for _, group in groupby(edits, key)]
        if len(sizes) > 1:
            middle = sum(sizes[: len(sizes) // 2])
            return edits[:middle], edits[middle:]
    return edits[: len(edits) // 2], edits[len(edits) // 2 :]
