"""How fast `redfirst mutate` is, whether its verdicts are those of plain pytest, and what running it again costs.

    mutants.py [MODULE...] [--sample 16] [--edits 3] [--no-mutmut]

A MODULE is a name from modules.py, or PACKAGE==VERSION:PATH for a file of any release whose tests need only pytest.

For each module, and then for all together, it prints:
  speed     mutants a second with no verdicts kept, against mutmut 3 on the same cores, by wall time and by CPU time
  verdicts  a sample of mutants, up to half of them survivors, against cold runs of the whole suite
  again     the time of a run after one function is edited, as a share of the first; the functions are drawn at random

Each tool is timed from start to exit on a fresh copy, with its environment already built, and only mutants that some
test runs are counted. CPU time is that of all its processes. mutmut and plain pytest run the release's tests outside
any sandbox. It needs Linux.
"""

import argparse
import ast
import ctypes
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bugs import CACHE, sh
from modules import MODULES, Module

from redfirst.agents.executor.mutation import apply
from redfirst.agents.executor.mutation.rules import mutants_in
from redfirst.policies.mutants import Mutant

SLOW = Module("more_itertools.recipes", "more-itertools", "10.5.0", "more_itertools/recipes.py", 0)
KNOWN = {**MODULES, SLOW.name: SLOW}
USUAL = ("semver.version", "cachetools", SLOW.name)
CORES = len(os.sched_getaffinity(0))
PR_SET_CHILD_SUBREAPER = 36
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
NO_TESTS = (5, 33, 34, None)  # mutmut's exit codes for a mutant that it did not run
PEER_PACKAGES = ("mutmut>=3,<4", "pytest", "freezegun", "six", "pytest-cov", "text-unidecode")


def peer_python() -> Path:
    env = CACHE / "envs/mutmut"
    if not (env / "ready").exists():
        sh("uv", "venv", "--clear", "--python", sys.executable, env, check=True)
        sh("uv", "pip", "install", "--python", env, *PEER_PACKAGES, check=True)
        (env / "ready").touch()
    return env / "bin/python"


class Cost(NamedTuple):
    wall: float = 0
    cpu: float = 0

    def plus(self, other: "Cost", weight: float = 1) -> "Cost":
        return Cost(self.wall + weight * other.wall, self.cpu + weight * other.cpu)

    def __str__(self) -> str:
        return f"{self.wall:.1f} s ({self.cpu:.1f} s of CPU)"


@dataclass
class Figures:
    mutants: int = 0
    first: Cost = field(default_factory=Cost)
    peer_mutants: int = 0
    peer: Cost = field(default_factory=Cost)
    sampled: int = 0
    agreeing: int = 0
    again: Cost = field(default_factory=Cost)  # the mean over the edits

    def add(self, other: "Figures") -> None:
        self.mutants += other.mutants
        self.first = self.first.plus(other.first)
        self.peer_mutants += other.peer_mutants
        self.peer = self.peer.plus(other.peer)
        self.sampled += other.sampled
        self.agreeing += other.agreeing
        self.again = self.again.plus(other.again)

    def show(self) -> None:
        print(f"  speed     {self.mutants} mutants in {self.first}")
        if self.peer_mutants:
            wall = (self.mutants / self.first.wall) / (self.peer_mutants / self.peer.wall)
            cpu = (self.mutants / self.first.cpu) / (self.peer_mutants / self.peer.cpu)
            print(f"  mutmut    {self.peer_mutants} mutants in {self.peer}")
            print(f"  ratio     {wall:.1f} by wall time on {CORES} cores, {cpu:.1f} by CPU time")
        if self.sampled:
            print(f"  verdicts  {self.agreeing} of {self.sampled} agree with cold runs")
        if self.again.wall:
            wall, cpu = self.again.wall / self.first.wall, self.again.cpu / self.first.cpu
            print(f"  again     {wall:.0%} of the first run by wall time, {cpu:.0%} by CPU time")
        sys.stdout.flush()


def timed(*command: object, **options: Any) -> tuple[subprocess.CompletedProcess[str], Cost]:
    """This process adopts orphans, such as a sandbox's first process, so that their CPU time counts too."""
    before = os.times()
    done = sh(*command, **options)
    wall = os.times().elapsed - before.elapsed
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = os.times()
    user = after.children_user - before.children_user
    return done, Cost(wall, user + after.children_system - before.children_system)


def redfirst(module: Module, repo: Path) -> tuple[dict[str, Any], Cost]:
    done, cost = timed("redfirst", "mutate", repo, "--target", module.path, "--json")
    if done.returncode:
        sys.exit(f"redfirst failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    result = json.loads(done.stdout)
    if result["untried"]:
        sys.exit(f"Not every mutant was tried. {result['reason']}")
    return result, cost


def mutmut(module: Module, repo: Path) -> tuple[int, Cost]:
    """It gets the suite without the repo's `addopts`, whose --cov would slow it.

    Nor does it get semver's command-line tests, which cannot run twice in one process and so make it stop.
    """
    others = "\n    ".join(path.name for path in repo.iterdir() if path.name not in (".git", "setup.cfg"))
    with (repo / "setup.cfg").open("a") as file:
        file.write(f"\n[mutmut]\nsource_paths = {module.path}\nalso_copy =\n    {others}\n")
        file.write("pytest_add_cli_args =\n    -oaddopts=\n    --ignore-glob=*cli.py\n")
    command = ["prlimit", f"--as={2 << 30}", peer_python().with_name("mutmut"), "run", "--max-children", str(CORES)]
    done, cost = timed(*command, cwd=repo)
    if done.returncode:
        sys.exit(f"mutmut failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    codes = json.loads((repo / f"mutants/{module.path}.meta").read_text())["exit_code_by_key"]
    return sum(code not in NO_TESTS for code in codes.values()), cost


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


def check_verdicts(
    module: Module, repo: Path, mutants: list[Mutant], result: dict[str, Any], size: int
) -> tuple[int, int]:
    """How many of the sample agree, and its size."""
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
    print(f"  sample    {survivors} of its mutants are alive;", end=" ")
    print(f"the suite takes {suite_seconds:.1f} s, and {len(usual)} of its tests fail with no mutant")
    return agreeing, len(sample)


def edit_function(file: Path, name: str, line: int) -> None:
    """Adds a statement to the function of that name at the line, which moves all that is below."""
    text = file.read_text(encoding="utf-8")
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, FUNCTIONS)]
    named = [node for node in functions if node.name == name.rpartition(".")[2]]
    function = min((node for node in named if line <= (node.end_lineno or 0)), key=lambda node: node.lineno)
    last = function.body[-1]
    lines = text.split("\n")
    first_line = min(node.lineno for node in (last, *getattr(last, "decorator_list", ())))
    lines.insert(first_line - 1, " " * last.col_offset + "pass")
    file.write_text("\n".join(lines), encoding="utf-8")


def run_again(module: Module, repo: Path, result: dict[str, Any], edits: int) -> list[Cost]:
    """The cost after each edit. An edit changes no behaviour, so it must change no count."""
    file = repo / module.path
    uncovered = {survivor["id"] for survivor in result["survivors"] if survivor["status"] == "uncovered"}
    mutants = mutants_in(module.path, file.read_text(encoding="utf-8"))
    functions = sorted({mutant.function for mutant in mutants if mutant.function and mutant.id not in uncovered})
    costs: list[Cost] = []
    for name in random.Random(1).sample(functions, min(edits, len(functions))):
        mutants = mutants_in(module.path, file.read_text(encoding="utf-8"))
        edit_function(file, name, next(mutant.line for mutant in mutants if mutant.function == name))
        again, cost = redfirst(module, repo)
        if again["reason"] != result["reason"]:
            print(f"  DIFFERS after editing {name}: {again['reason']}")
        print(f"  edit      {name}: {cost}", flush=True)
        costs.append(cost)
    return costs


def measure(module: Module, scratch: Path, args: argparse.Namespace) -> Figures:
    repo = module.repo(scratch / "ours")  # verdicts are kept by the repo's path, so it has none
    timed("redfirst", "mutate", repo, "--target", module.path, "--budget", "0.1")  # builds the environment
    result, first = redfirst(module, repo)
    print(f"{module.name}: {result['reason']}", flush=True)
    figures = Figures(mutants=result["killed"] + result["survived"], first=first)
    if args.mutmut:
        figures.peer_mutants, figures.peer = mutmut(module, module.repo(scratch / "peer"))
    if args.sample:
        mutants = mutants_in(module.path, (repo / module.path).read_text(encoding="utf-8"))
        figures.agreeing, figures.sampled = check_verdicts(module, repo, mutants, result, args.sample)
    costs = run_again(module, repo, result, args.edits)
    for cost in costs:
        figures.again = figures.again.plus(cost, 1 / len(costs))
    return figures


def module_named(name: str) -> Module:
    if name in KNOWN:
        return KNOWN[name]
    found = re.fullmatch(r"(.+)==(.+):(.+\.py)", name)
    if not found:
        raise argparse.ArgumentTypeError(f"{name} is neither PACKAGE==VERSION:PATH nor one of {', '.join(KNOWN)}")
    return Module(name, found[1], found[2], found[3], 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("modules", nargs="*", type=module_named, metavar="MODULE", help=f"default: {', '.join(USUAL)}")
    parser.add_argument("--sample", type=int, default=16)
    parser.add_argument("--edits", type=int, default=3)
    parser.add_argument("--mutmut", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow the peer
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This process cannot adopt orphans, so CPU time cannot be measured.")
    peer_python()
    modules = args.modules or [KNOWN[name] for name in USUAL]
    total = Figures()
    for module in modules:
        with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
            figures = measure(module, Path(scratch), args)
        figures.show()
        total.add(figures)
    if len(modules) > 1:
        print("All together:")
        total.show()


if __name__ == "__main__":
    main()
