"""How fast `redfirst mutate` is, and whether its verdicts are those of plain pytest.

    mutants.py speed [MODULE]              mutants a second, against mutmut 3 on the same cores
    mutants.py verdicts [MODULE] [-n 100]  sampled mutants, against cold runs of the whole suite

MODULE is one of modules.py's (default semver.version). Each tool is timed from start to exit on a fresh copy, with
its environment already built, and only mutants that some test runs are counted. mutmut and plain pytest run the
release's tests outside any sandbox.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bugs import CACHE, sh
from modules import MODULES, Module

from redfirst.agents.executor.mutation import apply
from redfirst.agents.executor.mutation.rules import mutants_in

CORES = len(os.sched_getaffinity(0))
HANG_SECONDS = 60
NO_TESTS = (5, 33, 34, None)  # mutmut's exit codes for a mutant that it did not run


def peer_python() -> Path:
    env = CACHE / "envs/mutmut"
    if not (env / "ready").exists():
        sh("uv", "venv", "--clear", "--python", sys.executable, env, check=True)
        sh(
            "uv",
            "pip",
            "install",
            "--python",
            env,
            "mutmut>=3,<4",
            "pytest",
            "freezegun",
            "six",
            "pytest-cov",
            "text-unidecode",
            check=True,
        )
        (env / "ready").touch()
    return env / "bin/python"


def timed(*command: object, **options: Any) -> tuple[str, float]:
    started = time.monotonic()
    done = sh(*command, **options)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    return done.stdout, time.monotonic() - started


def redfirst(module: Module, repo: Path, *more: str) -> tuple[dict[str, Any], float]:
    output, seconds = timed("redfirst", "mutate", repo, "--target", module.path, "--json", *more)
    return json.loads(output), seconds


def mutmut(module: Module, repo: Path) -> tuple[int, float]:
    """It gets the suite without the repo's `addopts`, whose --cov would slow it.

    Nor does it get semver's command-line tests, which cannot run twice in one process and so make it stop.
    """
    others = "\n    ".join(path.name for path in repo.iterdir() if path.name not in (".git", "setup.cfg"))
    with (repo / "setup.cfg").open("a") as file:
        file.write(f"\n[mutmut]\nsource_paths = {module.path}\nalso_copy =\n    {others}\n")
        file.write("pytest_add_cli_args =\n    -oaddopts=\n    --ignore-glob=*cli.py\n")
    _, seconds = timed(peer_python().with_name("mutmut"), "run", "--max-children", CORES, cwd=repo)
    codes = json.loads((repo / f"mutants/{module.path}.meta").read_text())["exit_code_by_key"]
    return sum(code not in NO_TESTS for code in codes.values()), seconds


def speed(module: Module, scratch: Path) -> None:
    repo = module.repo(scratch / "ours")
    peer_python()
    sh("redfirst", "mutate", repo, "--target", module.path, "--budget", "0.1")  # builds the environment
    result, seconds = redfirst(module, repo)
    runs = {"redfirst": (result["killed"] + result["survived"], seconds)}
    runs["mutmut"] = mutmut(module, module.repo(scratch / "peer"))
    for name, (count, seconds) in runs.items():
        print(f"{name:9} {count:4} mutants in {seconds:5.1f} s: {count / seconds:5.1f} a second")
    ours, theirs = (count / seconds for count, seconds in runs.values())
    print(f"ratio {ours / theirs:.2f} on {CORES} cores. {result['reason']}")


def cold_failures(module: Module, repo: Path, mutant: Any) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(repo, Path(scratch) / "copy", ignore=shutil.ignore_patterns(".git"))
        if mutant:
            (copy / module.path).write_text(apply((copy / module.path).read_text(encoding="utf-8"), mutant), "utf-8")
        command = ["prlimit", f"--as={2 << 30}", "env", f"PYTHONPATH={copy / module.import_root}", peer_python()]
        command += [
            "-m",
            "pytest",
            "-q",
            "--no-cov",
            "--color=no",
            "--tb=no",
            "-rfE",
            "--continue-on-collection-errors",
        ]
        try:
            done = sh(*command, *copy.glob("test.py"), cwd=copy, timeout=HANG_SECONDS)
        except subprocess.TimeoutExpired:
            return {"a hang"}
    failed = {line.split(" - ")[0] for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))}
    return failed if done.returncode in (0, 1) else {*failed, f"exit {done.returncode}"}


def verdicts(module: Module, scratch: Path, count: int) -> None:
    repo = module.repo(scratch / "ours")
    result, _ = redfirst(module, repo)
    alive = {survivor["id"] for survivor in result["survivors"]}
    mutants = mutants_in(module.path, (repo / module.path).read_text(encoding="utf-8"))
    if result["untried"] or len(mutants) != result["mutants"]:
        sys.exit(f"Not every mutant was tried. {result['reason']}")
    sample, usual = random.Random(1).sample(mutants, min(count, len(mutants))), cold_failures(module, repo, None)

    def is_killed(mutant: Any) -> bool:
        return bool(cold_failures(module, repo, mutant) - usual)

    tally = Counter[str]()
    with ThreadPoolExecutor(CORES) as pool:
        for mutant, killed in zip(sample, pool.map(is_killed, sample), strict=True):
            agree = killed == (mutant.id not in alive)
            tally[f"{'agree' if agree else 'DIFFER'}, {'killed' if killed else 'alive'} when cold"] += 1
            if not agree:
                print(f"line {mutant.line}: {mutant.old!r} -> {mutant.new!r}; killed when cold: {killed}")
    print(result["reason"], dict(tally), f"{len(usual)} failure(s) with no mutant", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("verb", choices=["speed", "verdicts"])
    parser.add_argument("module", nargs="?", default="semver.version", choices=MODULES)
    parser.add_argument("-n", type=int, default=100)
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow the peer
    with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
        if args.verb == "speed":
            speed(MODULES[args.module], Path(scratch))
        else:
            verdicts(MODULES[args.module], Path(scratch), args.n)


if __name__ == "__main__":
    main()
