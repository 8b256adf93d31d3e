"""Does every queued run end exactly once, while workers die and stall and Redis restarts?

    soak.py [--runs N] [--workers N] [--faults N] [--seed S]

Each worker has its own state folder and cache, and the default lease. The model is scripted. Of ten runs, eight stop
at the failing test, one also fixes it, and one waits for an approval. A seed picks after how many ended runs each fault
comes, how much later, whom it strikes, and whether that worker is killed (and started again) or paused with all its
processes. Redis is killed once. Exit 1 unless every run ends once with its expected outcome, its branch is fetched,
its log verifies strictly and on replay, and each run that a fault cut off is taken over within 90 s.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
crew: Any = import_module("crew")
repos: Any = import_module("repos")
shop: Any = import_module("shop")
servers: Any = import_module("redis_server")
client: Any = import_module("redfirst.orchestrator.queue.client")
backlog: Any = import_module("redfirst.orchestrator.queue.backlog")
auditing: Any = import_module("redfirst.orchestrator.commands.audit")
TAKEOVER = 90
KINDS = (*["red"] * 4, "fix", *["red"] * 4, "weak")


class Soak:
    def __init__(self, folder: Path, server: Any, words: list[str], workers: int, seed: int) -> None:
        self.folder, self.server, self.words, self.dice = folder, server, words, random.Random(seed)
        self.team = client.Team(server.url)
        self.hands = [self.hire(number) for number in range(workers)]
        self.asleep: dict[int, float] = {}  # until when
        self.cut_off: list[tuple[str, str, float]] = []  # the run, the fault, and when
        self.faults = Counter[str]()

    def hire(self, number: int) -> Any:
        home = self.folder / f"worker{number}"
        return crew.Hand(home, self.server.url, *self.words, env={"REDFIRST_CACHE": str(home / "cache")})

    def plan(self, runs: int, faults: int) -> list[tuple[int, float, str, int, float]]:
        """After so many runs and seconds: this fault, for this worker, for so long."""
        dice, kinds = self.dice, [("kill", "pause")[number % 2] for number in range(faults)]
        planned = [
            (
                dice.randrange(1, runs - 2),
                dice.uniform(0, 8),
                kind,
                dice.randrange(len(self.hands)),
                dice.uniform(5, 70),
            )
            for kind in kinds
        ]
        return sorted([*planned, (dice.randrange(runs // 3, 2 * runs // 3), dice.uniform(0, 8), "redis", 0, 5)])

    def strike(self, fault: str, number: int, seconds: float) -> None:
        self.faults[fault] += 1
        if fault == "redis":
            self.server.kill()
            time.sleep(seconds)
            self.server.start()
            return
        hand, now = self.hands[number], time.time()
        if fault == "kill":
            hand.kill()
            self.asleep.pop(number, None)
        elif number not in self.asleep:
            hand.pause()
            self.asleep[number] = now + seconds
        held = crew.until(lambda: self.team.runs(status="running", limit=0)).runs
        self.cut_off += [(run.run_id, fault, now) for run in held if hand.is_named(run.worker)]
        if fault == "kill":
            self.hands[number] = self.hire(number)

    def run(self, runs: int, faults: int) -> None:
        plan, due, last, moved = self.plan(runs, faults), None, -1, time.time()
        while time.time() - moved < 600:
            time.sleep(0.5)
            for number in [number for number, end in self.asleep.items() if end < time.time()]:
                del self.asleep[number]
                self.hands[number].wake()
            for run in crew.until(lambda: self.team.runs(status="waiting")).runs:
                self.team.answer(run.run_id, approved=True, by="soak")
            left = runs - sum(self.team.runs(status=status, limit=1).total for status in ("finished", "set-aside"))
            if left != last:
                last, moved = left, time.time()
                print(f"{runs - left}/{runs} ended, {dict(self.faults)}", file=sys.stderr, flush=True)
            if not left and not self.asleep:
                return
            if plan and left and runs - left >= plan[0][0]:
                due = due or time.time() + plan[0][1]
                if time.time() >= due:
                    due = self.strike(*plan.pop(0)[2:])

    def takeovers(self, history: dict[str, list[tuple[float, str, str]]]) -> dict[str, list[float]]:
        """A worker that woke in time, or had just ended its run, lost nothing."""
        waits: dict[str, list[float]] = {"kill": [], "pause": []}
        for run_id, fault, when in self.cut_off:
            after = [(at, status) for at, status, _ in history[run_id] if at > when]
            if [status for _, status in after[:2]] == ["queued", "running"]:
                waits[fault].append(round(after[1][0] - when, 1))
        return waits

    def problems_of(self, run_id: str, kind: str, changes: list[tuple[float, str, str]], repo: Path) -> list[str]:
        result, records = self.team.result(run_id), self.team.records(run_id)
        if result is None or result.outcome != {"red": "reproduced"}.get(kind, "fixed"):
            return [f"ended as {result and (result.outcome, result.reason)}"]
        backlog.fetch_branch(self.team, run_id, None)
        found = auditing.verify_run(result.audit, head=result.audit_head, strict=True, replay=True)
        kinds = Counter(record.kind for record in records)
        checks = {
            "did not end exactly once": [status for _, status, _ in changes].count("finished") == 1,
            "has not one start and one final seal": kinds["started"] == 1 and found.finished,
            "has not one approval": kinds["approval"] == (kind == "weak"),
            "has not one branch": len(repos.git(repo, "branch", "--list", f"*{run_id[-6:]}*").split()) == 1,
            "has other commits than it should": len(found.commits) == (1 if kind == "red" else 2),
            f"does not verify: {found.problem}": found.ok,
        }
        return [problem for problem, held in checks.items() if not held]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("runs", 200), ("workers", 4), ("faults", 24), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given, began = parser.parse_args(), time.time()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))
        os.environ["REDFIRST_HOME"] = str(folder / "user")
        repo, model = shop.make_shop(folder), stack.enter_context(crew.scripted_model())
        server = stack.enter_context(servers.RedisServer(folder / "redis"))
        soak = Soak(folder, server, model.flags("ollama"), given.workers, given.seed)
        stack.callback(lambda: [hand.kill() for hand in soak.hands])
        kinds = [KINDS[number % len(KINDS)] for number in range(given.runs)]
        works = [crew.work_on(repo, f"{x} {n}", fix=x != "red", strategies=["model"]) for n, x in enumerate(kinds)]
        run_ids = [run.run_id for run in soak.team.submit_all(works, by="soak")]
        soak.run(given.runs, given.faults)
        history = crew.history(soak.team)
        waits = soak.takeovers(history)
        checked = ((x, soak.problems_of(x, kind, history[x], repo)) for x, kind in zip(run_ids, kinds, strict=True))
        problems = {run_id: found for run_id, found in checked if found}
        if (finishes := soak.team.counts().events.get("finished", 0)) != given.runs:
            problems["all"] = [f"runs were finished {finishes} times"]
        said = Counter(line["event"] for hand in soak.hands for line in hand.said)
        slowest = max([0, *waits["kill"], *waits["pause"]])
        figures = {
            "runs": given.runs,
            "sound": given.runs - len(problems),
            "faults": soak.faults,
            "takeover_seconds": waits,
            "slowest_takeover": slowest,
            "events": soak.team.counts().events,
            "workers_said": said,
            "seconds": round(time.time() - began),
            "load": os.getloadavg(),
            "problems": problems,
        }
    print(json.dumps(figures))
    sys.exit(bool(problems) or slowest > TAKEOVER or not (waits["kill"] and soak.faults["redis"]))


if __name__ == "__main__":
    main()
