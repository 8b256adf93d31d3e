"""Keeps findings between runs.

The repo's code shares a process with what measures it, and so could forge them. They therefore pass only from a commit
to its descendants in the same repo, and what uncommitted code had a part in passes only to `mutate`.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel

from ....sandbox.git.workspace import Workspace
from ....sandbox.runners.stored_verdicts import StoredVerdicts
from .findings import Findings
from .moves import Moves, moves_between

_FORMAT = 1
_LIFE_SECONDS = 7 * 24 * 3600  # a test can depend on the date


class _Entry(BaseModel):
    version: Literal[1] = _FORMAT
    begun: float  # when its oldest finding was made
    saved: float
    commit: str
    drafted: bool  # uncommitted code has run
    files: dict[str, str]  # the mode and hash of each
    uncommitted: dict[str, str]  # the bytes, as Latin-1, of each Python file that differed from the commit
    findings: Findings


class Cache:
    def __init__(
        self,
        store: StoredVerdicts,
        workspace: Workspace,
        tree: str,
        paths: Sequence[str],
        tests: Sequence[str],
        *,
        working_tree: bool,
    ) -> None:
        self.keeps = working_tree or tree == workspace.base_tree  # never what an agent proposes
        self._store = store
        self._workspace = workspace
        self._tree = tree
        self._name = [_FORMAT, list(paths), list(tests)]
        self._reads_drafts = working_tree
        self._drafted = tree != workspace.base_tree
        self._begun = time.time()

    def load(self) -> Findings:
        """What is known to hold for the tree."""
        entries = [self._entry(drafted=False)]
        if self._reads_drafts:
            entries.append(self._entry(drafted=True))
        entry = max(filter(None, entries), key=lambda entry: entry.saved, default=None)
        if entry is None:
            return Findings()
        findings = self._carried(entry)
        if findings.round:
            self._begun = entry.begun
            self._drafted |= entry.drafted
        return findings

    def save(self, findings: Findings) -> None:
        # Before the suite has run, the findings are still those of the entry that they came from.
        if not self.keeps or findings.outdated or findings.new_tests or not findings.records:
            return
        workspace = self._workspace
        uncommitted: dict[str, str] = {}
        for change in workspace.changes(workspace.base_tree, self._tree):
            if change.path.endswith(".py") and change.status != "deleted":
                uncommitted[change.path] = (workspace.read(self._tree, change.path) or b"").decode("latin-1")
        entry = _Entry(
            begun=self._begun,
            saved=time.time(),
            commit=workspace.base,
            drafted=self._drafted,
            files=workspace.listing(self._tree),
            uncommitted=uncommitted,
            findings=findings,
        )
        with suppress(ValueError):  # a name that is not text
            self._store.save([*self._name, self._drafted], entry.model_dump_json().encode())

    def _entry(self, *, drafted: bool) -> _Entry | None:
        try:
            entry = _Entry.model_validate_json(self._store.load([*self._name, drafted]))
        except ValueError:
            return None
        if not 0 <= time.time() - entry.begun < _LIFE_SECONDS:
            return None
        return entry if self._store.repository.descends_from(self._workspace.base, entry.commit) else None

    def _carried(self, entry: _Entry) -> Findings:
        findings = entry.findings.for_another_run()
        files = self._workspace.listing(self._tree)
        changed = {path for path in files.keys() | entry.files.keys() if files.get(path) != entry.files.get(path)}
        if not changed:
            return findings
        moves: dict[str, Moves] = {}
        for path in changed:
            moved = self._moves(entry, path, files.get(path, ""))
            if moved is None:
                return findings.as_hints(changed)
            moves[path] = moved
        return findings.after(moves)

    def _moves(self, entry: _Entry, path: str, now: str) -> Moves | None:
        """None if the change could affect any test. Nothing tells which tests have looked for a file."""
        mode = now.partition(" ")[0]
        if not mode.startswith("100") or not entry.files.get(path, "").startswith(mode):
            return None
        if not path.endswith(".py"):
            return Moves() if path in (entry.findings.unread or ()) else None
        if path in entry.uncommitted:
            old = entry.uncommitted[path].encode("latin-1")
        else:
            old = self._store.repository.read(entry.commit, path)
        new = self._workspace.read(self._tree, path)
        if old is None or new is None:
            return None
        return moves_between(old, new, holds_tests=self._workspace.classes.of(path) == "tests")
