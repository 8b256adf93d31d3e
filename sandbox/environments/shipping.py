"""Builds the wheel of any tree, to see what it ships."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from filelock import FileLock

from . import wheels
from .build_folders import BuildContext
from .project import Project
from .shipment import Shipment

_DATA_FOLDER = re.compile(r"^[^/]+\.data/")  # its name holds the version


def shipment_of(context: BuildContext, folder: str, tree: str) -> Shipment:
    """Builds each tree once. The build runs the tree's own scripts, and has the network."""
    own = replace(context, folder=context.folder / "shipments" / tree, tree=tree)
    record = own.folder.with_suffix(".json")
    record.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(own.folder.with_suffix(".lock")):
        with suppress(OSError, ValueError):
            return Shipment.model_validate_json(record.read_bytes())
        try:
            made = _build(own, folder)
        finally:
            own.discard(own.folder)
        record.write_text(made.model_dump_json(), encoding="utf-8")
        return made


def _build(context: BuildContext, folder: str) -> Shipment:
    workspace = context.workspace
    project = Project(workspace.blobs(context.tree), partial(workspace.read, context.tree), folder)
    distribution = wheels.build(context, project)
    files = [member for member in distribution.members if ".dist-info/" not in member]
    listed = distribution.metadata.get("entry_points.txt", b"").decode(errors="replace")
    return Shipment(
        name=distribution.name,
        has_build=project.makes_a_wheel,
        failure=distribution.failure,
        files=tuple(sorted(_DATA_FOLDER.sub(".data/", file) for file in files)),
        roots=distribution.layout.roots,
        modules=distribution.layout.modules,
        entry_points=_entry_points(listed),
    )


def _entry_points(text: str) -> tuple[tuple[str, str, str], ...]:
    """Read as importlib does. configparser would fold the names' case, and split them at a colon."""
    points: list[tuple[str, str, str]] = []
    group = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("[") and line.endswith("]"):
            group = line[1:-1]
        elif "=" in line and not line.startswith("#"):
            name, _, target = line.partition("=")
            points.append((group, name.strip(), target.strip()))
    return tuple(points)
