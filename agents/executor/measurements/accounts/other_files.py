"""Accounts for edits that no test pins, in files that are not read as Python."""

import json
import tomllib
from contextlib import suppress

from .....policies.gates.accounts import Account
from ....code.languages import parsed
from . import hunks
from .change import SourceChange
from .edit import TextEdit, account


def same_meaning(change: SourceChange, edit: TextEdit, releases: tuple[str, str] | None) -> Account | None:
    """An account, if the file reads the same without the edit."""
    workspace = change.workspace
    old = workspace.read(workspace.base_tree, edit.path)
    new = workspace.read(change.tree, edit.path)
    if old is None or new is None or change.changes[edit.path].link:
        return None
    if releases and edit.old_text.replace(*releases) == edit.new_text != edit.old_text:
        return account([edit], "no-difference", "It is the release's number, or moves in step with it.")
    if old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n") and old != new:
        return account([edit], "no-difference", "Only the ends of lines changed.")
    for other in (old, hunks.undone(new, [edit])) if edit.span else (old,):
        if (meaning := _meaning(edit.path, new)) is not None and meaning == _meaning(edit.path, other):
            return account(
                [edit], "no-difference", "Both sides parse to the same, apart from layout, comments and types."
            )
    return None


def _meaning(path: str, data: bytes) -> str | None:
    if source := parsed(path, data):
        return source.essence() if source.is_sound else None
    with suppress(ValueError):
        if path.endswith(".json"):
            return repr(json.loads(data))
        if path.endswith(".toml"):
            return repr(tomllib.loads(data.decode()))
    return None
