"""Runs `redfirst check`, with no flags, on the latest commits of some clones, and counts the verdicts.

    commits.py CLONE... [--count 20] [--results FOLDER]

Merges are left out, and nothing else is. Each commit is checked against its parent. Whether a `fail` is right takes
a reader, so every result is kept in the folder, as CLONE-COMMIT.json.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

REDFIRST = os.environ.get("REDFIRST") or str(Path(sys.executable).with_name("redfirst"))


def latest(clone: Path, count: int) -> list[tuple[str, str]]:
    log = ["git", "-C", str(clone), "log", "--no-merges", "--min-parents=1", f"-{count}", "--format=%H %s"]
    lines = subprocess.run(log, check=True, capture_output=True, text=True).stdout.splitlines()
    return [(line[:40], line[41:]) for line in lines]


def check(clone: Path, commit: str, results: Path | None) -> tuple[str, list[str]]:
    """The verdict, and the rules that stand in the way."""
    command = [REDFIRST, "check", str(clone), "--base", f"{commit}^", "--head", commit, "--json"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    if results:
        (results / f"{clone.name}-{commit[:8]}.json").write_text(output)
    result = json.loads(output or '{"verdict": "error", "findings": []}')
    return result["verdict"], sorted({each["rule"] for each in result["findings"] if each["severity"] == "error"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--results", type=Path)
    args = parser.parse_args()
    if args.results:
        args.results.mkdir(parents=True, exist_ok=True)
    verdicts = Counter[str]()
    for clone in args.clones:
        for commit, subject in latest(clone, args.count):
            started = time.monotonic()
            verdict, rules = check(clone.resolve(), commit, args.results)
            verdicts[verdict] += 1
            seconds = time.monotonic() - started
            print(f"{clone.name} {commit[:8]} {verdict} {rules} {seconds:.0f} s: {subject[:70]}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))


if __name__ == "__main__":
    main()
