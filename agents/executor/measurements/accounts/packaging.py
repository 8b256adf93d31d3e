"""Accounts for the edits to the files that a project's build and its installers read."""

import hashlib
import json
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .....policies.errors import DependencyFailed
from .....policies.gates.accounts import Account, Difference, EditStatus
from .....policies.text import decode
from .....sandbox.environments.project import Project as Declared
from ...project import Project
from . import shipped
from .packaging_files import Role, build_part, node_entries, node_version, role_of

_MOST_LINES = 12
_LONGEST_LINE = 200
_WITHOUT_A_BUILD: dict[Role, str] = {
    "python": "Only metadata, dependencies or other tools' settings changed, so the suite alone judges this.",
    "dependencies": "This file chooses dependencies, so the suite alone judges it.",
    "node": "No entry of the package moved. The package was not built, so the suite alone judges this.",
    "java": "The two sides' archives were not built or compared, so the suite alone judges this.",
}


@dataclass(frozen=True)
class Packaging:
    paths: frozenset[str] = frozenset()  # the changed files that these accounts answer for
    accounts: tuple[Account, ...] = ()
    releases: tuple[str, str] | None = None  # the release's old and new number, if it is known to have moved


@dataclass(frozen=True)
class _File:
    path: str
    role: Role
    old: str
    new: str


def packaging(project: Project, tree: str) -> Packaging:
    """Builds only if an edit may alter what is shipped."""
    files = list(_changed_files(project, tree))
    accounts: list[Account] = []
    to_build: list[_File] = []
    for file in files:
        if file.role != "python" or build_part(file.path, file.old) == build_part(file.path, file.new):
            accounts.append(_unbuilt(project, tree, file))
        elif (posixpath.dirname(file.path) or ".") == project.folder:
            to_build.append(file)
        else:
            evidence = "This may alter what another project of the repo ships, and that project was not built."
            accounts.append(_account(project, tree, file, "not-run", evidence))
    if to_build:
        accounts += _built(project, tree, to_build)
    paths = frozenset(file.path for file in files)
    return Packaging(paths, tuple(accounts), _releases(project, tree, files))


def _changed_files(project: Project, tree: str) -> Iterator[_File]:
    workspace = project.workspace
    known = workspace.blobs(workspace.base_tree).keys() | workspace.blobs(tree).keys()
    for change in workspace.changes(workspace.base_tree, tree):
        role = role_of(change.path, known, project.folder, workspace.classes)
        if role is None or change.link:
            continue
        old = workspace.read(workspace.base_tree, change.path) or b""
        new = workspace.read(tree, change.path) or b""
        yield _File(change.path, role, decode(old) or "", decode(new) or "")


def _unbuilt(project: Project, tree: str, file: _File) -> Account:
    if file.role == "node" and file.old:
        before = node_entries(file.old)
        moved = [f"`{key}`" for key, value in node_entries(file.new).items() if value != before[key]]
        if moved:
            evidence = f"This changes {' and '.join(moved)}, and the package was neither built nor loaded."
            return _account(project, tree, file, "not-run", evidence)
    return _account(project, tree, file, "no-difference", _WITHOUT_A_BUILD[file.role])


def _built(project: Project, tree: str, files: Sequence[_File]) -> list[Account]:
    account = partial(_account, project, tree)
    if project.ship is None:
        evidence = "This may alter what is shipped, and the project was not built."
        return [account(file, "not-run", evidence) for file in files]
    try:
        comparison = shipped.compare(project, project.ship, tree)
    except (DependencyFailed, OSError) as error:
        cause = error.cause if isinstance(error, DependencyFailed) else str(error)
        evidence = f"What the two sides ship could not be compared. {' '.join(cause.split())[:300]}"
        return [account(file, "not-run", evidence) for file in files]
    if not comparison.faults:
        return [account(file, "no-difference", comparison.evidence) for file in files]
    # One build reads all of these files, so a difference belongs to them together.
    first, *others = files
    accounts: list[Account] = []
    for evidence, difference in comparison.faults:
        accounts.append(account(first, "unpinned", evidence, difference, others))
    return accounts


def _account(
    project: Project,
    tree: str,
    file: _File,
    status: EditStatus,
    evidence: str,
    difference: Difference | None = None,
    others: Sequence[_File] = (),
) -> Account:
    line, old, new = _edit(project, tree, file.path)
    whole = [old, new, difference and difference.input]
    for other in others:
        whole += _edit(project, tree, other.path)[1:]
        evidence += f" The edit to {other.path} goes with this one."
    return Account(
        path=file.path,
        line=line,
        status=status,
        evidence=evidence,
        old=_shortened(old),
        new=_shortened(new),
        digest=hashlib.sha256(json.dumps(whole).encode()).hexdigest()[:16],
        difference=difference,
    )


def _edit(project: Project, tree: str, path: str) -> tuple[int, list[str], list[str]]:
    """The first line that changed, the lines that went, and those that came."""
    diff = project.workspace.diff(project.workspace.base_tree, tree, [path], context=0)
    header, _, hunks = diff.partition("\n@@ ")[2].partition("\n")
    start, _, count = header.partition("+")[2].partition(" ")[0].partition(",")
    line = int(start or 1)
    if count == "0":  # git names the line before a removal
        line += 1
    lines = hunks.split("\n")
    old = [each[1:] for each in lines if each.startswith("-")]
    new = [each[1:] for each in lines if each.startswith("+")]
    return line, old, new


def _shortened(lines: Sequence[str]) -> str:
    shown = [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append("...")
    return "\n".join(shown)


def _releases(project: Project, tree: str, files: Sequence[_File]) -> tuple[str, str] | None:
    workspace = project.workspace
    pairs: list[tuple[str, str]] = []
    for file in files:
        folder = posixpath.dirname(file.path) or "."
        if file.role == "node":
            pairs.append((node_version(file.old), node_version(file.new)))
        elif file.role == "python":
            old = Declared(workspace.blobs(workspace.base_tree), partial(workspace.read, workspace.base_tree), folder)
            new = Declared(workspace.blobs(tree), partial(workspace.read, tree), folder)
            pairs.append((old.stated_version, new.stated_version))
    pairs.append(project.releases)
    return next((pair for pair in pairs if all(pair) and pair[0] != pair[1]), None)
