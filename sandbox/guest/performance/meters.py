"""The instruments. A delivered test gets a copy of those that it uses, so they need only the standard library."""

import gc
import hashlib
import json
import sys
import threading
import time
from contextlib import contextmanager
from itertools import islice
from typing import Any

PACKAGES: Any = ()
COMPARED = [0]


def lines_run(run: Any) -> Any:
    """How many lines of the project a call executes, and its result. Coverage is paused meanwhile."""
    count = 0

    def on_line(frame: Any, event: str, arg: Any) -> Any:
        nonlocal count
        count += event == "line"
        return on_line

    def on_call(frame: Any, event: str, arg: Any) -> Any:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        return on_line if package in PACKAGES and frame.f_globals is not globals() else None

    here, in_threads = sys.gettrace(), vars(threading)["_trace_hook"]
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        result = run()
    finally:
        sys.settrace(here)
        threading.settrace(in_threads)
    return count, result


def profiled(run: Any, on_event: Any) -> Any:
    here, in_threads = sys.getprofile(), vars(threading)["_profile_hook"]
    threading.setprofile(on_event)
    sys.setprofile(on_event)
    try:
        return run()
    finally:
        sys.setprofile(here if callable(here) else None)
        threading.setprofile(in_threads)


def calls_made(run: Any) -> Any:
    """How many functions a call runs, in the project, in libraries and in C, and its result."""
    count = 0

    def on_event(frame: Any, event: str, arg: Any) -> None:
        nonlocal count
        count += event in ("call", "c_call")

    result = profiled(run, on_event)
    return count, result


def queries_sent(run: Any) -> Any:
    """How many SQL statements that change nothing a call sends to its database driver, and its result."""
    count, changes = 0, 0

    def on_event(frame: Any, event: str, arg: Any) -> None:
        nonlocal count, changes
        if event in ("c_call", "c_return") and arg.__name__ == "execute":
            before, connection = changes, getattr(arg.__self__, "connection", arg.__self__)
            changes = getattr(connection, "total_changes", 0)
            count += event == "c_return" and changes == before

    result = profiled(run, on_event)
    return count, result


def counting(base: Any) -> Any:
    def method(name: str) -> Any:
        def compare(*operands: Any) -> Any:
            COMPARED[0] += 1
            return getattr(base, name)(*operands)

        return compare

    names = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__")
    return type(base.__name__, (base,), {name: method(name) for name in names})


COUNTING: Any = {base: counting(base) for base in (int, float, str)}


def counted(value: Any) -> Any:
    """Equal data, whose numbers and strings count how often they are compared or hashed."""
    kind: Any = value.__class__
    if kind is dict:
        return {key: counted(item) for key, item in value.items()}
    if kind in (list, tuple, set):
        return value.__class__(map(counted, value))
    return COUNTING[kind](value) if kind in COUNTING else value


def comparisons_made(run: Any) -> Any:
    """How often a call compares or hashes the items of its input, and its result."""
    before = COMPARED[0]
    result = run()
    return COMPARED[0] - before, result


def fine_clock() -> Any:
    """CPU time, which other programs do not add to, if it is kept finely enough. A limit on it makes it coarse."""
    clocks = (time.process_time, getattr(time, "thread_time", time.process_time))
    for clock in clocks:
        readings = {clock() for _ in range(100)}
        if len(readings) > 5:
            return clock
    return time.perf_counter


def cpu_seconds(load: Any, n: int) -> float:
    """The mean of as many calls as fit in a moment, so that a quick call is not lost in the clock's grain."""
    clock = fine_clock()
    spent, calls, end = 0.0, 0, clock() + 0.02
    while not calls or clock() < end:
        with load(n) as run:
            start = clock()
            run()
            spent += clock() - start
        calls += 1
    return spent / calls


def time_ratio(one: Any, other: Any) -> float:
    """The two take turns and the best round of each counts, so a busy machine treats them alike."""
    tracer, collecting = sys.gettrace(), gc.isenabled()
    sys.settrace(None)
    gc.disable()
    try:
        rounds = [(cpu_seconds(*one), cpu_seconds(*other)) for _ in range(5)]
    finally:
        sys.settrace(tracer)
        if collecting:
            gc.enable()
    return min(first for first, _ in rounds) / min(second for _, second in rounds)


@contextmanager
def yardstick(n: int) -> Any:
    """Everyday work that stands for the speed of this machine."""
    yield lambda: sorted({str(i * 7919 % n): i for i in range(n)})


def plain(value: Any, depth: int = 0) -> Any:
    """A result as lists, dicts, numbers and strings. Floats keep nine digits."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float):
        return float(f"{value:.9g}") if value - value == 0 else repr(value)
    if isinstance(value, int):
        return int(value) if value.bit_length() < 200 else hex(value)
    if isinstance(value, (str, bytes)):
        return str(value)
    if depth > 8:
        return "..."
    if hasattr(value, "status_code"):
        body = value.text if hasattr(value, "text") else value.content
        return [value.status_code, json.loads(body) if "json" in value.headers.get("Content-Type", "") else str(body)]
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):
        return {str(plain(key, depth + 1)): plain(value[key], depth + 1) for key in list(value.keys())}
    if hasattr(value, "__iter__"):
        items = [plain(item, depth + 1) for item in islice(value, 10**6)]
        return sorted(items, key=repr) if hasattr(value, "isdisjoint") else items
    fields = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return plain(fields, depth + 1) if fields else str(value).partition(" at 0x")[0]


def unordered(data: Any) -> Any:
    """Without the order of its lists, which is not the same in every run."""
    if data.__class__ is dict:
        return {key: unordered(data[key]) for key in sorted(data)}
    return sorted(map(unordered, data), key=repr) if data.__class__ is list else data


def outline(data: Any) -> Any:
    """With types in place of values, which are not the same in every run."""
    if data.__class__ is dict:
        return {key: outline(data[key]) for key in sorted(data)}
    return sorted(map(outline, data), key=repr) if data.__class__ is list else data.__class__.__name__


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]
