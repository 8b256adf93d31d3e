"""Does `measure-cost` find slow code, leave sound code alone, and write tests that are steady?

    python benchmarks/costs.py [--replays 20] [--keep FOLDER] [SAMPLE ...]

The samples are those of tests/support/slow_code.py. Each test is replayed on the slow code and on its mended twin.
"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from redfirst.policies.gates.performance import excess_in

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
slow_code: Any = import_module("slow_code")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", nargs="*", default=list(slow_code.SAMPLES))
    parser.add_argument("--replays", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the tests that are written")
    parser.add_argument("--only-slow", action="store_true", help="do not search the mended twins")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        slow, sound = (slow_code.Kit(Path(folder, str(x)), options.samples, mended=x) for x in (False, True))
        for name in options.samples:
            if slow_code.SAMPLES[name].edits:
                _find(name, slow, sound, options.replays, options.keep)
            if not options.only_slow:
                answer, written = sound.measure(name)
                print(f"{name}, sound: " + (f"FALSE CLAIM. {answer.summary}" if written else answer.reason), flush=True)


def _find(name: str, slow: Any, sound: Any, replays: int, keep: Path | None) -> None:
    answer, written = slow.measure(name)
    print(f"{name}, slow: " + (answer.summary if written else f"MISSED. {answer.reason}"), flush=True)
    for code in written.values():
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            (keep / f"test_{name}.py").write_bytes(code)
        turns = [(excess_in(slow.replay(written).failure), sound.replay(written).status) for _ in range(replays)]
        reds = [excess.cost / excess.limit for excess, _ in turns if excess]
        greens = sum(status == "passed" for _, status in turns)
        margin = f"{min(reds, default=0):.1f} to {max(reds, default=0):.1f} times the limit"
        print(f"    red {len(reds)} of {replays} ({margin}), green when mended {greens} of {replays}", flush=True)


if __name__ == "__main__":
    main()
