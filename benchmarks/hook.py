"""What the hook's decision before an edit costs, as a multiple of `python -c pass`.

    hook.py [--files N] [--rounds N]

The cases take turns within each round, so that a busy machine slows them all alike. Medians are compared.
It exits with 1 if a decision takes more than 15 times as long. Run it with the Python of `make setup`.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

MOST = 15
HOOK = [str(Path(sys.executable).with_name("redfirst")), "hook"]
SOURCE, TEST = "shop/prices.py", "tests/test_percent.py"
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.setuptools]\npackages = ["shop"]\n',
    "shop/__init__.py": "",
    SOURCE: "def discount(cents, percent):\n    return cents - percent\n",
}
RED = "from shop.prices import discount\n\n\ndef test_percent():\n    assert discount(2000, 10) == 1800\n"


def write(repo: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def make_repo(repo: Path, files: int) -> Path:
    write(repo, FILES | {f"data/{number // 100}/{number}.txt": "x\n" for number in range(files)})
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.org"]
    for step in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", "-C", repo, *step], check=True)
    time.sleep(2)  # a real repo's files are older than the conversation
    return repo


def event(repo: Path, path: str | None = None) -> bytes:
    given = {"file_path": str(repo / (path or "")), "old_string": "10", "new_string": "20"}
    fields = {"hook_event_name": "PreToolUse" if path else "SessionStart", "tool_name": "Edit", "tool_input": given}
    return json.dumps({"session_id": repo.name, "cwd": str(repo), **fields}).encode()


def cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(command: list[str], data: bytes, *, denied: bool = False) -> tuple[float, float]:
    wall, used = time.perf_counter(), cpu()
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode or (b'"deny"' in done.stdout) != denied:
        sys.exit(f"An unexpected answer: {done.stdout.decode()}{done.stderr.decode()}")
    return time.perf_counter() - wall, cpu() - used


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=2000, help="in the repo")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REDFIRST_HOME"] = f"{scratch}/home"
        before, after = (make_repo(Path(scratch, name), options.files) for name in ("before", "after"))
        start = [timed(HOOK, event(repo))[0] for repo in (before, after)]
        write(after, {TEST: RED})
        red, _ = timed(HOOK, event(after, SOURCE))
        cases = {
            "python -c pass": ([sys.executable, "-c", "pass"], b"", False),
            "a test, allowed": (HOOK, event(before, TEST), False),
            "source before a red, refused": (HOOK, event(before, SOURCE), True),
            "source after a red, allowed": (HOOK, event(after, SOURCE), False),
            "a frozen test, refused": (HOOK, event(after, TEST), True),
        }
        seen = defaultdict[str, list[tuple[float, float]]](list)
        for _ in range(options.rounds):
            for name, (command, data, denied) in cases.items():
                seen[name].append(timed(command, data, denied=denied))
    medians = {name: [statistics.median(x) for x in zip(*times, strict=True)] for name, times in seen.items()}
    bare = medians["python -c pass"]
    for name, (wall, used) in medians.items():
        print(
            f"{name:<30}{wall * 1000:6.0f} ms {wall / bare[0]:5.1f}x   CPU {used * 1000:4.0f} ms {used / bare[1]:5.1f}x"
        )
    print(f"Once a conversation: {min(start):.1f} s to begin; {red:.1f} s for the edit at which the red is run.")
    return int(any(wall > MOST * bare[0] for wall, _ in medians.values()))


if __name__ == "__main__":
    sys.exit(main())
