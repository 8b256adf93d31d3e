"""Do four workers do at least three times the runs of one, and what does a run cost Redis?

    throughput.py [--delay SECONDS] [--each N] [--workers N]

A scripted model takes `delay` for each of a run's three calls, and the run stops at the failing test. One worker does
`each` runs; then the whole crew does `each` runs a worker. Both are timed from the submission to the last end, with the
workers started and the environment built. Before that, one whole fix with no delay is measured in Redis. Exit 1 if the
ratio is below three quarters of the number of workers.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
crew: Any = import_module("crew")
shop: Any = import_module("shop")
servers: Any = import_module("redis_server")
client: Any = import_module("redfirst.orchestrator.queue.client")


def timed(team: Any, repo: Path, name: str, count: int, *, fix: bool = False) -> tuple[float, list[str]]:
    """It waits in a blocking read, so that it adds next to nothing to what Redis counts."""
    redis, began = team.board.redis, time.monotonic()
    works = [crew.work_on(repo, f"{name} {number}", fix=fix, strategies=["model"]) for number in range(count)]
    run_ids = [run.run_id for run in team.submit_all(works, by="benchmark")]
    left, cursor = {*run_ids}, b"0"
    while left:
        redis.execute_command("XREAD", "BLOCK", 20_000, "STREAMS", crew.CHANGES, cursor)
        for stamp, entry in redis.xrange(crew.CHANGES, b"(" + cursor):
            cursor = stamp
            if entry[b"status"] not in (b"queued", b"running"):
                left.discard(entry[b"run"].decode())
    seconds = time.monotonic() - began
    if wrong := [run for run in map(team.run, run_ids) if run.outcome != ("fixed" if fix else "reproduced")]:
        sys.exit(f"A run failed: {wrong[0].reason}")
    return seconds, run_ids


def load_of_a_fix(team: Any, repo: Path) -> dict[str, float]:
    redis = team.board.redis
    before = redis.info("everything")
    seconds, (run_id,) = timed(team, repo, "load", 1, fix=True)
    after = redis.info("everything")
    names = {"commands": "total_commands_processed", "bytes_sent_to_redis": "total_net_input_bytes"}
    figures = {name: after[field] - before[field] for name, field in names.items()}
    spent = sum(after[field] - before[field] for field in ("used_cpu_sys", "used_cpu_user"))
    return {
        **figures,
        "transactions": after["cmdstat_exec"]["calls"] - before["cmdstat_exec"]["calls"],
        "redis_cpu_ms": round(1000 * spent),
        "bytes_kept": sum(redis.memory_usage(key, samples=0) for key in redis.keys(f"redfirst:run:{run_id}:*")),
        "records": team.run(run_id).records,
        "seconds": round(seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("delay", 10), ("each", 3), ("workers", 4)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given, delay = parser.parse_args(), [0.0]

    def think(_: object) -> None:
        time.sleep(delay[0])

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="throughput-")))
        os.environ |= {"REDFIRST_HOME": str(folder / "user"), "REDFIRST_CACHE": str(folder / "cache")}
        repo, model = shop.make_shop(folder), stack.enter_context(crew.scripted_model(think))
        url = stack.enter_context(servers.RedisServer(folder / "redis")).url
        team = client.Team(url)

        def hire(numbers: range) -> None:
            for number in numbers:
                stack.enter_context(crew.Hand(folder / f"worker{number}", url, *model.flags("ollama")))
            crew.until(lambda: len(team.workers()) == numbers.stop)

        hire(range(1))
        timed(team, repo, "warm", 1)
        load, (undelayed, _) = load_of_a_fix(team, repo), timed(team, repo, "undelayed", 1)
        before = team.board.redis.info("stats")["total_commands_processed"]
        time.sleep(20)
        idle = (team.board.redis.info("stats")["total_commands_processed"] - before) / 20
        delay[0] = given.delay
        alone, _ = timed(team, repo, "alone", given.each)
        hire(range(1, given.workers))
        together, _ = timed(team, repo, "together", given.each * given.workers)
    ratio = given.workers * alone / together
    seconds = {"one_run_undelayed": undelayed, "one_worker": alone, "all_workers": together}
    figures = {**vars(given), "seconds": {name: round(value, 1) for name, value in seconds.items()}}
    print(json.dumps({**figures, "ratio": round(ratio, 2), "one_fix": load, "idle_commands_a_second": idle}))
    sys.exit(ratio < 0.75 * given.workers)


if __name__ == "__main__":
    main()
