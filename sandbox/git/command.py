"""Git, called so that nothing a repo configures is ever run."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, cast

from ...policies.errors import DependencyFailed

_INERT = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")
# Set when redfirst is itself started from a git hook; they would point every call at the user's index.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS"),
)


class GitFailed(DependencyFailed):
    def __init__(self, verb: str, stderr: str) -> None:
        super().__init__(f"`git {verb}` failed: {stderr}", "Check the repo with `git fsck`, and the free disk space.")
        self.stderr = stderr


def git(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes | IO[bytes] | None = None
) -> bytes:
    """Run one git command and return its output untouched."""
    if isinstance(stdin, bytes):
        with tempfile.TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            return git(cwd, *arguments, env=env, stdin=stream)
    try:
        from git import Git
    except ImportError as error:  # GitPython looks for the program when it is imported
        raise DependencyFailed("git is not installed.", "Install it, for example with `apt install git`.") from error
    variables = {"GIT_LITERAL_PATHSPECS": "1", "GIT_NO_REPLACE_OBJECTS": "1", **(env or {})}
    # GitPython can add variables but not remove them.
    unset: list[str] = []
    for name in _INHERITED:
        if name in os.environ and name not in variables:
            unset += ["-u", name]
    command = ["git", *_INERT, *arguments]
    if unset:
        command = ["env", *unset, *command]
    process = cast(Any, Git(cwd)).execute(command, istream=stdin, as_process=True, env=variables)
    stdout, stderr = process.proc.communicate()
    if process.proc.returncode:
        raise GitFailed(arguments[0], stderr.decode(errors="replace").strip())
    return stdout


def as_variables(settings: Mapping[str, str], *, first: int = 0) -> dict[str, str]:
    """Git's settings as environment variables, numbered from `first`."""
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), start=first):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def beside_inherited(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that add these settings to those that redfirst's own environment gives git."""
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    return as_variables(settings, first=int(count) if count.isdecimal() else 0)


def text(output: bytes) -> str:
    return os.fsdecode(output).strip()


def entries(output: bytes) -> list[str]:
    """Split the output of a `-z` command."""
    return [os.fsdecode(entry) for entry in output.split(b"\0") if entry]


def join_entries(lines: Iterable[str]) -> bytes:
    """Make the input of a `-z` command."""
    return b"".join(os.fsencode(f"{line}\0") for line in lines)
