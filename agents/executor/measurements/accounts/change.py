"""A change to the source as a list of edits, any of which can be undone."""

import ast
import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from .....policies.facts import Change
from .....sandbox.git.workspace import Workspace
from ....code.syntax import Definition, Function
from ..compare.instrument import blocks_of, header_of, tag
from . import hunks, needs, statements
from .edit import CodeEdit, Edit, TextEdit
from .statements import Differ, File

_RENAMED = 0.7  # so alike, a new function is taken for one that is gone


class SourceChange:
    def __init__(self, workspace: Workspace, tree: str, changes: Sequence[Change]) -> None:
        self.workspace = workspace
        self.tree = tree
        self.changes = {change.path: change for change in changes}
        self.old: dict[str, File] = {}  # the Python files
        self.new: dict[str, File] = {}
        self.edits: list[Edit] = []
        for change in changes:
            self.edits += self._edits_of(change)
        self.edits += self._within_moved_functions()
        for number, edit in enumerate(self.edits):
            edit.number = number
        needs.link(code_edits(self.edits), self.old, self.new)

    def _edits_of(self, change: Change) -> Sequence[Edit]:
        path = change.path
        old = self.workspace.read(self.workspace.base_tree, path)
        new = self.workspace.read(self.tree, path)
        if change.link:
            return hunks.text_edits(path, None, new or b"a link")
        if path.endswith(".py"):
            before = statements.read(path, old)
            after = statements.read(path, new)
            if before and after:
                self.old[path] = before
                self.new[path] = after
                return Differ(before, after).edits()
        return hunks.text_edits(path, old, new)

    def _within_moved_functions(self) -> Iterator[CodeEdit]:
        """A function that is renamed or moved is not new code: what differs from its old self are edits too."""
        outer = [edit for edit in code_edits(self.edits) if not edit.function and not edit.is_header]
        gone = [(edit, node) for edit in outer if not edit.new for node in edit.old if isinstance(node, Definition)]
        for edit in outer:
            for node in edit.new if not edit.old else ():
                if isinstance(node, Definition) and (origin := _origin(edit, node, gone)):
                    source, before = origin
                    differ = Differ(self.old[source.path], self.new[edit.path], f"{edit.scope}{node.name}.")
                    if isinstance(node, Function):
                        differ = replace(differ, scope=edit.scope, function=edit.scope + node.name)
                    for inner in differ.block(before.body, node.body, node.lineno):
                        inner.is_in_moved_code = True
                        edit.needs.add(inner)
                        yield inner

    def with_needs(self, edits: Iterable[Edit]) -> frozenset[Edit]:
        found = set(edits)
        waiting = list(found)
        while waiting:
            more = waiting.pop().needs - found
            found |= more
            waiting += more
        return frozenset(found)

    def without(self, edits: Collection[Edit]) -> str:
        """The tree with these edits undone. Raises SyntaxError if they cannot be undone alone."""
        files: dict[str, bytes] = {}
        as_on_base: list[str] = []
        for path in dict.fromkeys(edit.path for edit in edits):
            own = [edit for edit in edits if edit.path == path]
            if set(own) == {edit for edit in self.edits if edit.path == path}:
                as_on_base.append(path)
            elif path in self.new:
                text = ast.unparse(self.module_without(path, own))
                ast.parse(text)
                files[path] = text.encode(errors="backslashreplace")
            else:
                new = self.workspace.read(self.tree, path) or b""
                files[path] = hunks.undone(new, [edit for edit in own if isinstance(edit, TextEdit)])
        tree = self.workspace.mix(self.tree, self.workspace.base_tree, as_on_base)
        return self.workspace.overwrite(tree, files) if files else tree

    def module_without(self, path: str, undone: Collection[Edit], tagged: Collection[Edit] = ()) -> ast.Module:
        """A copy of the new module. The statements of the `tagged` edits say which edit they belong to."""
        copies: dict[int, object] = {}
        module = copy.deepcopy(self.new[path].module, copies)
        own = [edit for edit in code_edits({*undone, *tagged}) if edit.path == path]
        # From the end, so that each index still holds.
        for edit in sorted(own, key=lambda edit: (edit.index, edit.number), reverse=True):
            block: list[ast.stmt] = copies[id(edit.block)]  # pyright: ignore[reportAssignmentType]
            nodes: list[ast.stmt] = [copies[id(node)] for node in edit.new]  # pyright: ignore[reportAssignmentType]
            if edit in undone and edit.is_header:
                vars(nodes[0]).update(copy.deepcopy(dict(header_of(edit.old[0]))))
            elif edit in undone:
                start = block.index(nodes[0]) if nodes else edit.index
                end = block.index(nodes[-1]) + 1 if nodes else start
                block[start:end] = nodes = copy.deepcopy(edit.old)
            for node in nodes if edit in tagged else ():
                tag(node, edit.number, header=edit.is_header)
        for node in ast.walk(module):
            if blocks_of(node).get("body") == []:
                blocks_of(node)["body"].append(ast.Pass())
        return ast.fix_missing_locations(module)


def code_edits(edits: Iterable[Edit]) -> list[CodeEdit]:
    return sorted((edit for edit in edits if isinstance(edit, CodeEdit)), key=lambda edit: edit.number)


def _origin(
    edit: CodeEdit, node: Definition, gone: Sequence[tuple[CodeEdit, Definition]]
) -> tuple[CodeEdit, Definition] | None:
    for source, before in gone[:50]:
        if type(before) is not type(node):
            continue
        is_renamed = (source.path, source.scope) == (edit.path, edit.scope)
        if (is_renamed or before.name == node.name) and statements.similarity(before, node) >= _RENAMED:
            return source, before
    return None
