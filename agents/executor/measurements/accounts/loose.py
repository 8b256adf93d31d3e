"""Accounts for the edits to Python that can be undone with no test failing."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from .....policies.gates.accounts import Account, Difference
from ....code.syntax import Function
from ...project import Project
from ..compare.instrument import blocks_of, watch_from
from ..compare.subjects import functions_of, is_private, takes_the_same_calls
from .change import SourceChange, code_edits
from .decorators import are_alike, descriptors_on, differ_by, may_register
from .edit import CodeEdit, Edit, account
from .hints import whose_hints_are_read
from .new_code import new_functions
from .outside_functions import Follow, OutsideFunctions, names_of
from .same_code import compiles_alike, constants_of, hints_of
from .side_by_side import SideBySide, tests_to_run
from .usage import mentioning_files
from .values import Imported, Importer

_MOST_REMOVALS = 50


class LooseEdits:
    def __init__(
        self,
        project: Project,
        change: SourceChange,
        loose: Collection[Edit],
        reworded: Sequence[str],
        releases: tuple[str, str] | None,
    ) -> None:
        """The `reworded` files have no edit, but their imports or definitions may stand in another order."""
        self._reworded = reworded
        self._project = project
        self._change = change
        self._loose = loose
        self._releases = releases
        self._edits = code_edits(loose)
        self._settled: list[Account] = []
        self._follows: dict[CodeEdit, Follow] = {}
        self._side_by_side: SideBySide | None = None

    def search(self) -> list[str]:
        """Returns the tests that turn out to fail when these edits are undone."""
        if not self._edits and not self._reworded:
            return []
        waiting = self._without_broken_imports(self._edits)
        waiting = self._without_same_code(waiting)
        outside = OutsideFunctions(self._project, self._change, self._loose, self._imported, self._releases)
        for edit in waiting:
            verdict = self._in_function(edit) if edit.function else outside.judge(edit)
            if isinstance(verdict, Account):
                self._settled.append(verdict)
            else:
                self._follows[edit] = verdict
        if not self._follows:
            return []
        readers = {edit: follow.names for edit, follow in self._follows.items()}
        self._side_by_side = SideBySide(self._project, self._change, self._loose, list(self._follows), readers)
        return self._side_by_side.search()

    def accounts(self) -> Iterator[Account]:
        yield from self._settled
        for edits, found in self._side_by_side.accounts() if self._side_by_side else ():
            follow = self._follows[edits[0]]
            is_settled = found.status == "unpinned" or (found.holds and follow.unless_explained)
            yield found if is_settled else follow.otherwise or found

    @cached_property
    def _importer(self) -> Importer:
        wanted: dict[str, set[str]] = {path: {"__version__"} for path in self._change.new}
        for edit in self._edits:
            wanted[edit.path] |= {edit.function} if edit.function else names_of(edit)
        removals = [edit for edit in self._edits if edit.old and not edit.function]
        for edit in removals[:_MOST_REMOVALS]:
            for path in mentioning_files(self._project, self._change.tree, edit)[:10]:
                if self._project.workspace.classes.of(path) == "source":
                    wanted.setdefault(path, set())
        return Importer(self._project, wanted)

    @cached_property
    def _imported(self) -> tuple[Mapping[str, Imported], Mapping[str, Imported]]:
        new = self._importer.on(self._change.tree)
        needs_old = any(edit.is_header or not edit.function for edit in self._edits)
        return self._importer.on(self._change.without(self._loose)) if needs_old else {}, new

    def _without_broken_imports(self, edits: list[CodeEdit]) -> list[CodeEdit]:
        broken = {path: found for path, found in self._imported[1].items() if found.error}
        workspace = self._project.workspace
        on_base = self._importer.on(workspace.base_tree) if broken else {}
        broken = {path: found for path, found in broken.items() if path in on_base and not on_base[path].error}
        broken = {path: found for path, found in broken.items() if path in workspace.blobs(workspace.base_tree)}
        for path, found in broken.items():
            own = [edit for edit in edits if edit.path == path]
            difference = Difference(input=f"import {found.module}", old="it loads", new=f"raises {found.error}")
            self._settled.append(
                account(own or [_whole_file(path)], "unpinned", "The module no longer loads.", difference=difference)
            )
        for path in self._reworded:
            if path not in broken:
                evidence = "Only comments, docstrings, layout, or the order of imports and definitions changed."
                self._settled.append(account([_whole_file(path)], "no-difference", evidence))
        return [edit for edit in edits if edit.path not in broken]

    def _without_same_code(self, edits: list[CodeEdit]) -> list[CodeEdit]:
        same: dict[tuple[str, str], tuple[Function, Function]] = {}
        for path in {edit.path for edit in edits}:
            modules = (self._change.module_without(path, self._loose), self._change.new[path].module)
            old, new = map(functions_of, modules)
            constants = (constants_of(modules[0]), constants_of(modules[1]))
            # A property's getter and setter share a name, so only edits within the one that was compiled count.
            for name in {edit.function for edit in edits if edit.path == path} & old.keys() & new.keys():
                own = [edit for edit in edits if (edit.path, edit.function) == (path, name)]
                if all(_is_within(edit, new[name]) for edit in own) and compiles_alike(old[name], new[name], constants):
                    same[path, name] = (old[name], new[name])
        doubted = [place for place, (old, new) in same.items() if self._has_other_hints(place, old, new)]
        tests = tests_to_run(self._project, self._change.tree) if doubted else ()
        read = whose_hints_are_read(self._project, self._change, doubted, tests) if doubted else set[tuple[str, str]]()
        for place in same:
            own = [edit for edit in edits if (edit.path, edit.function) == place]
            if place in read:
                self._settled.append(
                    account(own, "not-run", "Its type hints are read at run time, and no test pins them.")
                )
            else:
                self._settled.append(account(own, "no-difference", "Both sides compile to the same code."))
        return [edit for edit in edits if (edit.path, edit.function) not in same]

    def _has_other_hints(self, place: tuple[str, str], old: Function, new: Function) -> bool:
        if hints_of(old) == hints_of(new) or not may_register(new):
            return False
        path, name = place
        before, after = (side[path].values.get(name) if path in side else None for side in self._imported)
        return not (before and after and before.hints and before.hints == after.hints)

    def _in_function(self, edit: CodeEdit) -> Account | Follow:
        """Calls are observed beneath a function's decorators, so what those do is mostly not compared."""
        old, new = edit.old[:1], edit.new[:1]
        if not (edit.is_header and isinstance(old[0], Function) and isinstance(new[0], Function)):
            return Follow()
        if not takes_the_same_calls(old[0], new[0]):
            if is_private(f"{edit.path}/{edit.function}") or not edit.function.endswith(new[0].name):
                return Follow()
            return account([edit], "not-run", "Its parameters changed, so the same calls cannot be made on both sides.")
        if are_alike(old[0], new[0]):
            return Follow()
        # One that the change itself brings is an edit too, and all of its code must be reached.
        brought = {name for other in self._edits if not other.old for name in new_functions(other)}
        if set() < differ_by(old[0], new[0]) <= brought:
            watch_from(new[0], descriptors_on(new[0]))
            return Follow()
        return account([edit], "not-run", "Its decorators changed, and no test pins what they do.")


def _whole_file(path: str) -> Edit:
    return Edit(path=path, line=1, old_text="", new_text="")


def _is_within(edit: CodeEdit, function: Function) -> bool:
    blocks = [block for node in ast.walk(function) for block in blocks_of(node).values()]
    return function in edit.new or any(block is edit.block for block in blocks)
