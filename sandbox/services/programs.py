"""Finds the programs that services need: the machine's own, or under Docker the image's."""

import glob
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..backends.protocol import Command, Imaged, Sandbox
from ..environments import interpreters
from ..guest.services.server import Server

# Arguments: the names, then patterns for folders. It prints what is on PATH, a separator, and what is in the folders.
_SEARCH = """
for name in $1; do command -v "$name"; done
echo -
for folder in $2; do for name in $1; do [ -x "$folder/$name" ] && echo "$folder/$name"; done; done
"""


@dataclass(frozen=True)
class Program:
    path: Path
    readable: tuple[Path, ...] = ()  # what the sandbox must see for it to run
    identity: str = ""  # changes when the program does


def find_server(server: type[Server], sandbox: Sandbox) -> Program:
    if isinstance(sandbox, Imaged):
        if path := _in_image(sandbox, server.programs, server.folders):
            return Program(path, identity=f"{sandbox.image_id} {path}")
        raise DependencyFailed(
            f"{server.title} is not installed in the image {sandbox.image}.",
            f"Name an image that has it with --image. On Debian its package is `{server.package}`.",
        )
    if path := _on_machine(server.programs, server.folders):
        about = path.stat()
        return Program(path, _installation(path, server), f"{path} {about.st_size} {about.st_mtime_ns}")
    raise DependencyFailed(
        f"{server.title} is not installed.",
        f"Install it, for example with `apt install {server.package}`, or put `{server.programs[0]}` on PATH.",
    )


def find_python(sandbox: Sandbox) -> Program:
    """For the supervisor. The repo's environment will not do: it may have no Python, or run the repo's code."""
    if not isinstance(sandbox, Imaged):
        python = interpreters.own()
        return Program(python, interpreters.folders(python))
    if path := _in_image(sandbox, ("python3", "python"), ()):
        return Program(path)
    raise DependencyFailed(
        f"Services need Python 3.8 or later, which the image {sandbox.image} does not have.",
        "Name an image that has it with --image.",
    )


def _in_image(sandbox: Sandbox, names: tuple[str, ...], folders: tuple[str, ...]) -> Path | None:
    argv = ["/bin/sh", "-c", _SEARCH, "sh", " ".join(names), " ".join(folders)]
    lines = sandbox.run(Command(argv=argv, cwd=Path("/"))).stdout.splitlines()
    if "-" not in lines:
        return None
    separator = lines.index("-")
    found = lines[:separator] + _newest_first(lines[separator + 1 :])
    return Path(found[0]) if found else None


def _on_machine(names: tuple[str, ...], patterns: tuple[str, ...]) -> Path | None:
    # A relative entry of PATH could lead into the repo.
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    if prefix := os.environ.get("CONDA_PREFIX"):
        folders.append(f"{prefix}/bin")
    for pattern in patterns:
        folders += _newest_first(glob.glob(pattern))  # noqa: PTH207
    for folder in folders:
        for name in names:
            if found := shutil.which(name, path=folder):
                return Path(found).resolve()
    return None


def _newest_first(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: [int(number) for number in re.findall(r"\d+", path)], reverse=True)


def _installation(program: Path, server: type[Server]) -> tuple[Path, ...]:
    """Not the whole prefix, which may be a home folder, or hold conda's tokens."""
    if program.is_relative_to("/usr"):
        return ()  # always visible
    paths = [program]
    if program.parent.name == "bin":
        for pattern in ("lib", "lib64", *server.resources):
            paths += sorted(program.parent.parent.glob(pattern))
    return tuple(path for path in paths if path.exists())
