"""How long does `check` of a small real fix take, as a multiple of one plain run of the suite?

    small_fix.py CLONE [--commit COMMIT] [--repeats N] [--steps]

CLONE is a clone of click or more-itertools, or of any project with `--commit`. The commit has a fix and its test, and
is checked against its parent. The clone is only read.

Each round runs plain pytest, then `check` with none of the base's results stored, then `check` with them. Every check
is of a tree that redfirst has not seen: the fix's files get a new last line of comment. Plain pytest is the repo's own
environment, outside the sandbox, with its bytecode cached. The environment is built beforehand, and is not counted.
Wall time is the median, and CPU time the mean over all processes. `--steps` shows where the last check spent its time.
Exit 1 if the ratio of wall times with the base's results is over 2. Linux only.
"""

import argparse
import ctypes
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from speed import PR_SET_CHILD_SUBREAPER, REDFIRST, call, timed

from redfirst.orchestrator import folders
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.prepare import prepare_environment
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

MOST = 2
FIXES = {
    "click": "f316d5cb",  # Land the progress bar on its final position
    "more-itertools": "0e6acdf9",  # Raise a clear ValueError for negative n in chunked()
}
PLAIN, FIRST, LATER = "plain pytest", "check, base not stored", "check, base stored"


class Bench:
    def __init__(self, clone: Path, commit: str, scratch: Path) -> None:
        self.repo = scratch / "repo"
        self.home = scratch / "home"
        self.cache = scratch / "cache"
        self.numbers = itertools.count()
        self.verdicts: set[str] = set()
        self.log = Path()
        commit = Repository(clone).resolve(commit)
        self.home.mkdir()
        # One test of more-itertools comes near the usual limit. Stopping it would not be a run of the whole suite.
        (self.home / "config.toml").write_text("test_seconds = 120\n", encoding="utf-8")
        call("git", "clone", "--quiet", "--no-checkout", clone, self.repo)
        call("git", "checkout", "--quiet", commit, cwd=self.repo)
        repository = Repository(self.repo)
        parent = repository.resolve("HEAD^")
        workspace = Workspace.create(repository, parent, scratch / "work", also=[commit])
        changes = workspace.changes(workspace.base_tree, workspace.tree_of(commit))
        self.edited = [change.path for change in changes if change.path.endswith(".py") and change.status != "deleted"]
        # The user's environments are shared, and their stored results are neither read nor removed.
        environments = folders.cache() / "environments"
        environments.mkdir(parents=True, exist_ok=True)
        self.cache.mkdir()
        (self.cache / "environments").symlink_to(environments)
        sandbox = open_sandbox("bubblewrap")
        self.environment = prepare_environment(workspace, workspace.base_tree, sandbox, self.cache, progress=print)

    def plain(self, *options: str) -> None:
        environment = self.environment
        roots = [str(self.repo / root) for root in environment.import_roots]
        path = os.pathsep.join(filter(None, [*roots, environment.variables.get("PYTHONPATH")]))
        call(environment.python, "-m", "pytest", "-q", *options, cwd=self.repo, PYTHONPATH=path)

    def check(self) -> None:
        """Of the working tree. A check that fails or cannot judge would not be the cost of a whole one."""
        for path in self.edited:
            with (self.repo / path).open("a", encoding="utf-8") as file:
                file.write(f"# {next(self.numbers)}\n")
        variables = {**os.environ, "REDFIRST_HOME": str(self.home), "REDFIRST_CACHE": str(self.cache)}
        argv = [REDFIRST, "check", self.repo, "--base", "HEAD^", "--json"]
        done = subprocess.run(argv, env=variables, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 4):
            sys.exit(f"The check did not accept the fix:\n{done.stdout}{done.stderr}")
        result = json.loads(done.stdout)
        self.verdicts.add(result["verdict"])
        self.log = Path(result["audit"])

    def round(self) -> dict[str, tuple[float, float]]:
        self.plain("--collect-only")  # compiles the files that were edited
        times = {PLAIN: timed(self.plain)}
        for name in ("results", "bytecode"):
            shutil.rmtree(self.cache / name, ignore_errors=True)
        times[FIRST] = timed(self.check)
        times[LATER] = timed(self.check)
        return times


def show_steps(log: Path) -> None:
    records = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    for earlier, record in itertools.pairwise(records):
        waited = datetime.fromisoformat(record["time"]) - datetime.fromisoformat(earlier["time"])
        data = record["data"]
        print(f"{waited.total_seconds():6.1f} s  {data.get('purpose', record['kind'])}  {data.get('summary', '')}")


def report(rounds: list[dict[str, tuple[float, float]]]) -> bool:
    walls = {name: statistics.median(times[name][0] for times in rounds) for name in rounds[0]}
    cpus = {name: statistics.mean(times[name][1] for times in rounds) for name in rounds[0]}
    for name in rounds[0]:
        wall = f"wall {walls[name]:5.1f} s = {walls[name] / walls[PLAIN]:4.2f}"
        print(f"{name:23} {wall}   CPU {cpus[name]:5.1f} s = {cpus[name] / cpus[PLAIN]:4.2f}")
    return walls[LATER] / walls[PLAIN] <= MOST


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commit")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--steps", action="store_true")
    given = parser.parse_args()
    clone = given.clone.resolve()
    commit = given.commit or FIXES.get(clone.name)
    if not commit or given.repeats < 1:
        parser.error(f"give one or more repeats, and --commit unless the clone is named {' or '.join(FIXES)}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(clone, commit, Path(scratch).resolve())
        met = report([bench.round() for _ in range(given.repeats)])
        print(f"at most {MOST}; verdict {', '.join(sorted(bench.verdicts))}; {len(os.sched_getaffinity(0))} cores")
        if given.steps:
            show_steps(bench.log)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
