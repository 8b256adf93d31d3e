"""Python files that a build may use, such as one that holds the version, and which of them it was seen to compile.

A build reads every file in order to pack it, so access times cannot tell. But a function's body can have a part in the
build only if Python compiles its file.
"""

import ast
import hashlib
import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..files import read_untrusted, remove
from .project import Project

_CANDIDATE = re.compile(r"(.*/)?(_*(version|about|meta)_*|\w*build\w*)\.py")
_RECORD = "compiled.txt"
_UNKNOWN = "unknown"
_MOST_READ = 1_000_000
_WATCHER = """
import hashlib, os, sys

UNSEEN = bytes([*range(33), *range(127, 256)])

def note(line):
    with open({log!r}, "a") as log:
        log.write(line + "\\n")

def hook(event, arguments):
    if event == "compile" and arguments[0] is None and os.path.isfile(str(arguments[1])):  # a script
        with open(arguments[1], "rb") as script:
            arguments = [script.read()]
    if event == "compile" and isinstance(arguments[0], bytes):
        text = arguments[0].translate(None, UNSEEN)
        if len(text) in {sizes!r}:
            note(hashlib.sha256(text).hexdigest())

sys.addaudithook(hook)
note("watched")
"""


def outlines(project: Project) -> list[tuple[str, str]]:
    """Each candidate without its functions' bodies. A build may pick values out of it as text, unseen."""
    found: list[tuple[str, str]] = []
    for path in _candidates(project):
        module = project.syntax(path)
        for node in ast.walk(module):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = []
        found.append((path, ast.dump(module) if module.body else project.blobs[path]))
    return found


@contextmanager
def watched(project: Project, home: Path, scratch: Path, python_path: str) -> Generator[dict[str, str]]:
    """Gives the variables for a build. What it then compiles is added to the record in the environment's `home`."""
    sizes = {len(_visible(project, path)) for path in _candidates(project)}
    if not sizes:
        yield {}
        return
    log = scratch / "compiled.log"  # a build cannot replace `scratch` itself with a link
    folder = scratch / "watcher"
    for path in (log, folder):
        remove(path, strict=True)
    folder.mkdir(parents=True)
    (folder / "sitecustomize.py").write_text(_WATCHER.format(log=str(log), sizes=sizes), encoding="utf-8")
    paths = filter(None, [str(folder), python_path])
    yield {"PYTHONPATH": os.pathsep.join(paths)}
    with (home / _RECORD).open("ab") as record:
        record.write(read_untrusted(log, _MOST_READ) or f"{_UNKNOWN}\n".encode())


def compiled(project: Project, home: Path, *, has_setup: bool) -> dict[str, str]:
    """The blobs of the candidates that the build compiled. All of them after set-up commands, which nothing watches."""
    seen = set(read_untrusted(home / _RECORD, _MOST_READ).decode(errors="replace").split())
    paths = _candidates(project)
    if not has_setup and _UNKNOWN not in seen:
        paths = [path for path in paths if hashlib.sha256(_visible(project, path)).hexdigest() in seen]
    return {path: project.blobs[path] for path in paths}


def _candidates(project: Project) -> list[str]:
    return sorted(filter(_CANDIDATE.fullmatch, project.blobs))


def _visible(project: Project, path: str) -> bytes:
    """The same however the file was decoded, and whatever its line ends."""
    return re.sub(r"[^!-~]", "", project.text(path)).encode()
