"""What a reproduction and a check cost in a large repo, against one cold run of their tests.

    large.py [CASE...] [--repeats N]

Each case of corpus/bugs-large is run once, to build its environment and index, and then measured. The cold run is
pytest on a fresh checkout, which has no bytecode; the same run with bytecode in place is shown beside it. Times are
the median of wall-clock ratios taken in turns. Memory is the peak of all of redfirst's processes together (PSS).
The case `sympy-added-test` is `check` of one import and one test added to a file, against a cold run of that file.
Exits with 1 if a claim is false or a limit is missed. Run it with the Python of `make setup`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from bugs import Case, carry, sh

CORPUS = Path(__file__).resolve().parent / "corpus/bugs-large"
MOST_COLD_RUNS = 10
MOST_MEGABYTES = 500
LEAST_REPRODUCED = 2
ADDED_TEST = "sympy-added-test"
EDITED = "sympy/vector/tests/test_printing.py"
PROGRAM = os.environ.get("REDFIRST", str(Path(sys.executable).with_name("redfirst")))


def memory_of(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def reproduce(repo: Path, issue: Path, *, watch: bool) -> tuple[dict[str, Any], float, float]:
    """The result, the seconds and the peak megabytes. Watching memory takes time, so a timed run goes without."""
    command = [PROGRAM, "run", str(repo), "--issue", str(issue), "--no-fix", "--json"]
    with tempfile.TemporaryFile() as output:
        started, peak = time.monotonic(), 0
        with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as running:
            process = psutil.Process(running.pid)
            while watch and running.poll() is None:
                peak = max(peak, memory_of(process))
                time.sleep(0.05)
        seconds = time.monotonic() - started
        output.seek(0)
        result = json.load(output)
    if result["outcome"] == "error":
        sys.exit(result["reason"])
    return result, seconds, peak / 1e6


def seconds_to_fail(case: Case, tree: Path, tests: list[str]) -> float:
    started = time.monotonic()
    if case.pytest(tree, tests) != "failed":
        sys.exit(f"{case.folder.name}: the delivered test does not fail on the buggy release")
    return time.monotonic() - started


def measure(case: Case, scratch: Path, repeats: int) -> bool | None:
    """Whether it is within the limits, or None if nothing was reproduced."""
    repo, issue = case.repo(scratch / "repo"), case.folder / "issue.md"
    result, _, first_peak = reproduce(repo, issue, watch=True)
    if not (tests := result["tests"]):
        print(f"{case.folder.name:30} not reproduced", flush=True)
        return None
    sh("git", "clone", "--branch", result["branch"], repo, scratch / "delivered", check=True)
    fixed = carry(result["test_files"], scratch / "delivered", case.copy("fixed", scratch / "fixed"))
    if case.pytest(fixed, tests) != "passed":
        sys.exit(f"{case.folder.name}: the delivered test does not pass on the fixed release")
    peak = reproduce(repo, issue, watch=True)[2]
    rows: list[tuple[float, float, float]] = []
    for number in range(repeats):
        tree = carry(result["test_files"], scratch / "delivered", case.copy("buggy", scratch / f"cold-{number}"))
        cold, compiled = (seconds_to_fail(case, tree, tests) for _ in range(2))
        rows.append((reproduce(repo, issue, watch=False)[1], cold, compiled))
    seconds = statistics.median(row[0] for row in rows)
    to_cold, to_compiled = (statistics.median(row[0] / row[column] for row in rows) for column in (1, 2))
    print(
        f"{case.folder.name:30} {seconds:5.1f} s  {to_cold:4.1f} cold runs  ({to_compiled:4.1f} with bytecode)  "
        f"{peak:4.0f} MB  ({first_peak:.0f} MB the first time)",
        flush=True,
    )
    return to_cold <= MOST_COLD_RUNS and peak < MOST_MEGABYTES


def add_a_test(tree: Path) -> Path:
    file = tree / EDITED
    text = file.read_text(encoding="utf-8")
    text = text.replace("from sympy.vector import", "from sympy.core.numbers import Rational\nfrom sympy.vector import")
    test = "def test_str_of_a_rational_multiple():\n    assert str(Rational(1, 2) * N.i) == '1/2*N.i'\n"
    file.write_text(f"{text}\n\n{test}", encoding="utf-8")
    return tree


def seconds_to_check(repo: Path) -> float:
    started = time.monotonic()
    done = subprocess.run([PROGRAM, "check", str(repo), "--base", "HEAD", "--json"], capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{ADDED_TEST}: {json.loads(done.stdout)['reason']}")
    return time.monotonic() - started


def measure_check(scratch: Path, repeats: int) -> bool:
    case = Case(CORPUS / "sympy-prefix-times-unit")
    repo = add_a_test(case.repo(scratch / "repo"))
    seconds_to_check(repo)  # both sides build their environments before they are timed
    case.python()
    rows: list[tuple[float, float]] = []
    for number in range(repeats):
        tree = add_a_test(case.copy("buggy", scratch / f"cold-{number}"))
        started = time.monotonic()
        if case.pytest(tree, [EDITED]) == "failed":
            sys.exit(f"{ADDED_TEST}: {EDITED} fails")
        cold = time.monotonic() - started
        rows.append((seconds_to_check(repo), cold))
    ratio = statistics.median(seconds / cold for seconds, cold in rows)
    print(f"{ADDED_TEST:30} {statistics.median(row[0] for row in rows):5.1f} s  {ratio:4.1f} cold runs", flush=True)
    return ratio < MOST_COLD_RUNS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    names: list[str] = args.cases or [*sorted(path.parent.name for path in CORPUS.glob("*/case.toml")), ADDED_TEST]
    if ADDED_TEST in names:
        names.remove(ADDED_TEST)
        with tempfile.TemporaryDirectory(prefix="large-") as scratch:
            if not measure_check(Path(scratch), args.repeats):
                sys.exit(f"Missed: a check of one added test within {MOST_COLD_RUNS} cold runs of its file.")
    verdicts: list[bool | None] = []
    for name in names:
        with tempfile.TemporaryDirectory(prefix="large-") as scratch:
            verdicts.append(measure(Case(CORPUS / name), Path(scratch), args.repeats))
    if False in verdicts or verdicts.count(True) < min(LEAST_REPRODUCED, len(names)):
        sys.exit(f"Missed: {LEAST_REPRODUCED} reproduced, each within {MOST_COLD_RUNS} cold runs, {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
