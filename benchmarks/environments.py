"""How long does a first environment take, as a multiple of uv's install, and what does a second one download?

    environments.py [PACKAGE==VERSION ...] [--repeats N]

Each release becomes a repo. Its first environment is `prepare_environment` on an empty cache: the project's wheel,
its dependencies, and the trial. Against it stand `uv venv` and `uv pip install` of the very versions that it got,
outside the sandbox, with an empty cache and the same index settings, with and without --compile-bytecode. The three
are run in turn, and times are medians. The second environment is that of a commit which changes a packaging file.
Its bytes are those of every page and file that redfirst received; a file:// index is read in place and counts for
nothing. Exit 1 if a first environment takes over 3 times uv with bytecode, or a second one downloads anything.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx
from bugs import release
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from redfirst.sandbox.backends import network
from redfirst.sandbox.backends.protocol import Command
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.environment import Environment
from redfirst.sandbox.environments.prepare import prepare_environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

RELEASES = ("marshmallow==3.21.3", "flask==3.0.3", "django-taggit==6.1.0", "seaborn==0.13.2")
MOST = 3


def commit(repo: Path) -> None:
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.org"]
    for step in (["init", "-b", "main"], ["add", "-Af"], [*identity, "commit", "-m", "Import"]):
        subprocess.run(["git", "-C", repo, *step], check=True, capture_output=True)


def prepare(repo: Path, folder: Path, cache: Path) -> tuple[Environment, float, int]:
    """With its seconds, and the bytes that it downloaded."""
    repository = Repository(repo)
    workspace = Workspace.create(repository, repository.resolve("HEAD"), folder, checkout=False)
    sizes: list[int] = []
    iter_raw: Callable[..., Iterator[bytes]] = httpx.Response.iter_raw

    def counted(*arguments: Any) -> Iterator[bytes]:
        for chunk in iter_raw(*arguments):
            sizes.append(len(chunk))
            yield chunk

    with closing(open_sandbox("bubblewrap")) as sandbox, patch.object(httpx.Response, "iter_raw", counted):
        started = time.perf_counter()
        environment = prepare_environment(workspace, workspace.base_tree, sandbox, cache, progress=lambda _: None)
        return environment, time.perf_counter() - started, sum(sizes)


def pins(environment: Environment, project: str) -> list[str]:
    sites = [str(site) for site in environment.python.parent.parent.glob("lib/*/site-packages")]
    found = {canonicalize_name(each.name): each.version for each in distributions(path=sites)}
    found.pop(canonicalize_name(project), None)  # only its metadata is installed
    return [f"{name}=={version}" for name, version in found.items()]


def plain_uv(python: Path, wanted: list[str], folder: Path, *options: str) -> float:
    settings = network.connected(Command(argv=(), cwd=folder, network=True)).env
    variables = {**settings, **os.environ, "UV_CACHE_DIR": str(folder / "cache"), "UV_NO_CONFIG": "1"}
    venv = folder / "venv"
    steps = (["venv", "--no-project", "--python", python, venv], ["pip", "install", "-p", venv, *options, *wanted])
    started = time.perf_counter()
    for step in steps:
        done = subprocess.run([find_uv_bin(), *step], env=variables, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"uv failed:\n{done.stderr}")
    return time.perf_counter() - started


def measure(pin: str, repeats: int) -> bool:
    package, _, version = pin.partition("==")
    rounds: list[tuple[float, float, float]] = []
    count = first_bytes = second_bytes = 0
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(prefix="redfirst-") as name:
            folder = Path(name)
            repo = shutil.copytree(release(package, version), folder / "repo")
            commit(repo)
            first, seconds, first_bytes = prepare(repo, folder / "first", folder / "cache")

            with (repo / "MANIFEST.in").open("a") as file:
                file.write("\n# Another environment, with the same packages\n")
            commit(repo)
            second, _, downloaded = prepare(repo, folder / "second", folder / "cache")
            if second.python == first.python:
                sys.exit(f"{pin}: the second commit got the first one's environment.")
            second_bytes = max(second_bytes, downloaded)

            wanted, python = pins(first, package), first.python.resolve()
            count = len(wanted)
            compiled = plain_uv(python, wanted, folder / "compiled", "--compile-bytecode")
            rounds.append((seconds, compiled, plain_uv(python, wanted, folder / "bare")))
    ours, compiled, bare = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{pin}, {count} packages: first {ours:.1f} s and {first_bytes:,} bytes; "
        f"{ours / compiled:.1f} x uv with bytecode ({compiled:.1f} s); {ours / bare:.1f} x uv without ({bare:.1f} s); "
        f"second {second_bytes:,} bytes",
        flush=True,
    )
    return ours <= MOST * compiled and second_bytes == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("releases", nargs="*", default=RELEASES, metavar="PACKAGE==VERSION")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    met = [measure(pin, arguments.repeats) for pin in arguments.releases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
