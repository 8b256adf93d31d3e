"""Adds the proposed settings to the repo's own file, and keeps all else that it holds."""

import shutil
from pathlib import Path
from typing import Any

import tomlkit

from ....policies.errors import BadInput
from ....policies.text import decode
from .result import Proposed


def working_copy(repo: Path, name: str) -> bytes | None:
    """A link is not followed: the repo may be a stranger's."""
    file = repo / name
    return file.read_bytes() if file.is_file() and not file.is_symlink() else None


def save(repo: Path, settings: Proposed) -> Path:
    """In `[tool.redfirst]` if the settings are there now, since a new redfirst.toml would hide them."""
    file = repo / "redfirst.toml"
    project = working_copy(repo, "pyproject.toml") or b""
    in_project = not file.exists() and b"redfirst" in project.replace(b"\0", b"") and _has_table(project)
    if in_project:
        file = repo / "pyproject.toml"
    if file.is_symlink():
        raise BadInput(f"{file} is a link, so nothing was written.", "Add the settings to its target yourself.")
    data = working_copy(repo, file.name) or b""
    document: Any = tomlkit.parse(decode(data) or "")
    table = document["tool"]["redfirst"] if in_project else document
    for name, value in settings.items():
        dashed = name.replace("_", "-")
        table[dashed if dashed in table else name] = value
    draft = file.with_name(f".{file.name}.new")
    draft.unlink(missing_ok=True)
    with draft.open("x", encoding="utf-8", newline="\r\n" if b"\r" in data else "\n") as stream:
        stream.write(document.as_string())
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)
    return file


def _has_table(project: bytes) -> bool:
    tools = tomlkit.parse(decode(project) or "").unwrap().get("tool")
    return isinstance(tools, dict) and "redfirst" in tools


def as_toml(settings: Proposed) -> str:
    document = tomlkit.document()
    for name, value in settings.items():
        document[name] = value
    return document.as_string()
