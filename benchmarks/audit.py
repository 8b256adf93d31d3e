"""Is `redfirst audit verify` linear in time and flat in memory?

    audit.py [--log RUN/audit.jsonl] [--repeats N] [-- FLAGS FOR audit verify]

A real run's log (by default that of a new `redfirst demo`) is grown to 10,000 and 100,000 records by repeating its
events, with model and tool calls between them, each with a payload of its own. Its commits are still checked.
The figures are the child's CPU time and peak memory, the least of N tries. The time for the log as it was, which is
nearly all start-up, is taken off, since it would hide a cost that grows faster than the log. Exit 1 on a miss.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

SIZES = (10_000, 100_000)
MOST_TIME_PER_RECORD = 1.3  # of the larger log, as a multiple of the smaller's
MOST_MEMORY = 1.1
REDFIRST = str(Path(sys.executable).with_name("redfirst"))
SOURCE = Path(__file__).read_text(encoding="utf-8")


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def calls(number: int, payloads: Path) -> Iterator[dict[str, Any]]:
    """A model call and a tool call, with one to three kilobytes of text that no other record has."""
    cost = {"input_tokens": 4000, "output_tokens": 200, "dollars": 0.01, "seconds": 2.5}
    events: list[tuple[str, str, dict[str, Any]]] = [
        ("model-call", "request", {"model": "m", "settings": {}, "response": "Reading.", **cost}),
        ("tool-call", "result", {"tool": "read", "arguments": {"path": "a.py"}}),
    ]
    for kind, large, data in events:
        blob = canonical(f"{kind} {number}\n{SOURCE[: 1100 + number * 37 % 2000]}")
        name = hashlib.sha256(blob).hexdigest()
        (payloads / f"{name}.json").write_bytes(blob)
        yield {"kind": kind, "data": {"agent": "implementer", **data}, "payloads": {large: name}}


def grow(sample: Path, target: Path, size: int) -> None:
    """One record at a time: a child's peak memory starts at its parent's."""
    *start, seal = map(json.loads, sample.read_bytes().splitlines())
    work = [record for record in start if record["kind"] not in ("started", "delivery", "seal")]
    payloads = target.with_name("payloads")
    shutil.copytree(sample.with_name("payloads"), payloads)
    more = chain.from_iterable(chain(work, calls(number, payloads)) for number in count())
    head = "0" * 64
    with target.open("wb") as out:
        for seq, record in enumerate(chain(islice(chain(start, more), size - 1), [seal]), start=1):
            body = {**seal, **record, "seq": seq, "prev": head}
            del body["hash"]
            head = hashlib.sha256(canonical(body)).hexdigest()
            out.write(canonical({**body, "hash": head}) + b"\n")


def measure(log: Path, flags: list[str]) -> tuple[float, float, int]:
    """CPU seconds, peak MiB, and the records that were verified."""
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen([REDFIRST, "audit", "verify", str(log), "--json", *flags], stdout=out)
        _, child.returncode, used = os.wait4(child.pid, 0)
        out.seek(0)
        found = json.load(out)
    if not found["ok"]:
        sys.exit(f"{log} does not verify: {found}")
    unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
    return used.ru_utime + used.ru_stime, used.ru_maxrss / unit, found["records"]


def demo_log(home: Path) -> Path:
    environment = {**os.environ, "REDFIRST_HOME": str(home)}
    done = subprocess.run([REDFIRST, "demo", "--json"], env=environment, stdout=subprocess.PIPE, check=True)
    return Path(json.loads(done.stdout)["audit"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("flags", nargs="*")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sample = given.log or demo_log(Path(scratch, "home"))
        logs = [Path(scratch, str(size), "audit.jsonl") for size in SIZES]
        for log, size in zip(logs, SIZES, strict=True):
            grow(sample, log, size)
        tries = [[measure(log, given.flags) for log in (sample, *logs)] for _ in range(given.repeats)]
    best = [[min(figure) for figure in zip(*one_log, strict=True)] for one_log in zip(*tries, strict=True)]
    for seconds, peak, size in best:
        print(f"{size:>7,} records  {seconds:6.2f} CPU s  {peak:6.1f} MiB")
    start, small, large = best
    time = ((large[0] - start[0]) / large[2]) / ((small[0] - start[0]) / small[2])
    memory = large[1] / small[1]
    print(f"time per record x{time:.2f} (at most {MOST_TIME_PER_RECORD}), memory x{memory:.2f} (at most {MOST_MEMORY})")
    return 0 if time <= MOST_TIME_PER_RECORD and memory <= MOST_MEMORY else 1


if __name__ == "__main__":
    sys.exit(main())
