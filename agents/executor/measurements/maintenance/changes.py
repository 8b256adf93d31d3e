"""What some commits did to the source, cut into changes that can be undone one at a time."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from .....policies import diffs
from .....policies.gates.update import Hunk
from ....code.syntax import Function, module_at
from ...project import Project
from .history import Commit
from .intent import Sentence, announces, sentences

_MOVES = re.compile(r"(?i)\b(?:renam|mov)(?:e[sd]?|ing)\b")


@dataclass(frozen=True)
class Change:
    path: str
    start: int  # lines of today's file, from 0
    end: int
    old: bytes
    new: bytes
    names: tuple[str, ...]  # of the function or variable that holds it, and of its class


@dataclass
class Span:
    """From a commit in which a test passed, which is the last of `commits`, to the base."""

    project: Project
    commits: Sequence[Commit]
    issue: list[Sentence]

    @property
    def first(self) -> str:
        return self.commits[-2].name[:8]

    @cached_property
    def paths(self) -> list[str]:
        changes = self.project.workspace.changes(self.commits[-1].tree, self.commits[0].tree)
        return [change.path for change in changes if change.kind == "source" and not change.link]

    def with_old_source(self, tree: str) -> str:
        return self.project.workspace.mix(tree, self.commits[-1].tree, self.paths)

    @cached_property
    def said(self) -> list[Sentence]:
        """The issue, the commits' messages, and what they added to the docs."""
        workspace = self.project.workspace
        found = list(self.issue)
        for commit, parent in zip(self.commits, self.commits[1:], strict=False):
            name = commit.name[:8]
            found += sentences(f"Commit {name}", commit.message, name)
            for change in [c for c in workspace.changes(parent.tree, commit.tree) if c.kind == "docs"][:10]:
                diff = workspace.diff(parent.tree, commit.tree, [change.path], context=0)
                added = "\n".join(diffs.added_lines(diff).values())
                found += sentences(f"{change.path} in {name}", f"-\n{added}", name)
        return found

    @cached_property
    def changes(self) -> list[Change]:
        return [change for path in self.paths for change in self._changes_in(path)]

    def _lines(self, tree: str, path: str) -> list[bytes]:
        return (self.project.workspace.read(tree, path) or b"").splitlines(keepends=True)

    def _changes_in(self, path: str) -> Iterator[Change]:
        old, new = (self._lines(self.commits[index].tree, path) for index in (-1, 0))
        module = module_at(self.project.workspace, self.commits[0].tree, path)
        for kind, a, b, start, end in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal":
                continue
            if b - a == end - start:
                # Lines that were replaced one for one are changes of their own, even if they are neighbours.
                parts = [(a + n, a + n + 1, start + n, start + n + 1) for n in range(b - a)]
            else:
                parts = [(a, b, start, end)]
            for old_start, old_end, new_start, new_end in parts:
                fallback = new_start - 1 if new_start == new_end else new_start  # a deletion belongs to the line above
                code = next((n for n in range(new_start, new_end) if new[n].strip()), fallback)
                removed = b"".join(old[old_start:old_end])
                added = b"".join(new[new_start:new_end])
                yield Change(path, new_start, new_end, removed, added, _names(module, code + 1))

    def without(self, change: Change, tree: str) -> str:
        lines = self._lines(self.commits[0].tree, change.path)
        undone = b"".join([*lines[: change.start], change.old, *lines[change.end :]])
        return self.project.workspace.overwrite(tree, {change.path: undone})

    def run_by(self, tree: str, tests: Sequence[str]) -> list[Change]:
        """Of many changes, those in functions that the tests enter, and those outside any in the same files."""
        run = self.project.executor.run_tests(tree, tests, purpose="what they run", trace=True)
        calls = {call.partition("::")[::2] for result in run.results for call in result.calls}
        entered = {(path, part) for path, name in calls for part in name.split(".")}
        files = {path for path, _ in calls}
        inside = [change for change in self.changes if change.names and (change.path, change.names[0]) in entered]
        outside = [change for change in self.changes if change.path in files and not change.new[:1].isspace()]
        return list(dict.fromkeys([*inside, *outside]))

    def hunks(self, changes: Sequence[Change]) -> Iterator[Hunk]:
        """Only the issue and the commit that made a change can speak for it."""
        counts = Counter((change.path, change.names) for change in self.changes if _is_code(change))
        for change in changes:
            commit = self._author(change)
            said = [sentence for sentence in self.said if sentence.commit in ("", commit)]
            old, new = (data.decode(errors="replace") for data in (change.old, change.new))
            words = announces(said, old, new, change.names, only=counts[change.path, change.names] <= 1)
            yield Hunk(path=change.path, line=change.start + 1, commit=commit, announced=words)

    def _author(self, change: Change) -> str:
        """The latest commit that wrote or removed one of its lines."""
        lines = {line for line in (change.new + change.old).splitlines(keepends=True) if line.strip()}
        for commit, parent in zip(self.commits, self.commits[1:], strict=False):
            now, then = (Counter(self._lines(each.tree, change.path)) for each in (commit, parent))
            if any(now[line] != then[line] for line in lines):
                return commit.name[:8]
        return self.first

    def successors_of(self, name: str) -> list[str]:
        """Names that stand where this one stood, the commonest first."""
        if not re.fullmatch(r"\w+", name) or any(path.endswith(f"/{name}.py") for path in self.paths):
            return self._added_modules(dotted="." in name)
        found = Counter[str]()
        for change in self.changes:
            old, new = (re.findall(r"\w+|\S", data.decode(errors="replace")) for data in (change.old, change.new))
            for kind, a, b, start, end in SequenceMatcher(None, old, new).get_opcodes():
                if kind == "replace" and old[a:b] == [name] and end - start == 1 and new[start].isidentifier():
                    found[new[start]] += 1
        return [new for new, _ in found.most_common()]

    def _added_modules(self, *, dotted: bool) -> list[str]:
        names: list[str] = []
        for change in self.project.workspace.changes(self.commits[-1].tree, self.commits[0].tree):
            if change.status != "added" or change.path not in self.paths:
                continue
            if module := self.project.codebase.module_name(change.path):
                names.append(module if dotted else module.rpartition(".")[2])
        return names

    def renames(self, new: str) -> str:
        return next((str(s) for s in self.said if _MOVES.search(s.text) and s.has(new.rpartition(".")[2])), "")

    def path_of(self, name: str) -> str:
        return next((change.path for change in self.changes if name.encode() in change.new), self.paths[0])


def _is_code(change: Change) -> bool:
    lines = (line.strip() for line in (change.old + change.new).splitlines())
    return any(line and not line.startswith((b"#", b'"""', b"def ")) for line in lines)


def _names(owner: ast.AST | None, line: int) -> tuple[str, ...]:
    for node in getattr(owner, "body", ()):
        if node.lineno <= line <= node.end_lineno:
            if isinstance(node, Function):
                return (node.name,)
            if isinstance(node, ast.ClassDef):
                return (*_names(node, line), node.name)
            if isinstance(node, ast.Assign | ast.AnnAssign):
                return (ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target),)
    return ()
