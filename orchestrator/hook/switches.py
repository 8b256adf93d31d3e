"""What in Claude Code's settings can switch the hook off. It is held while the agent works, and put back if changed."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from ...policies.errors import BadInput
from .. import folders
from ..hooked import add_notice, folder_name
from . import settings_file
from .checkout import repo_root
from .conversation import Session, write_atomically
from .settings_file import Table

# Claude Code gives its `env` to hooks. These choose the program that answers, its settings and its state.
_PREFIXES = ("REDFIRST_", "XDG_", "PYTHON")
_VARIABLES = ("PATH", "HOME", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SHELL_PREFIX")


def hold(session: Session, cwd: Path, *, afresh: bool) -> None:
    if afresh:
        release(session)
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or cwd)
    for folder in (project, repo_root(project) or project):
        for scope in settings_file.SCOPES:
            file = os.path.realpath(settings_file.path(folder, scope))
            record = session.folder / _record_name(file)
            if not record.exists():
                write_atomically(record, json.dumps([file, _read_switches(Path(file))]).encode())


def release(session: Session) -> None:
    for record in session.folder.glob("switches-*.json"):
        record.unlink(missing_ok=True)


def accept(file: Path) -> None:
    """The user has changed this file with `redfirst hook`, which counts even while an agent works."""
    for record in folders.conversations().glob(f"*/{_record_name(os.path.realpath(file))}"):
        record.unlink(missing_ok=True)


def changed_files(session: Session) -> list[Path]:
    return [file for file, held in _held(session) if _read_switches(file) != held]


def lacks_events(session: Session) -> bool:
    """Whether an earlier release installed the hook."""
    events = {event for _, held in _held(session) for event in held["hooks"]}
    return bool(events) and "ConfigChange" not in events


def put_back(session: Session) -> None:
    """The rest of each file stays as it is now."""
    for file, held in _held(session):
        now = _read_switches(file)
        if now == held:
            continue
        if now is None:
            add_notice(session.folder, f"{file} can no longer be read. Mend it, or the next conversation has no hook.")
            continue
        settings, indent = settings_file.read(file)
        _take_switches(settings)
        for event, groups in held["hooks"].items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        if held["disableAllHooks"] is not None:
            settings["disableAllHooks"] = held["disableAllHooks"]
        if held["env"]:
            settings["env"] = {**_variables(settings), **held["env"]}
        settings_file.write(file, settings, indent)
        keys = ", ".join(f"`{key}`" for key in held if held[key] != now[key])
        add_notice(
            session.folder,
            f"A change to {keys} in {file} could switch the hook off. It was made while the agent was at work, so it "
            "was undone. If it was yours, make it again between turns.",
        )


def _record_name(file: str) -> str:
    return f"switches-{folder_name(file)}.json"


def _held(session: Session) -> Iterator[tuple[Path, Table]]:
    for record in sorted(session.folder.glob("switches-*.json")):
        file, held = json.loads(record.read_bytes())
        if held is not None:
            yield Path(file), held


def _read_switches(file: Path) -> Table | None:
    try:
        settings, _ = settings_file.read(file)
    except (BadInput, OSError):
        return None
    return _take_switches(settings)


def _take_switches(settings: Table) -> Table:
    """Takes them out of the settings."""
    variables = _variables(settings)
    names = [name for name in variables if name.startswith(_PREFIXES) or name in _VARIABLES]
    return {
        "hooks": settings_file.take_hook(settings),
        "disableAllHooks": settings.pop("disableAllHooks", None),
        "env": {name: variables.pop(name) for name in names},
    }


def _variables(settings: Table) -> Table:
    variables = settings.get("env")
    return cast(Table, variables) if isinstance(variables, dict) else {}
