"""Reads and writes a settings file of Claude Code, and finds the hook in it."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, cast

from ...policies.errors import BadInput
from . import EVENTS

_OUR_COMMAND = re.compile(r"""\s*(?:'[^']*redfirst'|"[^"]*redfirst"|(?:\S*/)?redfirst) hook(?: |$)""")
SCOPES = {"local": "settings.local.json", "project": "settings.json", "user": "settings.json"}
Table = dict[str, Any]


def path(project: Path, scope: str) -> Path:
    if scope == "user":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / SCOPES[scope]
    return project.absolute() / ".claude" / SCOPES[scope]  # Claude Code looks where it is started


def take_hook(settings: Table) -> dict[str, list[Table]]:
    """Takes the hook out, and returns its groups for each event. A group or an event goes too if that empties it."""
    hooks = settings.get("hooks", {})
    taken: dict[str, list[Table]] = {}
    for event in EVENTS:
        for group in list(hooks.get(event, ())):
            ours = [hook for hook in group.get("hooks", ()) if _OUR_COMMAND.match(str(hook.get("command")))]
            if not ours:
                continue
            taken.setdefault(event, []).append({**group, "hooks": ours})
            group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
            if not group["hooks"]:
                hooks[event].remove(group)
            if not hooks[event]:
                del hooks[event]
    if taken and not hooks:
        del settings["hooks"]
    return taken


def read(file: Path) -> tuple[Table, str]:
    from ...policies.text import decode

    remedy = "Mend it, and try again. It was left as it is."

    def table(pairs: list[tuple[str, Any]]) -> Table:
        if len(dict(pairs)) < len(pairs):  # writing it back would lose one of the two
            names = [name for name, _ in pairs]
            raise BadInput(f"{file} has the key {max(names, key=names.count)!r} twice.", remedy)
        return dict(pairs)

    text = decode(file.read_bytes()) if file.exists() else ""
    if text is None:
        raise BadInput(f"{file} is not text.", remedy)
    try:
        settings = json.loads(text.strip() or "{}", object_pairs_hook=table)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not JSON, which has no comments or trailing commas: {error}.", remedy) from error
    if not isinstance(settings, dict) or not _has_form(cast(Table, settings).get("hooks", {})):
        raise BadInput(f"{file} does not have the form of Claude Code's settings and their `hooks`.", remedy)
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return cast(Table, settings), indent[1] if indent else "  "


def _has_form(hooks: Any) -> bool:
    if not isinstance(hooks, dict):
        return False
    for event in EVENTS:
        groups = cast(Table, hooks).get(event, [])
        if not _is_list_of_tables(groups):
            return False
        if not all(_is_list_of_tables(group.get("hooks", [])) for group in groups):
            return False
    return True


def _is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in cast(list[Any], value))


def write(file: Path, settings: Table, indent: str) -> None:
    file = Path(os.path.realpath(file))  # often a link into a repo of dotfiles
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.redfirst")
    draft.touch()
    if file.exists():  # it may hold keys
        shutil.copymode(file, draft)
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    draft.write_bytes(text.encode(errors="backslashreplace"))
    draft.replace(file)
