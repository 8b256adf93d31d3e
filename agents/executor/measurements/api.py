"""Compares the public API of two trees with griffe, which only reads the code."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ....policies.evidence import Evidence
from ....policies.gates.public_api import ApiBreak
from ..project import Project

if TYPE_CHECKING:
    import griffe


def api_breaks(project: Project, evidence: Evidence) -> tuple[ApiBreak, ...]:
    import griffe

    logging.getLogger("griffe").setLevel(logging.CRITICAL)
    workspace, codebase = project.workspace, project.codebase
    changed = [c.path for c in workspace.changes(workspace.base_tree, evidence.tree) if c.status != "added"]
    owners = {path: name for name, path in codebase.modules.items()}
    packages = sorted({owners[path].split(".")[0] for path in changed if path in owners})
    if not packages:
        return ()
    tops = (workspace.folder / "api-old", workspace.folder / "api-new")
    for tree, top in zip((workspace.base_tree, evidence.tree), tops, strict=True):
        workspace.export(workspace.part(tree, lambda path: _is_of(path, packages)), top)
    found: list[ApiBreak] = []
    for package in packages:
        if package.startswith("_"):
            continue
        old, new = (_load(package, top, codebase.import_roots) for top in tops)
        path = next(path for path in changed if owners.get(path, "").split(".")[0] == package)
        if old is not None and new is None:
            found.append(ApiBreak(path=path, line=None, name=package, change="it no longer loads", certain=True))
        elif old is not None and new is not None:
            for breakage in griffe.find_breaking_changes(old, new):
                if api_break := _as_api_break(breakage, tops, path):
                    found.append(api_break)
    return tuple(dict.fromkeys(found))


def _is_of(path: str, packages: Sequence[str]) -> bool:
    """Whether it may be a module of one of the packages, or a link to some. The rest of the repo is not read."""
    *folders, name = path.split("/")
    stem, _, suffix = name.partition(".")
    return suffix.rpartition(".")[2] in ("py", "pyi", "") and any(part in packages for part in (*folders, stem))


def _load(package: str, top: Path, roots: tuple[str, ...]) -> "griffe.Object | griffe.Alias | None":
    import griffe

    try:
        paths = [top / root for root in roots]
        return griffe.load(package, search_paths=paths, allow_inspection=False, try_relative_path=False)
    except (griffe.GriffeError, ImportError, SyntaxError):
        return None


def _as_api_break(breakage: "griffe.Breakage", tops: tuple[Path, Path], fallback: str) -> ApiBreak | None:
    import griffe

    kinds = griffe.BreakageKind
    if breakage.kind in (kinds.ATTRIBUTE_CHANGED_VALUE, kinds.ATTRIBUTE_CHANGED_TYPE, kinds.RETURN_CHANGED_TYPE):
        return None  # what a value is, the tests decide
    holder = breakage.obj.parent if isinstance(breakage.obj, griffe.Alias) else breakage.obj
    file = holder.filepath if isinstance(holder, griffe.Object) else None
    paths = [file.relative_to(top).as_posix() for top in tops if isinstance(file, Path) and file.is_relative_to(top)]
    removed = breakage.kind is kinds.OBJECT_REMOVED
    parameters = [
        value.name for value in (breakage.old_value, breakage.new_value) if isinstance(value, griffe.Parameter)
    ]
    change = breakage.kind.value[0].lower() + breakage.kind.value[1:]
    return ApiBreak(
        path=paths[0] if paths else fallback,
        line=None if removed or isinstance(breakage.obj, griffe.Alias) else breakage.obj.lineno,
        name=breakage.obj.path,
        change=f"{change} (`{parameters[0]}`)" if parameters else change,
        certain=breakage.kind is not kinds.PARAMETER_CHANGED_DEFAULT,
    )
