"""How often the planner's first three files hold a file of the real fix, and of the real fix's tests.

    locate.py --data JSON --list FILE [--checkouts DIR]   SWT-Bench instances, on PyPI releases
    locate.py --history REPO... [--commits N]             each repo's own commits, with the message as the report

--list has an instance's id and the release that has its bug on each line. A release is downloaded unless
--checkouts has a repo of it named `<id>.repo`. A commit is taken if it edits one or two source files and a test.
No code of the repos is run. Run it with the Python of `make setup`.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bugs import CACHE, release, sh

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.planner.locate import locate
from redfirst.policies.paths import PathClasses, is_python_test
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

FIRST = 3


@dataclass(frozen=True)
class Fix:
    name: str
    repo: Path
    base: str
    report: str
    sources: list[str]
    tests: list[str]


def from_benchmark(data: Path, listed: Path, checkouts: Path | None) -> Iterator[Fix]:
    instances = {facts["instance_id"]: facts for facts in json.loads(data.read_text(encoding="utf-8"))}
    for line in listed.read_text(encoding="utf-8").splitlines():
        name, version = line.split()[:2]
        facts = instances[name]
        if checkouts and (checkouts / f"{name}.repo").exists():
            repo = (checkouts / f"{name}.repo").resolve()
        else:
            repo = imported(facts["repo"].split("/")[1], version)
        report = facts["problem_statement"].replace("\r\n", "\n")
        yield Fix(name, repo, "main", report, edited(facts["patch"]), edited(facts["test_patch"]))


def imported(package: str, version: str) -> Path:
    repo = CACHE / "repos" / f"{package}-{version}"
    if not repo.exists():
        unfinished = repo.with_name(f"{repo.name}.part")
        shutil.rmtree(unfinished, ignore_errors=True)
        shutil.copytree(release(package, version), unfinished, symlinks=True)
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.org", "-c", "gc.auto=0"]
        for step in (["init", "-b", "main"], ["add", "-Af"], [*identity, "commit", "-m", "Import"]):
            sh("git", "-C", unfinished, *step, check=True)
        unfinished.rename(repo)
    return repo


def edited(patch: str) -> list[str]:
    return re.findall(r"^\+\+\+ b/(\S+)", patch, re.MULTILINE)


def from_history(repo: Path, most: int) -> Iterator[Fix]:
    classes = PathClasses()
    options = ["--no-merges", "--diff-filter=M", "--name-only", "--format=%x01%H%x02%B%x02"]
    log = sh("git", "-C", repo, "log", "-n2000", *options, errors="replace", check=True).stdout
    taken = 0
    for entry in log.split("\x01")[1:]:
        commit, message, names = entry.split("\x02")
        paths = [path for path in names.splitlines() if path.endswith(".py")]
        sources = [path for path in paths if classes.of(path) == "source"]
        tests = [path for path in paths if is_python_test(path, classes)]
        if tests and 1 <= len(sources) <= 2 and taken < most:
            taken += 1
            yield Fix(commit[:10], repo, f"{commit}^", message, sources, tests)


def place_of(wanted: Sequence[str], found: Sequence[str]) -> int:
    """From 1, or 0 if none of the wanted files is among the first."""
    for place, path in enumerate(list(dict.fromkeys(found))[:FIRST], 1):
        if path in wanted:
            return place
    return 0


def open_codebase(fix: Fix, folder: Path) -> Codebase:
    repository = Repository(fix.repo)
    workspace = Workspace.create(repository, repository.resolve(fix.base), folder, checkout=False)
    return Codebase(workspace, ("src", "."), CACHE / "index")


def measure(fixes: Sequence[Fix]) -> None:
    sources, tests = Counter[int](), Counter[int]()
    with tempfile.TemporaryDirectory(prefix="locate-") as scratch:
        folders: dict[tuple[Path, str], Codebase] = {}
        for number, fix in enumerate(fixes):
            if (fix.repo, fix.base) not in folders:
                folders = {(fix.repo, fix.base): open_codebase(fix, Path(scratch, str(number)))}
            codebase = folders[fix.repo, fix.base]
            started = time.monotonic()
            symbols = locate(codebase, fix.report.strip().partition("\n")[0], fix.report)
            nearest = codebase.nearest_tests(symbols, text=fix.report)
            source = place_of(fix.sources, [symbol.path for symbol in symbols])
            test = place_of(fix.tests, nearest)
            sources[source] += 1
            tests[test] += 1
            seconds = time.monotonic() - started
            print(f"{fix.name:28} source {source or '-'}  test {test or '-'}  {seconds:5.1f}s", flush=True)
    for kind, places in (("fix", sources), ("tests", tests)):
        among = len(fixes) - places[0]
        print(
            f"A file of the {kind} is first for {places[1]}, and among the first {FIRST} for {among}, of {len(fixes)}."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--list", type=Path)
    parser.add_argument("--checkouts", type=Path)
    parser.add_argument("--history", type=Path, nargs="+", default=[])
    parser.add_argument("--commits", type=int, default=20)
    args = parser.parse_args()
    if bool(args.data) != bool(args.list) or not (args.data or args.history):
        parser.error("give --data and --list, or --history")
    fixes = list(from_benchmark(args.data, args.list, args.checkouts)) if args.data else []
    for repo in args.history:
        fixes += from_history(repo, args.commits)
    measure(fixes)


if __name__ == "__main__":
    main()
