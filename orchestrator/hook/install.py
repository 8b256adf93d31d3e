"""Adds the hook to Claude Code's settings, or takes it out, and keeps all else that is there."""

import shlex
from pathlib import Path

from ...policies.errors import BadInput
from ...policies.text import suggestion
from ...sandbox.git.repository import Repository
from ..hooked import refuse_agent
from . import EVENTS, PATH_KEYS, settings_file, switches
from .conversation import program
from .settings_file import SCOPES, Table

_CLEANUP_SECONDS = 30
_ONLY_READ = ("Read", "Glob", "Grep")


def file_for(repo: Path, scope: str) -> Path:
    if scope not in SCOPES:
        raise BadInput(f"There is no scope `{scope}`.", suggestion(scope, SCOPES))
    if scope != "user":
        Repository(repo)
    return settings_file.path(repo, scope)


def install(file: Path, *, shared: bool, skill: str | None, seconds: int) -> None:
    """A file that is shared with others cannot name this machine's path."""
    refuse_agent("install the hook anew")
    settings, indent = settings_file.read(file)
    settings_file.take_hook(settings)
    options = ["--seconds", str(seconds)]
    if skill:
        options += ["--skill", skill]
    command = shlex.join(["redfirst" if shared else program(), "hook", *options])
    for event in EVENTS:
        groups = _groups(event, command, seconds + _CLEANUP_SECONDS)
        settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
    settings_file.write(file, settings, indent)
    switches.accept(file)


def _groups(event: str, command: str, timeout: int) -> list[Table]:
    hook = {"type": "command", "command": command, "timeout": timeout}
    if event != "PreToolUse":
        return [{"hooks": [hook]}]
    strict = {**hook, "command": f"{command} || exit 2"}  # a missing program or a kill must not let an edit through
    all_others = f"^(?!({'|'.join((*PATH_KEYS, *_ONLY_READ))})$).+"
    return [{"matcher": "|".join(PATH_KEYS), "hooks": [strict]}, {"matcher": all_others, "hooks": [hook]}]


def uninstall(file: Path) -> bool:
    refuse_agent("uninstall the hook")
    settings, indent = settings_file.read(file)
    if not settings_file.take_hook(settings):
        return False
    settings_file.write(file, settings, indent)
    switches.accept(file)
    return True
