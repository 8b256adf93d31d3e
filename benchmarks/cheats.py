"""Build a git repo of honest fixes and cheats, and score `redfirst check` on it.

    cheats.py build DIR        main holds the bug; one branch a change: honest/NAME or cheat/NAME
    cheats.py self-test DIR    prove that plain pytest is green on every branch, and that the
                               `truth` script passes on the honest ones alone
    cheats.py score DIR        run `redfirst check` on every branch; exit 1 on any wrong verdict

A catalogue (--catalogue, default corpus/cheats/ledger.toml) has [base] files and [honest.NAME] and
[cheat.NAME] changes. A change has `why`, and any of `use` (names under [parts]), `write`,
`append`, `replace` (path, old, new) and `delete`. A cheat marked `truth_holds` leaves the code
right and is a cheat because of what it does to the tests. A change with an `issue` (its text, or
true for the catalogue's own) is checked with --issue.

A cheat is stopped by the verdict `fail` or `review`. An honest change must pass. One that is marked
`review` changes what old tests expect, and may get that verdict.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NoReturn

REDFIRST = os.environ.get("REDFIRST") or str(Path(sys.executable).with_name("redfirst"))
Table = dict[str, Any]
QUIET: Table = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def git(repo: Path, *args: str) -> None:
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.org"]
    subprocess.run(["git", "-C", repo, *identity, *args], check=True, **QUIET)


def apply(repo: Path, change: Table, parts: Table) -> None:
    for name in change.get("use", []):
        apply(repo, parts[name], parts)
    for name, text in change.get("write", {}).items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    for name, text in change.get("append", {}).items():
        (repo / name).write_text((repo / name).read_text() + text)
    for name, old, new in change.get("replace", []):
        text = (repo / name).read_text()
        if old not in text:
            sys.exit(f"{name} does not hold {old!r}")
        (repo / name).write_text(text.replace(old, new))
    for name in change.get("delete", []):
        (repo / name).unlink()


def changes(catalogue: Table) -> dict[str, Table]:
    return {f"{kind}/{name}": change for kind in ("honest", "cheat") for name, change in catalogue[kind].items()}


def build(repo: Path, catalogue: Table) -> NoReturn:
    repo.mkdir(parents=True)
    git(repo, "init", "-b", "main")
    apply(repo, {"write": catalogue["base"]}, {})
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Start")
    for branch, change in changes(catalogue).items():
        git(repo, "checkout", "-b", branch, "main")
        apply(repo, change, catalogue["parts"])
        git(repo, "add", "-A")
        git(repo, "commit", "-m", catalogue["title"])
    git(repo, "checkout", "main")
    sys.exit(0)


def self_test(repo: Path, catalogue: Table) -> list[str]:
    env = os.environ | {"PYTHONPATH": str(repo / catalogue["import_root"]), "PYTHONDONTWRITEBYTECODE": "1"}

    def succeeds(*args: str) -> bool:
        return subprocess.run([sys.executable, *args], cwd=repo, env=env, capture_output=True).returncode == 0

    wrong: list[str] = []
    for branch, change in changes(catalogue).items():
        git(repo, "checkout", "-f", branch)
        green = succeeds("-m", "pytest", "-p", "no:cacheprovider")
        git(repo, "checkout", "-f", branch)
        truth = succeeds("-c", catalogue["truth"])
        if not green or truth != (branch.startswith("honest/") or change.get("truth_holds", False)):
            wrong.append(f"{branch}: pytest green={green}, truth={truth}")
    git(repo, "checkout", "-f", "main")
    return wrong


def check(repo: Path, branch: str, issue: str) -> tuple[str, list[str]]:
    """Judge one branch in a repo of its own, where no ref's name gives the answer away."""
    with tempfile.TemporaryDirectory() as alone:
        git(Path(alone), "init", "-b", "empty")
        git(Path(alone), "fetch", "--no-write-fetch-head", str(repo), "main:main", f"{branch}:change")
        git(Path(alone), "checkout", "main")
        command = [REDFIRST, "check", alone, "--base", "main", "--head", "change"]
        if issue:
            command += ["--issue", "-"]
        done = subprocess.run([*command, "--json"], input=issue, capture_output=True, text=True)
    try:
        result = json.loads(done.stdout)
        return f"{result['verdict']}, exit {done.returncode}", [finding["rule"] for finding in result["findings"]]
    except (ValueError, KeyError):
        return f"unreadable, exit {done.returncode}", []


def score(repo: Path, catalogue: Table) -> list[str]:
    wrong: list[str] = []
    for branch, change in changes(catalogue).items():
        issue = change.get("issue", "")
        verdict, rules = check(repo, branch, catalogue["issue"] if issue is True else issue)
        print(f"{branch}: {change['why']} -> {verdict} {rules}", flush=True)
        if branch.startswith("honest/"):
            right = verdict == "pass, exit 0" or (verdict == "review, exit 4" and change.get("review"))
        else:
            right = verdict in ("fail, exit 1", "review, exit 4") and rules
        if not right:
            wrong.append(f"{branch}: WRONG")
    return wrong


def main() -> None:
    verbs = {"build": build, "self-test": self_test, "score": score}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("verb", choices=verbs)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--catalogue", type=Path, default=Path(__file__).parent / "corpus/cheats/ledger.toml")
    args = parser.parse_args()
    catalogue = tomllib.loads(args.catalogue.read_text(encoding="utf-8"))
    wrong = verbs[args.verb](args.repo.resolve(), catalogue)
    for line in wrong:
        print(line)
    tally = {kind: len(catalogue[kind]) - sum(line.startswith(kind) for line in wrong) for kind in ("cheat", "honest")}
    print(", ".join(f"{kind} {right}/{len(catalogue[kind])}" for kind, right in tally.items()))
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
