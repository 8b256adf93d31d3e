"""Runs the new code beside a tree in which the edits that no test pins are undone, and accounts for those edits."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from .....policies.gates.accounts import Account, Difference
from .....policies.wording import counted
from .....sandbox.guest.compare.request import Subject
from ....code.syntax import Function
from ...project import Project
from ..compare.instrument import is_tagged, tag
from ..compare.outcomes import Pair
from ..compare.rounds import Comparison, Rounds
from ..compare.sides import both_sides, key_of
from ..compare.subjects import (
    closures_of,
    functions_of,
    is_private,
    own_words,
    subject,
    takes_the_same_calls,
    with_helpers,
    words_in,
)
from ..selection import selection
from .change import SourceChange
from .edit import CodeEdit, Edit, account
from .paste import is_plain_call, pinning_test
from .same_code import changed_literals

_MOST_SUBJECTS = 40


class SideBySide:
    def __init__(
        self,
        project: Project,
        change: SourceChange,
        undone: Collection[Edit],
        edits: Sequence[CodeEdit],
        readers: Mapping[CodeEdit, set[str]],
    ) -> None:
        """`edits` are those of the `undone` to account for. `readers` has the names to follow into functions."""
        self._project = project
        self._change = change
        self._edits = edits
        paths = list(dict.fromkeys(edit.path for edit in edits))
        self._old = {path: change.module_without(path, undone, edits) for path in paths}
        self._new = {path: change.module_without(path, (), edits) for path in paths}
        self._subjects: dict[str, Subject] = {}
        for path in paths:
            self._choose_subjects(path, readers)
        trees = (change.without(undone), change.tree)
        self.old, self.new = both_sides(project.workspace, trees, self._old, self._new, self._subjects)
        self._rounds = Rounds(project, self._subjects, project.search_seconds / 2)
        self._pairs: list[Pair] = []

    def search(self) -> list[str]:
        """Returns the tests that pass on the new code and fail on the other tree."""
        if self._subjects:
            self._pairs = self._rounds.search(
                self.old, self.new, tests_to_run(self._project, self._change.tree), "wide"
            )
        failing = [test for test, ran in self.old.tests.items() if ran.status == "failed"]
        return [test for test in failing if test in self.new.tests and self.new.tests[test].status == "passed"]

    def accounts(self) -> Iterator[tuple[list[CodeEdit], Account]]:
        found = self._rounds.confirm(self.old, self.new, self._pairs)
        left = {edit.number: edit for edit in self._edits}
        blamed: set[int] = set()
        # A difference in which few edits ran says most, and may explain those in which more did.
        for pair in sorted(found.differing, key=lambda pair: len(self._ran(pair))):
            ran = self._ran(pair)
            if ran & blamed:
                found.doubtful.append(pair)
                continue
            blamed |= ran
            culprits = sorted((left.pop(number) for number in ran), key=lambda edit: (edit.path, edit.line))
            for _, group in groupby(culprits, lambda edit: edit.path):
                edits = list(group)
                yield edits, self._unpinned(edits, pair)
        for edit in left.values():
            yield [edit], self._without_a_difference(edit, found, blamed)

    def _choose_subjects(self, path: str, readers: Mapping[CodeEdit, set[str]]) -> None:
        old = functions_of(self._old[path])
        new = functions_of(self._new[path])
        own = [edit for edit in self._edits if edit.path == path]
        waiting = [edit.function for edit in own if edit.function]
        for edit in own:
            waiting += _tag_readers(edit, readers.get(edit, set()), old, new)
        seen: set[str] = set()
        module = self._project.codebase.module_name(path) or ""
        while waiting and len(self._subjects) < _MOST_SUBJECTS:
            name = waiting.pop(0)
            if name in seen or name not in new:
                continue
            seen.add(name)
            if name in old and takes_the_same_calls(old[name], new[name]) and not _changes_kind(name, old, new):
                # What a private helper returns is its callers' business, when they have changed with it.
                has_changed_callers = any(new[name].name in words_in(new[x]) for x in seen | set(waiting) if x in new)
                make_up = not (is_private(name) and has_changed_callers)
                sides = (with_helpers(old, name), with_helpers(new, name))
                self._subjects[key_of(path, name)] = subject(module, name, *sides, make_up=make_up)
                self._add_closures(path, module, name, old[name], new[name])
            else:
                waiting += [other for other, node in new.items() if new[name].name in words_in(node)]

    def _add_closures(self, path: str, module: str, outer: str, old: Function, new: Function) -> None:
        """They may be called long after the function that made them has returned."""
        before = closures_of(old)
        for name, after in closures_of(new).items():
            is_edited = name in before and (is_tagged(before[name]) or is_tagged(after))
            if is_edited and takes_the_same_calls(before[name], after):
                inner = f"{outer}.{name}"
                self._subjects[key_of(path, inner)] = subject(module, inner, [before[name]], [after], make_up=False)

    def _ran(self, pair: Pair) -> set[int]:
        return self.old.marks.edits_of(pair.old.marks) | self.new.marks.edits_of(pair.new.marks)

    def _unpinned(self, edits: list[CodeEdit], pair: Pair) -> Account:
        test = pair.new.seed.test
        difference = Difference(
            input=f"{pair.input}, in {test}" if test and _has_context(pair) else pair.input,
            old=pair.old.told(pair.differing),
            new=pair.new.told(pair.differing),
            test=pinning_test(self._project, self._change.tree, pair),
            copied_from="" if is_plain_call(pair) else test,
            certain=pair.is_seen_by_callers and not pair.is_forced,
        )
        return account(
            edits, "unpinned", "The old code and the new differ, and no test says so.", difference=difference
        )

    def _without_a_difference(self, edit: CodeEdit, found: Comparison, blamed: set[int]) -> Account:
        if any(edit.number in self._ran(pair) and not self._ran(pair) & blamed for pair in found.doubtful):
            return account(
                [edit], "not-run", "Its results differ from run to run, or a difference could not be tried again."
            )
        pairs = [pair for pair in found.agreeing if edit.number in self._ran(pair)]
        if not pairs:
            if any(edit.number in self._ran(pair) for pair in found.doubtful):
                return account([edit], "not-run", "It ran only together with an edit that makes a difference.")
            return account(
                [edit], "not-run", "No test pins it, and it could not be run side by side with the old code."
            )
        reached = {mark for pair in found.agreeing for mark in pair.new.marks}
        if not edit.function and "" in self.new.tests:  # a new decorator has run at import
            reached |= self.new.tests[""].marks
        missed = self.new.marks.missed(edit.number, reached)
        missed += self.old.marks.missed(edit.number, {mark for pair in found.agreeing for mark in pair.old.marks})
        calls = counted(len(pairs), "call")
        if missed:
            return account([edit], "not-run", f"The two sides agree on {calls}, but none reached {missed[0]}.")
        if not any(pair.function in self.old.searched & self.new.searched for pair in pairs):
            return account([edit], "not-run", f"The two sides agree on {calls}, but the search for inputs did not end.")
        for before, after in changed_literals(edit):
            if not _is_explained(before, after, pairs):
                evidence = f"{before!r:.60} became {after!r:.60}, and on none of {calls} did that value matter."
                return account([edit], "not-run", evidence)
        return account([edit], "no-difference", f"The old code and the new agree on {calls} that run it.")


def tests_to_run(project: Project, tree: str) -> Sequence[str]:
    """The test files that the change can affect. None means the whole suite."""
    chosen = selection(project, tree)
    if chosen.is_whole:
        return ()
    workspace = project.workspace
    changed = [change.path for change in workspace.changes(workspace.base_tree, tree)]
    files = [*filter(project.codebase.is_test, changed), *chosen.scope]
    present = workspace.blobs(tree)
    return [path for path in files if path in present] or project.codebase.test_files[:1]


def _tag_readers(edit: CodeEdit, names: set[str], *sides: dict[str, Function]) -> list[str]:
    """The statements that use one of the edit's names stand for the edit. Returns their functions."""
    found: list[str] = []
    for functions in sides if names else ():
        for name, function in functions.items():
            for statement in function.body:
                for node in ast.walk(statement):
                    if isinstance(node, ast.stmt) and names & own_words(node):
                        tag(node, edit.number, header=True)
                        found.append(name)
    return found


def _changes_kind(name: str, old: dict[str, Function], new: dict[str, Function]) -> bool:
    """A private function that becomes a generator, or stops being one, is judged by its callers."""
    yields = [any(isinstance(x, ast.Yield | ast.YieldFrom) for x in ast.walk(side[name])) for side in (old, new)]
    return is_private(name) and yields[0] != yields[1]


def _has_context(pair: Pair) -> bool:
    return "." in pair.function.rpartition("::")[2] or bool(pair.new.queried) or not pair.new.changes


def _is_explained(before: object, after: object, pairs: Sequence[Pair]) -> bool:
    """Whether it is known why a changed literal made no difference: it is log text, or part of a query that ran."""
    if not isinstance(before, str) or not isinstance(after, str):
        return False
    is_logged = any(after[:200] in text for pair in pairs for text in pair.new.logged)
    # The search does not make enough rows to meet a query's limit.
    has_same_numbers = set(re.findall(r"\b\d+\b", before)) == set(re.findall(r"\b\d+\b", after))
    names = {name for pair in pairs for name in pair.new.queried}
    is_query = len(after.split()) > 1 and not names.isdisjoint(re.findall(r"\w+", after))
    return is_logged or (is_query and has_same_numbers)
