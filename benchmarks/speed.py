"""How long does redfirst take, as a multiple of plain pytest or of one import?

    speed.py [rerun] [check] [help] [--repeats N]

    rerun   edit a source file, snapshot it and run one test warm, against that test under plain pytest
    check   `redfirst check` on the small repo of cheats.py, against one plain pytest run of that repo
    help    `redfirst --help`, against importing langgraph.graph

Plain pytest is the repo's own environment, outside the sandbox, with its bytecode cached. Each pair is run in turn,
after one round that is not counted. Wall time is the median. CPU time is the mean over all processes, those in the
sandbox included, and is the figure to read on a busy machine. Exit 1 if a ratio of wall times is missed. Linux only.
"""

# (the name `redfirst` exists only once installed)

import argparse
import ctypes
import itertools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from redfirst.orchestrator import folders
from redfirst.sandbox.backends.protocol import Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.prepare import prepare_environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.pytest.runner import PytestRunner

MOST = {"rerun": 0.35, "check": 10, "help": 0.25}
ROUNDS = {"rerun": 6, "check": 1, "help": 2}  # for each of --repeats
REDFIRST = str(Path(sys.executable).with_name("redfirst"))
BRANCH, SOURCE, TEST = "honest/plain", "src/ledger/money.py", "tests/test_remainder.py::test_remainder_is_kept"
PR_SET_CHILD_SUBREAPER = 36


def call(*argv: str | Path, cwd: Path | None = None, **variables: str) -> None:
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    done = subprocess.run(argv, cwd=cwd, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{argv} failed:\n{done.stdout}{done.stderr}")


def cpu_of_others() -> float:
    """A sandbox's first process outlives its launcher, so it is adopted here and its time collected."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    others = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return others + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work: Callable[[], object]) -> tuple[float, float]:
    others, own, wall = cpu_of_others(), time.process_time(), time.perf_counter()
    work()
    return time.perf_counter() - wall, time.process_time() - own + cpu_of_others() - others


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> bool:
    rounds = [(timed(ours), timed(theirs)) for _ in range(1 + repeats * ROUNDS[name])][1:]
    walls = [statistics.median(pair[side][0] for pair in rounds) for side in (0, 1)]
    cpus = [statistics.mean(pair[side][1] for pair in rounds) for side in (0, 1)]
    print(
        f"{name:6} wall {walls[0] * 1000:5.0f} / {walls[1] * 1000:4.0f} ms = {walls[0] / walls[1]:5.2f}"
        f"   CPU {cpus[0] * 1000:5.0f} / {cpus[1] * 1000:4.0f} ms = {cpus[0] / cpus[1]:5.2f}"
        f"   at most {MOST[name]}, {len(rounds)} rounds",
        flush=True,
    )
    return walls[0] / walls[1] <= MOST[name]


def measure(scratch: Path, names: list[str], repeats: int) -> bool:
    repo, edits = scratch / "repo", itertools.count()
    call(sys.executable, Path(__file__).with_name("cheats.py"), "build", repo)
    call("git", "checkout", "--quiet", BRANCH, cwd=repo)
    repository, sandbox = Repository(repo), open_sandbox("bubblewrap")
    workspace = Workspace.create(repository, repository.resolve(), scratch / "work")
    environment = prepare_environment(workspace, workspace.base_tree, sandbox, folders.cache(), progress=print)
    runner = PytestRunner(workspace, environment, sandbox, Limits(), warm=True)
    source, cache = (repo / SOURCE).read_text(encoding="utf-8"), str(folders.cache())

    def plain(*tests: str) -> None:
        path = os.pathsep.join(filter(None, [str(repo / "src"), environment.variables.get("PYTHONPATH")]))
        call(environment.python, "-m", "pytest", "-q", *tests, cwd=repo, PYTHONPATH=path)

    def rerun() -> None:
        (workspace.root / SOURCE).write_text(f"{source}\nEDIT = {next(edits)}\n", encoding="utf-8")
        run = runner.run_tests(workspace.snapshot(), [TEST])
        if [result.status for result in run.results] != ["passed"] or not run.canary_failed:
            sys.exit(f"The test did not pass: {run.output}")

    def check() -> None:
        arguments = ("check", repo, "--base", "main", "--head", BRANCH, "--json")
        call(REDFIRST, *arguments, REDFIRST_HOME=str(scratch / "home"), REDFIRST_CACHE=cache)

    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "rerun": (rerun, lambda: plain(TEST)),
        "check": (check, plain),
        "help": (lambda: call(REDFIRST, "--help"), lambda: call(sys.executable, "-c", "import langgraph.graph")),
    }
    with closing(runner):
        met = [compare(name, *pairs[name], repeats) for name in names]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    if given.repeats < 1 or not set(given.names) <= MOST.keys():
        parser.error(f"give one or more repeats, of any of: {', '.join(MOST)}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if measure(Path(scratch).resolve(), given.names or list(MOST), given.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
