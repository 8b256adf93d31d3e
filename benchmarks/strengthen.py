"""Run `redfirst strengthen` with no model on the modules of modules.py, and judge the delivered branch from outside.

    strengthen.py cover [MODULE...]    from no tests: branches by plain coverage.py, and 10 runs in random order
    strengthen.py kill [MODULE...]     from each release's own suite: mutants killed before and after

`kill` gives the run's own score, which is of a sample if time ran short. `--recount` uses `redfirst mutate` on all.

Run it with the Python of `make setup`. `--keep FOLDER` keeps the repos, to read the delivered tests.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from modules import MODULES, Module

_ORDERS = 10
_BIN = Path(sys.executable).parent


def run(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)


def redfirst(*arguments: object) -> dict[str, Any]:
    return json.loads(run(_BIN / "redfirst", *arguments, "--json").stdout)


def strengthen(repo: Path, module: Module, skill: str, budget: float) -> tuple[dict[str, Any], str]:
    """Leaves the delivered branch checked out."""
    began = time.monotonic()
    result = redfirst("strengthen", repo, "--target", module.path, "--skill", skill, "--budget", budget)
    if result["branch"]:
        run("git", "checkout", result["branch"], cwd=repo).check_returncode()
    said = f"{len(result['tests'])} tests, {time.monotonic() - began:.0f} s"
    return result, said if result["branch"] else f"{result['outcome']}: {result['reason']}"


def cover(folder: Path, module: Module, budget: float) -> tuple[int, int]:
    repo = module.repo(folder / "repo", tests=False)
    result, said = strengthen(repo, module, "unit-tests", budget)
    covered = passes = 0
    if files := result["test_files"]:
        python = folder / "venv/bin/python"
        run(_BIN / "uv", "venv", "--python", sys.executable, folder / "venv").check_returncode()
        tools = ("pytest", "pytest-randomly", "coverage")
        run(
            _BIN / "uv", "pip", "install", "--python", python, *tools, f"{module.package}=={module.version}"
        ).check_returncode()
        # The release is installed for its dependencies and metadata; the repo's own source goes first on the path.
        pytest = ("-m", "pytest", "-q", "-o", "addopts=", "-o", f"pythonpath={module.import_root}", *files)
        coverage = (python, "-m", "coverage")
        run(*coverage, "run", "--rcfile=/dev/null", "--branch", f"--include={module.path}", *pytest, cwd=repo)
        report = run(*coverage, "json", "--rcfile=/dev/null", "-o", "-", cwd=repo)
        covered = json.loads(report.stdout)["totals"]["covered_branches"]
        orders = (
            run(python, *pytest, "-p", "randomly", f"--randomly-seed={seed}", cwd=repo) for seed in range(_ORDERS)
        )
        passes = sum(done.returncode == 0 for done in orders)
    print(
        f"{module.name:22} {covered:3}/{module.branches:<3} branches, {passes}/{_ORDERS} orders pass, {said}",
        flush=True,
    )
    return covered, module.branches


def kill(folder: Path, module: Module, budget: float, *, recount: bool) -> tuple[int, int]:
    repo = module.repo(folder / "repo")
    counted = redfirst("mutate", repo, "--target", module.path) if recount else None
    result, said = strengthen(repo, module, "kill-mutants", budget)
    if not result["branch"]:
        print(f"{module.name:22} {said}", flush=True)
        return 0, 1
    before = counted or result["strength"]["before"]
    after = redfirst("mutate", repo, "--target", module.path) if recount else result["strength"]["after"]
    print(f"{module.name:22} {before['killed']:3} -> {after['killed']:3} of {after['mutants']}, {said}", flush=True)
    return after["killed"] > before["killed"], 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["cover", "kill"])
    parser.add_argument("modules", nargs="*", metavar="MODULE", help=", ".join(MODULES))
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--recount", action="store_true")
    args = parser.parse_intermixed_args()
    measure = cover if args.measure == "cover" else partial(kill, recount=args.recount)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(args.keep or scratch).resolve()
        scores = [measure(folder / name, MODULES[name], args.budget) for name in args.modules or MODULES]
    got, of = (sum(column) for column in zip(*scores, strict=True))
    print(f"all: {got} of {of} branches ({got / of:.0%})" if measure is cover else f"The score rose on {got} of {of}.")


if __name__ == "__main__":
    main()
