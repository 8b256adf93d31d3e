"""Does a run that is killed with SIGKILL resume to the same end?

    kills.py [--runs N] [--seed S]

Three kinds of run take turns: a report with a patch, a scripted model with tools, and a scripted model whose first
test is refused. Each is first run whole. A seed then picks one of its records and a moment between that record and
the next, and whether the process dies alone or with its group. Every fourth resume is killed too. Exit 1 unless
every run has the whole run's outcome, commits and records, a log that verifies with its trailers and on replay,
and no model call made again once it was recorded.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
scripted: Any = import_module("crashes")
repos: Any = import_module("repos")
shop: Any = import_module("shop")
KINDS = ("patch", "model", "retry")


@dataclass(frozen=True)
class Ending:
    result: dict[str, Any]
    trees: list[str]
    records: list[tuple[Any, ...]]
    gaps: list[float]  # seconds before each record
    model_calls: int


class Trial:
    def __init__(self, folder: Path, kind: str, provider: Any, cache: Path) -> None:
        self.repo: Path = shop.make_shop(folder)
        self.provider = provider
        self._home = folder / "home"
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("REDFIRST_")}
        self._env |= {"REDFIRST_HOME": str(self._home), "REDFIRST_CACHE": str(cache)}
        self.command: list[str] = scripted.run_words(self.repo, kind, provider)

    @property
    def folder(self) -> Path | None:
        return next((order.parent for order in self._home.glob("runs/*/order.json")), None)

    def lines(self) -> list[bytes]:
        log = self.folder / "audit.jsonl" if self.folder else None
        return log.read_bytes().split(b"\n")[:-1] if log and log.exists() else []

    def ask(self, *words: str) -> dict[str, Any]:
        command = [shop.REDFIRST, *words, "--json"]
        return json.loads(subprocess.run(command, env=self._env, capture_output=True, check=False).stdout)

    def kill(self, words: list[str], records: int, delay: float, *, group: bool) -> bool:
        """False if the run ended first."""
        quiet = subprocess.DEVNULL
        command = [shop.REDFIRST, *words]
        with subprocess.Popen(command, env=self._env, stdout=quiet, stderr=quiet, start_new_session=True) as child:
            while child.poll() is None and not (self.folder and len(self.lines()) >= records):
                time.sleep(0.002)
            time.sleep(delay)
            if child.poll() is None:
                (os.killpg if group else os.kill)(child.pid, signal.SIGKILL)
        return child.returncode == -signal.SIGKILL and not (self.folder and (self.folder / "result.json").exists())

    def ending(self, result: dict[str, Any]) -> Ending:
        times = [datetime.fromisoformat(json.loads(line)["time"]).timestamp() for line in self.lines()]
        return Ending(
            result={key: result[key] for key in ("outcome", "reason", "tests", "test_files", "oracle", "exit_code")},
            trees=repos.git(self.repo, "log", "--format=%T", "--branches", "^main").split(),
            records=scripted.story(Path(result["audit"])) if result["audit"] else [],
            gaps=[0.02, *(later - earlier for earlier, later in pairwise(times))],
            model_calls=result["usage"]["model_calls"],
        )


@contextmanager
def trial(kind: str, cache: Path) -> Generator[Trial]:
    with tempfile.TemporaryDirectory(prefix="kills-") as folder, scripted.steady_provider(kind) as provider:
        yield Trial(Path(folder), kind, provider, cache)


def build_environment(cache: Path) -> None:
    """Beforehand, since its notes would be records of one run alone."""
    with trial("patch", cache) as first:
        first.ask(*first.command[:4], "--no-fix")


def whole_run(kind: str, cache: Path) -> Ending:
    with trial(kind, cache) as run:
        ending = run.ending(run.ask(*run.command))
    if ending.result["outcome"] != "fixed":
        sys.exit(f"The {kind} run does not reach its goal even undisturbed: {ending.result}")
    return ending


def killed_run(kind: str, seed: int, whole: Ending, cache: Path) -> tuple[str, list[str]]:
    """Where it was killed, and what is wrong with how it ended."""
    chance = random.Random(seed)
    # Half of the weight goes by time and half by record, so that neither slow steps nor quick ones are missed.
    weights = [gap / sum(whole.gaps) + 1 / len(whole.gaps) for gap in whole.gaps]
    for _ in range(10):
        point = chance.choices(range(len(weights)), weights)[0]
        with trial(kind, cache) as run:
            if run.kill(run.command, point, chance.random() * whole.gaps[point], group=chance.random() < 0.5):
                return _resume(run, whole, chance, twice=seed % 4 == 3)
    return "never", ["it always ended before the kill"]


def _resume(run: Trial, whole: Ending, chance: random.Random, *, twice: bool) -> tuple[str, list[str]]:
    [listed] = run.ask("runs")["runs"]
    words, places = ["resume", listed["run_id"]], [len(run.lines())]
    left = len(whole.gaps) - places[0]
    if twice and left > 10 and run.kill(words, places[0] + chance.randint(1, left - 10), 0, group=True):
        places.append(len(run.lines()))
    recorded = sum(json.loads(line)["kind"] == "model-call" for line in run.lines())
    before = len(run.provider.requests)
    result = run.ask(*words)
    ending, asked = run.ending(result), len(run.provider.requests)
    verified = run.ask("audit", "verify", listed["run_id"], "--replay", "--head", result["audit_head"] or "")
    checks = {
        f"it was listed as {listed['status']}": listed["status"] == "interrupted",
        f"its result is {ending.result}": ending.result == whole.result,
        f"its commits hold {ending.trees}": ending.trees == whole.trees,
        "it has several branches": len(repos.git(run.repo, "branch").splitlines()) == 2,
        f"its records differ: {scripted.difference(whole.records, ending.records)}": ending.records == whole.records,
        f"its log does not verify: {verified}": verified["ok"] and len(verified["commits"]) == len(whole.trees),
        f"it counts {ending.model_calls} model calls": ending.model_calls == whole.model_calls,
        "a recorded model call was made again": asked - before <= whole.model_calls - recorded,
        "more than the call in flight was lost": asked <= whole.model_calls + len(places),
    }
    where = f"after record {' and '.join(map(str, places))}, {asked} of {whole.model_calls} model calls"
    return where, [problem for problem, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0, help="The first run's; each later run takes the next.")
    given = parser.parse_args()
    wholes: dict[str, Ending] = {}
    good = 0
    with tempfile.TemporaryDirectory(prefix="kills-") as scratch:
        cache = Path(os.environ.get("REDFIRST_CACHE") or scratch)
        build_environment(cache)
        for seed in range(given.seed, given.seed + given.runs):
            kind = KINDS[seed % len(KINDS)]
            wholes[kind] = wholes.get(kind) or whole_run(kind, cache)
            where, problems = killed_run(kind, seed, wholes[kind], cache)
            good += not problems
            print(f"seed {seed:<4}{kind:<6} killed {where}: {'; '.join(problems) or 'ok'}", flush=True)
    print(f"{good} of {given.runs} killed runs resumed to the same end")
    return 0 if good == given.runs else 1


if __name__ == "__main__":
    sys.exit(main())
