"""Adds the hook to Claude Code's settings, or takes it out, and keeps all else that is there."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any, cast

from ...policies.errors import BadInput
from ...policies.text import decode, suggestion
from ...sandbox.git.repository import Repository
from .conversation import program
from .edits import PATH_KEYS
from .entry import EVENTS

_OUR_COMMAND = re.compile(r"""\s*(?:'[^']*redfirst'|"[^"]*redfirst"|(?:\S*/)?redfirst) hook(?: |$)""")
_FILES = {"local": "settings.local.json", "project": "settings.json", "user": "settings.json"}
_CLEANUP_SECONDS = 30
Table = dict[str, Any]


def settings_file(repo: Path, scope: str) -> Path:
    if scope not in _FILES:
        raise BadInput(f"There is no scope `{scope}`.", suggestion(scope, _FILES))
    if scope == "user":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / _FILES[scope]
    Repository(repo)
    return repo.absolute() / ".claude" / _FILES[scope]  # Claude Code looks where it is started


def install(file: Path, *, shared: bool, skill: str | None, seconds: int) -> None:
    """A file that is shared with others cannot name this machine's path."""
    settings, indent = _read(file)
    _remove_hook(settings)
    options = ["--seconds", str(seconds)]
    if skill:
        options += ["--skill", skill]
    command = shlex.join(["redfirst" if shared else program(), "hook", *options])
    for event in EVENTS:
        group: Table = {"hooks": [{"type": "command", "command": command, "timeout": seconds + _CLEANUP_SECONDS}]}
        if event == "PreToolUse":  # a missing program or a kill must not let the edit through
            group["hooks"][0]["command"] += " || exit 2"
            group = {"matcher": "|".join(PATH_KEYS), **group}
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    _write(file, settings, indent)


def uninstall(file: Path) -> bool:
    settings, indent = _read(file)
    if found := _remove_hook(settings):
        _write(file, settings, indent)
    return found


def _remove_hook(settings: Table) -> bool:
    """A group or an event goes too, but only if that leaves it empty."""
    hooks = settings.get("hooks", {})
    found = False
    for event in EVENTS:
        for group in list(hooks.get(event, ())):
            listed = group.get("hooks", ())
            kept = [hook for hook in listed if not _OUR_COMMAND.match(str(hook.get("command")))]
            if len(kept) == len(listed):
                continue
            found = True
            group["hooks"] = kept
            if not kept:
                hooks[event].remove(group)
            if not hooks[event]:
                del hooks[event]
    if found and not hooks:
        del settings["hooks"]
    return found


def _read(file: Path) -> tuple[Table, str]:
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


def _write(file: Path, settings: Table, indent: str) -> None:
    file = Path(os.path.realpath(file))  # often a link into a repo of dotfiles
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.redfirst")
    draft.touch()
    if file.exists():  # it may hold keys
        shutil.copymode(file, draft)
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    draft.write_bytes(text.encode(errors="backslashreplace"))
    draft.replace(file)
