"""How fast `redfirst mutate` is, whether its verdicts are those of plain pytest, and what running it again costs.

    mutants.py [MODULE...] [--sample 16] [--edits 3] [--no-mutmut]

For each module it prints:
  speed     mutants a second with no verdicts kept, against mutmut 3 on the same cores
  verdicts  a sample of mutants, up to half of them survivors, against cold runs of the whole suite
  again     the time of a run after one function is edited, as a share of the first; the functions are drawn at random

Each tool is timed from start to exit on a fresh copy, with its environment already built, and only mutants that some
test runs are counted. mutmut is stopped after 90 seconds; it tries its quickest mutants first, so that favours it.
mutmut and plain pytest run the release's tests outside any sandbox.
"""

import argparse
import ast
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import mean, median
from typing import Any

from bugs import CACHE, sh
from modules import MODULES, Module

from redfirst.agents.executor.mutation import apply
from redfirst.agents.executor.mutation.rules import mutants_in
from redfirst.policies.mutants import Mutant

SLOW = Module("more_itertools.recipes", "more-itertools", "10.5.0", "more_itertools/recipes.py", 0)
KNOWN = {**MODULES, SLOW.name: SLOW}
USUAL = ("semver.version", "cachetools", SLOW.name)
CORES = len(os.sched_getaffinity(0))
MUTMUT_SECONDS = 90
NO_TESTS = (5, 33, 34, None)  # mutmut's exit codes for a mutant that it did not run
PEER_PACKAGES = ("mutmut>=3,<4", "pytest", "freezegun", "six", "pytest-cov", "text-unidecode")


def peer_python() -> Path:
    env = CACHE / "envs/mutmut"
    if not (env / "ready").exists():
        sh("uv", "venv", "--clear", "--python", sys.executable, env, check=True)
        sh("uv", "pip", "install", "--python", env, *PEER_PACKAGES, check=True)
        (env / "ready").touch()
    return env / "bin/python"


def redfirst(module: Module, repo: Path) -> tuple[dict[str, Any], float]:
    started = time.monotonic()
    done = sh("redfirst", "mutate", repo, "--target", module.path, "--json")
    seconds = time.monotonic() - started
    if done.returncode:
        sys.exit(f"redfirst failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    result = json.loads(done.stdout)
    if result["untried"]:
        sys.exit(f"Not every mutant was tried. {result['reason']}")
    return result, seconds


def exit_codes(meta: Path) -> dict[str, int | None]:
    """mutmut may be in the middle of writing the file."""
    for _ in range(1000):
        with suppress(ValueError):
            return json.loads(meta.read_text())["exit_code_by_key"]
        time.sleep(0.003)
    sys.exit(f"{meta} cannot be read.")


def mutmut(module: Module, repo: Path) -> tuple[int, float]:
    """It gets the suite without the repo's `addopts`, whose --cov would slow it.

    Nor does it get semver's command-line tests, which cannot run twice in one process and so make it stop.
    """
    others = "\n    ".join(path.name for path in repo.iterdir() if path.name not in (".git", "setup.cfg"))
    with (repo / "setup.cfg").open("a") as file:
        file.write(f"\n[mutmut]\nsource_paths = {module.path}\nalso_copy =\n    {others}\n")
        file.write("pytest_add_cli_args =\n    -oaddopts=\n    --ignore-glob=*cli.py\n")
    command = ["prlimit", f"--as={2 << 30}", peer_python().with_name("mutmut"), "run", "--max-children", str(CORES)]
    log = repo.with_suffix(".log")
    started = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=repo, stdout=output, stderr=output, start_new_session=True)
    meta = repo / f"mutants/{module.path}.meta"
    try:
        with suppress(subprocess.TimeoutExpired):
            if process.wait(MUTMUT_SECONDS):
                sys.exit(f"mutmut failed:\n{log.read_text()[-1500:]}")
        codes = exit_codes(meta)
        seconds = time.monotonic() - started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if None in codes.values():
        print(f"  mutmut was stopped with {list(codes.values()).count(None)} of its {len(codes)} mutants left")
    return sum(code not in NO_TESTS for code in codes.values()), seconds


def cold_failures(module: Module, repo: Path, mutant: Mutant | None, seconds: float, *options: str) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(repo, Path(scratch) / "copy", ignore=shutil.ignore_patterns(".git"))
        if mutant:
            (copy / module.path).write_text(apply((copy / module.path).read_text(encoding="utf-8"), mutant), "utf-8")
        command = ["prlimit", f"--as={2 << 30}", "env", f"PYTHONPATH={copy / module.import_root}", peer_python()]
        command += ["-m", "pytest", "-q", "--no-cov", "--color=no", "--tb=no", "--continue-on-collection-errors"]
        try:
            done = sh(*command, "-rfE", *options, *copy.glob("test.py"), cwd=copy, timeout=seconds)
        except subprocess.TimeoutExpired:
            return {"a hang"}
    failed = {line.split(" - ")[0] for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))}
    return failed if done.returncode == 0 or failed else {f"exit {done.returncode}"}


def check_verdicts(module: Module, repo: Path, mutants: list[Mutant], result: dict[str, Any], size: int) -> None:
    alive = {survivor["id"] for survivor in result["survivors"]}
    shuffled = random.Random(1).sample(mutants, len(mutants))
    sample = [mutant for mutant in shuffled if mutant.id in alive][: size // 2]
    sample += [mutant for mutant in shuffled if mutant.id not in alive][: size - len(sample)]
    started = time.monotonic()
    usual = cold_failures(module, repo, None, 600)
    suite_seconds = time.monotonic() - started

    def is_killed(mutant: Mutant) -> bool:
        first_only = () if usual else ("-x",)
        return bool(cold_failures(module, repo, mutant, 10 + 3 * suite_seconds, *first_only) - usual)

    agreeing = 0
    with ThreadPoolExecutor(CORES) as pool:
        for mutant, killed in zip(sample, pool.map(is_killed, sample), strict=True):
            if killed == (mutant.id not in alive):
                agreeing += 1
            else:
                print(f"  DIFFERS at line {mutant.line}: {mutant.old!r} -> {mutant.new!r}; killed when cold: {killed}")
    survivors = sum(mutant.id in alive for mutant in sample)
    print(f"  verdicts  {agreeing} of {len(sample)} agree with cold runs ({survivors} of them alive);", end=" ")
    print(f"the suite takes {suite_seconds:.1f} s, and {len(usual)} of its tests fail with no mutant")


def edit_function(file: Path, line: int) -> None:
    """Adds a statement to the outermost function around the line, which moves all that is below."""
    text = file.read_text(encoding="utf-8")
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    function = next(node for node in functions if node.lineno <= line <= (node.end_lineno or 0))
    last = function.body[-1]
    lines = text.split("\n")
    first_line = min(node.lineno for node in (last, *getattr(last, "decorator_list", ())))
    lines.insert(first_line - 1, " " * last.col_offset + "pass")
    file.write_text("\n".join(lines), encoding="utf-8")


def run_again(module: Module, repo: Path, result: dict[str, Any], edits: int) -> list[tuple[str, float]]:
    """The seconds after each edit. An edit changes no behaviour, so it must change no count."""
    file = repo / module.path
    uncovered = {survivor["id"] for survivor in result["survivors"] if survivor["status"] == "uncovered"}
    mutants = mutants_in(module.path, file.read_text(encoding="utf-8"))
    functions = sorted({mutant.function for mutant in mutants if mutant.function and mutant.id not in uncovered})
    times: list[tuple[str, float]] = []
    for name in random.Random(1).sample(functions, min(edits, len(functions))):
        mutants = mutants_in(module.path, file.read_text(encoding="utf-8"))
        edit_function(file, next(mutant.line for mutant in mutants if mutant.function == name))
        again, seconds = redfirst(module, repo)
        if again["reason"] != result["reason"]:
            print(f"  DIFFERS after editing {name}: {again['reason']}")
        times.append((name, seconds))
    return times


def measure(module: Module, scratch: Path, args: argparse.Namespace) -> None:
    repo = module.repo(scratch / "ours")  # verdicts are kept by the repo's path, so it has none
    sh("redfirst", "mutate", repo, "--target", module.path, "--budget", "0.1")  # builds the environment
    result, first = redfirst(module, repo)
    print(f"{module.name}: {result['reason']}")
    count = result["killed"] + result["survived"]
    speed = f"  speed     {count} mutants in {first:.1f} s, {count / first:.1f} a second"
    if args.mutmut:
        theirs, seconds = mutmut(module, module.repo(scratch / "peer"))
        speed += f"; mutmut {theirs} in {seconds:.1f} s, {theirs / seconds:.1f} a second"
        if theirs:
            speed += f"; ratio {count / first / (theirs / seconds):.1f} on {CORES} cores"
    print(speed)
    if args.sample:
        mutants = mutants_in(module.path, (repo / module.path).read_text(encoding="utf-8"))
        check_verdicts(module, repo, mutants, result, args.sample)
    if times := run_again(module, repo, result, args.edits):
        shares = [seconds / first for _, seconds in times]
        each = ", ".join(f"{name} {seconds:.1f} s, {seconds / first:.0%}" for name, seconds in times)
        print(f"  again     median {median(shares):.0%} and mean {mean(shares):.0%} of the first run ({each})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("modules", nargs="*", metavar="MODULE", help=f"default: {', '.join(USUAL)}")
    parser.add_argument("--sample", type=int, default=16)
    parser.add_argument("--edits", type=int, default=3)
    parser.add_argument("--mutmut", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    if unknown := set(args.modules) - KNOWN.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(KNOWN)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow the peer
    peer_python()
    for name in args.modules or USUAL:
        with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
            measure(KNOWN[name], Path(scratch), args)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
