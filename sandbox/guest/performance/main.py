"""Runs one kind of job on some workloads, each of which is a module that defines `workload(n)`."""

from __future__ import annotations

import gc
import inspect
import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

from ..forks import limit_cpu
from . import meters
from .forked import CPU_SECONDS, describe_error, run_in_fork
from .profile import WORKLOAD, Boundary, Profile, bytes_written, data_size, is_project, traced, variables

Parts = Iterator[Dict[str, Any]]
_WARM_UP_SIZE = 2
_EXAMPLE_SIZE = 8
_COUNTS = {
    "queries": meters.queries_sent,
    "lines": meters.lines_run,
    "comparisons": meters.comparisons_made,
    "calls": meters.calls_made,
}
_LARGEST_COUNTED = 2048
_LARGEST_FOR_QUERIES = 64
_MOST_COUNTED = 900_000
# A fast machine can count more than this, but cannot then profile that size. Cubic growth stays below it.
_MOST_KEPT = 2 * _MOST_COUNTED
# CPU seconds. They choose sizes that keep the test quick; no verdict rests on them.
_SLOW = 0.08
_TOO_SLOW_TO_COUNT = 0.25
_RUNAWAY = 1.5
_COSTLY_READING = 1.5
_READINGS = 3
_LONGEST_SHOWN = 600


def main(request: dict[str, Any]) -> None:
    meters.PACKAGES = tuple(request["packages"])
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    jobs = {"vet": _try_out, "climb": _measure_sizes, "explain": _explain, "results": _results, "time": _time_ratio}
    with Path(request["folder"], "answer").open("w", buffering=1) as answer:
        for source in request["workloads"]:
            try:
                job = jobs[request["order"]]
                found = job(_load(source), request)
            except BaseException as error:
                found = {"error": describe_error(error)}
            answer.write(json.dumps(found) + "\n")
    os._exit(0)  # whatever threads the project has started


def _load(source: str) -> Any:
    scope: dict[str, Any] = {"__name__": "__main__", "counted": meters.counted}
    exec(compile(source, WORKLOAD, "exec", dont_inherit=True), scope)
    gc.freeze()
    return scope["workload"]


def _run_once(workload: Any, n: int) -> Any:
    with workload(n) as run:
        return meters.plain(run())


def _try_out(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Which of the project's functions a small call enters, and how its effect can be seen."""

    def run_example() -> Parts:
        entered: set[tuple[str, str]] = set()

        def on_call(frame: Any, _event: str, _: Any) -> None:
            if is_project(frame):
                entered.add((frame.f_code.co_filename, frame.f_code.co_name))

        with workload(_EXAMPLE_SIZE) as run:
            given = [meters.plain(value) for value in variables(run).values() if type(value) in (list, tuple, str)]
            with traced(on_call):
                result = run()
            yield {"entered": sorted([_relative(file, request), name] for file, name in entered)}
            if getattr(result, "status_code", 200) >= 400:
                raise RuntimeError(f"The answer has status {result.status_code}.")
            view = _view(result, variables(run))
            if view:
                yield {"view": view}
            else:
                data = meters.plain(result)
                yield {"trivial": not data or data in given}

    return run_in_fork(run_example)


def _view(result: Any, made: dict[str, Any]) -> str:
    """How to get at what the call did, if its result does not show that. `{}` stands for the call."""
    if inspect.iscoroutine(result):
        result.close()
        return "asyncio.run({})"
    if hasattr(result, "__next__"):
        return "list({})"
    if _is_empty_result(result):
        containers = [name for name, value in made.items() if type(value) in (list, dict, set, bytearray)]
        for name, value in reversed(list(made.items())):
            view = _object_view(value, name)
            if view:
                return view
        return ", ".join(containers) or "None"
    from_project = _is_from_project(result)
    is_record = hasattr(result, "__dataclass_fields__") or hasattr(result, "__iter__")
    if from_project and not is_record:
        return _object_view(result, "{}")
    return ""


def _is_empty_result(result: Any) -> bool:
    """Whether it is None, or a list of Nones from calls in a loop."""
    if result is None:
        return True
    return result.__class__ is list and len(result) > 0 and all(item is None for item in result)


def _is_from_project(value: Any) -> bool:
    return value.__class__.__module__.partition(".")[0] in meters.PACKAGES


def _object_view(value: Any, name: str) -> str:
    """An expression that reads an object through its public interface, since a fix may change its attributes."""
    if not _is_from_project(value):
        return f"{name}.getvalue()" if hasattr(value, "getvalue") else ""
    if hasattr(value, "__iter__"):
        return f"list({name})"
    kind: Any = value.__class__
    for attribute, member in kind.__dict__.items():
        is_method = inspect.isfunction(member) and member.__code__.co_argcount == 1
        if attribute.startswith("_") or not (is_method or isinstance(member, property)):
            continue
        with suppress(Exception):
            first = _read_member(value, attribute, is_method)
            second = _read_member(value, attribute, is_method)
            if first and first is not True and first == second:
                return f"{name}.{attribute}()" if is_method else f"{name}.{attribute}"
    return f"len({name})" if hasattr(value, "__len__") else ""


def _read_member(value: Any, attribute: str, is_method: bool) -> Any:
    member = getattr(value, attribute)
    if is_method:
        member = member()
    return meters.plain(member)


def _measure_sizes(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    """The costs at each of the sizes, until a call is slow. The result for one size is called a rung."""
    wanted = list(_COUNTS)
    counting = None
    if request["counting"]:
        counting = _load(request["counting"])
    if not counting:
        wanted.remove("comparisons")
    rungs: list[dict[str, Any]] = []
    for n in request["sizes"]:
        counted = wanted if n <= _LARGEST_COUNTED else []
        rung = _best_of_readings(partial(_measure_size, workload, counting, n), counted)
        if "seconds" not in rung:
            ran_away = rung["stopped"] and "began" in rung
            return {"rungs": rungs, "ran_away": ran_away, "error": rung.get("error", "")}
        counts = {name: rung[name] for name in wanted if name in rung and rung[name] <= _MOST_KEPT}
        rungs.append({"n": n, "seconds": rung["seconds"], "counts": counts})
        if rung["seconds"] > _SLOW or rung["cost"] > _COSTLY_READING:
            break
        wanted = [name for name in wanted if _is_worth_counting(name, rungs)]
    return {"rungs": rungs}


def _best_of_readings(measure: Callable[[list[str]], Parts], counted: list[str]) -> dict[str, Any]:
    """A rung, with the least of its timings. A busy machine only ever adds time, even CPU time."""
    rung = _take_reading(measure, counted)
    if "seconds" not in rung:
        return rung
    if rung["cost"] > _COSTLY_READING:  # no larger size will be tried, so one reading is not enough to say so
        again = _take_reading(measure, counted)
        others = [again]
        rung["cost"] = min(rung["cost"], again["cost"])
    else:
        others = [_take_reading(measure, []) for _ in range(_READINGS - 1)]
    rung["seconds"] = min(each["seconds"] for each in [rung, *others] if "seconds" in each)
    return rung


def _take_reading(measure: Callable[[list[str]], Parts], counted: list[str]) -> dict[str, Any]:
    """`cost` is the CPU time of the whole reading, with the set-up and the counting."""
    started = _cpu_of_children()
    reading = run_in_fork(partial(measure, counted))
    return {**reading, "cost": _cpu_of_children() - started}


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _is_worth_counting(meter: str, rungs: list[dict[str, Any]]) -> bool:
    """Whether the meter counts anything, and is likely to stay affordable at the next size."""
    if meter == "queries" and rungs[-1]["n"] >= _LARGEST_FOR_QUERIES:
        return False
    counts = [rung["counts"].get(meter, 0) for rung in rungs[-2:]]
    previous = counts[0]
    latest = counts[-1]
    growth = min(latest / max(previous, 1), 4)
    return latest > 0 and latest * growth <= _MOST_COUNTED


def _measure_size(workload: Any, counting: Any, n: int, wanted: list[str]) -> Parts:
    with suppress(Exception):  # not every workload makes sense at this size
        _run_once(workload, _WARM_UP_SIZE)
    gc.disable()
    clock = meters.fine_clock()
    with workload(n) as run:
        yield {"began": True}
        limit_cpu(_RUNAWAY)
        start = clock()
        run()
        seconds = clock() - start
        limit_cpu(CPU_SECONDS)
    yield {"seconds": seconds}
    if seconds >= _TOO_SLOW_TO_COUNT:
        return
    for name in wanted:
        set_up = counting if name == "comparisons" else workload
        with suppress(Exception), set_up(n) as run:
            yield {name: _COUNTS[name](run)[0]}


def _explain(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def measure_data(n: int) -> Parts:
        boundary = Boundary()
        written_before = bytes_written()
        with traced(boundary), workload(n) as run:
            boundary.inside = 0.0  # the set-up does not count
            boundary.handed = 0
            start = boundary.clock()
            result = run()
            share = boundary.inside / max(boundary.clock() - start, 1e-9)
            sys.settrace(None)
            data = {
                "given": data_size(*variables(run).values()),
                "result": data_size(result),
                "digits": (result.bit_length() // 64) ** 2 if isinstance(result, int) else 0,
                "written": (bytes_written() - written_before) // 8,
            }
        yield {"sizes": {**data, "handed": boundary.handed, "own": boundary.own_lines}, "share": share}

    def profile() -> Parts:
        seen = Profile()
        with suppress(Exception), workload(_WARM_UP_SIZE) as run, traced(seen):
            run()
        seen.lines.clear()
        seen.repeats.clear()
        with workload(request["profiled"]) as run, traced(seen):
            run()
        yield {
            "lines": [[_relative(file, request), line, count] for (file, line), count in seen.lines.most_common(300)],
            "total": sum(seen.lines.values()),
            "repeats": {name: count for name, count in seen.repeats.items() if name not in seen.impure},
        }

    found = run_in_fork(profile)
    found["weights"] = [run_in_fork(partial(measure_data, n)) for n in request["sizes"]]
    return found


def _results(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def results() -> Parts:
        found: dict[str, list[Any]] = {"plain": [], "unordered": [], "outline": []}
        for n in request["sizes"]:
            data = _run_once(workload, n)
            views = {"plain": data, "unordered": meters.unordered(data), "outline": meters.outline(data)}
            for name, view in views.items():
                text = json.dumps(view)
                shown = text if len(text) <= _LONGEST_SHOWN else ""
                found[name].append({"digest": meters.digest(view), "text": shown})
        yield {"views": found}

    return run_in_fork(results)


def _time_ratio(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def measure() -> Parts:
        limit_cpu(3 * CPU_SECONDS)
        large, small = request["sizes"]
        reference = meters.yardstick if request["fixed"] else workload
        yield {"ratio": meters.time_ratio((workload, large), (reference, small))}

    return run_in_fork(measure)


def _relative(file: str, request: dict[str, Any]) -> str:
    return os.path.relpath(file, request["stage"])
