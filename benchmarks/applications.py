"""Runs `redfirst strengthen`, with no model, on modules of some applications, and counts the branches that it closes.

    applications.py CLONE:MODULE... [--budget 60] [--results FOLDER]

MODULE is a file's path in the clone. The counts are the run's own. Whether the tests are worth merging takes a reader,
so each delivered branch is named, and every result is kept in the folder, as CLONE-MODULE.json.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REDFIRST = os.environ.get("REDFIRST") or str(Path(sys.executable).with_name("redfirst"))


@dataclass(frozen=True)
class Score:
    tests: int
    missed: tuple[int, int] | None  # branches before and after; None if the run did not measure them
    seconds: float


def target(argument: str) -> tuple[Path, str]:
    clone, _, module = argument.rpartition(":")
    if not clone or not Path(clone, module).is_file():
        raise argparse.ArgumentTypeError(f"{argument} names no file. Give CLONE:MODULE, such as shop:shop/views.py.")
    return Path(clone).resolve(), module


def strengthen(clone: Path, module: str, budget: float, results: Path | None) -> dict[str, Any]:
    command = [REDFIRST, "strengthen", str(clone), "--target", module, "--budget", str(budget), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if results:
        (results / f"{clone.name}-{module.replace('/', '.')}.json").write_text(done.stdout)
    if not done.stdout:
        return {"outcome": "error", "reason": done.stderr.strip()[-200:]}
    result: dict[str, Any] = json.loads(done.stdout)
    if result["usage"] and result["usage"]["model_calls"]:
        sys.exit("A model was called. Take `model` out of your settings and variables.")
    return result


def missed(result: dict[str, Any]) -> tuple[int, int] | None:
    if not result.get("strength"):
        return None
    before = result["strength"]["before"]
    # Only what was delivered counts.
    after = result["strength"]["after"] if result["branch"] else before
    return before["branches"] - before["branches_covered"], after["branches"] - after["branches_covered"]


def measure(clone: Path, module: str, budget: float, results: Path | None) -> Score:
    started = time.monotonic()
    result = strengthen(clone, module, budget, results)
    score = Score(len(result.get("tests", [])), missed(result), time.monotonic() - started)
    branches = f"{score.missed[0]} -> {score.missed[1]}" if score.missed else "not measured"
    ending = result.get("branch") or f"{result['outcome']}: {result['reason']}"
    print(f"{clone.name}:{module} tests {score.tests}, missed {branches}, {score.seconds:.0f} s, {ending}", flush=True)
    return score


def print_totals(scores: list[Score]) -> None:
    gained = sum(score.tests > 0 for score in scores)
    tests = sum(score.tests for score in scores)
    seconds = sum(score.seconds for score in scores)
    print(f"all: {gained} of {len(scores)} modules gained tests; tests {tests}, {seconds:.0f} s")
    measured = [score.missed for score in scores if score.missed]
    before = sum(count for count, _ in measured)
    after = sum(count for _, count in measured)
    if before:
        closed = (before - after) / before
        print(f"missed {before} -> {after} ({closed:.0%} closed), in the {len(measured)} of {len(scores)} measured")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", type=target, nargs="+", metavar="CLONE:MODULE")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--results", type=Path)
    args = parser.parse_args()
    if args.results:
        args.results.mkdir(parents=True, exist_ok=True)
    print_totals([measure(clone, module, args.budget, args.results) for clone, module in args.targets])


if __name__ == "__main__":
    main()
