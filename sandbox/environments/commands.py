"""The `setup` commands of the configuration. They run in the sandbox, with the network, in a copy of the tree."""

import os
import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ..backends.protocol import Command, Completed
from . import steps
from .build_folders import LIMITS, UV_SETTINGS, BuildContext, BuildFailed, ending
from .environment import Environment
from .project import Project

_NOT_KEPT = re.compile(r"__pycache__|\.git|\.venv|\.tox|\.nox|\.\w+_cache|.*\.(egg-info|dist-info)")
_LARGEST = 2**30


def run(
    context: BuildContext, project: Project, environment: Environment, *, lenient: bool = False, network: bool = True
) -> None:
    """What they add to the tree goes into `context.built`. A `lenient` run is for an environment that is finished."""
    copy = context.staged()
    context.scratch.mkdir(parents=True, exist_ok=True)
    uv = context.toolchain.uv()
    paths = [*(str(copy / root) for root in environment.import_roots), environment.variables.get("PYTHONPATH")]
    variables = {
        **UV_SETTINGS,
        **environment.variables,
        "UV_CACHE_DIR": str(context.scratch / "uv"),
        "UV_PROJECT_ENVIRONMENT": environment.variables.get("VIRTUAL_ENV", ""),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PATH": f"{environment.variables['PATH']}:{uv.parent}",
        "PYTHONPATH": ":".join(filter(None, paths)),
    }
    writable = (copy, context.scratch) if lenient else (copy, context.scratch, context.packages)
    command = Command(
        argv=(),
        cwd=copy / project.folder,
        env=variables,
        readable=(*environment.readable, uv),
        writable=writable,
        network=network,
        limits=LIMITS,
    )
    start = context.relay.run if network else context.sandbox.run
    contents = steps.contents_of(project.repo.blobs)
    done: list[steps.Step] = []
    with context.relay.serving() if network else nullcontext():
        for folder in {copy, copy / project.folder} if network else ():
            context.relay.redirect(folder / "uv.lock")
        for line in context.setup:
            context.progress(f"Running {line}")
            old = _new_files(project, copy)
            steps.mark_unread(copy, contents)
            result = start(replace(command, argv=["/bin/sh", "-c", line]))
            if result.exit_code and not lenient:
                raise _failed(line, result)
            read = steps.read_since_marked(copy, contents)
            made = tuple(path for path, changed in _new_files(project, copy).items() if old.get(path) != changed)
            done.append(steps.Step(line=line, read=read, made=made, failed=bool(result.exit_code)))
    steps.save(context.folder, done)
    _keep_new_files(context, project, copy)


def _failed(line: str, result: Completed) -> BuildFailed:
    return BuildFailed(
        f"The set-up command `{line}` ended with code {result.exit_code}:\n{ending(result.stdout + result.stderr)}\n",
        "Mend it in `setup`. It runs in the sandbox, where only the tree and the environment can be written.",
    )


def _new_files(project: Project, copy: Path) -> dict[str, int]:
    """Each with the time of its last change. The tree under test is the authority on committed files."""
    found: dict[str, int] = {}
    for parent, folders, names in os.walk(copy):
        folders[:] = [name for name in folders if not _NOT_KEPT.fullmatch(name)]
        for name in names:
            file = Path(parent, name)
            path = file.relative_to(copy).as_posix()
            by_product = re.match(r"build/(lib|temp|bdist)\b", path.removeprefix(f"{project.folder}/"))
            if path not in project.repo.blobs and not by_product and not file.is_symlink() and file.is_file():
                found[path] = file.stat().st_mtime_ns
    return found


def _keep_new_files(context: BuildContext, project: Project, copy: Path) -> None:
    total = 0
    for path in _new_files(project, copy):
        file = copy / path
        total += file.stat().st_size
        if total > _LARGEST:
            raise BuildFailed("The set-up commands add more than 1 GB to the tree.", "Have them delete the rest.")
        (context.built / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, context.built / path)
        (context.built / path).chmod(0o755 if file.stat().st_mode & 0o100 else 0o644)
