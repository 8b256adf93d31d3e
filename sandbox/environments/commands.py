"""The `setup` commands of the configuration. They run in the sandbox, with the network, in a copy of the tree."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from ..backends.protocol import Command, Completed
from .build_folders import LIMITS, UV_SETTINGS, BuildContext, BuildFailed, ending
from .environment import Environment
from .project import Project

_NOT_KEPT = re.compile(r"__pycache__|\.git|\.venv|\.tox|\.nox|\.\w+_cache|.*\.(egg-info|dist-info)")
_LARGEST = 2**30


def run(context: BuildContext, project: Project, environment: Environment, *, lenient: bool = False) -> None:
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
        network=True,
        limits=LIMITS,
    )
    with context.relay.serving():
        for folder in {copy, copy / project.folder}:
            context.relay.redirect(folder / "uv.lock")
        for line in context.setup:
            context.progress(f"Running {line}")
            result = context.relay.run(replace(command, argv=["/bin/sh", "-c", line]))
            if result.exit_code and not lenient:
                raise _failed(line, result)
    _keep_new_files(context, project, copy)


def _failed(line: str, result: Completed) -> BuildFailed:
    return BuildFailed(
        f"The set-up command `{line}` ended with code {result.exit_code}:\n{ending(result.stdout + result.stderr)}\n",
        "Mend it in `setup`. It runs in the sandbox, where only the tree and the environment can be written.",
    )


def _keep_new_files(context: BuildContext, project: Project, copy: Path) -> None:
    """A change to a committed file is dropped: the tree under test is the authority on those."""
    total = 0
    for parent, folders, names in os.walk(copy):
        folders[:] = [name for name in folders if not _NOT_KEPT.fullmatch(name)]
        for name in names:
            file = Path(parent, name)
            path = file.relative_to(copy).as_posix()
            by_product = re.match(r"build/(lib|temp|bdist)\b", path.removeprefix(f"{project.folder}/"))
            if path in project.repo.blobs or by_product or file.is_symlink() or not file.is_file():
                continue
            total += file.stat().st_size
            if total > _LARGEST:
                raise BuildFailed("The set-up commands add more than 1 GB to the tree.", "Have them delete the rest.")
            (context.built / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, context.built / path)
            (context.built / path).chmod(0o755 if file.stat().st_mode & 0o100 else 0o644)
