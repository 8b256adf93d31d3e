"""Which processes work for an agent that the hook holds. A command can be spelled in endless ways, so none is read.

Claude Code names its conversation in the environment of all that it starts: shells, MCP servers and hooks.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..policies.errors import BadInput
from . import folders

_CONVERSATION = "CLAUDE_CODE_SESSION_ID"


def folder_name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def session_folder(session_id: str) -> Path:
    return folders.conversations() / folder_name(session_id)


def is_off(folder: Path) -> bool:
    """The user's `redfirst: off` also ends the work in each repo, so the file alone does not do it."""
    return (folder / "off").exists() and not any(folder.glob("*/state.json"))


def refuse_agent(action: str) -> None:
    """For what only a person may do. `action` completes "The agent tried to"."""
    for variables in _own_and_parents():
        if _CONVERSATION not in variables:
            continue
        folder = session_folder(variables[_CONVERSATION])
        if folder.is_dir() and not is_off(folder):
            with suppress(OSError):  # the agent's shell may be confined to the repo
                add_notice(folder, f"The agent tried to {action}, and was refused.")
            cause = f"Only the user may {action}, and this command was started by Claude Code under redfirst's hook."
            raise BadInput(cause, "Tell the user what you need. They can run it in a terminal of their own.")


def add_notice(folder: Path, text: str) -> None:
    """The user is told when the agent next stops."""
    with (folder / "notices").open("a", encoding="utf-8", errors="replace") as stream:
        stream.write(f"{text}\n")


def runs_in_shell_of(session_id: str) -> bool:
    return any(_is_shell_of(session_id, variables) for variables in _own_and_parents())


def has_process_in(session_id: str, repos: Sequence[Path]) -> bool:
    """Claude Code does not list what a command left running, as with `nohup`. A daemon leaves the repo's folder."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if _is_shell_of(session_id, process.environ()):
                folder = Path(process.cwd())
                if any(folder.is_relative_to(repo) for repo in repos):
                    return True
    return False


def _is_shell_of(session_id: str, variables: Mapping[str, str]) -> bool:
    """For hooks and MCP servers, `AI_AGENT` ends in `_harness`."""
    return variables.get(_CONVERSATION) == session_id and variables.get("AI_AGENT", "").endswith("_agent")


def _own_and_parents() -> Iterator[Mapping[str, str]]:
    """A command can clear its own environment, but not that of the shell which waits for it."""
    import psutil

    yield os.environ
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            with suppress(psutil.Error, OSError):
                yield parent.environ()
