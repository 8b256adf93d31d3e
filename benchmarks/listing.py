"""Does the list of runs take at most twice as long at 10,000 runs as at 1,000?

    listing.py [--repeats N] [--store local|team]

Two real servers, one for each size, are asked for the page in turn, so that both meet the same load. The figure is
the median time of a request. The runs are made up: an order and a result in each folder, or a card in Redis; one in
twenty waits for approval. Indexes are built before the timing, and that time is shown. Exit 1 on a miss.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from redfirst.agents.job import Issue
from redfirst.orchestrator.queue.client import Team
from redfirst.orchestrator.queue.model import Work
from redfirst.policies.errors import DependencyFailed

SIZES = (1_000, 10_000)
MOST = 2.0
REDFIRST = str(Path(sys.executable).with_name("redfirst"))
AFTER_A_NEW_RUN = "after a new run"
PAGES = {
    "all": "/",
    "third page": "/?offset=100",
    "status": "/?status=waiting",
    "three filters": "/?outcome=fixed&skill=skill-1&since=30d",
    "common word": "/?search=returns",
    "rare word": "/?search=parser77x",
    "no match": "/?search=nowhere",
    "two letters": "/?search=zq",
    "word and filter": "/?search=wrong+value&outcome=not-fixed",
    AFTER_A_NEW_RUN: "/",
}
Adder = Callable[[range], None]


def title(number: int) -> str:
    return f"parser{number}x returns the wrong value for an empty string"


def ending(number: int) -> dict[str, Any]:
    outcome = "waiting" if number % 20 == 0 else ("fixed", "reproduced", "not-fixed")[number % 3]
    reason = "The test failed as reported, was frozen, and passes with the supplied patch."
    return {"outcome": outcome, "skill": f"skill-{number % 4}", "reason": reason, "branch": f"redfirst/work-{number}"}


def local_runs(home: Path, repo: Path) -> Adder:
    first = datetime.now(UTC) - timedelta(days=10)

    def add(numbers: range) -> None:
        for number in numbers:
            folder = home / "runs" / f"{first + timedelta(minutes=number):%Y%m%d-%H%M%S}-{number:06x}"
            waits = ending(number)["outcome"] == "waiting"
            (folder / "work" if waits else folder).mkdir(parents=True)
            order = {"repo": str(repo), "issue": {"title": title(number), "text": "A report. " * 100}}
            (folder / "order.json").write_text(json.dumps(order))
            (folder / "result.json").write_text(json.dumps({**ending(number), "exit_code": 4 if waits else 0}))
            (folder / "audit.jsonl").write_text('{"data": {"command": "run"}}\n')

    return add


def team_runs(team: Team, repo: Path) -> Adder:
    def add(numbers: range) -> None:
        works = (Work(repo=str(repo), issue=Issue(title=title(number), text=title(number))) for number in numbers)
        with team.board.reached() as redis:
            pipe = redis.pipeline()
            for number, done in zip(numbers, team.submit_all(works, by="someone"), strict=True):
                card, fields = team.board.card(redis, done.run_id), ending(number)
                status = "waiting" if fields["outcome"] == "waiting" else "finished"
                team.board.move(pipe, card, card.model_copy(update={**fields, "status": status}))
            pipe.execute()

    return add


@contextmanager
def running(*command: str, home: Path) -> Generator[subprocess.Popen[bytes]]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("REDFIRST_")}
    env["REDFIRST_HOME"] = str(home)
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def start_redis(stack: ExitStack, home: Path) -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    stack.enter_context(running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", home=home))
    url = f"redis://127.0.0.1:{port}/0"
    for _ in range(100):
        with suppress(DependencyFailed):
            Team(url).ping()
            return url
        time.sleep(0.1)
    sys.exit("Redis did not start.")


def start(stack: ExitStack, home: Path, repo: Path, store: str, size: int) -> tuple[httpx.Client, Adder]:
    home.mkdir()
    url = start_redis(stack, home) if store == "team" else None
    add = team_runs(Team(url), repo) if url else local_runs(home, repo)
    add(range(size))
    words = ["serve", "--port", "0", "--rate", "10000", "--json", *(["--redis", url] if url else [])]
    server = stack.enter_context(running(REDFIRST, *words, home=home))
    assert server.stdout
    said = json.loads(server.stdout.readline())
    headers = {"Authorization": f"Bearer {said['token']}", "Accept": "text/html"}
    client = stack.enter_context(httpx.Client(base_url=said["url"], headers=headers, timeout=600, trust_env=False))
    began = time.perf_counter()
    assert client.get("/api/runs?search=parser77x").json()["total"] == 1
    assert client.get("/api/runs").json()["total"] == size
    print(f"{store}: the index of {size:,} runs took {time.perf_counter() - began:.1f} s to build")
    return client, add


def timed(client: httpx.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def measure(store: str, scratch: Path, repo: Path, repeats: int) -> float:
    worst, numbers = 0.0, count(max(SIZES))
    with ExitStack() as stack:
        servers = [start(stack, scratch / f"{store}-{size}", repo, store, size) for size in SIZES]
        time.sleep(3)  # folders that have only just changed are read each time
        for name, path in PAGES.items():
            times = [list[float]() for _ in SIZES]
            for _ in range(repeats):
                for (client, add), taken in zip(servers, times, strict=True):
                    if name == AFTER_A_NEW_RUN:
                        add(range(number := next(numbers), number + 1))
                    taken.append(timed(client, path))
            small, large = map(statistics.median, times)
            print(f"{store:<6}{name:<18}{small:7.1f} ms{large:7.1f} ms{large / small:6.2f}x", flush=True)
            worst = max(worst, large / small)
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=31)
    parser.add_argument("--store", choices=["local", "team"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch) / "repo"
        subprocess.run(["git", "init", "--quiet", repo], check=True)
        who = ["-c", "user.name=someone", "-c", "user.email=someone@example.org"]
        subprocess.run(["git", "-C", repo, *who, "commit", "--quiet", "--allow-empty", "-m", "Start"], check=True)
        stores = [given.store] if given.store else ["local", "team"]
        worst = max(measure(store, Path(scratch), repo, given.repeats) for store in stores)
    print(f"The worst ratio is {worst:.2f}; the limit is {MOST}.")
    sys.exit(worst > MOST)


if __name__ == "__main__":
    main()
